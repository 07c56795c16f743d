"""What scripts that were written for MemPalace pass, and that has no option of its own here."""

from collections.abc import Callable
from typing import Annotated, Any

import typer

from palacelog.commands.options import PalaceFolder, open_palace
from palacelog.commands.output import progress_bars, show
from palacelog.errors import UsageError


def _flag(name: str, advice: str | None = None) -> Any:
    """Without advice on what to use instead, it asks for what happens anyway."""

    def check(value: object) -> None:
        if advice and value not in (None, False, "0"):  # A limit of 0 is none.
            raise UsageError(f"MemPalace's {name} has no meaning here; {advice}")

    return typer.Option(name, hidden=True, expose_value=False, is_eager=True, callback=check)


_TRY_IT = "use --dry-run for a trial, or name a subfolder or a file"
_NAME_IT = "an ignored file or folder is mined when PATH names it"
_MINE_IT = "run `palacelog mine DIR` afterwards"
_CHECK_IT = "`palacelog verify` checks a palace without changing it"
_MEND_IT = "`palacelog rebuild` replays the ledger, and `palacelog recover` mends a damaged one"


def _mine(
    limit: Annotated[str | None, _flag("--limit", _TRY_IT)] = None,
    no_gitignore: Annotated[bool, _flag("--no-gitignore", _NAME_IT)] = False,
    include_ignored: Annotated[str | None, _flag("--include-ignored", _NAME_IT)] = None,
    agent: Annotated[str | None, _flag("--agent")] = None,
    include_subagents: Annotated[bool, _flag("--include-subagents")] = False,
) -> None: ...


def _compress(dry_run: Annotated[bool, _flag("--dry-run")] = False) -> None: ...


def _init(
    no_llm: Annotated[bool, _flag("--no-llm")] = False,
    auto_mine: Annotated[bool, _flag("--auto-mine", _MINE_IT)] = False,
) -> None: ...


def _repair(
    yes: Annotated[bool, _flag("--yes")] = False,
    dry_run: Annotated[bool, _flag("--dry-run", _CHECK_IT)] = False,
    mode: Annotated[str | None, _flag("--mode", _MEND_IT)] = None,
) -> None: ...


_FLAGS: dict[str, Callable[..., None]] = {
    "mine": _mine,
    "compress": _compress,
    "init": _init,
    "repair": _repair,
}


def hidden_options(command: str) -> list[Any]:
    """They are declared as a command of their own, and never reach the real one's function."""
    if command not in _FLAGS:
        return []
    app = typer.Typer(add_completion=False)
    app.command()(_FLAGS[command])
    return list(typer.main.get_command(app).params)


def repair(
    context: typer.Context,
    action: Annotated[
        str | None, typer.Argument(metavar="[rebuild-index]", help="It changes nothing.")
    ] = None,
    folder: PalaceFolder = None,
) -> None:
    """MemPalace's name for `rebuild`.

    Example: palacelog repair
    """
    if action not in (None, "rebuild-index"):
        raise UsageError(f"repair has no action {action!r}; use `palacelog rebuild` or `verify`")
    with progress_bars() as progress:
        open_palace(context, folder).rebuild(None, progress=progress)
    show("Rebuilt every projection.")

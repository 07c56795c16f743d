"""`import mempalace` and `import claude-mem`."""

from typing import Annotated

import typer

from palacelog._results.imports import ImportReport
from palacelog.commands._backup import import_events
from palacelog.commands._filing import removed_line
from palacelog.commands._options import Json, PalaceFolder, opened
from palacelog.commands._output import counted, notice, one_line, show, show_json
from palacelog.commands._progress_bars import progress_bars

app = typer.Typer(no_args_is_help=True)

StorePath = Annotated[
    str, typer.Argument(metavar="PATH", help="Its database, its folder, or the folder above.")
]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Say what would be imported, and change nothing.")
]
NoWait = Annotated[
    bool, typer.Option("--no-wait", help="Return as soon as keywords are searchable.")
]

_NOUNS = {"file": "file chunk", "diary": "diary entry"}


@app.callback()
def importing(folder: PalaceFolder = None) -> None:
    """Bring memories in from elsewhere. The source stays as it is.

    Example: palacelog import mempalace ~/.mempalace
    """


@app.command()
def mempalace(
    context: typer.Context,
    path: StorePath,
    dry_run: DryRun = False,
    no_wait: NoWait = False,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Import MemPalace's drawers, diaries, triples, tunnels and identity.

    Example: palacelog import mempalace ~/.mempalace
    """
    palace = opened(context, folder)
    with progress_bars() as progress:
        report = palace.import_mempalace(path, dry_run=dry_run, wait=not no_wait, progress=progress)
    _finish(report, as_json=as_json)


@app.command("claude-mem")
def claude_mem(
    context: typer.Context,
    path: StorePath,
    dry_run: DryRun = False,
    no_wait: NoWait = False,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Import claude-mem's prompts, observations and summaries.

    Example: palacelog import claude-mem ~/.claude-mem
    """
    palace = opened(context, folder)
    with progress_bars() as progress:
        report = palace.import_claude_mem(
            path, dry_run=dry_run, wait=not no_wait, progress=progress
        )
    _finish(report, as_json=as_json)


def _finish(report: ImportReport, *, as_json: bool) -> None:
    for file, cause in report.failed.items():
        notice(f"{file}: {cause}")
    for text in report.notices:
        notice(text)
    if as_json:
        show_json(report)
    else:
        show_report(report)
    if report.failed:
        raise typer.Exit(1)


def show_report(report: ImportReport) -> None:
    kinds = [counted(count, _NOUNS.get(kind, kind)) for kind, count in report.imported.items()]
    verb = "Would import" if report.dry_run else "Imported"
    rest = f"{report.unchanged:,} unchanged, {sum(report.skipped.values()):,} skipped"
    show(f"{verb} {', '.join(kinds) or 'nothing new'}; {rest}.")
    for file in report.files:
        if file not in report.failed:
            show(one_line(f"Read {file}"))
    if report.wings:
        show(one_line(f"Wing{'s' * (len(report.wings) > 1)}: {', '.join(report.wings)}"))
    for reason, count in report.skipped.items():
        show(one_line(f"Skipped, {reason}: {count:,}"))
    if report.removed:
        show(removed_line(report.removed))


app.command("events")(import_events)

"""The Typer application, built from the table of commands."""

from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any

import typer

from palacelog._version import VERSION
from palacelog.commands._options import PalaceFolder
from palacelog.commands._output import show
from palacelog.commands._table import COMMANDS

_HELP = ["-h", "--help"]


def build_app(arguments: Sequence[str] = ()) -> Any:
    """The group of commands, with only the one that the arguments name, if they name one."""
    app = typer.Typer(no_args_is_help=True, context_settings={"help_option_names": _HELP})
    app.callback()(_palacelog)
    every = [(panel, *item) for panel, commands in COMMANDS.items() for item in commands.items()]
    first = arguments[2:3] if "--palace" in arguments[:1] else arguments[:1]
    for panel, name, place in [one for one in every if one[1] in first] or every:
        module, _, attribute = place.partition(".")
        command = getattr(import_module(f"palacelog.commands.{module}"), attribute)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=panel)
        else:
            app.command(name, rich_help_panel=panel)(command)
    return _with_bare_flags(typer.main.get_command(app))


def _with_bare_flags(command: Any) -> Any:
    """Typer's help writes `<bool>` after a flag, as if it took a value."""
    for option in command.get_params(typer.Context(command, help_option_names=_HELP)):
        if getattr(option, "is_flag", False):
            option.metavar = ""
    for one in getattr(command, "commands", {}).values():
        _with_bare_flags(one)
    return command


def _version(is_asked: bool) -> None:
    if is_asked:
        show(f"palacelog {VERSION}")
        raise typer.Exit


def _palacelog(
    folder: PalaceFolder = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Long-term memory for AI assistants, kept on this machine."""

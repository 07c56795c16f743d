"""The table of commands, the Typer application, and where an error becomes an exit code."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any

import typer

from palacelog.commands.options import PalaceFolder
from palacelog.commands.output import notice, prepare_streams, show
from palacelog.errors import PalaceError, UsageError
from palacelog.version import VERSION

# Every command. Its module is loaded only when it is run, or when all of them are listed.

COMMANDS = {
    "Everyday": {
        "mine": "mine.mine",
        "save": "mine.save",
        "search": "search.search",
        "show": "search.show",
        "wake-up": "browse.wake_up",
        "recall": "browse.recall",
        "kg": "graph.app",
        "status": "status.status",
        "ui": "servers.ui",
    },
    "Set up": {
        "install": "install.install",
        "uninstall": "install.uninstall",
        "doctor": "status.doctor",
        "mcp": "servers.mcp",
        "init": "init.init",
        "identity": "browse.identity",
        "config": "config.app",
        "split": "mine.split",
    },
    "Sessions": {
        "sessions": "sessions.sessions",
        "summarize": "feeds.summarize",
        "feeds": "feeds.app",
        "timeline": "sessions.timeline",
        "context": "sessions.context",
        "queue": "sessions.queue",
        "pause": "sessions.pause",
        "resume": "sessions.resume",
    },
    "Browse": {
        "tree": "browse.tree",
        "closet": "browse.closet",
        "tunnels": "browse.tunnels",
        "traverse": "browse.traverse",
        "drawers": "search.drawers",
        "list-wings": "search.list_wings",
        "list-rooms": "search.list_rooms",
        "compress": "browse.compress",
        "agents": "browse.agents",
        "diary": "browse.diary",
    },
    "Organise": {
        "move": "edit.move",
        "pin": "edit.pin",
        "unpin": "edit.unpin",
        "edit": "edit.edit",
        "archive": "edit.archive",
        "forget": "edit.forget",
        "purge": "edit.purge",
        "rename-wing": "edit.rename_wing",
        "merge-wings": "edit.merge_wings",
    },
    "Changes": {
        "log": "status.log",
        "undo": "history.undo",
        "history": "history.history",
        "diff": "history.diff",
        "sync": "history.sync",
        "relocate": "history.relocate",
        "watch": "mine.watch",
    },
    "Copies": {
        "replicate": "replicate.replicate",
        "remote": "replicate.app",
        "backup": "backup.backup",
        "restore": "backup.restore",
        "recover": "backup.recover",
        "export": "backup.export",
        "import": "mine.app",
    },
    "Upkeep": {
        "maintain": "backup.maintain",
        "verify": "status.verify",
        "rebuild": "status.rebuild",
        "wait": "status.wait",
        "worker": "servers.app",
    },
}
"""For each panel of the help, its commands with their functions or groups."""


# The Typer application, built from the table of commands.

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


# The entry point, and the one place where an error becomes a line and an exit code.


def main() -> None:
    prepare_streams()
    try:
        build_app(sys.argv[1:])(prog_name="palacelog")
    except PalaceError as error:
        notice(f"palacelog: {error}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # For the last flush.
        sys.exit(1)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        notice(f"palacelog: {cause}")
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    sys.exit(0)

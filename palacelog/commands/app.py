"""The table of commands, the Typer application, and where an error becomes an exit code."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any

import typer

from palacelog.commands.mempalace import hidden_options
from palacelog.commands.options import PalaceFolder
from palacelog.commands.output import notice, prepare_streams, show
from palacelog.errors import PalaceError, UsageError
from palacelog.process import collect_garbage_less_often
from palacelog.version import VERSION

COMMANDS = {
    "Everyday": {
        "install": "install.install",
        "backfill": "backfill.backfill",
        "search": "search.search",
        "why": "why.why",
        "context": "sessions.context",
        "rules": "rules.app",
        "sessions": "sessions.sessions",
        "session": "sessions.session",
        "save": "mine.save",
        "mine": "mine.mine",
        "status": "status.status",
        "ui": "servers.ui",
    },
    "Set up": {
        "uninstall": "install.uninstall",
        "doctor": "status.doctor",
        "mcp": "servers.mcp",
        "init": "init.init",
        "identity": "browse.identity",
        "config": "config.app",
        "split": "mine.split",
    },
    "Sessions": {
        "summarize": "feeds.summarize",
        "feeds": "feeds.app",
        "timeline": "sessions.timeline",
        "queue": "sessions.queue",
        "pause": "sessions.pause",
        "resume": "sessions.resume",
    },
    "Browse": {
        "show": "search.show",
        "wake-up": "browse.wake_up",
        "recall": "browse.recall",
        "kg": "graph.app",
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
        "supersede": "edit.supersede",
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
        "bind": "history.bind",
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
        "repair": "mempalace.repair",
        "wait": "status.wait",
        "worker": "servers.app",
    },
}
"""For each panel of the help, its commands, each with the `module.name` of its function or group.

A module is imported only when one of its commands runs, or when all commands are listed.
"""


_HELP_FLAGS = ["-h", "--help"]


def build_app(arguments: Sequence[str] = ()) -> Any:
    """The group of commands, with only the one that the arguments name, if they name one."""
    app = typer.Typer(context_settings={"help_option_names": _HELP_FLAGS})
    app.callback(invoke_without_command=True)(_palacelog)
    entries = [
        (panel, name, target)
        for panel, commands in COMMANDS.items()
        for name, target in commands.items()
    ]
    first_word = arguments[2:3] if "--palace" in arguments[:1] else arguments[:1]
    named = [(panel, name, target) for panel, name, target in entries if name in first_word]
    for panel, name, target in named or entries:
        module, _, attribute = target.partition(".")
        command = getattr(import_module(f"palacelog.commands.{module}"), attribute)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=panel)
        else:
            app.command(name, rich_help_panel=panel)(command)
    group: Any = typer.main.get_command(app)
    for name, command in group.commands.items():
        command.params += hidden_options(name)
    return _remove_flag_metavars(group)


def _remove_flag_metavars(command: Any) -> Any:
    """Typer's help writes `<bool>` after a flag, as if it took a value."""
    for option in command.get_params(typer.Context(command, help_option_names=_HELP_FLAGS)):
        if getattr(option, "is_flag", False):
            option.metavar = ""
    for subcommand in getattr(command, "commands", {}).values():
        _remove_flag_metavars(subcommand)
    return command


def _print_version(is_asked: bool) -> None:
    if is_asked:
        show(f"palacelog {VERSION}")
        raise typer.Exit


def _palacelog(
    context: typer.Context,
    folder: PalaceFolder = None,
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Long-term memory for AI assistants, kept on this machine."""
    if context.invoked_subcommand is None:
        import_module("palacelog.commands.status").overview(context, folder)


def main() -> None:
    collect_garbage_less_often()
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

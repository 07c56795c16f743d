"""The table of commands, and the one place where an error becomes a line and an exit code."""

import sys
from collections.abc import Callable
from typing import Annotated

import typer

from palacelog._errors import PalaceError, UsageError
from palacelog._version import VERSION
from palacelog.commands import (
    _agents,
    _backup,
    _browsing,
    _config,
    _curating,
    _doctor,
    _erasing,
    _filing,
    _finding,
    _following,
    _graph,
    _import,
    _init,
    _install,
    _layers,
    _mcp,
    _revisiting,
    _split,
    _upkeep,
    _watching,
    _worker,
)
from palacelog.commands._options import PalaceFolder
from palacelog.commands._output import notice, prepare_streams, show

_COMMANDS: dict[str, list[Callable[..., None] | tuple[str, typer.Typer]]] = {
    "Everyday": [
        _filing.mine,
        _filing.save,
        _finding.search,
        _finding.show,
        _layers.wake_up,
        _layers.recall,
        ("kg", _graph.app),
        _upkeep.status,
    ],
    "Set up": [
        _install.install,
        _install.uninstall,
        _doctor.doctor,
        _mcp.mcp,
        _init.init,
        _layers.identity,
        ("config", _config.app),
        _split.split,
    ],
    "Sessions": [
        _following.sessions,
        _following.timeline,
        _following.context,
        _following.queue,
        _following.pause,
        _following.resume,
    ],
    "Browse": [
        _browsing.tree,
        _browsing.closet,
        ("tunnels", _browsing.tunnels),
        _browsing.traverse,
        _finding.drawers,
        _finding.list_wings,
        _finding.list_rooms,
        _layers.compress,
        _agents.agents,
        ("diary", _agents.diary),
    ],
    "Organise": [
        _curating.move,
        _curating.pin,
        _curating.unpin,
        _curating.edit,
        _curating.archive,
        _erasing.forget,
        _erasing.purge,
        _curating.rename_wing,
        _curating.merge_wings,
    ],
    "Changes": [
        _upkeep.log,
        _revisiting.undo,
        _revisiting.history,
        _revisiting.diff,
        _revisiting.sync,
        _revisiting.relocate,
        _watching.watch,
    ],
    "Copies": [
        _backup.backup,
        _backup.restore,
        _backup.recover,
        _backup.export,
        ("import", _import.app),
    ],
    "Upkeep": [
        _backup.maintain,
        _upkeep.verify,
        _upkeep.rebuild,
        _upkeep.wait,
        ("worker", _worker.app),
    ],
}

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_import.app.command("events")(_backup.import_events)
for _panel, _commands in _COMMANDS.items():
    for _command in _commands:
        if isinstance(_command, tuple):
            app.add_typer(_command[1], name=_command[0], rich_help_panel=_panel)
        else:
            app.command(rich_help_panel=_panel)(_command)


def _version(is_asked: bool) -> None:
    if is_asked:
        show(f"palacelog {VERSION}")
        raise typer.Exit


@app.callback()
def _palacelog(
    folder: PalaceFolder = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Long-term memory for AI assistants, kept on this machine."""


def main() -> None:
    prepare_streams()
    try:
        app(prog_name="palacelog")
    except PalaceError as error:
        notice(f"palacelog: {error}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        notice(f"palacelog: {cause}")
        sys.exit(1)

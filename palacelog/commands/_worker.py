"""`worker start`, `stop`, `restart` and `status`."""

import typer

from palacelog._results.basic import WorkerStatus
from palacelog.commands._options import Json, PalaceFolder, opened
from palacelog.commands._output import show, show_json

app = typer.Typer(no_args_is_help=True)


@app.callback()
def worker(folder: PalaceFolder = None) -> None:
    """Control the process that keeps the model warm. It starts and stops by itself.

    Example: palacelog worker status
    """


@app.command()
def start(context: typer.Context, as_json: Json = False, folder: PalaceFolder = None) -> None:
    """Start the worker, unless it runs.

    Example: palacelog worker start
    """
    _show(opened(context, folder).worker.start(), as_json=as_json)


@app.command()
def stop(context: typer.Context, folder: PalaceFolder = None) -> None:
    """Stop the worker, and wait until it is gone.

    Example: palacelog worker stop
    """
    was_running = opened(context, folder).worker.stop()
    show("The worker has stopped." if was_running else "The worker is not running.")


@app.command()
def restart(context: typer.Context, as_json: Json = False, folder: PalaceFolder = None) -> None:
    """Stop the worker and start another.

    Example: palacelog worker restart
    """
    _show(opened(context, folder).worker.restart(), as_json=as_json)


@app.command()
def status(context: typer.Context, as_json: Json = False, folder: PalaceFolder = None) -> None:
    """Say whether the worker runs.

    Example: palacelog worker status --json
    """
    _show(opened(context, folder).worker.status(), as_json=as_json)


def _show(found: WorkerStatus, *, as_json: bool) -> None:
    if as_json:
        show_json(found)
    elif found.running:
        show(f"The worker is running: process {found.pid}, port {found.port}.")
    else:
        show("The worker is not running.")

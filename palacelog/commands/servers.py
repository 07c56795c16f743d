"""The commands that run a server: `worker`, `ui` and `mcp`."""

import webbrowser
from typing import Annotated

import typer

from palacelog.commands.options import Json, PalaceFolder, open_palace, palace_folder
from palacelog.commands.output import notice, one_line, show, show_json
from palacelog.mcp.endpoint import Offer, token_file
from palacelog.results import WorkerStatus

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
    _show(open_palace(context, folder).worker.start(), as_json=as_json)


@app.command()
def stop(context: typer.Context, folder: PalaceFolder = None) -> None:
    """Stop the worker, and wait until it is gone.

    Example: palacelog worker stop
    """
    was_running = open_palace(context, folder).worker.stop()
    show("The worker has stopped." if was_running else "The worker is not running.")


@app.command()
def restart(context: typer.Context, as_json: Json = False, folder: PalaceFolder = None) -> None:
    """Stop the worker and start another.

    Example: palacelog worker restart
    """
    _show(open_palace(context, folder).worker.restart(), as_json=as_json)


@app.command()
def status(context: typer.Context, as_json: Json = False, folder: PalaceFolder = None) -> None:
    """Say whether the worker runs.

    Example: palacelog worker status --json
    """
    _show(open_palace(context, folder).worker.status(), as_json=as_json)


def _show(found: WorkerStatus, *, as_json: bool) -> None:
    if as_json:
        show_json(found)
    elif found.problem:
        show(f"The worker does not answer: {found.problem}.")
    elif found.running:
        show(f"The worker is running: process {found.pid}, port {found.port}.")
    else:
        show("The worker is not running.")


def ui(
    context: typer.Context,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the address.")] = False,
    folder: PalaceFolder = None,
) -> None:
    """Look at the palace in a browser. The address holds the token, so keep it to yourself.

    Example: palacelog ui --no-open
    """
    address = open_palace(context, folder).worker.viewer()
    show(address)
    if not no_open and not webbrowser.open(address):
        notice("No browser was found; open the address yourself.")


def mcp(
    context: typer.Context,
    tools: Annotated[
        str, typer.Option("--tools", metavar="SET", help="The tools: all, core or mempalace.")
    ] = "all",
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Leave out the tools that write.")
    ] = False,
    http: Annotated[
        bool, typer.Option("--http", help="Start the worker, and print its MCP address instead.")
    ] = False,
    folder: PalaceFolder = None,
) -> None:
    """Serve the palace to an assistant over MCP, on stdin and stdout.

    Example: palacelog mcp --tools core
    """
    offer = Offer.checked(tools, read_only)
    if http:
        palace = open_palace(context, folder)
        show(f"URL: {offer.url(palace.worker.start().port or 0)}")
        show(f"Bearer token: in {one_line(str(token_file(palace.path)))}")
        return
    from palacelog.mcp.server import serve  # The MCP SDK is slow to load.

    # The server opens the palace itself, so that it starts even when the settings are broken.
    serve(palace_folder(context, folder), offer)

"""`mcp`. The SDK is loaded only when it runs."""

from typing import Annotated

import typer

from palacelog.commands._options import PalaceFolder, opened
from palacelog.commands._output import one_line, show
from palacelog.mcp._endpoint import Offer, token_file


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
        palace = opened(context, folder)
        show(f"URL: {offer.url(palace.worker.start().port or 0)}")
        show(f"Bearer token: in {one_line(str(token_file(palace.path)))}")
        return
    from palacelog.mcp._stdio import serve

    # The server opens the palace itself, so that it starts even when the settings are broken.
    serve(context.find_root().params.get("folder") if folder is None else folder, offer)

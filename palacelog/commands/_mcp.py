"""`mcp`. The SDK is loaded only when it runs."""

from typing import Annotated

import typer

from palacelog.commands._options import PalaceFolder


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
    raise NotImplementedError

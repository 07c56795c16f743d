"""`python -m palacelog.mcp`, which is `palacelog mcp` without the rest of the command line."""

import argparse

from palacelog.mcp.endpoint import SETS, Offer
from palacelog.mcp.server import serve


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m palacelog.mcp", description="Serve a palace over MCP, on stdin and stdout."
    )
    parser.add_argument("--palace", metavar="DIR", help="the palace's folder")
    parser.add_argument("--tools", choices=SETS, default="all", help="the set of tools")
    parser.add_argument("--read-only", action="store_true", help="leave out the tools that write")
    options = parser.parse_args()
    serve(options.palace, Offer(options.tools, options.read_only))


if __name__ == "__main__":
    main()

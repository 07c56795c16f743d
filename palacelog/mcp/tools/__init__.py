"""The MCP tools. A function's name, docstring and parameters are the tool's."""

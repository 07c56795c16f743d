"""The MCP server. A tool parses, makes one call on `Palace`, and renders.

Only `_server`, `_stdio` and `_http` load the SDK.
"""

"""The MCP server. A tool parses, makes one call on `Palace`, and renders.

Only `server` loads the SDK.
"""

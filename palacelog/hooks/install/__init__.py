"""Writing hooks and the MCP server into hosts' files, and taking them out again."""

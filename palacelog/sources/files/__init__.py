"""Reading a project's files."""

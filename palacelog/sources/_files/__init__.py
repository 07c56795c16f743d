"""Finding and reading a project's text files."""

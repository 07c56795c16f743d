"""A git repository: running git safely, and reading its commits and branches."""

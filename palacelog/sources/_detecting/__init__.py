"""Finding the people and projects in a folder, for `init` to propose."""

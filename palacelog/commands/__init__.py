"""The command line. A command parses, makes one call on `Palace`, and renders."""

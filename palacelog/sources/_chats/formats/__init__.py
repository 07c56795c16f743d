"""One module for each chat format. The table of them is in `detection`."""

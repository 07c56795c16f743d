"""Finding out why memory is not working, without changing anything."""

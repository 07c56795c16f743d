"""Finding memories: queries, ranking and highlights."""

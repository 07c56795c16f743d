"""The vector cache, the Chroma index and their queries."""

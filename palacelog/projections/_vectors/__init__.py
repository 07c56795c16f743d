"""The vector cache, and the Chroma index that is filled from it."""

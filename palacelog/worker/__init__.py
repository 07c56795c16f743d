"""The resident process that keeps the model warm and owns Chroma."""

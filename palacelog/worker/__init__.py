"""The resident process: it keeps the model warm, owns Chroma and runs the scheduled jobs."""

"""Long-term memory for AI assistants."""

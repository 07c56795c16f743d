"""Query parsing and ranking."""

"""The knowledge graph's facade, and what it needs."""

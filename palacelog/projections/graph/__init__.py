"""The knowledge graph's projection, and its queries."""

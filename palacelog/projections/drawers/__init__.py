"""The drawers projection, and its queries."""

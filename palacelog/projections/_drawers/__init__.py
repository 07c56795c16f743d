"""Making drawers from events."""

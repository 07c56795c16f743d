"""The append-only log of events: the only truth in a palace."""

"""The worker as its clients see it."""

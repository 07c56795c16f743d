"""The use cases that features share, and the worker's client."""

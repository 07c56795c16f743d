"""The places through which copies of a palace exchange events."""

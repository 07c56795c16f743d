"""Readers of the stores of other memory tools."""

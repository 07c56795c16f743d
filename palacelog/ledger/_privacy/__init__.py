"""The privacy filter, and the ways in which it knows a secret."""

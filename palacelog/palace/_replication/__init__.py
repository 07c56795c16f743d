"""Exchanging events with remotes."""

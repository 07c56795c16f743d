"""Exchanging events with a folder or a PostgreSQL database."""

"""Summaries of sessions, written by a language model that the user chose."""

"""Finds decisions, preferences and the like in prose, by cues that are data."""

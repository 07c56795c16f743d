"""Backups, restores, recovery, exports and upkeep."""

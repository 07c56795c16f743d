"""Backups, restoring and recovery, exports, and the ledger's maintenance."""

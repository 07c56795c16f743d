"""Bringing files, chats and other tools' stores into the ledger."""

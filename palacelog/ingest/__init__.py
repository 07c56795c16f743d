"""Bringing files, chats, transcripts and other tools' stores into the ledger."""

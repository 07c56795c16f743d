"""What callers hand to the ledger, before it is filtered and turned into events."""

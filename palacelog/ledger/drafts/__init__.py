"""What callers hand to the ledger. A draft turns itself into events as it is appended."""

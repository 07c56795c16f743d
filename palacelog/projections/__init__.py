"""Read models, each a replay of the ledger."""

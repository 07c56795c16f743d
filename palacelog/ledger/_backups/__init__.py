"""Copies of the ledger, and reading a damaged one."""

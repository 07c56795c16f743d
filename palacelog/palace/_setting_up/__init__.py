"""What `init`, `config` and `split` do."""

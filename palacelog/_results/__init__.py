"""What `Palace` returns. Each field is also a key of the matching JSON."""

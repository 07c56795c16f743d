"""The reader of a MemPalace palace."""

"""What to write: the right name, the right import, and lookups by name."""

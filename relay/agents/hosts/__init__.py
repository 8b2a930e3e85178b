"""The configuration that puts the relay into an agent's host."""

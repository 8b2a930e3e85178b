"""The project on disk: its paths, its modules, and what changed since the last query."""

"""The `relay` command: its verbs and flags, and the quick client that spares a hook all of them."""

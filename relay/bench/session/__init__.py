"""`relay bench --session`: one warm relay on a tree that keeps changing."""

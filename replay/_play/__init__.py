"""Standing in for a server: matching, the player, faults and shims."""

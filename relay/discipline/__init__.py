"""The Go discipline: its rules, its baseline, and what it adds to the four queries."""

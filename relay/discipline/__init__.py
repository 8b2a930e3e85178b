"""The Go discipline: its rules, its baseline, and what it adds to the four queries."""

from relay.discipline.session import Discipline, Overlays, Review

__all__ = ["Discipline", "Overlays", "Review"]

"""An agent's turn: what was broken at its start, what is now, and what the model has been told."""

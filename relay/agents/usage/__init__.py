"""Usage figures: a line for each call, in the user's state folder, and their sums."""

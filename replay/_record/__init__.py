"""Running a real server, and writing down its session."""

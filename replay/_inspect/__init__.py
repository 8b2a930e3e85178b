"""Looking at transcripts: show, check, diff, verify and import."""

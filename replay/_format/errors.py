"""The errors that replay raises for bad input."""


class ReplayError(Exception):
    """Replay cannot do what was asked; the message names the cause and the fix."""


class TranscriptError(ReplayError):
    """A transcript or a trace cannot be read; the message starts with its file and line."""

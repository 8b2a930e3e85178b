"""Record a real language server once, then replay it in tests, deterministically.

Names are loaded on first use, so that `replay.framing` and a shim's launch pay for none of them:
`check_transcript` needs lsprotocol, which takes 600 ms to import.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from replay._format.errors import ReplayError, TranscriptError
    from replay._format.rules import Rules
    from replay._format.transcript import Entry, Transcript, read_transcript
    from replay._inspect.check import Finding, check_transcript
    from replay._inspect.diff import diff_transcripts
    from replay._inspect.importer import import_trace
    from replay._inspect.verify import verify_transcript
    from replay._play.shim import Shim, write_shim

__version__ = "0.1.0"

__all__ = [
    "Entry",
    "Finding",
    "ReplayError",
    "Rules",
    "Shim",
    "Transcript",
    "TranscriptError",
    "check_transcript",
    "diff_transcripts",
    "import_trace",
    "read_transcript",
    "verify_transcript",
    "write_shim",
]

_HOMES = {
    "_format.errors": ("ReplayError", "TranscriptError"),
    "_format.rules": ("Rules",),
    "_format.transcript": ("Entry", "Transcript", "read_transcript"),
    "_inspect.check": ("Finding", "check_transcript"),
    "_inspect.diff": ("diff_transcripts",),
    "_inspect.importer": ("import_trace",),
    "_inspect.verify": ("verify_transcript",),
    "_play.shim": ("Shim", "write_shim"),
}

if not TYPE_CHECKING:

    def __getattr__(name):
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f".{module}", __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return list(__all__)

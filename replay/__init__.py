"""Record a real language server once, then replay it in tests, deterministically.

Names are loaded on first use, so that importing `replay.framing` costs next to nothing.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._check import Finding, check_transcript
    from ._diff import diff_transcripts
    from ._errors import ReplayError, TranscriptError
    from ._import import import_trace
    from ._rules import Rules
    from ._shim import Shim, write_shim
    from ._transcript import Entry, Transcript, read_transcript
    from ._verify import verify_transcript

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

_HOMES = (
    ("_check", "Finding", "check_transcript"),
    ("_import", "import_trace"),
    ("_verify", "verify_transcript"),
    ("_diff", "diff_transcripts"),
    ("_errors", "ReplayError", "TranscriptError"),
    ("_rules", "Rules"),
    ("_shim", "Shim", "write_shim"),
    ("_transcript", "Entry", "Transcript", "read_transcript"),
)

if not TYPE_CHECKING:

    def __getattr__(name):
        from importlib import import_module

        for module, *names in _HOMES:
            if name in names:
                return getattr(import_module(f".{module}", __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return list(__all__)

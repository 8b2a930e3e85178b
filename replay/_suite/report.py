"""The lines that a run ends with."""

from collections.abc import Iterable
from pathlib import Path

from replay._format.streams import say
from replay._play.causes import once_each
from replay._play.textdiff import MOST_LISTED, printable


def tell(texts: Iterable[str], *, apart: bool = False) -> None:
    """Each cause once, and a screenful at most. `apart` puts a blank line after each."""
    causes = once_each(texts)
    for text in causes[:MOST_LISTED]:
        say(printable(text) + ("\n" if apart else ""))
    if len(causes) > MOST_LISTED:
        say(f"and {len(causes) - MOST_LISTED} more")


def tell_files(what: str, paths: Iterable[str]) -> None:
    """One line, however many files there are."""
    names = [Path(path).name for path in paths]
    more = f" and {len(names) - MOST_LISTED} more" if len(names) > MOST_LISTED else ""
    if names:
        say(printable(f"{what}: {', '.join(names[:MOST_LISTED])}{more}"))

"""Text that only looks like a folder: the route "/app/login" where the root is /app.

The recorder judges by the disk. A replay goes by what the recorder decided.
"""

import os
import re
from functools import cache

from replay._format.messages import map_strings
from replay._format.placeholders import IsText, is_within, temp_folder
from replay._format.transcript import Transcript

_REST_OF_PATH = r"[\w/.-]*"


def judged_by_disk(root: str) -> IsText:
    """Within a longer text, a root as plain as /app is a path only where it leads to a file."""
    is_personal = any(is_within(root, one) for one in (temp_folder(), os.path.expanduser("~")))
    root = root.rstrip("/")

    def is_text(text: str, start: int, end: int) -> bool:
        is_document, is_short = "\n" in text.rstrip("\n"), root.count("/") == 1
        if is_personal or start == 0 or text[start:end] != root or not (is_short or is_document):
            return False
        found = re.match(r"/([\w.-]+)", text[end:])
        if not found:
            return is_short and is_document
        name = found[1].rstrip(".")
        return "." not in name and not os.path.lexists(os.path.join(root, name))

    return is_text


def spelled_out_in(transcript: Transcript) -> IsText:
    """What a recording holds letter for letter was no folder of its machine, and is none here."""

    @cache
    def words_like(folder: str) -> set[str]:
        """The recorded words that start like a folder."""
        pattern, words = re.compile(f"(?s:.?){re.escape(folder)}{_REST_OF_PATH}"), set[str]()

        def collect(text: str) -> str:
            if folder in text:
                words.update(pattern.findall(text))
            return text

        map_strings([entry.body for entry in transcript.entries], collect)
        return words

    def is_text(text: str, start: int, end: int) -> bool:
        folder = text[start:end]
        if text.rstrip("/") == folder:
            return False
        rest = re.compile(_REST_OF_PATH).match(text, end)
        return text[max(start - 1, 0) : rest.end() if rest else end] in words_like(folder)

    return is_text

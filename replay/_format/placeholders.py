"""Swaps what belongs to one machine, such as the workspace root, for `${NAME}` and back."""

import os
import re
from collections.abc import Callable, Iterable, Mapping

from replay._format.messages import Json, Message, dig, map_strings
from replay._uri_text import has_drive, path_of, percent_decode, uri_of

ROOT = "ROOT"
#: Where the root leads, if a test reaches it through a symbolic link of its own.
REAL_ROOT = "REAL_ROOT"
#: Given a text and the span in it that spells a known folder: whether that is mere chance.
IsText = Callable[[str, int, int], bool]

# Shorter values, such as "/" or "off", occur by chance in any text.
_MIN_VALUE_LENGTH = 4
_PLACEHOLDER = re.compile(r"(file://)?\$\{(\$*[A-Z][A-Z0-9_]*)\}")
_ESCAPED = re.compile(r"\$\{\$(\$*[A-Z][A-Z0-9_]*)\}")
_WHOLE_PATH = re.compile(r"\$\{([A-Z0-9_]+)\}[/\\][^:\n]*")
_SCRATCH = r"pytest-of-[^/\\]+[/\\]pytest-\d+([/\\]popen-gw\d+)?|tmp\w{8}|go-build\d+|gopls-[\w.-]+"


def _uri_of(path: str) -> str:
    return uri_of(path, windows=has_drive(path))


def announced_root(message: Message) -> str | None:
    """The workspace root that an `initialize` request names."""
    if message.get("method") != "initialize":
        return None
    params = message.get("params")
    for uri in (dig(params, "rootUri"), dig(params, "workspaceFolders", 0, "uri")):
        if isinstance(uri, str) and uri.startswith("file:"):
            return path_of(uri, windows=None)
    path = dig(params, "rootPath")
    return path if isinstance(path, str) and path else None


def working_folder() -> str:
    """The root of a session that names none. A test may have deleted the folder by now."""
    try:
        return os.getcwd()
    except FileNotFoundError:
        return os.sep


def temp_folder() -> str:
    return (os.environ.get("TMPDIR") or os.environ.get("TEMP") or "/tmp").rstrip("/\\")


def is_within(path: str, folder: str) -> bool:
    """Whether a path is a folder or lies below it, wherever their links lead."""
    path, folder = (os.path.normcase(os.path.realpath(one)) for one in (path, folder))
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def is_linked(root: str) -> bool:
    """Whether the root is a link, or a link in the scratch folder leads to it.

    Links further up are the machine's, as /tmp is on macOS, and say nothing about a test.
    """
    root, temp = _trim(root), temp_folder()
    if root.startswith(temp + os.sep):
        expected = os.path.normpath(os.path.realpath(temp) + root[len(temp) :])
        return os.path.normcase(os.path.realpath(root)) != os.path.normcase(expected)
    return os.path.islink(root)


def unescape(text: str) -> str:
    """Give a literal `${NAME}`, which a transcript spells `${$NAME}`, its own length again."""
    return _ESCAPED.sub(r"${\1}", text) if "${$" in text else text


def values_for_replay(names: Iterable[str], given: Mapping[str, str]) -> dict[str, str]:
    """A value for each variable of a transcript: the given one, the environment's, or `/NAME`."""
    return {**{name: os.environ.get(name) or f"/{name}" for name in names}, **given}


class Placeholders:
    """One session's values for `${ROOT}`, `${HOME}`, `${TMP}` and any further variables.

    A path is found in plain form and in every percent-encoding of its `file:` URI. It is put back
    in the spelling last seen, so a client reads the URIs that it wrote.
    """

    def __init__(
        self,
        root: str,
        variables: Mapping[str, str],
        *,
        local: bool = True,
        is_text: IsText | None = None,
    ) -> None:
        """`local` is false for a session of another machine, whose folders are not ours."""
        self._is_text = is_text
        self._temp = temp_folder() if local else "/tmp"
        values = {"HOME": os.path.expanduser("~")} if local else {}
        values = {ROOT: root, **values, **variables}
        if REAL_ROOT in values:
            values[REAL_ROOT] = os.path.realpath(root)
        values = {name: _trim(value) for name, value in values.items()}
        pairs = [*values.items(), *([(ROOT, os.path.realpath(root))] if local else [])]
        pairs += [(name, v[0].swapcase() + v[1:]) for name, v in pairs if has_drive(v)]
        known = {value: name for name, value in reversed(pairs) if len(value) >= _MIN_VALUE_LENGTH}
        self._known = sorted(known.items(), key=lambda pair: -len(pair[0]))
        self._paths = {"TMP": os.path.join(self._temp, "tmpreplayed"), **values}
        self._uris = {name: _uri_of(path) for name, path in self._paths.items()}

    def hide(self, value: Json) -> Json:
        """A copy of what a server sent, with placeholders."""
        return map_strings(value, self._hide_all)

    def hide_from_client(self, value: Json) -> Json:
        """Like `hide`, but text of several lines is a document, in which only the root is swapped.

        A document that happens to name a folder must match on a machine where it means nothing.
        """
        return map_strings(value, lambda text: self._hide_all(text, "\n" in text))

    def reveal(self, value: Json) -> Json:
        """A copy with this session's values in place of the placeholders."""
        return map_strings(value, self._reveal_all)

    def _reveal_all(self, text: str) -> str:
        if "${" not in text:
            return text
        return _PLACEHOLDER.sub(self._reveal_one, self._respelled(text, "/", "\\"))

    def _respelled(self, text: str, old: str, new: str) -> str:
        """A text that is one path on a Windows drive is stored with `/`, as it is elsewhere."""
        found = _WHOLE_PATH.fullmatch(text)
        return (
            text.replace(old, new) if found and has_drive(self._paths.get(found[1], "")) else text
        )

    def _reveal_one(self, found: re.Match[str]) -> str:
        scheme, name = found.groups()
        value = (self._uris if scheme else self._paths).get(name)
        return unescape(found[0]) if value is None else value

    def _hide_all(self, text: str, root_only: bool = False) -> str:
        if len(text) < _MIN_VALUE_LENGTH:
            return text
        if "${" in text:
            text = _PLACEHOLDER.sub(r"\1${$\2}", text)
        if "file:/" in text:
            text = self._hide_uris(text, root_only)
        for value, name in self._known:
            if value in text and (name in (ROOT, REAL_ROOT) or not root_only):
                text = self._hide_value(text, value, name)
        if self._temp in text and not root_only:
            text = self._hide_scratch(text)
        return self._respelled(text, "\\", "/") if "\\" in text else text

    def _hide_uris(self, text: str, root_only: bool) -> str:
        return re.sub(r"file:/[^\s\"<>]*", lambda uri: self._hide_uri(uri[0], root_only), text)

    def _hide_uri(self, uri: str, root_only: bool) -> str:
        start = len("file://" if uri.startswith("file://") else "file:")
        for value, name in self._known:
            if _is_path(value) and (name in (ROOT, REAL_ROOT) or not root_only):
                end = _end_of_path(uri, start, value)
                if end is not None and not _continues_name(percent_decode(uri[end:]), 0, uri=True):
                    self._uris[name] = uri[:end]
                    if value[1:] != self._paths[name][1:]:  # more than a drive letter's case
                        self._paths[name] = value
                    return f"file://${{{name}}}{self._hide_nested(uri[end:], root_only)}"
        return uri[:start] + self._hide_nested(uri[start:], root_only)

    def _hide_nested(self, rest: str, root_only: bool) -> str:
        """Markdown can hold a second URI with no space before it."""
        before, scheme, after = rest.partition("file:/")
        return before + self._hide_uri(scheme + after, root_only) if scheme else rest

    def _hide_value(self, text: str, value: str, name: str) -> str:
        if not _is_path(value):
            return text.replace(value, f"${{{name}}}")
        pieces, done = [], 0
        at = text.find(value)
        while at >= 0:
            end = at + len(value)
            is_whole = _starts_path(text, at) and not _continues_name(text, end)
            if is_whole and not (self._is_text and self._is_text(text, at, end)):
                pieces += [text[done:at], f"${{{name}}}"]
                self._paths[name], done = value, end
            at = text.find(value, end)
        return "".join(pieces) + text[done:]

    def _hide_scratch(self, text: str) -> str:
        pattern = rf"(?<![\w}}.-]){re.escape(self._temp)}[/\\](?:{_SCRATCH})(?![\w-])"
        if found := re.search(pattern, text):
            self._paths["TMP"], self._uris["TMP"] = found[0], _uri_of(found[0])
        return re.sub(pattern, "${TMP}", text)


def _is_path(value: str) -> bool:
    return value.startswith("/") or has_drive(value)


def _trim(value: str) -> str:
    return value.rstrip("/\\") if _is_path(value) else value


def _end_of_path(uri: str, start: int, path: str) -> int | None:
    """Where `path` ends if the URI spells it from `start` on, with any of its bytes escaped."""
    if uri.startswith(path, start) and "%" not in path:
        return start + len(path)
    if has_drive(path):
        if uri[start : start + 2].lower() != "/" + path[0].lower():
            return None
        start, path = start + 2, path[1:].replace("\\", "/")
    elif "%" not in uri:
        return None
    for char in path:
        escaped = "".join(f"%{byte:02X}" for byte in char.encode(errors="surrogateescape"))
        if uri[start : start + len(escaped)].upper() == escaped:
            start += len(escaped)
        elif uri.startswith(char, start):
            start += 1
        else:
            return None
    return start


def _starts_path(text: str, at: int) -> bool:
    """False in `example.com/root`, true in `cd /root` and in the flag `-I/root`."""
    before = text[max(at - 2, 0) : at]
    if len(before) == 2 and before[0] == "-" and before[1] in "IL":
        return True
    return not (before[-1:].isalnum() or before[-1:] in ("_", "-", ".", "}"))


def _continues_name(text: str, at: int, *, uri: bool = False) -> bool:
    """Whether the name goes on at `at`: /src/app is no part of /src/app2 or /src/app.v2."""
    char, after = text[at : at + 1], text[at + 1 : at + 2]
    return (
        char.isalnum()
        or char in ("_", "-")
        or (char == "." and after.isalnum())
        or (uri and char == " ")
    )

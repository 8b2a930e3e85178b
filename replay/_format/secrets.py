"""Recognises keys and tokens, and swaps them for placeholders."""

import re
from collections.abc import Iterable, Iterator
from zlib import crc32

from replay._format.messages import Json, Message, dig, map_strings
from replay._format.rules import REDACTED

#: Stands for a secret that the client never gave, so that a replay cannot put it back.
UNKNOWN = "<secret>"
PLACEHOLDER = re.compile(r"\$\{(SECRET_[0-9A-F]{8})\}")

_KEY_BEGINS = r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----"
_KEY_ENDS = r"-----END [A-Z ]{0,20}PRIVATE KEY-----"
# Each form has one group, which is the secret itself.
_FORMS = {
    "a private key": rf"({_KEY_BEGINS}(?s:.*?{_KEY_ENDS}|[A-Za-z0-9+/=\s\\]*))",
    "an AWS access key": r"\b((?:AKIA|ASIA)[A-Z0-9]{16})\b",
    "a GitHub token": r"\b(gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{22,})",
    "a GitLab token": r"\b(glpat-[\w-]{20,})",
    "a Slack token": r"\b(xox[abeprs]-[\w-]{10,})",
    "an API key": r"\b(sk-[\w-]{32,}|AIza[\w-]{35,}|npm_[A-Za-z0-9]{36,})",
    "a JSON web token": r"(?<![\w-])(eyJ[\w-]{8,}\.eyJ[\w-]{8,}(?:\.[\w-]+)?)",
    "a bearer token": r"\bBearer ([\w.~+/-]{19,}[\w~+/-]=*)",
    "a password in a URL": rf"://[^\s/:@]{{0,99}}:(?!\$\{{|{UNKNOWN}|{REDACTED})([^\s/@]{{1,199}})@",
}
_SETTING = re.compile(
    r"(?:password|passwd|secret|(?:api|access|private|licen[cs]e)[_-]?key|token|authorization)$",
    re.IGNORECASE,
)
_PROGRESS_TOKENS = ("params.token", "params.workDoneToken", "params.partialResultToken")
_SHORTEST = 8


def kinds_of_secret(text: str, field: str) -> list[str]:
    """What the secrets in a text look like. `field` is its path in a message."""
    kinds = [kind for kind, form in _FORMS.items() if re.search(form, text)]
    return kinds or (["a credential"] if _is_credential(text, field) else [])


def field_below(path: str, key: str) -> str:
    """The path of an object's member, as a rule spells it."""
    name = key.replace(".", "\\.")
    return f"{path}.{name}" if path else name


def _is_setting(field: str) -> bool:
    return field not in _PROGRESS_TOKENS and bool(_SETTING.search(field[-40:]))


def _is_credential(text: str, field: str) -> bool:
    hidden = text in (REDACTED, UNKNOWN) or text.startswith("${")
    return len(text) >= _SHORTEST and not hidden and _is_setting(field)


def _settings(value: Json, field: str) -> Iterator[tuple[str, str]]:
    """The field and the text of each setting in a value that is named like a credential."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _settings(item, field_below(field, key))
    elif isinstance(value, list):
        for item in value:
            yield from _settings(item, f"{field}.*")
    elif isinstance(value, str) and _is_setting(field):
        yield field, value


class Secrets:
    """One session's secrets. The recorder and the replay mask a client's messages alike.

    A client's secret is named after the place where it stands, not after its value. So another
    value matches on replay, and is put back where the server repeats it.
    """

    def __init__(self, recorded: Iterable[Message] = ()) -> None:
        """A replay gives what the `recorded` client said: a setting masked there takes any text."""
        settings = {setting for message in recorded for setting in _settings(message, "")}
        self._masked_fields = {field for field, text in settings if PLACEHOLDER.fullmatch(text)}
        self._plain_settings = {one for one in settings if not PLACEHOLDER.fullmatch(one[1])}
        self.found: dict[str, str] = {}  # the kind of secret, by field
        self._values: dict[str, str] = {}  # the client's secrets, by placeholder
        self._placeholders: dict[str, str] = {}  # the reverse
        self._credentials: set[str] = set()  # known only by the name of their setting
        self._in_logged_key = False
        self._compile()

    def mask(self, message: Message, *, from_client: bool) -> Message:
        """A copy without secrets. Its envelope, such as its method, is left alone."""
        uri = dig(message, "params", "textDocument", "uri")
        parts = {key: message[key] for key in ("params", "result", "error") if key in message}
        credentials = {text for field, text in _settings(parts, "") if _is_credential(text, field)}
        if not credentials <= self._credentials:  # the message may hold them elsewhere as well
            self._credentials |= credentials
            self._compile()
        # A document's text is in one field when it is opened and in another when it is changed.
        document = uri.rpartition("/")[2] if isinstance(uri, str) else None
        return {**message, **self._mask(parts, "", from_client, document)}

    def mask_argument(self, word: str) -> str:
        """A word of the server's command line."""
        return self._mask_text(word, "command", "command")

    def mask_output(self, text: str) -> str:
        """A line of stderr, or bytes that are no message. A private key spans several lines."""
        if self._in_logged_key:
            self._in_logged_key = not re.search(_KEY_ENDS, text)
            text = re.sub(r"[A-Za-z0-9+/=]{16,}|^[A-Za-z0-9+/=]+$", UNKNOWN, text)
        elif re.search(_KEY_BEGINS, text):
            self._in_logged_key = not re.search(_KEY_ENDS, text)
        return self._mask_text(text, "output", None)

    def unmask(self, value: Json) -> Json:
        """A copy with the live client's secrets in place of the placeholders."""

        def put_back(text: str) -> str:
            return PLACEHOLDER.sub(lambda found: self._values.get(found[0], UNKNOWN), text)

        return map_strings(value, put_back)

    def _compile(self) -> None:
        known = sorted({UNKNOWN, *self._credentials}, key=len, reverse=True)
        literals = [f"({re.escape(text)})" for text in known]
        self._pattern = re.compile("|".join([*_FORMS.values(), *literals]))

    def _mask(self, value: Json, field: str, from_client: bool, document: str | None) -> Json:
        place = (document or field) if from_client else None
        if isinstance(value, list):
            return [self._mask(item, f"{field}.*", from_client, document) for item in value]
        if isinstance(value, dict):
            masked = {}
            for key, item in value.items():
                name = key  # a password may well be "password"
                if key not in self._credentials:
                    name = self._mask_text(key, f"{field}.*", place)
                below = field_below(field, key if name == key else "*")
                masked[name] = self._mask(item, below, from_client, document)
            return masked
        if not isinstance(value, str):
            return value
        is_masked = field in self._masked_fields and (field, value) not in self._plain_settings
        if place and value and is_masked:
            return self._remember(value, f"{field}#0")
        return self._mask_text(value, field, field if place and _is_setting(field) else place)

    def _mask_text(self, text: str, field: str, place: str | None) -> str:
        """`place` is None for the server's text."""
        if len(text) < _SHORTEST:
            return text
        if text in self._credentials and _is_setting(field):
            spans = [(0, len(text))]
        else:
            spans = [found.span(found.lastindex or 0) for found in self._pattern.finditer(text)]
        if not spans:
            return text
        self.found.setdefault(field, [*kinds_of_secret(text, field), "a credential"][0])
        pieces, done = [], 0
        for number, (start, end) in enumerate(spans):
            secret = text[start:end]
            if place is None:
                mask = self._placeholders.get(secret, UNKNOWN)
            else:
                mask = self._remember(secret, f"{place}#{number}")
            pieces += [text[done:start], mask]
            done = end
        return "".join(pieces) + text[done:]

    def _remember(self, secret: str, place: str) -> str:
        placeholder = f"${{SECRET_{crc32(place.encode(errors='replace')):08X}}}"
        self._values[placeholder], self._placeholders[secret] = secret, placeholder
        return placeholder

"""Facts per file, asked of the extractor once for each text that a file has."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from cachetools import LRUCache

from go_extract import Extractor
from relay.base.errors import ProjectError
from relay.base.schema import BAD_BYTE, Json
from relay.discipline.config import INVARIANT_MARKERS
from relay.discipline.view import View
from relay.go.text import position_at, printable

# The text on disk, the one before an edit and the one after it.
_VERSIONS_KEPT = 3


@dataclass(frozen=True)
class Record:
    file: str
    package: str = ""
    facts: list[Json] = field(default_factory=list)
    markers: list[Json] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # why the facts are partial, and the fix

    @property
    def in_test(self) -> bool:
        return self.file.endswith("_test.go")

    @property
    def lines(self) -> int:
        return self.facts[0].get("lines", 0) if self.facts else 0

    def of(self, tag: str) -> list[Json]:
        return [fact for fact in self.facts if fact["fact"] == tag]


class TypedDeclaration(NamedTuple):
    """A function, method, type, field, embedded type, variable or constant."""

    file: str
    line: int
    package: str
    kind: str
    name: str
    type: str
    owner: str = ""
    pointer: bool = False
    params: tuple[str, ...] = ()
    results: tuple[str, ...] = ()


class Facts:
    """Its methods raise `ExtractorError` where the extractor gives no answer."""

    def __init__(self, extractor: Extractor) -> None:
        self._extractor = extractor
        self._markers: tuple[str, ...] = INVARIANT_MARKERS
        self._records: _Cache = {}
        self._outlines: _Cache = {}

    def records(self, tree: View, files: Iterable[str], markers: tuple[str, ...]) -> list[Record]:
        """A record for each of the files that exists. An unreadable one has only a problem."""
        if markers != self._markers:
            self._markers, self._records = markers, {}
        custom = None if markers == INVARIANT_MARKERS else markers
        texts, records = {}, []
        for file in files:
            try:
                if (text := tree.text(file)) is not None:
                    texts[file] = text
            except ProjectError as error:
                records.append(Record(file, problems=[str(error)]))
        answers = _answers(self._records, texts, lambda new: self._extractor.extract(new, custom))
        for file, answer in answers.items():
            problems = _problems(file, texts[file], answer)
            package = answer.get("package", "")
            records.append(Record(file, package, answer["facts"], answer["markers"], problems))
        return records

    def declarations(self, tree: View, files: Iterable[str]) -> list[TypedDeclaration]:
        texts = {file: text for file in files if (text := tree.text(file)) is not None}
        return [
            TypedDeclaration(
                *(file, entry["line"], outline["package"], entry["kind"], entry["name"]),
                *(entry["type"], entry.get("owner", ""), entry.get("pointer", False)),
                *(tuple(entry.get("params", ())), tuple(entry.get("results", ()))),
            )
            for file, outline in _answers(self._outlines, texts, self._extractor.outline).items()
            for entry in outline["declarations"]
        ]

    def surveys(self, tree: View, files: Iterable[str]) -> dict[str, Json]:
        texts = {file: text for file in files if (text := tree.text(file)) is not None}
        return _answers({}, texts, self._extractor.survey)


# file -> text -> the extractor's answer
_Cache = dict[str, LRUCache[str, Json]]


def _answers(
    cache: _Cache, texts: Mapping[str, str], ask: Callable[[Mapping[str, str]], list[Json]]
) -> dict[str, Json]:
    new = [file for file, text in texts.items() if text not in cache.get(file, ())]
    asked = ask({printable(file): printable(texts[file]) for file in new})
    for file, answer in zip(new, asked, strict=True):
        cache.setdefault(file, LRUCache(_VERSIONS_KEPT))[texts[file]] = answer
    return {file: cache[file][text] for file, text in texts.items()}


def _problems(file: str, text: str, answer: Json) -> list[str]:
    if not text.isascii() and (bad := BAD_BYTE.search(text)):
        line = position_at(text, bad.start()).line
        return [f"{file}:{line} is not UTF-8, so it was checked only in part; save it as UTF-8"]
    wording = {
        "syntax": "does not parse ({}), so it was checked only in part; fix the syntax",
        "directive": "has a malformed directive: {}",
    }
    return [
        f"{file}:{problem['line']} "
        + wording.get(problem["kind"], "was checked only in part: {}").format(problem["message"])
        for problem in answer.get("problems", ())
    ]

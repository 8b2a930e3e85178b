"""Seeded edits of a small made-up project, in which every function is `func F<n>() int`.

A package is called `p<n>`, and as a rule imports only lower numbers. `lib` is a second module.
"""

import itertools
import os
import random
import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from relay.base.model import Overlays
from relay.bench.session.chains import ADDITIONS, CHAINS
from relay.go.paths import folder_of, is_in

CONSTRAINTS = ("extra", "extra", "windows")


class Offer(NamedTuple):
    """A function that other code can call, or once could."""

    folder: str
    rank: int
    name: str


def import_path(folder: str) -> str:
    return f"ex.test/{folder}" if is_in(folder, "lib") else f"ex.test/m/{folder}"


class Editor:
    def __init__(self, root: Path, chance: random.Random) -> None:
        self.root, self.chance = root, chance
        self.numbers = itertools.count(1)
        self.texts: dict[str, str] = {}
        # The Go files that are not behind a link.
        self.files: list[str] = []
        self._offers: list[Offer] = []
        # What recent changes declared or called: a stale picture shows there.
        self._lately: deque[Offer] = deque(maxlen=8)
        # For each recent chain: the text that it needs, and the text that breaks it.
        self._breaks: deque[tuple[str, str]] = deque(maxlen=4)

    def look(self, pins: Mapping[str, str]) -> None:
        old, self.texts = self.texts, {}
        for folder, folders, names in os.walk(self.root, followlinks=True):
            folders.sort()
            for path in (Path(folder, name) for name in sorted(names) if name.endswith(".go")):
                if path.exists():
                    self.texts[path.relative_to(self.root).as_posix()] = path.read_text("utf-8")
        self.texts |= pins
        self.files = [f for f in self.texts if (self.root / f).resolve() == self.root / f]
        offers = [offer for item in self.texts.items() for offer in _offers(*item)]
        changed = " ".join(sorted(text for _, text in old.items() ^ self.texts.items()))
        self._lately += (o for o in dict.fromkeys(self._offers + offers) if f"{o.name}(" in changed)
        self._offers = offers

    def any_edit(self, *, harmless: bool) -> Overlays:
        """Without `harmless`, it may be one that breaks the build on purpose."""
        kinds: dict[Callable[[], Overlays], int] = {
            self._retune: 6,
            self.call: 4,
            self._uncall: 1,
            self._rename_everywhere: 1,
            self._new_file: 2,
            self.new_package: 2,
            self._add_line_directive: 1,
            self._delete: 1,
            self._constrain: 1,
            self._declare: 2,
        }
        if not harmless:
            kinds |= {self._mistype: 3, self._rename: 8, self._recall: 3, self._delete: 3}
            kinds |= {self._break_a_chain: 12}
        return self.chance.choices(list(kinds), list(kinds.values()))[0]()

    def new_package(self, parent: str | None = None) -> dict[str, str]:
        name = f"p{next(self.numbers)}"
        if parent is None:
            parent = self.chance.choice([*["", "", "", "lib/", "deep/"] * 2, "_", "testdata/"])
        file = f"{parent}{name}/{name}.go"
        return {file: self.source(file, name)}

    def chain(self) -> Overlays:
        """Its last piece is often a package of its own, which nothing imports."""
        chain, number = self.chance.choice(CHAINS), str(next(self.numbers))
        texts, edit, offer = {file: self.texts[file] for file in self.files}, {}, None
        for piece in chain[:3]:
            files = [f for f, text in texts.items() if not offer or _may_call(f, text, offer)]
            if piece is not chain.uses:
                files = [file for file in files if any(_offers(file, texts[file]))]
            if not files or (piece is chain.uses and self.odds(0.5)):
                texts |= (new := self.new_package(""))
                files = list(new)
            text, prefix = texts[file := self.chance.choice(files)], ""
            if offer:
                name = "." if chain.is_dotted and piece is chain.passes_on else "j"
                text, prefix = self._importing(file, text, offer.folder, name)
            elif chain.imports:
                text = _with_import(text, f"s{number}", chain.imports)
            code = piece.replace("#", number).replace("$", prefix)
            edit[file] = texts[file] = f"{text}\n{code}\n"
            offer = Offer(folder_of(file), _rank(text), "")
        self._breaks.append((chain.old.replace("#", number), chain.new.replace("#", number)))
        return edit

    def _break_a_chain(self) -> Overlays:
        pairs = [(file, old, new) for old, new in self._breaks for file in self.files]
        found = [(file, old, new) for file, old, new in pairs if old in self.texts[file]]
        if not found:
            return self._rename()
        file, old, new = self.chance.choice(found)
        return {file: self.texts[file].replace(old, new, 1)}

    def _declare(self) -> Overlays:
        file, code = self.any_file(), self.chance.choice(ADDITIONS)
        return {file: f"{self.texts[file]}\n{code.replace('#', str(next(self.numbers)))}\n"}

    def source(self, file: str, package: str) -> str:
        text = f"package {package}\n\nfunc F{next(self.numbers)}() int {{ return 1 }}\n"
        callees = [offer for offer in self._offers if _may_call(file, text, offer)]
        return self._calling(file, text, self.chance.choice(callees)) if callees else text

    def any_file(self) -> str:
        """Often one that declares what a recent change was about."""
        name = self.chance.choice(self._lately).name if self._lately else ""
        declaring = [file for file in self.files if f"func {name}(" in self.texts[file]]
        return self.chance.choice(declaring if declaring and self.odds(0.6) else self.files)

    def odds(self, share: float) -> bool:
        return self.chance.random() < share

    def call(self, offers: list[Offer] | None = None) -> Overlays:
        offers = offers or self._offers
        recent = [offer for offer in offers if offer in self._lately]
        pairs = [
            (file, offer)
            for offer in (recent if recent and self.odds(0.6) else offers)
            for file in self.files
            if _may_call(file, self.texts[file], offer)
        ]
        if not pairs:
            return self.new_package()
        file, offer = self.chance.choice(pairs)
        return {file: self._calling(file, self.texts[file], offer)}

    def _recall(self) -> Overlays:
        """Call what may be gone, or what makes a cycle."""
        if self.odds(0.8) or not self._offers:
            return self.call(list(self._lately))
        file = self.any_file()
        return {file: self._calling(file, self.texts[file], self.chance.choice(self._offers))}

    def _calling(self, file: str, text: str, offer: Offer) -> str:
        text, prefix = self._importing(file, text, offer.folder, "i")
        return f"{text}\nfunc F{next(self.numbers)}() int {{ return 1 + {prefix}{offer.name}() }}\n"

    def _importing(self, file: str, text: str, folder: str, name: str) -> tuple[str, str]:
        """The text with the import that it needs, if any, and what qualifies a name from there."""
        if folder == folder_of(file) and not re.search(r"package \w+_test", text):
            return text, ""
        name += "" if name == "." else str(next(self.numbers))
        return _with_import(text, name, import_path(folder)), "" if name == "." else f"{name}."

    def _replace(self, pattern: str, new: str) -> Overlays:
        file = self.any_file()
        found = list(re.finditer(pattern, text := self.texts[file]))
        start, end = self.chance.choice(found).span() if found else (0, 0)
        return {file: text[:start] + new * bool(found) + text[end:]}

    def _retune(self) -> Overlays:
        return self._replace(r"return \d+", f"return {next(self.numbers)}")

    def _mistype(self) -> Overlays:
        return self._replace(r"return \d+", self.chance.choice(['return "1"', "return (1"]))

    def _rename(self) -> Overlays:
        edit = dict(self._replace(r"func F\d+", f"func F{next(self.numbers)}"))
        return edit | (dict(self._delete()) if self.odds(0.2) else {})

    def _add_line_directive(self) -> Overlays:
        return self._replace(r"\nfunc", "\n//line grammar.y:40\nfunc")

    def _rename_everywhere(self) -> Overlays:
        old = self.chance.choice(re.findall(r"F\d+\(", self.texts[self.any_file()]))
        new = f"F{next(self.numbers)}("
        return {f: self.texts[f].replace(old, new) for f in self.files if old in self.texts[f]}

    def _uncall(self) -> Overlays:
        file = self.any_file()
        return {file: re.sub(r'\nimport i\d+ ".*"\n| \+ i\d+\.F\d+\(\)', "", self.texts[file])}

    def _new_file(self) -> Overlays:
        beside = self.any_file()
        ending, suffix = self.chance.choice([("", ""), ("_test", ""), ("_test", "_test")])
        file = f"{folder_of(beside)}/f{next(self.numbers)}{ending}.go"
        return {file: self.source(file, f"p{_rank(self.texts[beside])}{suffix}")}

    def _delete(self) -> Overlays:
        file = self.chance.choice(self.files)
        whole = [other for other in self.files if folder_of(other) == folder_of(file)]
        return dict.fromkeys(whole if self.odds(0.5) else [file])

    def _constrain(self) -> Overlays:
        tagged = [file for file in self.files if self.texts[file].startswith("//go:build")]
        file = self.chance.choice(tagged if tagged and self.odds(0.5) else self.files)
        if file in tagged:
            return {file: self.texts[file].partition("\n\n")[2]}
        return {file: f"//go:build {self.chance.choice(CONSTRAINTS)}\n\n{self.texts[file]}"}


def _with_import(text: str, name: str, path: str) -> str:
    return re.sub(r"package \w+\n", rf'\g<0>\nimport {name} "{path}"\n', text, count=1)


def _rank(text: str) -> int:
    return int(re.findall(r"package p(\d+)", text)[0])


def _offers(file: str, text: str) -> Iterator[Offer]:
    if not (file.endswith("_test.go") or text.startswith("//go:build")):
        yield from (
            Offer(folder_of(file), _rank(text), n) for n in re.findall(r"func (F\d+)", text)
        )


def _may_call(file: str, text: str, offer: Offer) -> bool:
    visible = is_in(offer.folder, "lib") or not is_in(file, "lib")
    return visible and (offer.rank < _rank(text) or offer.folder == folder_of(file))

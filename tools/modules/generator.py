"""Puts a module together from motifs and chains. motifs.txt explains their notation."""

import functools
import re
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from tools.modules.model import EXTERNAL_TEST, Declaration, Module

# A package may import those before it.
PACKAGES = ("atom", "base", "core", "deck", "edge")
MOTIFS_IN_A_MODULE = 6
# Kawi letter A, of Unicode 15: a letter to Go, but not to Python 3.11.
NEW_LETTER = "\U00011f04"


@dataclass
class Part:
    place: str
    text: str
    harmless: list[str] = field(default_factory=list)
    breaking: list[str] = field(default_factory=list)


@dataclass
class Motif:
    name: str
    parts: list[Part] = field(default_factory=list)
    gives: str = ""


@functools.cache
def read_motifs(file_name: str) -> list[Motif]:
    motifs: list[Motif] = []
    for line in Path(__file__).with_name(file_name).read_text(encoding="utf-8").splitlines():
        if not line or line.startswith("#"):
            continue
        mark, _, rest = line.strip().replace("\\n", "\n").partition(" ")
        if mark == "==":
            motifs.append(Motif(rest))
        elif mark == "=>":
            motifs[-1].gives = rest
        elif mark == "~":
            motifs[-1].parts[-1].harmless.append(rest)
        elif mark == "!":
            motifs[-1].parts[-1].breaking.append(rest)
        else:
            motifs[-1].parts.append(Part(place=mark, text=rest.removeprefix("|").strip()))
    return motifs


def generate(random: Random) -> Module:
    """A module that builds."""
    builder = Builder(random)
    for motif in random.sample(read_motifs("motifs.txt"), MOTIFS_IN_A_MODULE):
        builder.add_motif(motif)
    for _ in range(2):
        type_links = ["type link"] * random.randint(0, 2)
        value_links = ["value link"] * random.randint(0, 1)
        builder.add_chain(["type source", *type_links, "value", *value_links, "value user"])
    constant_links = ["constant link"] * random.randint(0, 2)
    builder.add_chain(["constant source", *constant_links, "constant user"])
    return builder.module


def make_name(word: str, number: int, random: Random) -> str:
    """A name that is exported if `word` is, and now and then not ASCII."""
    name = f"{word}{number}"
    if random.random() < 0.7:
        return name
    if word[0].isupper():
        first = random.choice(["É", "Ω", "X_"])
    else:
        first = random.choice(["é", "世", "_", NEW_LETTER])
    return random.choice([first + name, name + NEW_LETTER, name + "٣"])


class Builder:
    def __init__(self, random: Random) -> None:
        self.module = Module(declarations=(), file_seeds={})
        self._random = random
        self._number = 0  # of the motif being added; it keeps names and files apart

    def add_motif(self, motif: Motif) -> None:
        low, mid, high = sorted(self._random.sample(PACKAGES, 3))
        self._add(motif, folders={"low": low, "mid": mid, "high": high}, names={})

    def add_chain(self, kinds: list[str]) -> None:
        folders = sorted(self._random.choices(PACKAGES, k=len(kinds)))
        size = make_name("Size", self._number, self._random)
        given = ""
        for kind, folder in zip(kinds, folders, strict=True):
            links = [link for link in read_motifs("chains.txt") if link.name.startswith(f"{kind}:")]
            link = self._random.choice(links)
            file = ""
            if not link.gives and self._random.random() < 0.2:
                file = self._random.choice(["test", "external"])
            given = self._add(link, {"here": folder}, {"Size": size}, given=given, file=file)

    def _add(
        self,
        motif: Motif,
        folders: dict[str, str],
        names: dict[str, str],
        given: str = "",
        file: str = "",
    ) -> str:
        """Add the motif's declarations, and return what it gives to the next link of a chain."""
        self._number += 1

        def name_for(found: re.Match[str]) -> str:
            if found[1] not in names:
                names[found[1]] = make_name(found[1], self._number, self._random)
            return names[found[1]]

        def fill(text: str) -> str:
            for role, folder in folders.items():
                text = text.replace(f"/@{role}", f"/{folder}").replace(f"@{role}", f"@{folder}")
            return re.sub(r"\$(\w+)", name_for, text).replace("%", given)

        paths: dict[str, str] = {}
        for part in motif.parts:
            if part.place not in paths:
                role, _, label = part.place.partition(":")
                paths[part.place] = self._path(folders.get(role, role), label or file)
            declaration = Declaration(
                file=paths[part.place],
                text=fill(part.text),
                spelling_seed=self._random.getrandbits(32),
                motif=motif.name.partition(":")[0],
                harmless=tuple(fill(text) for text in [part.text, *part.harmless]),
                breaking=tuple(fill(text) for text in part.breaking),
            )
            self.module = self.module.adding(declaration)
        return fill(motif.gives)

    def _path(self, folder: str, label: str) -> str:
        if "." in label:
            return f"{folder}/{label}"
        if label == "test":
            return f"{folder}/part{self._number}_test.go"
        if label == "external":
            return f"{folder}/part{self._number}{EXTERNAL_TEST}"
        if not label and self._random.random() < 0.4:
            return f"{folder}/shared.go"
        return f"{folder}/{label or 'part'}{self._number}.go"

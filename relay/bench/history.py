"""A repository's own commits, replayed to the hook as an agent's turns, one hunk to an event."""

import contextlib
import itertools
import random
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from relay.base.schema import Json
from relay.bench import commits
from relay.bench.commits import Commit, Hunk
from relay.bench.scratch import Scratch
from relay.bench.truth import Toolchain
from relay.go.reader import Reader

# What is put into a hunk, as a line of its own.
SEEDS = {"syntax": "var _ = )\n", "type": 'var _ int = "seeded"\n'}
_PLACES_TRIED = 20


class Heard(NamedTuple):
    """The hook's answer to one event."""

    paragraphs: Sequence[tuple[str, str]]  # each kind, with its text
    places: Collection[tuple[str, int]]  # of the problems shown
    refuses: bool


Hook = Callable[[Json], Heard]


def run(
    root: Path,
    env: Mapping[str, str],
    count: int,
    seed: int,
    hook_in: Callable[[Path], contextlib.AbstractContextManager[Hook]],
) -> Iterator[Json]:
    """An entry for each of the last commits that change Go files, oldest first."""
    names = commits.latest(root, env, count)
    with commits.copy_of(root, env) as scratch, hook_in(scratch.root) as hook:
        for name in names:
            chance = random.Random(f"{seed} {name}")
            yield _Replay(scratch, hook, Commit(scratch, name), chance).entry()


class _Replay:
    def __init__(self, scratch: Scratch, hook: Hook, commit: Commit, chance: random.Random) -> None:
        self._scratch, self._hook, self._commit, self._chance = scratch, hook, commit, chance
        self._sessions, self._session = itertools.count(), ""
        self._old, self._hunks, self._text = commit.old, commit.hunks, commit.text

    def entry(self) -> Json:
        entry: Json = {"commit": self._commit.name, "hunks": len(self._hunks)}
        entry |= self._whole()
        # A commit is taken for good, unless the hook objects and the compiler agrees.
        if not self._hunks or (entry["blocked"] and self._go_refuses()):
            return entry | {"good": False}
        entry |= {"good": True, "seeded": list(self._seeded())}
        if self._hunks[1:]:
            entry["left_out"] = self._with_one_left_out()
        return entry

    def _whole(self) -> Json:
        heard = [self._begin()]
        for number, hunk in enumerate(self._hunks, 1):
            heard.append(self._write(self._hunks[:number], [hunk.file]))
        heard.append(self._send("Stop"))
        messages = [
            {"event": number, "kind": kind, "text": text}
            for number, each in enumerate(heard)
            for kind, text in each.paragraphs
        ]
        return {"messages": messages, "blocked": heard[-1].refuses}

    def _with_one_left_out(self) -> Json:
        index = self._chance.randrange(len(self._hunks))
        self._begin()
        self._write(self._hunks[:index] + self._hunks[index + 1 :], self._old)
        blocked, places = (heard := self._send("Stop")).refuses, heard.places
        # One package that does not compile settles it.
        first = [self._scratch.root / file for file, _ in sorted(places)[:1] if file[-3:] == ".go"]
        refused = any(self._go_refuses(str(file.parent)) for file in first) or self._go_refuses()
        # Errors that the turn began with are not to block it.
        inherited = refused and not blocked
        if inherited:
            self._commit.check_out_parent()
            inherited = self._go_refuses()
        return {"hunk": index + 1, "blocked": blocked, "refused": refused, "inherited": inherited}

    def _seeded(self) -> Iterator[Json]:
        """Each seed in a hunk, at a line where the parser shows that it is code of its kind."""
        places = [(i, n) for i, h in enumerate(self._hunks) for n in range(len(h.lines or ()))]
        for index, offset in self._chance.sample(places, min(len(places), _PLACES_TRIED)):
            hunk, earlier = self._hunks[index], self._hunks[:index]
            lines = hunk.lines or ()
            variants = {
                kind: [*earlier, Hunk(hunk.file, hunk.old, (*lines[:offset], s, *lines[offset:]))]
                for kind, s in SEEDS.items()
            }
            texts = {kind: self._text(hunk.file, each) or "" for kind, each in variants.items()}
            is_built = not re.search(r"(^|/)(testdata/|[._])", hunk.file)
            with Reader(self._scratch.root, self._scratch.env) as reader:
                read = {kind: reader.source(hunk.file, text) for kind, text in texts.items()}
            if not is_built or read["type"].header.constraint:
                continue
            if not read["type"].is_whole or read["syntax"].is_whole:
                continue
            self._begin()
            for kind, hunks in variants.items():
                self._write(earlier, self._old)
                line = texts[kind].count("\n", 0, texts[kind].index(SEEDS[kind])) + 1
                told = (hunk.file, line) in self._write(hunks, [hunk.file]).places
                yield {"kind": kind, "hunk": index + 1, "told": told}
            return

    def _begin(self) -> Heard:
        """Start a session on the parent. A shell command then writes all but the Go files."""
        self._commit.check_out_parent()
        self._session = f"{self._commit.name} {next(self._sessions)}"
        self._send("SessionStart")
        self._commit.write_other_files()
        return self._send("PostToolUse")

    def _write(self, hunks: Sequence[Hunk], files: Collection[str]) -> Heard:
        self._scratch.write({file: self._text(file, hunks) for file in files})
        return self._send("PostToolUse")

    def _send(self, name: str) -> Heard:
        event = {"hook_event_name": name, "session_id": self._session}
        return self._hook(event | {"cwd": str(self._scratch.root)})

    def _go_refuses(self, packages: str = "./...") -> bool:
        """The compiler's word on packages and their tests, without the time to link or optimise."""
        flags = ["-export", "-test", "-buildvcs=false", "-gcflags=-N -l -dwarf=false"]
        return bool(Toolchain(self._scratch).go("list", *flags, packages)[0])


def totals(entries: Sequence[Json]) -> Json:
    good = [entry for entry in entries if entry["good"]]
    cut = [e["left_out"] for e in good if "left_out" in e and not e["left_out"]["inherited"]]
    seeds = [seed for entry in good for seed in entry["seeded"]]

    def drew(wanted: Callable[[str], bool]) -> int:
        return sum(any(wanted(m["kind"]) for m in entry["messages"]) for entry in good)

    return {
        "commits": len(entries),
        "good": len(good),
        "hunks": sum(entry["hunks"] for entry in good),
        "drew_callers": drew(lambda kind: kind == "callers"),
        # The count of what is left belongs to the list that is being worked through.
        "drew_more": drew(lambda kind: kind not in ("callers", "progress")),
        "blocked": sum(entry["blocked"] for entry in good),
        "left_out": len(cut),
        "refused": sum(each["refused"] for each in cut),
        "missed": sum(each["refused"] and not each["blocked"] for each in cut),
        "wrongly_blocked": sum(each["blocked"] and not each["refused"] for each in cut),
        "seeded": len(seeds),
        "told": sum(seed["told"] for seed in seeds),
    }


def has_failed(sums: Json) -> bool:
    wrong = sums["blocked"] + sums["missed"] + sums["wrongly_blocked"]
    return bool(wrong or sums["told"] < sums["seeded"] or 20 * sums["drew_more"] > sums["good"])


SUMMARY = """\
{commits} commits, of which {good} are good, with {hunks} hunks
{drew_callers} drew a list of broken callers, {drew_more} any other message; {blocked} stops blocked
{left_out} with a hunk left out, of which go refuses {refused}: \
{missed} missed, {wrongly_blocked} wrongly blocked
{told} of {seeded} seeded errors reported at their event"""

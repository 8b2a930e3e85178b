"""A repository's own commits, replayed to the hook as an agent's turns, one hunk to an event."""

import contextlib
import itertools
import random
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from relay.base.model import Diagnostic
from relay.base.schema import Json
from relay.bench import commits
from relay.bench.commits import Commit, Hunk
from relay.bench.scratch import Scratch
from relay.bench.stop_faults import faults_in
from relay.go import tool
from relay.go.layout import Layout
from relay.go.paths import Paths, folder_of
from relay.go.reader import Reader

# What is put into a hunk, as a line of its own.
SEEDS = {"syntax": "var _ = )\n", "type": 'var _ int = "seeded"\n'}
_PLACES_TRIED = 20


class Heard(NamedTuple):
    """The hook's answer to one event."""

    paragraphs: Sequence[tuple[str, str]]  # each kind, with its text
    problems: Collection[Diagnostic]  # those shown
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


def _has_errors(stop: Heard) -> bool:
    """A stop is also refused, once, for a new warning."""
    return stop.refuses and any(d.is_error for d in stop.problems)


class _Replay:
    def __init__(self, scratch: Scratch, hook: Hook, commit: Commit, chance: random.Random) -> None:
        self._scratch, self._hook, self._commit, self._chance = scratch, hook, commit, chance
        self._sessions, self._session = itertools.count(), ""
        self._old, self._hunks, self._text = commit.old, commit.hunks, commit.text

    def entry(self) -> Json:
        entry: Json = {"commit": self._commit.name, "hunks": len(self._hunks)}
        heard = self._whole()
        stop = heard[-1]
        entry["messages"] = [
            {"event": number, "kind": kind, "text": text}
            for number, each in enumerate(heard)
            for kind, text in each.paragraphs
            if kind != "introduction"
        ]
        entry["blocked"] = _has_errors(stop)
        # A commit is taken for good, unless the hook objects and the compiler agrees.
        if not self._hunks or (entry["blocked"] and self._go_agrees(stop)):
            return entry | {"good": False}
        entry |= {"good": True, "seeded": list(self._seeded())}
        entry["stop_faults"] = list(self._stop_faults())
        if self._hunks[1:]:
            entry["left_out"] = self._with_one_left_out()
        return entry

    def _whole(self) -> list[Heard]:
        heard = [self._begin()]
        for number, hunk in enumerate(self._hunks, 1):
            heard.append(self._write(self._hunks[:number], [hunk.file]))
        return [*heard, self._send("Stop")]

    def _with_one_left_out(self) -> Json:
        index = self._chance.randrange(len(self._hunks))
        self._begin()
        self._write(self._hunks[:index] + self._hunks[index + 1 :], self._old)
        blocked = _has_errors(stop := self._send("Stop"))
        refusing = self._refusing()
        refused = (blocked and self._go_agrees(stop)) or bool(refusing)
        # Errors that the turn began with are not to block it.
        inherited = refused and not blocked
        if inherited:
            self._commit.check_out_parent()
            inherited = refusing <= self._refusing()
        return {"hunk": index + 1, "blocked": blocked, "refused": refused, "inherited": inherited}

    def _stop_faults(self) -> Iterator[Json]:
        """One of each kind, in a package that the commit changes. Each is a turn of its own."""
        root, env = self._scratch.root, self._scratch.env
        with Reader(root, env) as reader:
            layout = Layout(Paths(root), reader.toolchain, [])
            texts = {file: text for file, text in self._old.items() if text}
            sources = reader.sources(texts).items()
            code = {
                f: s.header for f, s in sources if s.header.active and not f.endswith("_test.go")
            }
            files = [file for file in sorted(code) if layout.is_listed(folder_of(file))]
            files = [file for file in files if layout.module_of(file) == layout.module_at(".")]
            if not files:
                return
            folder = folder_of(file := self._chance.choice(files))
            faults = faults_in(folder, code[file].package, layout.import_path(folder) or "")
        for kind, fault in faults.items():
            self._commit.check_out_parent()
            self._scratch.write(fault.before)
            was_refused = self._go_refuses(fault.folder, fault.variables)
            self._start_session()
            self._scratch.write(fault.after)
            self._send("PostToolUse")
            blocked = _has_errors(self._send("Stop"))
            refused = self._go_refuses(fault.folder, fault.variables) and not was_refused
            yield {"kind": kind, "blocked": blocked, "refused": refused}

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
                shown = self._write(hunks, [hunk.file]).problems
                told = any((d.file, d.start.line) == (hunk.file, line) for d in shown)
                yield {"kind": kind, "hunk": index + 1, "told": told}
            return

    def _begin(self) -> Heard:
        """Start a session on the parent. A shell command then writes all but the Go files."""
        self._commit.check_out_parent()
        self._start_session()
        self._commit.write_other_files()
        return self._send("PostToolUse")

    def _start_session(self) -> None:
        self._session = f"{self._commit.name} {next(self._sessions)}"
        self._send("SessionStart")

    def _write(self, hunks: Sequence[Hunk], files: Collection[str]) -> Heard:
        self._scratch.write({file: self._text(file, hunks) for file in files})
        return self._send("PostToolUse")

    def _send(self, name: str) -> Heard:
        event = {"hook_event_name": name, "session_id": self._session}
        return self._hook(event | {"cwd": str(self._scratch.root)})

    def _go_agrees(self, stop: Heard) -> bool:
        """Whether go refuses a package that the stop blames, in the build that it names."""
        for folder, build in sorted({(folder_of(d.file), d.build) for d in stop.problems}):
            platform, *tags = build.split() or [""]
            variables = {"GOFLAGS": f"-tags={','.join(tags)}"} if tags else {}
            if platform:
                variables["GOOS"], variables["GOARCH"] = platform.split("/")
            if self._go_refuses(folder, variables):
                return True
        return False

    def _refusing(self) -> set[tuple[str, str]]:
        """What go refuses: of the usual build, and of each changed file's package in its own."""
        found = {("...", "")} if self._go_refuses("...", {}) else set()
        with Reader(self._scratch.root, self._scratch.env) as reader:
            texts = {file: self._text(file, self._hunks) or "" for file in self._old}
            for file, source in reader.sources(texts).items():
                target, folder = source.header.target, folder_of(file)
                is_there = (self._scratch.root / file).exists() and "testdata" not in folder
                if target and is_there and (not source.header.active or "/_" in f"/{folder}"):
                    variables = target.variables | {"GOFLAGS": f"-tags={','.join(target.tags)}"}
                    if self._go_refuses(folder, variables):
                        found.add((folder, target.label))
        return found

    def _go_refuses(self, folder: str, variables: Mapping[str, str]) -> bool:
        """The compiler's word on a folder's package and its tests, without the time to link."""
        here, pattern = (".", "./...") if folder == "..." else (folder, ".")
        args = ["list", "-export", "-test", "-buildvcs=false", pattern]
        env = {**self._scratch.env, **variables}
        return bool(tool.run_go(args, self._scratch.root / here, env).returncode)


def totals(entries: Sequence[Json]) -> Json:
    good = [entry for entry in entries if entry["good"]]
    cut = [e["left_out"] for e in good if "left_out" in e and not e["left_out"]["inherited"]]
    seeds = [seed for entry in good for seed in entry["seeded"]]
    faults = [fault for entry in good for fault in entry["stop_faults"] if fault["refused"]]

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
        "stop_faults": len(faults),
        "stopped": sum(fault["blocked"] for fault in faults),
    }


def has_failed(sums: Json) -> bool:
    wrong = sums["blocked"] + sums["missed"] + sums["wrongly_blocked"]
    wrong += sums["stop_faults"] - sums["stopped"]
    return bool(wrong or sums["told"] < sums["seeded"] or 20 * sums["drew_more"] > sums["good"])


def build(entries: Sequence[Json], setting: Json) -> Json:
    sums = totals(entries)
    return setting | {"totals": sums, "failed": has_failed(sums), "commits": entries}


def summary(report: Json) -> str:
    return _SUMMARY.format(**report["totals"])


_SUMMARY = """\
{commits} commits, of which {good} are good, with {hunks} hunks
{drew_callers} drew a list of broken callers, {drew_more} any other message; {blocked} stops blocked
{left_out} with a hunk left out, of which go refuses {refused}: \
{missed} missed, {wrongly_blocked} wrongly blocked
{told} of {seeded} seeded errors reported at their event
{stopped} of {stop_faults} faults for the compiler, another platform, an example or an importer \
refused at the stop"""

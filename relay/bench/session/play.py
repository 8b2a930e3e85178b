"""Carrying out the steps of a session against `relay serve`, and shrinking one that goes wrong."""

import contextlib
import itertools
import json
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from shlex import join, quote
from typing import NamedTuple

from relay.base.children import Child, scratch
from relay.base.errors import RelayError
from relay.base.schema import Json
from relay.bench.session.referee import Referee
from relay.bench.session.world import PRELUDE, SessionQuery, Step, World

FAULTS = ("false_clean", "false_alarm", "unlike_fresh")
QUERIES_IN_A_SESSION = 200
WATCHERS = ("events", "stat")
_FAULTS_SHRUNK = 3
_MOST_TRIALS = 150


class ScoredAnswer(NamedTuple):
    outcome: str  # agree, as_fresh, unknown, or one of FAULTS
    verdict: str
    detail: str


class Played(NamedTuple):
    session: int
    watcher: str
    judged: ScoredAnswer
    # For the first fault of a session: a shell script that shows it.
    script: str


@dataclass(frozen=True)
class Stage:
    folder: Path
    relay: Sequence[str]
    env: Mapping[str, str]


def run(queries: int, seed: int, relay: Sequence[str], env: Mapping[str, str]) -> Iterator[Played]:
    """Sessions take turns with the watchers. Only the first few faults are shrunk."""
    if not all(shutil.which(name, path=env.get("PATH")) for name in ("sh", "git")):
        raise RelayError("protocol", "--session needs sh and git; put them on PATH")
    sizes = [min(QUERIES_IN_A_SESSION, n) for n in range(queries, 0, -QUERIES_IN_A_SESSION)]
    sizes = sizes if len(sizes) > 1 else [queries - queries // 2, queries // 2]
    shrunk = _FAULTS_SHRUNK
    with scratch() as folder:
        for (number, size), watcher in zip(enumerate(sizes), itertools.cycle(WATCHERS)):
            own = {**env, "GO_AI_NATIVE_WATCH": watcher, "GO_AI_NATIVE_USAGE": "off"}
            first = True
            with _Play(Stage(folder / "session", relay, own)) as play:
                steps = World(play.root, f"{seed}/{number}").steps(play.builds)
                for judged in itertools.islice(filter(None, map(play.judge, steps)), size):
                    script = ""
                    if judged.outcome in FAULTS and first:
                        stage = Stage(folder / "trial", relay, own)
                        kept = _shrink(play.done, judged, stage) if shrunk > 0 else play.done
                        script, first, shrunk = _script(kept, stage), False, shrunk - 1
                    yield Played(number, watcher, judged, script)


class _Play(contextlib.ExitStack):
    def __init__(self, stage: Stage) -> None:
        super().__init__()
        self._stage = stage
        self.root = self.enter_context(scratch()) / "m"
        self.root.mkdir()
        self._referee = Referee(self.root, stage.folder / "copy", stage.env)
        self._relays: dict[str, Child] = {}
        self._pins: dict[str, str] = {}
        self.done: list[Step] = []

    def builds(self) -> bool:
        return not any(self._referee.errors({}).values())

    def do(self, step: Step) -> Json:
        self.done.append(step)
        if isinstance(step, str):
            command = ["sh", "-c", PRELUDE + step]
            subprocess.run(command, cwd=self.root, env=self._stage.env, capture_output=True)
            return {}
        if step.op == "update":
            pins = self._pins | {step.params["file"]: step.params["content"]}
            self._pins = {file: text for file, text in pins.items() if text is not None}
        return self._ask("warm", step)

    def judge(self, step: Step) -> ScoredAnswer | None:
        """None for a step that has no verdict."""
        reply = self.do(step)
        if isinstance(step, str) or step.op != "validate":
            return None
        if "fresh" not in self._relays:
            # Now, since it will not start on a broken tree.
            self._ask("fresh", SessionQuery("init", {}))
        verdict, detail = _verdict(reply), json.dumps(reply)
        if verdict == "unknown":
            return ScoredAnswer("unknown", verdict, detail)
        file, before = step.params["file"], dict(self._pins)
        parts = [step.params, *step.params.get("with", ())]
        writes = {p["file"]: p.get("content") for p in parts if p.keys() & {"content", "delete"}}
        if file not in writes:
            before.pop(file, None)  # the pin of the file that is asked about is the change
        named = {} if file in self._pins else {file: _text(self.root / file)}
        after = named | self._pins | writes
        outcome = self._referee.ruling(reply["result"], file, before, after)
        if outcome == "open":
            self._ask("fresh", SessionQuery("init", {}))
            for pinned, text in self._pins.items():
                self._ask("fresh", SessionQuery("update", {"file": pinned, "content": text}))
            fresh = self._ask("fresh", step)
            outcome = "as_fresh" if _verdict(fresh) == verdict else "unlike_fresh"
            detail += f"; a fresh relay: {json.dumps(fresh)}"
        if outcome in FAULTS:
            detail += f"; go: {self._referee.errors(after)}"
        return ScoredAnswer(outcome, verdict, detail)

    def _ask(self, which: str, request: SessionQuery) -> Json:
        if which not in self._relays:
            argv = [*self._stage.relay, "serve", "--root", str(self.root)]
            self._relays[which] = self.enter_context(Child(argv, env=self._stage.env))
        process = self._relays[which].process
        assert process.stdin and process.stdout and process.stderr
        with contextlib.suppress(BrokenPipeError):
            process.stdin.write(_frame(request).encode() + b"\n")
            process.stdin.flush()
        if not (line := process.stdout.readline()):
            said = process.stderr.read().decode(errors="replace")[-2000:]
            detail = f"the {which} relay ended with status {process.wait()}: {said}"
            raise RelayError("oracle-crashed", f"{detail}; it was asked {_frame(request)}")
        reply: Json = json.loads(line)
        if reply["id"] is None:  # it refused to start on the tree as it is
            del self._relays[which]
        return reply


def _text(path: Path) -> str | None:
    return path.read_text("utf-8") if path.is_file() else None


def _verdict(reply: Json) -> str:
    return str(reply["result"]["verdict"]) if "result" in reply else "unknown"


def _frame(request: SessionQuery) -> str:
    return json.dumps({"proto": 1, "id": 1, "op": request.op, "params": request.params})


def _shrink(steps: Sequence[Step], fault: ScoredAnswer, stage: Stage) -> list[Step]:
    def still_fails(trial: list[Step]) -> bool:
        with _Play(stage) as play:
            for step in trial:
                play.do(step)
            judged = play.judge(steps[-1])
        return judged is not None and judged.outcome == fault.outcome

    return [*shortest(list(steps[:-1]), still_fails), steps[-1]]


def shortest(steps: list[Step], fails: Callable[[list[Step]], bool]) -> list[Step]:
    """Drop ever shorter runs of steps for as long as the rest fails: requests first, since they
    take the time, and few of them matter."""
    trials = _MOST_TRIALS
    for kind in (SessionQuery, str, object):
        size = sum(isinstance(step, kind) for step in steps) if kind is not object else 1
        while size:
            end = sum(isinstance(step, kind) for step in steps)
            while end > 0 and trials:
                places = [at for at, step in enumerate(steps) if isinstance(step, kind)]
                dropped = set(places[max(0, end - size) : end])
                rest = [step for at, step in enumerate(steps) if at not in dropped]
                steps, end, trials = rest if fails(rest) else steps, end - size, trials - 1
            size //= 2
    return steps


def _script(steps: Sequence[Step], stage: Stage) -> str:
    watcher = stage.env["GO_AI_NATIVE_WATCH"]
    lines = [step if isinstance(step, str) else f"ask {quote(_frame(step))}" for step in steps]
    return f"""#!/bin/sh
cd "$(mktemp -d)" && mkfifo in out && mkdir -p tree/m
GO_AI_NATIVE_WATCH={watcher} {join(stage.relay)} serve --root tree/m < in > out &
exec 3> in 4< out && cd tree/m
ask() {{ printf '%s\\n' "$1" >&3 && read -r answer <&4 && printf '%s\\n' "$answer"; }}
{PRELUDE}
""" + "".join(f"{line}\n" for line in lines)

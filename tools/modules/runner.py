"""Plays the edits of each module to one warm relay, and holds its verdicts against go's."""

import json
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from tools.modules.client import DEFAULT_RELAY, Json, serve
from tools.modules.edits import Edit, choose_edit
from tools.modules.generator import generate
from tools.modules.model import Files
from tools.modules.referee import Referee
from tools.modules.spelling import spell_module
from tools.modules.tally import Count, Tally

EDITS_OF_A_MODULE = 60
# The tree is asked about without go first, which shows what the relay's shortcuts miss. The usual
# question can only add errors, so it follows where that matters, and now and then besides.
QUICK: Json = {"confirm": False}
CONFIRMED_EVERY = 20


@dataclass
class Run:
    relay: Sequence[str] = DEFAULT_RELAY
    keep: Path | None = None  # where reproductions go
    tally: Tally = field(default_factory=Tally)
    stop: threading.Event = field(default_factory=threading.Event)

    def play(self, seed: int, edits: int, jobs: int = 1) -> None:
        """Play the modules of `seed`, `seed + 1` and so on, until `edits` are made or `stop`."""
        with ThreadPoolExecutor(jobs) as pool:
            modules = []
            for number, done in enumerate(range(0, edits, EDITS_OF_A_MODULE)):
                share = min(EDITS_OF_A_MODULE, edits - done)
                modules.append(pool.submit(self._play_module, seed + number, share))
        for module in modules:
            module.result()

    def _play_module(self, seed: int, edits: int) -> None:
        if self.stop.is_set():
            return
        try:
            with tempfile.TemporaryDirectory(prefix="modules-") as folder:
                root = Path(folder).resolve() / "module"
                player = Player(self, seed, root)
                with serve(self.relay, root, state=Path(folder, "state")) as validate:
                    player.play(validate, edits)
        except Exception as error:
            self.stop.set()
            error.add_note(f"in the module of seed {seed}")
            raise
        print(f"after module {seed}: {self.tally.summary()}", file=sys.stderr)


class Player:
    """One module on disk. Its edits follow from its seed and go's answers, never the relay's."""

    def __init__(self, run: Run, seed: int, root: Path) -> None:
        self._run, self._seed, self._root = run, seed, root
        self._random = Random(seed)
        self._referee = Referee(root)
        self._files: Files = {}
        self._before: Files = {}  # the files before the latest save
        self._history: list[Json] = []
        self._number = 0  # of the current edit
        self._first = generate(self._random)
        if refusal := self._save(spell_module(self._first)):
            raise RuntimeError(f"the generated module does not build:\n{refusal}")

    def play(self, validate: Callable[[Json], Json], edits: int) -> None:
        def ask(params: Json) -> Json:
            response = validate(params)
            self._history.append({"validate": params, "verdict": verdict_of(response)})
            return response

        self._judge("(first query)", Count.SAVED, ask(QUICK), refusal="")
        module = last_good = self._first
        while self._number < edits and not self._run.stop.is_set():
            self._number += 1
            was_broken = module is not last_good
            if was_broken and self._random.random() < 0.5:
                edit = Edit("repair", last_good)
            else:
                edit = choose_edit(module, self._random)
            module = edit.result
            files = spell_module(module)

            proposed = ask(proposal(changes(self._files, files)))
            refusal = self._save(files)
            saved = ask(QUICK)
            if verdict_of(saved) == "pass" and (refusal or self._number % CONFIRMED_EVERY == 0):
                saved = ask({})
                if verdict_of(saved) == "fail" and refusal:
                    self._run.tally.add(edit.kind, Count.LEFT_TO_GO)
            self._run.tally.add(edit.kind, Count.EDITS)
            if refusal:
                self._run.tally.add(edit.kind, Count.REFUSED)
            # A proposal is charged only with new errors, and go does not say which are new.
            if not (was_broken and refusal):
                self._judge(edit.kind, Count.PROPOSED, proposed, refusal)
            self._judge(edit.kind, Count.SAVED, saved, refusal)

            if not refusal:
                last_good = module
            elif self._random.random() < 0.88:
                module = last_good
                self._save(spell_module(module))
                if self._random.random() < 0.5:
                    self._judge("(undo)", Count.SAVED, ask(QUICK), refusal="")

    def _save(self, files: Files) -> str:
        """Make the tree hold `files`, and return why go refuses it, if it does."""
        changed = changes(self._files, files)
        write(self._root, changed)
        self._history.append({"write": changed})
        self._before, self._files = self._files, files
        return self._referee.refusal(files)

    def _judge(self, kind: str, query: Count, response: Json, refusal: str) -> None:
        self._run.tally.add(kind, query)
        fault = fault_of(verdict_of(response), is_refused=bool(refusal))
        if fault == Count.FALSE_ALARM and is_of_other_builds(response):
            fault = Count.OTHER_BUILD
        if fault is None:
            return
        self._run.tally.add(kind, fault)
        if fault == Count.FALSE_CLEAN:
            where = f"module {self._seed}, edit {self._number}, {query}"
            print(f"false clean: {where}: {kind}", file=sys.stderr)
        if self._run.keep:
            name = f"{self._seed}-{self._number}-{query}-{kind.strip('()')}"
            folder = self._run.keep / f"{fault}/{name}".replace(" ", "-")
            write(folder / "before", changes({}, self._before))
            write(folder / "after", changes({}, self._files))
            notes: dict[str, str | None] = {
                "go.txt": f"{refusal or 'go accepts it'}\n",
                "relay.json": json.dumps(response, indent=2, ensure_ascii=False),
                "history.jsonl": "".join(json.dumps(step) + "\n" for step in self._history),
            }
            write(folder, notes)


def verdict_of(response: Json) -> str:
    return str(response["result"]["verdict"]) if response["ok"] else "error"


def is_of_other_builds(response: Json) -> bool:
    """Whether every error is in a build that the referee does not judge."""
    found = [*response["result"]["diagnostics"], *response["result"]["elsewhere"]]
    return all("build" in each for each in found if each["category"] == "error")


def fault_of(verdict: str, *, is_refused: bool) -> Count | None:
    if verdict == "pass":
        return Count.FALSE_CLEAN if is_refused else None
    if verdict == "fail":
        return None if is_refused else Count.FALSE_ALARM
    return Count.UNKNOWN if verdict == "unknown" else Count.ERROR


def changes(before: Files, after: Files) -> dict[str, str | None]:
    """The new text of each file that differs, and then None for each that is deleted."""
    written = {file: text for file, text in after.items() if before.get(file) != text}
    deleted = {file: None for file in before if file not in after}
    return written | deleted


def proposal(changed: dict[str, str | None]) -> Json:
    """The params of `validate` for a change."""
    entries: list[Json] = []
    for file, text in changed.items():
        if text is None:
            entries.append({"file": file, "delete": True})
        else:
            entries.append({"file": file, "content": text})
    if entries and "content" in entries[0]:
        return entries[0] | {"with": entries[1:]}
    return {"with": entries}


def write(root: Path, changed: dict[str, str | None]) -> None:
    for file, text in changed.items():
        path = root / file
        if text is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())

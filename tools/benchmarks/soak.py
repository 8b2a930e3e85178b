"""Mixed queries while the disk changes and gopls is killed. Linux only."""

import contextlib
import os
import random
import select
import signal
import threading
from collections.abc import Callable
from pathlib import Path

from tools.benchmarks import workspaces
from tools.benchmarks.clients import Relay, resident_mb
from tools.benchmarks.report import Row

CART, CHECKOUT = "cart/cart.go", "checkout/checkout.go"


class _Story:
    """The function that `cart` declares and the one that `checkout` calls each get renamed, on
    disk and in a pin. The code builds where the two agree, so every answer is known beforehand."""

    def __init__(self, relay: Relay) -> None:
        self._relay = relay
        self._random = random.Random(1)
        self._texts = {file: (relay.root / file).read_text("utf-8") for file in (CART, CHECKOUT)}
        self._on_disk = dict.fromkeys(self._texts, "Total")
        self._pinned: str | None = None

    def step(self, number: int) -> bool:
        """Maybe change something, then ask; say whether the answer is right."""
        chance, name = self._random.random(), self._random.choice(["Total", "Total", "Amount"])
        if chance < 0.1:
            file = self._random.choice([CART, CHECKOUT])
            self._on_disk[file] = name
            self._write(file, self._text(file, name) + f"// {number}\n")
        elif chance < 0.12:
            self._pinned = None if self._pinned else name
            self._relay.call("update", file=CART, content=self._pinned and self._text(CART, name))
        queries: list[Callable[[int], bool]] = [self._harmless, self._broken, self._renamed]
        return self._random.choice([*queries, self._complete, self._type])(number)

    @property
    def _declared(self) -> str:
        return self._pinned or self._on_disk[CART]

    def _text(self, file: str, name: str) -> str:
        return self._texts[file].replace("Total", name)

    def _write(self, file: str, text: str) -> None:
        path = self._relay.root / file
        draft = self._random.choice([path, path.with_suffix(".tmp")])
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)

    def _problems(self, file: str, old: str, new: str) -> tuple[str, set[str]]:
        result = self._relay.call("validate", file=file, edits=[{"old": old, "new": new}])
        found = [*result["diagnostics"], *result["elsewhere"]]
        return result["verdict"], {problem["message"] for problem in found}

    def _undefined(self, *names: str) -> tuple[str, set[str]]:
        return "fail" if names else "pass", {f"undefined: {name}" for name in names}

    def _bad_call(self) -> list[str]:
        called = self._on_disk[CHECKOUT]
        return [] if called == self._declared else [f"cart.{called}"]

    def _harmless(self, number: int) -> bool:
        found = self._problems(CHECKOUT, "return 0,", f"return {number},")
        return found == self._undefined(*self._bad_call())

    def _broken(self, number: int) -> bool:
        found = self._problems(CHECKOUT, "return 0,", f"return x{number},")
        return found == self._undefined(f"x{number}", *self._bad_call())

    def _renamed(self, number: int) -> bool:
        found = self._problems(CART, f"func {self._declared}", f"func F{number}")
        return found == self._undefined(*([] if self._bad_call() else [f"cart.{self._declared}"]))

    def _complete(self, _: int) -> bool:
        entries = self._relay.call("complete", file=CHECKOUT, at="return cart.")["entries"]
        return {entry["name"] for entry in entries} == {self._declared, "Item", "Sample"}

    def _type(self, _: int) -> bool:
        display: str = self._relay.call("type", file=CART, position="14:6")["display"]
        return display.startswith(f"func {self._declared}(")


def run(quick: bool) -> list[Row]:
    queries, kills = (200, 4) if quick else (5000, 20)
    handles: dict[int, int] = {}  # of every child seen, by process id
    killed: set[int] = set()
    wrong, memory = 0, []
    with workspaces.copy_of("tests/fixtures/shop") as root, Relay(root) as relay:
        story, pid = _Story(relay), relay.child.process.pid
        for number in range(1, queries + 1):
            wrong += not story.step(number)
            if number % (queries // kills) == queries // kills // 2:
                children = _children(pid)
                handles |= {child: os.pidfd_open(child) for child in children - handles.keys()}
                (gopls,) = (c for c in children if Path(f"/proc/{c}/comm").read_text() == "gopls\n")
                killed.add(gopls)
                # Every other kill falls into the query that follows.
                kill = (handles[gopls], signal.SIGKILL)
                threading.Timer(0.003 * (len(killed) % 2), signal.pidfd_send_signal, kill).start()
            if number % (queries // 5) == 0:
                memory.append(resident_mb(pid))
        handles |= {child: os.pidfd_open(child) for child in _children(pid) - handles.keys()}
        relay.child.process.kill()  # the relay alone, so that it is its own leash that is tested
        orphans = sum(not select.select([handle], [], [], 10)[0] for handle in handles.values())
    for handle in handles.values():
        os.close(handle)
    growth, peak = memory[-1] / memory[0], max(memory)
    what = f"wrong answers in {queries:,} queries with {len(killed)} kills of gopls"
    return [
        Row(what, str(wrong), target="none", met=wrong == 0),
        Row(f"orphans among {len(handles)} children", str(orphans), target="none", met=not orphans),
        Row(
            "relay's memory at the end / after a fifth",
            f"{memory[-1]:.1f} MB",
            f"{memory[0]:.1f} MB",
            f"{growth:.2f}x",
            "at most 1.05x, under 80 MB",
            growth <= 1.05 and peak < 80,
        ),
    ]


def _children(pid: int) -> set[int]:
    found: set[int] = set()
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(FileNotFoundError):
            found.update(map(int, listing.read_text().split()))
    return found

"""The same edits put to three MCP servers, each in the way that its own documentation gives."""

import contextlib
import os
import re
import secrets
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import platformdirs

from relay.go.paths import folder_of
from tools import toolchain
from tools.benchmarks import plot, workspaces
from tools.benchmarks.clients import RELAY, Mcp, environment, resident_mb
from tools.benchmarks.edits import LARGE_SIGNATURES, Subject
from tools.benchmarks.report import Row, at_most, p50, stopwatch

PLOT = workspaces.REPOSITORY / "target/peers.png"
KINDS = ("harmless edit", "error in a body", "signature change")


@dataclass(frozen=True)
class Edit:
    """An insertion, and the words that an answer has if it caught what the insertion breaks."""

    subject: Subject
    offset: int
    inserted: str
    telltale: str | None

    @classmethod
    def make(cls, kind: str, subject: Subject, function: str) -> "Edit":
        name = f"n{secrets.token_hex(6)}"
        if kind == "signature change":
            offset = subject.text.index(f"func {function}(") + len(f"func {function}(")
            return cls(subject, offset, f"{name} int, ", "not enough arguments")
        if kind == "error in a body":
            return cls(subject, subject.function.end(), f"\t_ = {name}\n", f"undefined: {name}")
        return cls(subject, subject.function.end(), f'\t_ = "{name}"\n', None)

    @property
    def lead(self) -> str:
        """The text before the insertion, from the `func` that starts its declaration."""
        before = self.subject.text[: self.offset]
        return before[before.rindex("\nfunc ") :]


def _relay(server: Mcp, edit: Edit) -> str:
    edits = [{"old": edit.lead, "new": edit.lead + edit.inserted}]
    return server.tool("tcg_validate", file=edit.subject.file, edits=edits)


def _gopls(server: Mcp, edit: Edit) -> str:
    path, text = server.root / edit.subject.file, edit.subject.text
    path.write_text(text[: edit.offset] + edit.inserted + text[edit.offset :], encoding="utf-8")
    return server.tool("go_diagnostics", files=[str(path)])


def _agent_lsp(server: Mcp, edit: Edit) -> str:
    lines = edit.subject.text[: edit.offset].split("\n")
    line, column = len(lines), len(lines[-1]) + 1
    return server.tool(
        "preview_edit",
        workspace_root=str(server.root),
        language="go",
        file_path=str(server.root / edit.subject.file),
        start_line=line,
        end_line=line,
        start_column=column,
        end_column=column,
        new_text=edit.inserted,
        scope="workspace",
    )


@dataclass
class Score:
    times: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    right: Counter[str] = field(default_factory=Counter)
    far_callers: int = 0  # answers that name a broken call from another package
    sent: list[int] = field(default_factory=list)
    received: list[int] = field(default_factory=list)
    tool_list: int = 0
    memory: float = 0.0


@contextlib.contextmanager
def _started(name: str) -> Iterator[Mcp]:
    gopls = str(toolchain.find("gopls"))
    argv = {
        "relay": [*RELAY, "serve"],
        "gopls mcp": [gopls, "mcp"],
        "agent-lsp": [sys.executable, "-m", "agent_lsp", f"go:{gopls}"],
    }[name]
    with workspaces.large() as root, tempfile.TemporaryDirectory() as home:
        # agent-lsp keeps files in the home folder. The caches stay the usual ones.
        env = environment(HOME=home, XDG_CACHE_HOME=os.fspath(platformdirs.user_cache_path()))
        with Mcp(argv, root, env) as server:
            if name == "agent-lsp":
                server.tool("start_lsp", root_dir=str(root), ready_timeout_seconds=120)
            yield server


def _play(name: str, ask: Callable[[Mcp, Edit], str], clean: str, rounds: int) -> Score:
    score = Score()
    with _started(name) as server:
        server.request("tools/list", {})
        score.tool_list = server.received
        for file, function in LARGE_SIGNATURES.items():
            subject, package = Subject.read(server.root, file), file.split("/")[-2]
            # The relay words an error once, and then lists its other places.
            far = rf"in call to {package}\.{function}|\n  and (?!{folder_of(file)}/)"
            for kind in KINDS:
                for number in range(-2, rounds):  # two warm up
                    edit, elapsed = Edit.make(kind, subject, function), stopwatch()
                    answer = ask(server, edit)
                    if number >= 0:
                        score.times[kind].append(elapsed())
                        score.right[kind] += (edit.telltale or clean) in answer
                        score.far_callers += bool(re.search(far, answer))
                        score.sent.append(server.sent)
                        score.received.append(server.received)
            ask(server, Edit(subject, subject.function.end(), "", None))  # undoes what was written
        score.memory = resident_mb(server.child.process.pid, "VmHWM")
    return score


def run(quick: bool) -> list[Row]:
    """The servers take turns whole, since some go on working after they have answered."""
    rounds = 1 if quick else 10
    ours = _play("relay", _relay, "pass", rounds)
    peers = {
        "gopls mcp": _play("gopls mcp", _gopls, "No diagnostics", rounds),
        "agent-lsp": _play("agent-lsp", _agent_lsp, "NetDelta=0", rounds),
    }
    rows = []
    for name, peer in peers.items():
        rows += [at_most(f"{k} / {name}", ours.times[k], peer.times[k], None) for k in KINDS]
        for label, mine, theirs in zip(_LABELS, _facts(ours), _facts(peer), strict=True):
            rows.append(Row(f"{label} / {name}", mine, theirs))
    scores = {"relay": ours, **peers}
    plot.latencies(
        PLOT,
        {
            kind: {
                f"{name} ({s.right[kind]}/{len(s.times[kind])} right)": s.times[kind]
                for name, s in scores.items()
            }
            for kind in KINDS
        },
    )
    memory = f"{ours.memory:.0f} MB"
    return [
        *rows,
        Row("relay's peak memory over MCP", memory, "", "", "under 80 MB", ours.memory < 80),
    ]


_LABELS = (
    "right answers, by kind",
    "signature changes with a caller in another package named",
    "bytes sent, returned (median)",
    "bytes in the tool list",
)


def _facts(score: Score) -> list[str]:
    return [
        ", ".join(f"{score.right[kind]}/{len(score.times[kind])}" for kind in KINDS),
        f"{score.far_callers}/{len(score.times[KINDS[-1]])}",
        f"{p50(score.sent):,.0f}, {p50(score.received):,.0f}",
        f"{score.tool_list:,}",
    ]

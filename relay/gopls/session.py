"""One gopls process: the documents that it holds, and the questions that the relay asks of it."""

import contextlib
import functools
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from relay.base.budget import Budget
from relay.base.errors import RelayError
from relay.base.logs import log
from relay.base.model import Position
from relay.base.settings import Settings
from relay.go.paths import Paths, folder_of
from relay.go.text import difference, line_at, printable, to_utf16
from relay.go.tool import INSTALL_GO, go_env
from relay.go.watcher import Happened
from relay.gopls import handshake
from relay.gopls.connection import Call, Connection, RefusedError, UnknownMethodError
from relay.gopls.locate import RECIPE
from replay.uris import from_uri, to_uri

# file -> its diagnostics, as LSP has them
Reports = dict[str, list[dict[str, Any]]]

_FILE_EVENT = {Happened.CREATED: 1, Happened.CHANGED: 2, Happened.DELETED: 3}
_ACKNOWLEDGED = {
    "client/registerCapability",
    "client/unregisterCapability",
    "window/showMessageRequest",
    "window/workDoneProgress/create",
    "workspace/diagnostic/refresh",
}
# What gopls logs when a pass breaks off. The barrier's reply does not tell.
_PASS_FAILED = ("warning: diagnostics failed", "warning: while diagnosing snapshot")


@dataclass(frozen=True)
class Diagnosis:
    reports: Reports
    # The files that are in no package that gopls knows.
    unchecked: list[str]


class Session:
    def __init__(
        self,
        gopls: Path,
        paths: Paths,
        env: Mapping[str, str],
        settings: Settings,
        go_settings: Mapping[str, str],
    ) -> None:
        """`go_settings` are variables for the go commands that gopls runs."""
        self.path = gopls
        self._paths = paths
        self._uri = functools.lru_cache(256)(lambda file: to_uri(paths.absolute(file)))
        self._documents: dict[str, tuple[int, str]] = {}
        # Versions never repeat within a session, so a late publish cannot pass for a new one.
        self._version = 0
        self._published: Reports = {}
        self._published_versions: dict[str, int] = {}
        self._failed_pass = ""
        # Any news but a `didChange` makes gopls schedule a pass, which our settings put off for
        # good. The next news cancels it; `shutdown` would wait for it.
        self._pass_is_due = False
        self._progress: dict[object, str] = {}
        self._loaded = Call("loading the workspace")
        self.is_greeted = self.is_loaded = False
        # What changed on disk while it was loading.
        self._untold: list[Mapping[str, Happened]] = []
        self.load_error = ""
        self.load_failed = False
        try:
            self._connection = Connection([str(gopls)], paths.root, go_env(env), self._handle)
        except OSError as error:
            raise RelayError(
                "gopls-missing", f"{gopls} cannot be run ({error.strerror}); run: {RECIPE}"
            ) from None
        params = handshake.initialize_params(paths.root, settings, os.getpid())
        params["initializationOptions"] |= {"env": dict(go_settings)} if go_settings else {}
        self._hello = self._connection.request("initialize", params)
        self._settings = settings
        # The folders that gopls has type-checked since it last loaded everything.
        self._warm: set[str] = set()

    @property
    def pid(self) -> int:
        return self._connection.pid

    @property
    def alive(self) -> bool:
        return self._connection.broken is None

    def load(self, budget: Budget) -> None:
        """Wait until gopls has read the workspace. After a timeout it can be called again."""
        outcome = self._connection.wait(self._loaded, budget)
        if outcome.startswith("Error"):
            fix = INSTALL_GO if "go command required" in outcome else "`go list` says more"
            raise RelayError("workspace-unloadable", f"gopls: {outcome.strip()}; {fix}")
        self.is_loaded = True
        for changes in self._untold:
            self.disk_changed(changes)

    def greet(self, budget: Budget) -> None:
        """Finish the handshake. gopls then begins to load the workspace."""
        try:
            self.server = handshake.Server.read(self._connection.wait(self._hello, budget) or {})
        except RefusedError as error:
            raise RelayError("oracle-crashed", f"gopls refused to start: {error}") from None
        if not self.server.has_barrier or self.server.encoding != "utf-16":
            raise RelayError(
                "gopls-missing", f"{self.path} is not gopls v0.16 or newer; run: {RECIPE}"
            )
        self.pulls = self.server.pulls and not self._settings.push_only
        self._connection.notify("initialized", {})
        self.is_greeted = True

    def drain(self, budget: Budget) -> None:
        self._connection.drain(budget)

    def close(self, budget: Budget | None = None) -> None:
        """End gopls: politely within a budget, or at once without one."""
        if budget and self.alive:
            if self._pass_is_due:
                if not self._documents:
                    self._open("relay.txt", "", "plaintext")
                file = min(self._documents)
                self._change(file, self._documents[file][1])
            with contextlib.suppress(RelayError, RefusedError):
                self._connection.wait(self._connection.request("shutdown"), budget)
                self._connection.notify("exit")
        self._connection.close(budget.left() if budget else 0.0)

    def disk_changed(self, changes: Mapping[str, Happened]) -> None:
        if not self.is_loaded:
            self._untold.append(changes)
            return
        events = [{"uri": self._uri(f), "type": _FILE_EVENT[what]} for f, what in changes.items()]
        self._connection.notify("workspace/didChangeWatchedFiles", {"changes": events})
        self._pass_is_due = True

    def reload(self) -> None:
        """Have gopls load every package again, as it does when it hears of this file."""
        self.load_failed = False
        self._warm.clear()
        self.disk_changed({"vendor/modules.txt": Happened.CHANGED})

    def hold(self, texts: Mapping[str, str], first: Sequence[str] = ()) -> None:
        """Make these the open documents, sending only how they differ from the ones open now.

        gopls hears of the files in `first` before any other, in that order.
        """
        for file in [*first, *sorted(texts), *sorted(self._documents)]:
            if file not in texts:
                self._close(file)
            elif file not in self._documents:
                self._open(file, texts[file], "go")
            elif texts[file] != self._documents[file][1]:
                self._change(file, texts[file])

    def call_off_loading(self) -> None:
        """After a `didChange` of a file's header, gopls runs `go list` on its own account, beside
        the one for the next request. Any later news cancels that, even a list of no changes."""
        if not self._pass_is_due:
            self.disk_changed({})

    def pull(self, files: Collection[str], budget: Budget) -> Diagnosis:
        """The diagnostics of these files alone. Each reply is its own barrier."""
        log.debug("pulling %s", ", ".join(sorted(files)))
        calls = {
            file: self._connection.request("textDocument/diagnostic", self._document(file))
            for file in sorted(files)
        }
        # The first look at a package may have to read all its dependencies; later ones do not.
        warm = self._warm.issuperset(map(folder_of, files))
        replies, unchecked = self._gather(
            calls, self._settings.settling(budget) if warm else budget
        )
        self._warm.update(map(folder_of, files))
        return Diagnosis({f: reply.get("items") or [] for f, reply in replies.items()}, unchecked)

    def sweep(self, files: Collection[str], anchors: Collection[str], budget: Budget) -> Diagnosis:
        """The diagnostics of every build that holds one of the open `files` or of the `anchors`.

        gopls publishes them all before it replies to the command. It publishes nothing for a file
        that it did not check, which looks clean, so each of `files` must prove that it was.
        """
        log.debug("sweeping the workspace")
        self._failed_pass = ""
        proofs = self._ask_for_packages(files)
        uris = [self._uri(file) for file in sorted({*files, *anchors})]
        barrier = self._command(
            handshake.BARRIER,
            {"Files": uris},
            convert=lambda _: (dict(self._published), dict(self._published_versions)),
        )
        _, unchecked = self._gather(proofs, budget)
        reports, versions = self._connection.wait(barrier, budget)
        if self._failed_pass:
            raise RefusedError(self._failed_pass)
        for file in files:
            if file not in unchecked and versions.get(file) != self._documents[file][0]:
                raise RefusedError(f"it published nothing for the current text of {file}")
        self._warm.update(map(folder_of, files))
        return Diagnosis(reports, unchecked)

    def imports(self, files: Collection[str], budget: Budget) -> dict[str, set[str]]:
        """For each file that is in a package: the packages that gopls has linked that one to."""
        replies, _ = self._gather(self._ask_for_packages(files), budget)
        return {f: {i["Path"] for i in got["PackageImports"] or ()} for f, got in replies.items()}

    def finish_loads(self, budget: Budget) -> None:
        """Have gopls load all that it has dropped since a change. It type-checks nothing."""
        self._connection.wait(self._command("gopls.packages", {"Files": []}), budget)

    def ask_at(self, method: str, file: str, position: Position, budget: Budget) -> Any:
        """Send a request about a place in an open document."""
        place = {"position": _lsp_position(self._documents[file][1], position)}
        call = self._connection.request(method, self._document(file) | place)
        return self._connection.wait(call, budget)

    def name(self, uri: str) -> str:
        return self._paths.name(from_uri(uri))

    def _open(self, file: str, text: str, language: str) -> None:
        document = self._revise(file, text) | {"languageId": language, "text": printable(text)}
        self._connection.notify("textDocument/didOpen", {"textDocument": document})
        self._pass_is_due = True

    def _close(self, file: str) -> None:
        if self._documents.pop(file, None):
            self._connection.notify("textDocument/didClose", self._document(file))
            self._pass_is_due = True

    def _change(self, file: str, text: str) -> None:
        old = self._documents[file][1]
        start, end, inserted = difference(old, text)
        span = {"start": _lsp_position(old, start), "end": _lsp_position(old, end)}
        changes = [{"range": span, "text": printable(inserted)}]
        params = {"textDocument": self._revise(file, text), "contentChanges": changes}
        self._connection.notify("textDocument/didChange", params)
        self._pass_is_due = False

    def _revise(self, file: str, text: str) -> dict[str, Any]:
        self._version += 1
        self._documents[file] = (self._version, text)
        return {"uri": self._uri(file), "version": self._version}

    def _ask_for_packages(self, files: Collection[str]) -> dict[str, Call]:
        # The cheapest command of every version that fails on a file with no package. Tests go last:
        # gopls will not load a package of which an external test has brought in a variant.
        ordered = sorted(files, key=lambda file: (file.endswith("_test.go"), file))
        return {f: self._command("gopls.list_imports", {"URI": self._uri(f)}) for f in ordered}

    def _gather(self, calls: dict[str, Call], budget: Budget) -> tuple[dict[str, Any], list[str]]:
        replies = {}
        for file, call in calls.items():
            try:
                replies[file] = self._connection.wait(call, budget)
            except RefusedError as error:
                if "no package metadata" not in str(error):
                    raise
        return replies, [file for file in calls if file not in replies]

    def _command(self, command: str, argument: object, **options: Any) -> Call:
        params = {"command": command, "arguments": [argument]}
        return self._connection.request("workspace/executeCommand", params, **options)

    def _document(self, file: str) -> dict[str, Any]:
        return {"textDocument": {"uri": self._uri(file)}}

    def _handle(self, method: str, params: Any) -> Any:
        if method == "textDocument/publishDiagnostics":
            file = self.name(params["uri"])
            self._published_versions[file] = params.get("version") or 0
            if params.get("diagnostics"):
                self._published[file] = params["diagnostics"]
            else:
                self._published.pop(file, None)
        elif method == "$/progress":
            self._follow(params["token"], params["value"])
        elif method == "window/logMessage":
            message = params["message"]
            if "context canceled" in message:
                return None
            self.load_failed |= params["type"] == 1 and "go/packages.Load" in message
            if any(sign in message for sign in _PASS_FAILED):
                self._failed_pass = message.partition("warning: ")[2].partition("\n")[0]
        elif method == "workspace/configuration":
            return [{} for _ in params["items"]]  # the options sent with `initialize` stand
        elif method not in _ACKNOWLEDGED:
            raise UnknownMethodError
        return None

    def _follow(self, token: object, value: Mapping[str, str]) -> None:
        if value["kind"] == "begin":
            self._progress[token] = value["title"]
        ended = value["kind"] == "end"
        title = self._progress.pop(token, "") if ended else self._progress.get(token, "")
        if title == "Setting up workspace" and ended:
            self._loaded.finish({"result": value.get("message", "")})
        elif title == "Error loading workspace":
            self.load_error = "" if ended else value.get("message", title)


def _lsp_position(text: str, position: Position) -> dict[str, int]:
    units = position.character and to_utf16(line_at(text, position.line), position.character)
    return {"line": position.line - 1, "character": units}

"""Holds a live workspace against the fingerprints of recordings."""

from replay._format.disk import Disk, change_of, is_same
from replay._format.messages import Message, canonical, dig
from replay._format.placeholders import REAL_ROOT, is_linked, is_within, values_for_replay
from replay._play.meaning import digest
from replay._play.script import Script, Step


def name_of(fingerprint: Message, *, linked: bool) -> str:
    """A hash of a whole fingerprint."""
    return f"{digest(canonical(fingerprint['files']), linked):016x}"


class DiskCheck:
    """Each launch has one, so that the files are read once for all the recordings that it tries."""

    def __init__(self, *, strict: bool) -> None:
        self._strict = strict
        self._disks: dict[tuple[str, ...], Disk] = {}

    def name(self, script: Script, root: str) -> str:
        """The `name_of` the live fingerprint, under a script's rules."""
        return name_of(self._disk(script, root).fingerprint, linked=is_linked(root))

    def differences(self, script: Script, root: str) -> list[str]:
        """A line for each file that is not as it was when the script's session started."""
        header = script.transcript.header
        if "disk" not in header or "*" in script.rules.exclude:
            return []
        found = self._disk(script, root).differences(header["disk"])
        if is_linked(root) != (REAL_ROOT in header.get("variables", ())):
            now, was = ("is", "was not") if is_linked(root) else ("is not", "was")
            found.insert(0, f"the root {now} reached through a symbolic link, but {was}")
        return found

    def mismatches(self, script: Script, root: str, request: Step) -> list[str]:
        """The differences that fail a request: at `initialize` all, later in reported files."""
        before = script.steps[request.index - 1].entry
        if request.method != "initialize" and before.kind != "files":
            return []
        if not self._is_binding(script, root):
            return []
        if request.method == "initialize":
            return self.differences(script, root)
        # The test may be writing already, so any content that the file ever had will do.
        lists = [step.entry.body for step in script.steps if step.entry.kind == "files"]
        return [
            change_of(path, before.body[path], now)
            for path, now in self._disk(script, root).hashes(before.body).items()
            if not any(path in one and is_same(one[path], now) for one in lists)
        ]

    def _is_binding(self, script: Script, root: str) -> bool:
        """Where the root holds the suite or its recordings, any edit at all would differ."""
        transcript = script.transcript
        if "disk" not in transcript.header:
            return False
        holds_suite = dig(transcript.header, "disk", "holds_suite")
        return self._strict or not (holds_suite or is_within(transcript.name, root))

    def _disk(self, script: Script, root: str) -> Disk:
        names, rules = script.transcript.header.get("variables", ()), script.rules
        key = (root, *rules.exclude)
        if key not in self._disks:
            self._disks[key] = Disk(root, rules.exclude, values_for_replay(names, rules.variables))
        return self._disks[key]

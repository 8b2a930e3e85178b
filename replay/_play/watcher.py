"""A file watcher reports on its own clock: late, twice, or in other batches than were recorded."""

from replay._format.messages import Message
from replay._play.matcher import Matcher
from replay._play.meaning import WATCHED, Workspace, watched_files
from replay._play.script import CHANGE, REQUEST, RequestKey, Script, Step

_TOPIC = (WATCHED, "")


class Watcher:
    """Lines the client's reports up with the recorded ones, as long as both name the same files."""

    def __init__(self, script: Script, matcher: Matcher, workspace: Workspace) -> None:
        self._steps = script.steps
        self._matcher = matcher
        self._workspace = workspace
        reports = [s for s in script.steps if s.role == CHANGE and s.method == WATCHED]
        self._recorded = {file for step in reports for file in watched_files(step.entry.body)}
        self._heard: set[str] = set()
        self._strange = False  # the disk has changed in a way that the recording never saw

    def take_unmatched(self, message: Message, before: int) -> Step | None:
        """Undo a report that only repeats known files. Return a recorded one that is now whole."""
        self._strange |= not watched_files(message) <= self._recorded
        if self._strange:
            return None
        self._workspace.put(_TOPIC, before)
        self._heard |= watched_files(message)
        due = self._matcher.next_change_on(_TOPIC)
        if due and watched_files(due.entry.body) <= self._heard:
            self._assume(due)
            return due
        return None

    def assume_before(self, step: Step) -> bool:
        """Take the reports before a step as made, if they are all that the client has left out."""
        if not self._recorded or self._strange:
            return False
        missing = self._matcher.unmade_before(step)
        if any(one.method != WATCHED for one in missing):
            return False
        for one in missing:
            self._assume(one)
        return True

    def request(self, key: RequestKey) -> Step | None:
        """A request, not yet asked, whose state differs only in what the watcher has reported."""
        wanted = (key[0], key[1], key[2] - self._workspace.watched)
        for step in self._steps if self._recorded else ():
            fresh = step.role == REQUEST and step.index not in self._matcher.used
            same = fresh and step.key and (*step.key[:2], step.state - step.watched) == wanted
            if same and self.assume_before(step):
                self._matcher.used.add(step.index)
                return step
        return None

    def _assume(self, report: Step) -> None:
        self._heard -= watched_files(report.entry.body)
        self._workspace.put(_TOPIC, report.watched)
        self._matcher.change((_TOPIC, report.watched), self._workspace.state)

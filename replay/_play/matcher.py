"""Finds the recorded step that a live client's message stands for."""

from bisect import bisect_left, bisect_right

from replay._play.meaning import DOCUMENT, Topic
from replay._play.script import CHANGE, PROGRESS, PUSH, REQUEST, RequestKey, Script, Step


class Matcher:
    """Keeps the client's place in a script.

    The `horizon` is the first recorded change of state that the client has yet to make. Requests
    recorded before it can be asked in any order, and again.
    """

    def __init__(self, script: Script) -> None:
        self._steps = script.steps
        self.used: set[int] = set()
        self._by_key: dict[object, list[int]] = {}
        self._by_topic: dict[Topic, list[int]] = {}
        self._changes = [step.index for step in self._steps if step.role == CHANGE]
        for step in self._steps:
            if step.key is not None:
                self._by_key.setdefault(step.key, []).append(step.index)
                if step.role == CHANGE and len(step.key) == 2:
                    self._by_topic.setdefault(step.key[0], []).append(step.index)
        # Negated and ascending, so that taking the earliest removes from the end of a list.
        self._unasked: dict[RequestKey, list[int]] = {}
        self._made_on_topic: dict[Topic, int] = {}
        self._merged: set[int] = set()
        self._made = 0

    @property
    def horizon(self) -> int:
        return self._changes[self._made] if self._made < len(self._changes) else len(self._steps)

    def change(self, key: tuple[Topic, int], state: int) -> Step | None:
        """Match a notification that left its topic as in `key` and the workspace in `state`."""
        topic, candidates = key[0], self._by_key.get(key, [])
        on_topic, made = self._by_topic.get(topic, []), self._made_on_topic.get(topic, 0)
        at = bisect_left(candidates, on_topic[made]) if made < len(on_topic) else len(candidates)
        if at == len(candidates):
            return None
        step = self._steps[candidates[at]]
        self.used.add(step.index)
        self._made_on_topic[topic] = bisect_right(on_topic, step.index)
        if topic[0] == DOCUMENT:  # the client reached this text in fewer edits
            self._merged.update(on_topic[made : self._made_on_topic[topic]])
        if state == step.state:
            self._made = max(self._made, bisect_right(self._changes, step.index))
        while self.horizon in self.used or self.horizon in self._merged:
            self._made += 1
        return step

    def next_change_on(self, topic: Topic) -> Step | None:
        """The change that the recording has next on a topic."""
        on_topic, made = self._by_topic.get(topic, []), self._made_on_topic.get(topic, 0)
        return self._steps[on_topic[made]] if made < len(on_topic) else None

    def request(self, key: RequestKey) -> Step | None:
        """Match a request: one not yet asked if there is one, else the last one asked."""
        candidates = self._by_key.get(key)
        if candidates is None:
            return None
        if key not in self._unasked:
            self._unasked[key] = [-index for index in reversed(candidates)]
        unasked = self._unasked[key]
        last_change = self._changes[self._made - 1] if self._made else -1
        at = bisect_left(unasked, -last_change) - 1
        if at >= 0 and -unasked[at] < self.horizon:
            index = -unasked.pop(at)
        else:
            index = self._to_repeat(candidates)
        if index < 0:
            return None
        self.used.add(index)
        return self._steps[index]

    def _to_repeat(self, candidates: list[int]) -> int:
        for at in reversed(range(bisect_left(candidates, self.horizon))):
            step = self._steps[candidates[at]]
            if step.answer and not step.was_cancelled:
                return step.index
        return -1

    def seek(self, index: int) -> None:
        """Start afresh at a step, as if all before it had happened."""
        self._made = bisect_left(self._changes, index)
        self._made_on_topic = {t: bisect_left(at, index) for t, at in self._by_topic.items()}
        for memory in (self.used, self._unasked, self._merged):
            memory.clear()

    def anywhere(self, key: object) -> list[Step]:
        return [self._steps[index] for index in self._by_key.get(key, ())]

    def unmade_before(self, step: Step) -> list[Step]:
        """The recorded changes before a step that the client has not made."""
        ahead = self._changes[self._made : bisect_left(self._changes, step.index)]
        return [self._steps[at] for at in ahead if at not in self.used and at not in self._merged]

    def request_ahead(self, key: RequestKey) -> Step | None:
        """Match a request that was asked later in the same state, if its answer came by itself."""
        candidates = self._by_key.get(key, [])
        at = bisect_left(candidates, self.horizon)
        step = self._steps[candidates[at]] if at < len(candidates) else None
        if not (step and step.answer) or step.was_cancelled:
            return None
        between = self._steps[step.index : step.answer.index]
        if key[0] != "shutdown" and any(one.role in (PUSH, PROGRESS) for one in between):
            return None
        self.used.add(step.index)
        return step

    def unused(self) -> list[Step]:
        return [
            step
            for step in self._steps
            if step.role in (REQUEST, CHANGE)
            and step.index not in self.used
            and step.index not in self._merged
        ]

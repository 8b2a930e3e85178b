"""Compares two transcripts by what the server said, not by when or in which order."""

from collections import deque
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from replay._format import disk
from replay._format.errors import ReplayError
from replay._format.messages import StrPath, dig
from replay._format.profiles import profile_named
from replay._format.rules import Rules
from replay._format.transcript import Transcript, in_launch_order, read_transcript, transcripts_in
from replay._inspect.facts import PUBLISH, Fact, Reading
from replay._play.jsondiff import json_diff
from replay._play.matcher import Matcher
from replay._play.meaning import DOCUMENT, Documents, essence, spelled
from replay._play.mismatch import document_diff
from replay._play.script import ANSWER, CHANGE, REQUEST, Script, Step
from replay._play.textdiff import shortened

_OPAQUE = ("result.resultId", "result.items.*.resultId")
_Facts = dict[object, Fact]


def diff_transcripts(
    a: StrPath, b: StrPath, *, rules: Rules | None = None, published: bool = False
) -> list[str]:
    """The differences in meaning between two transcripts, or folders, one readable text each.

    What counts: the client's requests and changes, each answer, the diagnostics that stand at
    each barrier (for a server with none, the last ones for each state), and the exit status.
    So does a request's place among the changes, where a replay would refuse it in the other place.
    What gopls pushes away from a barrier depends on timing, and counts only with `published`.
    """
    if Path(a).is_dir() != Path(b).is_dir():
        raise ReplayError(f"only one of {a} and {b} is a folder; give two folders or two files")
    if not Path(a).is_dir():
        old, new = read_transcript(a), read_transcript(b)
        return compare(old, new, rules or Rules(), published=published)
    names = {file.relative_to(top) for top in (a, b) for file in transcripts_in(Path(top))}
    differences = []
    for name in sorted(names, key=in_launch_order):
        was, now = a / name, b / name
        if was.exists() and now.exists():
            differences += diff_transcripts(was, now, rules=rules, published=published)
        else:
            differences.append(f"{was}: not in {b}" if was.exists() else f"{now}: not in {a}")
    return differences


def trusts_pushes(transcript: Transcript, published: bool) -> bool:
    """Whether diagnostics that are published away from a barrier are compared."""
    return published or profile_named(transcript.header.get("profile")).publishes_once


def compare(a: Transcript, b: Transcript, rules: Rules, *, published: bool = False) -> list[str]:
    rules = Rules(ignore=_OPAQUE).merged(rules).with_header(a.header).with_header(b.header)
    pushes = trusts_pushes(a, published) and trusts_pushes(b, published)
    first, second = Script(a, rules), Script(b, rules)
    old, new = Reading(first, pushes).facts, Reading(second, pushes).facts
    old_keys = _altered_calls(old, new, rules)
    new = {_renamed(key, old_keys): fact for key, fact in new.items()}
    altered = set(old_keys.values())
    pairs = [(fact.step, new[key].step) for key, fact in old.items() if key in altered]
    alterations = dict(_alterations(first, second, pairs))
    differences = _disk_differences(a, b)
    for key, was in old.items():
        now = new.get(key)
        if now is None:
            if not was.optional and _asked_in(new, key) and not _missed_by(b, was):
                differences.append(f"{first.where(was.step)}: {was.title}: not in {b.name}")
        elif key in altered:
            if alterations[was.step]:
                differences.append(f"{was.title} differs\n{alterations[was.step]}")
        elif not (was.unknown or now.unknown) and spelled(was.value) != spelled(now.value):
            here, there = first.where(was.step), second.where(now.step)
            diff = json_diff(was.value, now.value, here, there)
            differences.append(f"{was.title} differs\n{diff}")
    differences += [
        f"{second.where(now.step)}: {now.title}: not in {a.name}"
        for key, now in new.items()
        if key not in old and not now.optional and _asked_in(old, key) and not _missed_by(a, now)
    ]
    return differences or _moved_requests(first, second)  # which an altered call would only repeat


def _moved_requests(a: Script, b: Script) -> list[str]:
    """Moves that the facts miss: of a cancelled request, or to where the same texts recur."""
    moves = [*_refusals(a, b), *((was, now) for now, was in _refusals(b, a))]
    return [
        f"{a.where(was)}: request {was.method}: it follows other changes at {b.where(now)}"
        for was, now in dict.fromkeys(moves)
    ]


def _refusals(recorded: Script, live: Script) -> list[tuple[Step, Step]]:
    """Each recorded request that `live` makes elsewhere, with the one that a player refuses."""
    matcher = Matcher(recorded)
    refused: dict[object, Step] = {}  # by method and params
    for step in live.steps:
        if step.key and len(step.key) == 2:
            matcher.change(step.key, step.state)
        elif step.key and not (matcher.request(step.key) or matcher.request_ahead(step.key)):
            refused[step.key[:2]] = step
    unused = matcher.unused()
    return [(one, refused[one.key[:2]]) for one in unused if one.key and one.key[:2] in refused]


def _disk_differences(a: Transcript, b: Transcript) -> list[str]:
    """Where the root holds the suite, its files change all the time and mean nothing."""
    was, now = a.header.get("disk"), b.header.get("disk")
    if not (was and now) or was.get("holds_suite") or now.get("holds_suite"):
        return []
    lines = shortened(f"  {change}" for change in disk.differences(was, now))
    return (
        ["\n".join([f"the workspace of {b.name} differs from {a.name}", *lines])] if lines else []
    )


def _missed_by(transcript: Transcript, fact: Fact) -> bool:
    """Whether a kill may have come before these diagnostics did."""
    return transcript.killed and fact.step.method == PUBLISH


def _is_effect(key: object) -> bool:
    """Whether this is the key of an answer or a barrier, which starts with its request's."""
    return isinstance(key, tuple) and key[-1] in (ANSWER, PUBLISH)


def _asked_in(facts: _Facts, key: object) -> bool:
    """False for the answer to a request that `facts` lacks: the request is the one difference."""
    return key[0] in facts if isinstance(key, tuple) and _is_effect(key) else True


def _renamed(key: object, names: dict[object, object]) -> object:
    if isinstance(key, tuple) and _is_effect(key):
        return names.get(key[0], key[0]), key[1]
    return names.get(key, key)


def _altered_calls(old: _Facts, new: _Facts, rules: Rules) -> dict[object, object]:
    """For a call that only `new` has, the key of the one that it stands in place of."""

    def lone(facts: _Facts, others: _Facts) -> dict[object, Step]:
        return {
            key: fact.step
            for key, fact in facts.items()
            if fact.step.role in (REQUEST, CHANGE)
            and not (key in others or fact.optional or _is_effect(key))
        }

    was, now, found = lone(old, new), lone(new, old), {}
    likenesses: list[Callable[[Step], object]] = [
        lambda step: essence(step.entry.body, rules),
        lambda step: dig(step.entry.body, "params", "textDocument", "uri"),
    ]
    for likeness in likenesses:
        alike: dict[tuple[str, str], deque[object]] = {}
        for key, step in was.items():
            alike.setdefault((step.method, spelled(likeness(step))), deque()).append(key)
        for key, step in list(now.items()):
            if waiting := alike.get((step.method, spelled(likeness(step)))):
                found[key] = waiting.popleft()
                del now[key], was[found[key]]
    return found


def _alterations(
    a: Script, b: Script, pairs: list[tuple[Step, Step]]
) -> Iterator[tuple[Step, str]]:
    """How each call was altered. What many share, such as a document's text, is said once."""
    before = _documents_at(a, {was for was, _ in pairs})
    after = _documents_at(b, {now for _, now in pairs})
    compared, told = set(), False
    for was, now in pairs:
        names, parts = (a.where(was), b.where(now)), []
        old, new = ({"params": essence(step.entry.body, a.rules)} for step in (was, now))
        is_text = was.role == CHANGE and was.key and was.key[0][0] == DOCUMENT
        if not is_text and spelled(old) != spelled(new):
            parts.append(json_diff(old, new, *names))
        for uri in sorted({*before[was], *after[now]}):
            texts = before[was].get(uri), after[now].get(uri)
            if texts[0] != texts[1] and (uri, texts) not in compared:
                compared.add((uri, texts))
                parts.append(document_diff(uri, *texts, names))
        if not (parts or told):
            parts.append(f"It follows other notifications at {names[0]} than at {names[1]}.")
        told = True
        yield was, "\n".join(parts)


def _documents_at(script: Script, steps: Collection[Step]) -> dict[Step, Documents]:
    states = script.workspaces() if steps else ()
    return {step: dict(workspace.documents) for step, workspace in states if step in steps}

"""The files that say how the floor judges, and what a change does to loosen them. No I/O."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

from relay.base.errors import ProjectError
from relay.discipline import baseline, config
from relay.discipline.config import CONFIG_FILE, Config
from relay.floor import api, gate, specmap, strict
from relay.go import paths

FILES = (CONFIG_FILE, baseline.DEFAULT_FILE, specmap.CONFIG_FILE, gate.BASELINE_FILE, api.PIN_FILE)


def is_linter_setting(file: str, *, is_strict: bool) -> bool:
    return paths.base_name(file) in ("staticcheck.conf", *(strict.CONFIGS if is_strict else ()))


def with_new_packages(judge: Config, text: str | None) -> Config:
    """A package must be gated or exempt, and one that is new can be listed only by the change."""
    try:
        now = config.parse(text or "")
    except ProjectError:
        return judge
    exempt = judge.exempt | (now.exempt - judge.gated)
    return replace(judge, gated=judge.gated | now.gated, exempt=exempt)


def loosenings(file: str, then: str | None, now: str | None) -> list[str]:
    """Each way in which the new text of a file lets more pass."""
    if then == now or (then is None and file in (specmap.CONFIG_FILE, api.PIN_FILE)):
        return []
    if now is None:
        return [] if file in (baseline.DEFAULT_FILE, gate.BASELINE_FILE) else ["deletes it"]
    compare: dict[str, Callable[[str | None, str], Iterator[str]]] = {
        CONFIG_FILE: _config,
        baseline.DEFAULT_FILE: _frozen,
        gate.BASELINE_FILE: _known,
        specmap.CONFIG_FILE: _specmap,
        api.PIN_FILE: lambda *_: iter(()),  # the api step holds the code to the earlier pin
    }
    if file not in compare:
        return ["changes a linter's settings"]
    try:
        return list(compare[file](then, now))
    except ProjectError as error:
        return [f"makes it unreadable ({error})"]


def _config(then: str | None, now: str) -> Iterator[str]:
    old, new = config.parse(then or ""), config.parse(now)
    for step in sorted(new.floor_disable.keys() - old.floor_disable.keys()):
        yield f"turns off the step {step}"
    yield from _added(old, new, "exclude_substrings")
    if then is None:
        return  # no rule was on, so the other keys can only add
    yield from _added(old, new, "skip_dirs", "exempt")
    for key in ("roots", "invariant_markers", "sarif_reports"):
        for value in sorted(set(getattr(old, key)) - set(getattr(new, key))):
            yield f"takes {value} out of {key}"
    for key in ("max_file_lines", "invariant_min_lines"):
        if getattr(new, key) > getattr(old, key):
            yield f"raises {key} to {getattr(new, key)}"
    for key in ("cells_dir", "seams_pkg", "registry_pkg"):
        if getattr(old, key) not in (None, getattr(new, key)):
            yield f"changes {key}"


def _specmap(then: str | None, now: str) -> Iterator[str]:
    old, new = specmap.parse_policy(then or ""), specmap.parse_policy(now)
    yield from _added(old, new, "exempt", "dispositioned")
    for root in sorted(set(old.scan_roots) - set(new.scan_roots)):
        yield f"takes {root} out of scan_roots"


def _added(old: object, new: object, *keys: str) -> Iterator[str]:
    for key in keys:
        for value in sorted(set(getattr(new, key)) - set(getattr(old, key))):
            yield f"adds {value} to {key}"


def _frozen(then: str | None, now: str) -> Iterator[str]:
    old, new = (
        Counter(map(baseline.describe, baseline.parse(baseline.DEFAULT_FILE, text).entries))
        if text
        else Counter()
        for text in (then, now)
    )
    return (f"freezes {entry}" for entry in new - old)


def _known(then: str | None, now: str) -> Iterator[str]:
    old = gate.parse_baseline(then) if then else {}
    for test, status in gate.parse_baseline(now).items():
        if status not in ("passing", old.get(test)):
            yield f"records {test} as {status}"

"""The figures of `relay bench --session`."""

from collections import Counter
from collections.abc import Sequence

from relay.base.schema import Json
from relay.bench.session.play import FAULTS, WATCHERS, Played

_WORDS = {
    "agree": "agree with go",
    "as_fresh": "agree with a fresh relay, where older errors hide go's view",
    "unknown": "unknown",
    "false_clean": "false clean",
    "false_alarm": "false alarm",
    "unlike_fresh": "unlike a fresh relay",
}


def build(entries: Sequence[Played], setting: Json) -> Json:
    return setting | {
        "queries": len(entries),
        "sessions": len({entry.session for entry in entries}),
        "verdicts": Counter(entry.judged.verdict for entry in entries),
        "outcomes": {
            watcher: Counter(entry.judged.outcome for entry in entries if entry.watcher == watcher)
            for watcher in WATCHERS
        },
        "failed": sum(entry.judged.outcome in FAULTS for entry in entries),
        "to_look_at": [
            {"session": entry.session, **entry.judged._asdict(), "script": entry.script}
            for entry in entries
            if entry.judged.outcome in (*FAULTS, "unknown")
        ],
    }


def faults(entry: Played) -> list[str]:
    outcome = entry.judged.outcome
    return [f"session {entry.session}: {_WORDS[outcome]}"] if outcome in FAULTS else []


def summary(report: Json) -> str:
    verdicts = ", ".join(f"{count} {word}" for word, count in sorted(report["verdicts"].items()))
    lines = [
        f"{report['queries']} queries in {report['sessions']} sessions (seed {report['seed']}), "
        f"with {report['go']}: {verdicts}",
        "".join(f"{watcher:>8}" for watcher in WATCHERS),
        *(
            "".join(f"{report['outcomes'][w][outcome]:8}" for w in WATCHERS) + f"  {words}"
            for outcome, words in _WORDS.items()
        ),
    ]
    for fault in (fault for fault in report["to_look_at"] if fault["script"]):
        lines += ["", f"{_WORDS[fault['outcome']]}: {fault['detail']}", fault["script"]]
    return "\n".join(lines)

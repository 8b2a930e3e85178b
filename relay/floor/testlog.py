"""Reading the events of `go test -json`. No I/O."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field

_FRAMING = re.compile(r"\s*(=== [A-Z]+ |--- (FAIL|PASS|SKIP): |(FAIL|PASS|ok)\b|exit status \d)")
_CRASH = re.compile(r"(?m)^(panic: |fatal error: )")


@dataclass
class Outcome:
    """Of one test, or of a whole package if `test` is empty."""

    package: str
    test: str = ""
    action: str = "unfinished"  # or pass, fail, skip
    chunks: list[str] = field(default_factory=list)

    @property
    def id(self) -> str:
        return f"{self.package}::{self.test}"

    @property
    def failed(self) -> bool:
        return self.action in ("fail", "unfinished")

    @property
    def output(self) -> str:
        """What it printed, less the lines that only say it started or ended."""
        lines = "".join(self.chunks).splitlines()
        return "\n".join(line for line in lines if line.strip() and not _FRAMING.match(line))

    @property
    def crashed(self) -> bool:
        """Whether it took its test binary down, so that later tests never ran."""
        return self.action == "unfinished" or bool(self.failed and _CRASH.search(self.output))


@dataclass
class Log:
    tests: list[Outcome]
    packages: list[Outcome]  # those that built
    unbuilt: dict[str, str]  # the build that failed -> what the compiler said


def parse(events: str) -> Log:
    outcomes: dict[tuple[str, str], Outcome] = {}
    builds: dict[str, str] = defaultdict(str)
    unbuilt: dict[str, str] = {}
    for line in events.split("\n"):
        try:
            event = json.loads(line)
            action = event["Action"]
        except (ValueError, LookupError, TypeError):
            continue
        if action == "build-output":
            builds[event["ImportPath"]] += event["Output"]
        elif "FailedBuild" in event:
            unbuilt[event["FailedBuild"]] = builds[event["FailedBuild"]]
            outcomes.pop((event["Package"], ""), None)
        elif "Package" in event:
            key = event["Package"], event.get("Test", "")
            outcome = outcomes.setdefault(key, Outcome(*key))
            if action == "output":
                outcome.chunks.append(event["Output"])
            elif action in ("pass", "fail", "skip") and outcome.action != "fail":
                outcome.action = action  # under -count, one failure is a failure
    ordered = [outcomes[key] for key in sorted(outcomes)]
    return Log([o for o in ordered if o.test], [o for o in ordered if not o.test], unbuilt)

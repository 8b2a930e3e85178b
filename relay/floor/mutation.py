"""The mutation step: gremlins changes the code, and a change that no test notices survives."""

import json
from collections import defaultdict
from pathlib import Path

from relay.base.children import scratch
from relay.base.model import Finding
from relay.discipline.config import Config
from relay.floor.places import Places
from relay.floor.results import Step
from relay.floor.toolbox import Toolbox, failure, with_flags
from relay.go.output import Problem

# gremlins allows a mutant this many times what its first test run took. Its default is short of
# the time that the mutant needs to compile, and a mutant that times out counts as caught.
_TIMEOUT_FACTOR = 20


def mutate(step: Step, tools: Toolbox) -> None:
    tools.find("gremlins")
    for module in tools.modules():
        with scratch() as folder:
            report = Path(folder, "mutants.json")
            args = ["unleash", "--integration", f"--coverpkg={','.join(module.patterns)}"]
            args += [f"--timeout-coefficient={_TIMEOUT_FACTOR}", f"--output={report}"]
            # A cached first run would take no time, and so leave none for the mutants.
            env = with_flags(tools.env, "-count=1")
            run = tools.run("gremlins", args, module.places.folder, env)
            if report.is_file():
                read_report(step, report.read_text("utf-8"), module.places, tools.config)
            elif run.returncode == 0:
                step.notes.append(f"gremlins found nothing to mutate in {module.places.folder}")
            else:
                step.errors.append(failure("gremlins, which needs every test to pass,", run))


def read_report(step: Step, report: str, places: Places, config: Config) -> None:
    by_status: dict[str, list[Finding]] = defaultdict(list)
    for entry in sorted(json.loads(report)["files"], key=lambda entry: entry["file_name"]):
        if config.excludes(places.file(entry["file_name"])):
            continue
        for mutant in sorted(entry["mutations"], key=lambda m: (m["line"], m["column"], m["type"])):
            what = f"a mutant survived: {mutant['type'].lower().replace('_', ' ')}"
            problem = Problem(entry["file_name"], mutant["line"], mutant["column"], what)
            why = "the tests still pass with this operator changed"
            found = places.finding("mutation", problem, why, "add a test that depends on it")
            by_status[mutant["status"].lower()].append(found)
    counts = ", ".join(f"{len(found)} {status}" for status, found in sorted(by_status.items()))
    step.notes.append(f"mutants: {counts or 'none'}")
    step.violations += by_status["lived"]
    untried = by_status["not covered"]
    if by_status["killed"] or by_status["lived"]:
        # Go measures no coverage of constants or case conditions, so no test could clear these.
        if untried:
            spots = ", ".join(dict.fromkeys(f"{found.file}:{found.line}" for found in untried))
            step.notes.append(f"not tried, as no test is seen to reach them: {spots}")
    elif by_status["timed out"]:
        step.errors.append("every mutant timed out, so none was judged; try a quieter machine")
    else:
        step.violations += untried

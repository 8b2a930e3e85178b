"""Running the floor's steps side by side, and saying which are still at work."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

from go_extract import ExtractorError
from relay.base.errors import ProjectError, RelayError
from relay.floor.results import Step
from relay.floor.toolbox import ListingError, Toolbox

# The steps that one piece of work fills in, and that work.
Job = tuple[Sequence[str], Callable[[], object]]
# Told the names of the steps still running and the seconds so far, about once a second.
Progress = Callable[[Sequence[str], float], None]

_TICK_SECONDS = 1.0


def run_lanes(
    steps: Mapping[str, Step], lanes: Sequence[Sequence[Job]], tools: Toolbox, progress: Progress
) -> None:
    """Run the lanes at once, and the jobs of each in turn, apart from those that are left out."""
    wanted = {name for name, step in steps.items() if not (step.disabled or step.skipped)}
    running = {name for lane in lanes for names, _ in lane for name in names} & wanted

    def run_lane(lane: Sequence[Job]) -> None:
        for names, work in lane:
            if own := [steps[name] for name in names if name in wanted]:
                run_job(own, work)
                running.difference_update(names)

    start = time.monotonic()
    with ThreadPoolExecutor(len(lanes)) as pool:
        try:
            pending = {pool.submit(run_lane, lane) for lane in lanes}
            while pending:
                done, pending = wait(pending, _TICK_SECONDS, FIRST_COMPLETED)
                for future in done:
                    future.result()
                progress([name for name in steps if name in running], time.monotonic() - start)
        finally:
            tools.cancel.request()


def run_job(steps: Sequence[Step], work: Callable[[], object]) -> None:
    start = time.monotonic()
    try:
        work()
    except (ProjectError, ExtractorError, RelayError) as error:
        for step in (step for step in steps if not step.skipped):
            step.errors.append(error.detail if isinstance(error, RelayError) else str(error))
            step.violations += error.violations if isinstance(error, ListingError) else []
    for step in steps:
        step.seconds = time.monotonic() - start

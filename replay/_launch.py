"""What a shim runs: one launch of the recorder or the replay server, as its folder says."""

import sys
from pathlib import Path

from replay._format.errors import ReplayError
from replay._format.rules import Rules
from replay._format.streams import leave, say
from replay._format.transcript import launch_path
from replay._play.launches import Launch, read_settings
from replay._play.serve import serve
from replay._record.proxy import record


def main() -> None:
    folder, *arguments = sys.argv[1:]
    launch = Launch(Path(folder))
    try:
        settings = read_settings(Path(folder))
        root, rules, faults = settings["root"], Rules(**settings["rules"]), settings["faults"]
        transcript = launch_path(Path(settings["transcript"]), launch.number)
        if settings["record"]:
            status = record([*settings["record"], *arguments], transcript, root=root, rules=rules)
        else:
            status = serve(
                transcript if transcript.exists() else settings["transcript"],
                root=root,
                rules=rules,
                faults=[*faults.get("0", ()), *faults.get(str(launch.number), ())],
                strict=settings["strict"],
                on_problem=launch.report,
            )
    except ReplayError as error:
        launch.report(str(error))
        say(str(error))
        status = 2
    except Exception as error:
        launch.report(f"replay itself failed: {error!r}")
        raise
    leave(status)

"""What a shim runs: one launch of the recorder or the replay server, as its folder says."""

import gc
import os
import sys
from pathlib import Path

from replay._format.errors import ReplayError
from replay._format.messages import Message
from replay._format.rules import Rules
from replay._format.streams import leave
from replay._format.transcript import launch_path
from replay._play.launches import Launch, read_settings, recordings, saved_session
from replay._play.serve import Server


def main() -> None:
    folder, *arguments = sys.argv[1:]
    launch = Launch(Path(folder))
    try:
        settings = read_settings(Path(folder))
        if settings.get("on_path"):
            launch.quiet = True
            launch.learn_test()
        if settings["record"]:
            status = _record(settings, launch, arguments)
        else:
            gc.disable()  # nearly all that a replay makes lives until it ends
            status = _replay(settings, launch, arguments)
    except ReplayError as error:
        launch.tell("problem", str(error))
        status = 2
    except Exception as error:
        launch.log("problem", f"replay itself failed: {error!r}")
        raise
    leave(status)


def _record(settings: Message, launch: Launch, arguments: list[str]) -> int:
    from replay._record.proxy import record

    if settings.get("on_path"):  # a wrapper script may look for the real server by the shim's name
        own = str(launch.path.parents[1])
        os.environ["PATH"] = os.pathsep.join(one for one in os.get_exec_path() if one != own)
    transcript = launch_path(Path(settings["transcript"]), launch.number)
    command, rules = [*settings["record"], *arguments], Rules(**settings["rules"])
    return record(
        command,
        transcript,
        root=settings["root"],
        rules=rules,
        test=launch.test,
        suite=settings.get("suite", ()),
        tell=launch.tell,
    )


def _replay(settings: Message, launch: Launch, arguments: list[str]) -> int:
    rules, faults = Rules(**settings["rules"]), settings["faults"]
    files, share = recordings(settings), settings.get("shared", False)
    source = settings["transcript"]
    if share or len(files) > 1:
        from replay._play.catalogue import by_arguments, catalogue

        cards = catalogue(files, rules, settings.get("cards", ()))
        source = by_arguments(cards, arguments, exactly=settings.get("on_path", False))
        own = [card for card in source if launch.test and card.test == launch.test]
        place = launch.place_in_test() if len(own) > 1 else 0
        others = [card for card in source if card not in own]
        others.sort(key=lambda card: card.number != launch.number)
        source = [*own[place:], *own[:place], *others]
    return Server(
        source,
        root=settings["root"],
        rules=rules,
        faults=[*faults.get("0", ()), *faults.get(str(launch.number), ())],
        strict=settings["strict"],
        pace=settings.get("pace"),
        share=share,
        save=saved_session(launch.path),
        launch=launch,
    ).run()

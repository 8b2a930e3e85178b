"""The entry point of `relay` and `go-ai-native-tcg`."""

import gc
import os
import sys

from relay.agents.inputs import Inputs
from relay.cli import quick


def main() -> None:
    if quick.verb_of(sys.argv[1:]) != "hook":
        _run_or_say_why()
        return
    try:
        _run_or_say_why()
    except Exception:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(0)  # hosts take another status for a refusal of the tool call


def _run_or_say_why() -> None:
    try:
        _run(Inputs())
    except* OSError as failures:
        error: BaseException = failures
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        cause = f"input or output failed: {error}"
        if isinstance(error, FileNotFoundError) and not error.filename:  # from getcwd
            cause = "the working folder has been deleted; change to the project's, or give --root"
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python's last flush would fail too
        print(f"relay: {cause}", file=sys.stderr)
        sys.exit(2)


def _run(inputs: Inputs) -> None:
    gc.disable()  # its passes over the imports are a measurable part of the quick path
    try:
        status = quick.run(sys.argv[1:], inputs)
    except KeyboardInterrupt:
        status = 130
    if status is not None:
        os._exit(status)  # all is flushed, and tearing Python down would add a tenth to the time
    gc.enable()
    from relay.cli import caller
    from relay.cli.main import cli

    # On Windows, click would expand `*`, `~` and `%NAME%` in the text of an edit.
    cli(obj=caller.this_process(inputs), windows_expand_args=False)


if __name__ == "__main__":
    main()

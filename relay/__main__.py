"""The entry point of `relay` and `go-ai-native-tcg`."""

import os
import sys

from relay.agents.inputs import Inputs
from relay.cli import quick


def main() -> None:
    try:
        _run(Inputs())
    except* OSError as failures:
        error: BaseException = failures
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        cause = f"input or output failed: {error}"
        if isinstance(error, FileNotFoundError) and not error.filename:  # from getcwd
            cause = "the working folder has been deleted; change to the project's, or give --root"
        try:
            print(f"relay: {cause}", file=sys.stderr, flush=True)
        finally:
            # Not `sys.exit`, which would flush again. A host takes 2 from a hook for a refusal.
            os._exit(0 if quick.verb_of(sys.argv[1:]) == "hook" else 2)


def _run(inputs: Inputs) -> None:
    try:
        status = quick.run(sys.argv[1:], inputs)
    except KeyboardInterrupt:
        status = 130
    if status is not None:
        os._exit(status)  # all is flushed, and tearing Python down would add a tenth to the time
    from relay.cli import caller
    from relay.cli.main import cli

    cli(obj=caller.this_process(inputs))


if __name__ == "__main__":
    main()

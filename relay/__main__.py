"""The entry point of `relay` and `go-ai-native-tcg`."""

import os
import sys

from relay.agents.inputs import Inputs
from relay.cli import quick


def main() -> None:
    inputs = Inputs()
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

"""`relay serve` as a black box, in its JSON lines protocol."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

DEFAULT_RELAY = (sys.executable, "-m", "relay")

Json = dict[str, Any]


def find_gopls() -> str:
    if named := os.environ.get("GO_AI_NATIVE_GOPLS"):
        return named
    # Imported late: it imports the relay of this tree, which need not be the one under test.
    from tools import toolchain

    return str(toolchain.find("gopls"))


@contextmanager
def serve(command: Sequence[str], root: Path, state: Path) -> Iterator[Callable[[Json], Json]]:
    """Start a relay in `root`. Gives a function from the params of `validate` to the response."""
    variables = {
        "GO_AI_NATIVE_GOPLS": find_gopls(),
        "GO_AI_NATIVE_DAEMON": "off",
        "XDG_STATE_HOME": str(state),  # these usage figures are not the user's
    }
    # At the end its input is closed, on which the relay exits.
    with subprocess.Popen(
        [*command, "serve"],
        cwd=root,
        env=os.environ | variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,  # Ctrl-C is for the runner, which lets the current edit finish
    ) as process:

        def validate(params: Json) -> Json:
            assert process.stdin and process.stdout
            request = {"proto": 1, "id": 1, "op": "validate", "params": params}
            process.stdin.write(json.dumps(request).encode() + b"\n")
            process.stdin.flush()
            line = process.stdout.readline()
            if not line:
                raise RuntimeError(f"the relay ended with status {process.wait()}")
            response: Json = json.loads(line)
            return response

        yield validate

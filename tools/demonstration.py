"""`tools/demo`: an edit that breaks a caller is caught, then passes together with its fix."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

import replay
from relay import RelayError
from relay.go import tool
from relay.gopls.locate import find_gopls
from tools import tape

REPOSITORY = Path(__file__).parents[1]
TRANSCRIPT = Path("transcripts/gopls-v0.23.0/pull/demo.jsonl")

_EDIT = ["validate", "cart/cart.go", "--edit", "Total(items []Item", "Total(items []Item, tax int"]
_FIX = {"file": "checkout/checkout.go", "edits": [{"old": "(items)", "new": "(items, 7)"}]}
# arguments, and the exit code that they should give
_STEPS = [(_EDIT, 1), ([*_EDIT, "--with", json.dumps(_FIX)], 0)]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        root = shutil.copytree(REPOSITORY / "tests/fixtures/shop", Path(folder).resolve() / "shop")
        try:
            gopls = find_gopls(os.environ)
            tool.require_go(os.environ)
            print(f"Using live gopls: {gopls}")
            env = dict(os.environ)
        except RelayError:
            gopls = replay.write_shim(Path(folder, "gopls"), REPOSITORY / TRANSCRIPT).path
            print(f"No gopls with a go here, so replaying {TRANSCRIPT.as_posix()}")
            env = {k: v for k, v in os.environ.items() if not k.startswith(("GO", "CGO"))}
            env |= _stand_ins(Path(folder).resolve())
        _show(root, env | {"GO_AI_NATIVE_GOPLS": str(gopls), "GO_AI_NATIVE_USAGE": "off"})


def _stand_ins(folder: Path) -> dict[str, str]:
    go, extractor = (
        tape.write_stand_in(program, folder, tapes=REPOSITORY / "transcripts", root=folder)
        for program in tape.PROGRAMS
    )
    return {"GO_AI_NATIVE_GO": str(go), "GO_AI_NATIVE_EXTRACT": str(extractor)}


def _show(root: Path, env: Mapping[str, str]) -> None:
    def files() -> dict[Path, bytes]:
        return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}

    before = files()
    for arguments, expected in _STEPS:
        print(f"\n$ relay {shlex.join(arguments)}", flush=True)
        command = [sys.executable, "-m", "relay", *arguments, "--format=text", "--no-daemon"]
        status = subprocess.run(command, cwd=root, env=env, check=False).returncode
        if status != expected:
            raise SystemExit(f"that should have ended with status {expected}, not {status}")
    if files() != before:
        raise SystemExit("the module was changed on disk")
    print("\nNo file was written.")


if __name__ == "__main__":
    main()

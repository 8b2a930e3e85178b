"""The Python that reads Go, held against go/parser and go/build on the whole standard library."""

import json
import os
import subprocess
from pathlib import Path

from relay.go import tool
from relay.go.constraints import Target
from relay.go.heads import read_head
from relay.go.outline import outline, same_outside_bodies

TARGETS = ["linux/amd64", "windows/arm64", "darwin/arm64", "android/arm", "js/wasm", "plan9/386"]


def reference():
    go = tool.require_go(os.environ)
    source = Path(subprocess.check_output([go, "env", "GOROOT"], text=True).strip(), "src")
    files = [
        str(path)
        for path in sorted(source.rglob("*.go"))
        if path.is_file() and not {"cmd", "testdata"} & {*path.relative_to(source).parts}
    ]
    command = [go, "run", Path(__file__).with_name("reference.go"), *TARGETS]
    printed = subprocess.check_output(command, input="\n".join(files), encoding="utf-8")
    return list(map(json.loads, printed.splitlines()))


def differences(known):
    path = Path(known["Path"])
    data = path.read_bytes()
    text = data.decode()
    top = outline(text)
    if (top.package, list(top.imports)) != (known["Package"], known["Imports"]):
        yield "package or imports"
    ours = [(f.name, f.has_body, text[f.offset :][:4]) for f in top.functions]
    if ours != [(f["Name"], f["Open"] > 0, "func") for f in known["Functions"]]:
        yield "functions"
    for target, built in zip(TARGETS, known["Built"], strict=True):
        head = read_head(path, text, Target(*target.split("/")), listed=True)
        if head.active != built:
            yield f"in the build for {target}"
    if (head.package, head.imports) != (known["Package"], set(known["Imports"])):
        yield "head"
    # The body of what may be a printf wrapper is visible on purpose.
    plain = [
        f for f in known["Functions"] if f["Open"] and b"..." not in data[f["Start"] : f["Open"]]
    ]
    if plain:
        start, opening, closing = (
            plain[len(plain) // 2][key] for key in ("Start", "Open", "Close")
        )
        if not same_outside_bodies(text, (data[: opening + 1] + data[closing:]).decode()):
            yield "an emptied body shows"
        if same_outside_bodies(text, (data[:start] + data[closing + 1 :]).decode()):
            yield "a lost function does not show"


def test_outlines_and_constraints_agree_with_go():
    files = reference()
    assert len(files) > 3000
    assert [(known["Path"], what) for known in files for what in differences(known)] == []

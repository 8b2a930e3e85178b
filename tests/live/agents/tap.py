"""Stands for `relay` in a host, and notes each event with the files as they are and the reply."""

import json
import os
import subprocess
import sys
from pathlib import Path

log, root, *args = sys.argv[1:]
command = [sys.executable, "-P", "-m", "relay", *args]
if args[0] != "hook":
    os.execv(sys.executable, command)
event = sys.stdin.read()
files = {p.relative_to(root).as_posix(): p.read_text() for p in Path(root).rglob("*.go")}
reply = subprocess.run(command, input=event, stdout=subprocess.PIPE, text=True, check=True).stdout
entry = {
    "args": args,
    "event": json.loads(event),
    "files": files,
    "reply": json.loads(reply or "{}"),
}
with Path(log).open("a") as file:
    file.write(json.dumps(entry, ensure_ascii=False) + "\n")
print(reply, end="")

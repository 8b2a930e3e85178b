"""Follows docs/replay-guide.md to the letter, in a new environment."""

import os
import re
import subprocess
from pathlib import Path

REPOSITORY = Path(__file__).parents[3]


def test_the_guide(tmp_path):
    guide = (REPOSITORY / "docs" / "replay-guide.md").read_text(encoding="utf-8")
    script, promised = ["set -eu"], []
    for language, body in re.findall(r"(?ms)^```(\w+)\n(.*?)^```$", guide):
        if language == "python":
            script.append(f"cat > {body.split()[1]} <<'END'\n{body}END")
        elif language == "sh":
            script.append(body.replace("path/to/gopls-relay", '"$CLONE"'))
        else:
            promised += body.splitlines()
    env = {key: value for key, value in os.environ.items() if key != "CI"}
    done = subprocess.run(
        ["timeout", "600", "bash", "-c", "\n".join(script)],  # ends its children too
        cwd=tmp_path,
        env={**env, "CLONE": str(REPOSITORY)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert len(re.findall(r"(?m)^1 passed in", done.stdout)) == 3
    assert promised and [line for line in promised if line not in done.stdout] == []
    installed = {path.name for path in tmp_path.glob("*/.venv/lib/*/site-packages/*")}
    assert "replay" in installed and installed.isdisjoint({"ty", "relay", "mcp"})

"""The truth: whether go refuses a tree. It shares no code with the relay."""

import hashlib
import json
import os
import subprocess
from pathlib import Path

from tools.modules.model import MAIN_FOLDER, Files, folder_of

# This loads and compiles every package and every variant that `go test` would, `q [p.test]` and
# the generated main included. It runs no analyzer and links nothing. Errors go to stdout.
ERRORS_ONLY = "{{with .Error}}{{.}}\n{{end}}{{range .DepsErrors}}{{.}}\n{{end}}"
COMPILE = ("list", "-e", "-export", "-test", "-f", ERRORS_ONLY, "./...")
LINK = ("build", "-o", os.devnull, f"./{MAIN_FOLDER}")
# For processes as short as these, collecting garbage and starting threads are much of the cost.
THRIFTY = {"GOGC": "off", "GOMAXPROCS": "1"}


class Referee:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._answers: dict[tuple[tuple[str, ...], bytes], str] = {}

    def refusal(self, files: Files) -> str:
        """Why go refuses the tree, which holds `files` now. Empty if it does not."""
        errors = self._ask(COMPILE, files)
        main = {file: text for file, text in files.items() if folder_of(file) == MAIN_FOLDER}
        if errors or not main:
            return errors
        errors = self._ask(LINK, main)
        # `./...` passes over a folder in which no file is built.
        if "build constraints exclude all" in errors or "no non-test Go files" in errors:
            return ""
        return errors

    def _ask(self, arguments: tuple[str, ...], inputs: Files) -> str:
        key = (arguments, hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).digest())
        if key not in self._answers:
            done = subprocess.run(
                ["go", *arguments],
                cwd=self._root,
                env=os.environ | THRIFTY,
                capture_output=True,
                encoding="utf-8",
                check=False,
                start_new_session=True,  # or Ctrl-C would look like a refusal
            )
            errors = done.stdout.strip()
            if done.returncode != 0:
                errors += done.stderr or f"go ended with status {done.returncode}"
            self._answers[key] = errors
        return self._answers[key]

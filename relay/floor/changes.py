"""Which files have changed, according to git."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from relay.base.errors import ProjectError


def changed_files(root: Path, env: Mapping[str, str], since: str | None) -> list[str] | None:
    """The files that differ from a revision (HEAD by default), deleted and untracked ones too.

    None where git cannot tell: it is missing, this is no repository, or nothing is committed yet.
    """
    git = shutil.which("git", path=env.get("PATH", ""))
    listings = []
    if git is not None:
        revision = ["--end-of-options", f"{since or 'HEAD'}^{{commit}}", "--"]
        commands = (
            ["diff", "--name-only", "--relative", "--no-renames", "-z", *revision],
            ["ls-files", "--others", "--exclude-standard", "-z"],
        )
        for command in commands:
            argv = [git, "--no-optional-locks", *command]
            run = subprocess.run(argv, cwd=root, env=env, capture_output=True)
            if run.returncode != 0:
                break
            listings.append(os.fsdecode(run.stdout))
        else:
            return sorted(set("".join(listings).split("\0")) - {""})
    if since is not None:
        raise ProjectError(f"git knows no revision {since} in {root}; name a commit or a branch")
    return None

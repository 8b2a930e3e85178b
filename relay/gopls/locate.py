"""Finding the user's own gopls. The relay never bundles or downloads one."""

import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from relay.base.errors import RelayError
from relay.go import tool

RECIPE = "go install golang.org/x/tools/gopls@latest"


def find_gopls(env: Mapping[str, str]) -> Path:
    """GO_AI_NATIVE_GOPLS, else PATH, $GOBIN, `go env GOBIN`, then `go env GOPATH`/bin."""
    if named := env.get("GO_AI_NATIVE_GOPLS"):
        if not Path(named).is_file():
            raise RelayError(
                "gopls-missing",
                f"GO_AI_NATIVE_GOPLS names {named}, which is not a file; "
                f"correct or unset it, or run: {RECIPE}",
            )
        return Path(named).absolute()
    for folders in _search_path(env):
        if folders and (found := shutil.which(tool.executable("gopls"), path=folders)):
            return Path(found).absolute()
    raise RelayError("gopls-missing", f"no gopls on PATH, in GOBIN or in GOPATH; run: {RECIPE}")


def _search_path(env: Mapping[str, str]) -> Iterator[str]:
    yield env.get("PATH", "")
    yield env.get("GOBIN", "")
    if tool.find_go(env):
        settings = tool.go_settings(["GOBIN", "GOPATH"], env)
        yield settings["GOBIN"]
        yield from (str(Path(top, "bin")) for top in settings["GOPATH"].split(os.pathsep) if top)

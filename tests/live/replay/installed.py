"""The third-party programs that tools/install-clients provides."""

import os
import shutil
from pathlib import Path

import pytest

from tools import toolchain

CLIENTS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gopls-relay/clients"
DRIVERS = Path(__file__).parent / "drivers"


def program(name):
    """A program on PATH, or a path inside the clients' cache."""
    if name == "gopls":
        return toolchain.find("gopls")
    path = CLIENTS / name if "/" in name else shutil.which(name)
    if not path or not Path(path).exists():
        pytest.fail(f"{name} is not installed; run: tools/install-clients", pytrace=False)
    return Path(path)

"""Writing a file so that a reader, or a crash, never meets half of it."""

import os
from pathlib import Path

from replay._format.errors import ReplayError
from replay._format.messages import StrPath


def absolute(path: StrPath) -> str:
    """The full path, with its symlinks left as the user spelled them."""
    return os.path.abspath(path)  # noqa: PTH100


def replace_file(path: Path, data: bytes, *, executable: bool = False) -> None:
    path = Path(os.path.realpath(path))
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    if path.exists() and not path.is_file():
        raise ReplayError(f"cannot write {path}: it is not a regular file; name a file")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(data)
        if executable:
            draft.chmod(0o755)
        draft.replace(path)
    except OSError as error:
        raise ReplayError(f"cannot write {path}: {error.strerror}; choose another path") from None

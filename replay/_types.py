"""Type aliases. The modules behind `replay serve` import these only for the type checker:
loading `typing` would add a third to its start-up time."""

import os
from typing import Any, TypeAlias

Json: TypeAlias = Any
Message: TypeAlias = dict[str, Any]
StrPath: TypeAlias = str | os.PathLike[str]

"""Facts about Go source text, from a long-lived Go program. It holds no policy."""

from go_extract._build import build, find_executable, is_built
from go_extract._client import Extractor
from go_extract._errors import ExtractorError
from replay.jsonrpc import Child

__all__ = ["Child", "Extractor", "ExtractorError", "build", "find_executable", "is_built"]

"""TCG-PROTOCOL-GO: requests and responses as lines of JSON."""

import traceback
from collections.abc import Callable, Iterable, Mapping
from typing import IO, Any

from relay.agents import frames
from relay.agents.results import to_json
from relay.agents.usage.log import measure
from relay.base import schema
from relay.base.errors import RelayError
from relay.base.model import Result
from relay.base.query import Query


def serve(
    call: Callable[[Query], Result], env: Mapping[str, str], lines: Iterable[bytes], out: IO[bytes]
) -> None:
    """Answer each line in turn, until `shutdown` or the end of input."""
    for line in lines:
        request: dict[str, Any] = {}
        try:
            request = frames.parse(line)
            frames.check_nesting(request)
            schema.check("envelope", request, "request")
            result = measure(call, request["op"], request.get("params"), "lines", env)
        except Exception as error:
            write(out, request.get("id"), explain(error))
            continue
        write(out, request.get("id"), result)
        if request["op"] == "shutdown":
            return


def explain(error: Exception) -> RelayError:
    """Any failure as one of the five kinds, so that a fault of the relay's own ends no session."""
    if isinstance(error, RelayError):
        return error
    traceback.print_exception(error)
    return RelayError(
        "oracle-crashed",
        f"the relay failed ({error!r:.200}), so nothing was checked; "
        "please report it, with the traceback from stderr",
    )


def write(out: IO[bytes], request_id: object, outcome: Result | RelayError) -> None:
    if isinstance(request_id, bool) or not isinstance(request_id, int | float | str):
        request_id = None
    if isinstance(outcome, RelayError):
        body: dict[str, Any] = {"ok": False, "error": outcome.to_json()}
    else:
        body = {"ok": True, "result": to_json(outcome)}
    out.write(frames.encode({"proto": 1, "id": request_id, **body}))
    out.flush()

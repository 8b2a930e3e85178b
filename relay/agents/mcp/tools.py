"""The four MCP tools: their descriptions, cut from the schemas, and their answers."""

from collections.abc import Mapping
from typing import Any

from relay.agents.results import shortened, to_json
from relay.base import schema
from relay.base.errors import RelayError
from relay.base.model import Result, Verdict

TOOLS = {f"tcg_{op}": op for op in ("validate", "scope", "complete", "type")}

# Codex shows the model about 250 characters of this.
INSTRUCTIONS = """\
tcg_validate checks a Go edit before you write it, with the callers that it breaks; put the \
change's other files in `with`. With no file it lists what is broken now. Unsure of a name? Give \
tcg_type, tcg_complete or tcg_scope a `name`."""

_LONGEST_LIST = 50


def describe(name: str) -> dict[str, Any]:
    """A tool's entry in the list. Every token of it is in a model's context on every turn."""
    op = TOOLS[name]
    params = schema.inlined("request", op)
    # The other tools share validate's params, so those are spelled out once.
    shared = {} if op == "validate" else schema.inlined("request", "validate")["properties"]
    properties = {
        key: {"type": node["type"]} | _items(node) if key in shared else _lean(node)
        for key, node in params["properties"].items()
    }
    results = schema.inlined("response", op)["properties"]
    return {
        "name": name,
        "description": params["description"],
        "inputSchema": {
            "type": "object",
            "properties": properties | {"language": {"type": "string"}},
            "required": params.get("required", []),
        },
        "outputSchema": {
            "type": "object",
            "properties": {
                key: {k: v for k, v in node.items() if k in ("type", "enum")}
                for key, node in results.items()
            },
        },
        "annotations": {"readOnlyHint": True, "openWorldHint": False},
    }


def params_of(arguments: Mapping[str, Any]) -> dict[str, Any]:
    params = dict(arguments)
    language = params.pop("language", None) or "go"
    if str(language).lower() != "go":
        raise RelayError(
            "protocol", f"this server checks Go only, not {language!r:.40}; leave language out"
        )
    return params


def structured(result: Result) -> dict[str, Any]:
    is_endless = isinstance(result, Verdict) and result.most is None
    return shortened(to_json(result), _LONGEST_LIST) if is_endless else to_json(result)


def _items(node: Mapping[str, Any]) -> dict[str, Any]:
    return {"items": {"type": node["items"]["type"]}} if "items" in node else {}


def _lean(node: Mapping[str, Any], depth: int = 0) -> dict[str, Any]:
    """A schema with its types and top description, and without limits that an error can tell."""
    lean: dict[str, Any] = {"type": node["type"]}
    if depth == 0 and "description" in node:
        lean["description"] = node["description"]
    if "default" in node:
        lean["default"] = node["default"]
    if "items" in node:
        lean |= _items(node) if depth else {"items": _lean(node["items"], 1)}
    if node["type"] == "object":
        lean["properties"] = {key: _lean(n, 1) for key, n in node["properties"].items()}
        lean["required"] = node["required"]
    return lean

"""A corpus file: named edits, each with what its author expects of it."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator, ValidationError

from relay.base.errors import RelayError
from relay.base.limits import LARGEST_INPUT, OVER_THE_LIMIT
from relay.base.model import Overlays
from relay.base.query import Edit
from relay.go.paths import Paths
from relay.go.text import normalise
from relay.oracle.change import apply_edit

_UNLISTED = ("additionalProperties", "unevaluatedProperties")
_WAYS = ("content", "content_from", "edits", "delete")


@dataclass(frozen=True)
class Case:
    name: str
    kind: str
    # The params of the `validate` that asks about this edit.
    params: Mapping[str, Any]
    # Whether the toolchain refuses the edit: `go build`, or the type check of `go vet`.
    build_red: bool
    # How the relay is known to disagree without `confirm`; empty where it agrees.
    gap: str = ""
    # Whether it disagrees in that way with `confirm` too.
    gap_with_confirm: bool = False
    # Whether the relay runs go for this edit even without `confirm`.
    asks_go: bool = False
    messages: tuple[str, ...] = ()
    conform_rules: tuple[str, ...] = ()
    # Variables for the toolchain alone, such as GOOS for a file of another platform.
    go_env: Mapping[str, str] = field(default_factory=dict)
    # Whether places and classes must agree too. In a bare array only the verdict must.
    strict: bool = True

    def texts(self, root: Path) -> Overlays:
        """What writing the edit under `root` would put in each file; None deletes it."""
        paths = Paths(root)
        texts: dict[str, str | None] = {}
        try:
            for part in [self.params, *self.params.get("with", ())]:
                file = paths.admit(part["file"])
                if "content" in part:
                    texts[file] = part["content"]
                    continue
                text = _read(paths.absolute(file), "check --root, or give the file's content")
                for index, given in enumerate(part.get("edits", ())):
                    edit = Edit(given["old"], given["new"], given.get("all", False))
                    text = apply_edit(normalise(text), edit, file, f"edits[{index}].old")
                texts[file] = None if part.get("delete") else text
        except RelayError as error:
            raise RelayError(error.kind, f"case {self.name}: {error.detail}") from None
        return texts


def load(path: Path) -> list[Case]:
    """The cases of a corpus file. Raises a `protocol` error that names the first fault."""
    try:
        document = json.loads(normalise(_read(path, "name a corpus file")))
        strict = not isinstance(document, list)
        document = _without_nulls(document if strict else {"schema": 1, "cases": document})
    except json.JSONDecodeError as error:
        raise _fault(path, f"line {error.lineno} is not JSON ({error.msg})") from None
    except RecursionError:
        raise _fault(path, "it nests too deeply to be a corpus") from None
    schema = json.loads(Path(__file__).with_name("corpus.schema.json").read_bytes())
    errors = sorted(Draft202012Validator(schema).iter_errors(document), key=_is_unlisted)
    for fault in errors:
        if strict or not _is_unlisted(fault):
            raise _fault(path, f"{fault.json_path[2:] or 'the corpus'}: {fault.message[-160:]}")
    cases = [_case(entry, path, strict=strict) for entry in document["cases"]]
    name, count = Counter(case.name for case in cases).most_common(1)[0]
    if count > 1 and strict:
        raise _fault(path, f"{count} cases are named {name}")
    return cases


def _case(entry: Mapping[str, Any], corpus: Path, *, strict: bool) -> Case:
    def part(given: Mapping[str, Any]) -> dict[str, Any]:
        ways = {way: given[way] for way in _WAYS if way in given}
        if len(ways) > 1 or not (ways or given is entry):
            raise _fault(corpus, f"{entry['name']} must give {given['file']} one of {_WAYS}")
        if "content_from" in ways:
            fix = f"correct content_from in {entry['name']}; it starts at the corpus's folder"
            ways = {"content": _read(corpus.parent / ways["content_from"], fix)}
        return {"file": given["file"], **ways}

    expect = entry["expect"]
    if expect.keys() & {"disagreement", "with_confirm_too"} and not expect.get("known_gap"):
        raise _fault(corpus, f"{entry['name']} names a disagreement but is no known_gap")
    others = [part(other) for other in entry.get("with", ())]
    known_gap = expect.get("known_gap", False)
    return Case(
        name=entry["name"],
        kind=entry.get("kind", "cases"),
        params=part(entry) | ({"with": others} if others else {}),
        build_red=expect["build_red"] or (known_gap and not strict),
        gap=expect.get("disagreement", "false_clean") if known_gap else "",
        gap_with_confirm=expect.get("with_confirm_too", False),
        asks_go=expect.get("asks_go", False),
        messages=tuple(expect.get("oracle_message_contains", ())),
        conform_rules=tuple(expect.get("conform_rules", ())),
        go_env=entry.get("go_env", {}),
        strict=strict,
    )


def _is_unlisted(error: ValidationError) -> bool:
    return error.validator in _UNLISTED


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def _read(path: Path, fix: str) -> str:
    try:
        with path.open("rb") as stream:
            data = stream.read(LARGEST_INPUT + 1)
        if len(data) > LARGEST_INPUT:
            raise RelayError("protocol", f"{path} is {OVER_THE_LIMIT}; split it")
        return data.decode(json.detect_encoding(data))
    except OSError as error:
        raise RelayError("protocol", f"{path} cannot be read ({error.strerror}); {fix}") from None
    except UnicodeDecodeError:
        raise RelayError("protocol", f"{path} is not UTF-8; save it as UTF-8") from None


def _fault(corpus: Path, what: str) -> RelayError:
    return RelayError("protocol", f"{corpus}: {what}; correct it (`relay bench --help`)")

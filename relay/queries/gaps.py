"""What the compiler refuses and gopls lets pass."""

import glob
import platform
import posixpath
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping

from relay import gotool
from relay.queries.change import Change
from relay.queries.diagnostics import Diagnostic
from relay.source.constraints import Target, constraint, satisfied
from relay.source.outline import Outline, outline
from relay.source.text import BAD_BYTE, position_at
from relay.workspace.paths import folder_of
from relay.workspace.tree import Overlays, Tree

# A compiler directive and the line that it is about.
_DIRECTIVE = re.compile(r"//go:(?!build\b|generate\b|fix\b)\w.*(?=(\n?.*))")
_EMBED = re.compile(r"(?m)^\s*//go:embed[ \t](.*)")
_BODY_FROM_ELSEWHERE = re.compile(r"//go:(linkname|wasmimport)\b")
_MACHINES = {"x86_64": "amd64", "aarch64": "arm64", "i386": "386", "i686": "386", "armv7l": "arm"}


def home_target(env: Mapping[str, str], tags: Iterable[str]) -> Target:
    """The build that `go` makes here by default, worked out without running it."""
    system = "windows" if sys.platform == "win32" else sys.platform.rstrip("0123456789")
    machine = platform.machine().lower()
    flagged = re.search(r"-tags=(\S+)", gotool.setting("GOFLAGS", env))
    cgo = gotool.setting("CGO_ENABLED", env)
    compilers = (shutil.which(name, path=env.get("PATH", "")) for name in ("gcc", "clang"))
    return Target(
        system=gotool.setting("GOOS", env) or system,
        architecture=gotool.setting("GOARCH", env) or _MACHINES.get(machine, machine),
        tags=frozenset(tags) or frozenset(flagged[1].split(",") if flagged else ()),
        cgo=cgo == "1" if cgo else bool(env.get("CC")) or any(compilers),
    )


def silent_errors(
    files: Iterable[str], overlays: Overlays, tree: Tree, home: Target
) -> list[Diagnostic]:
    """The errors of this kind that the text alone proves."""
    found: dict[Diagnostic, None] = {}
    mains: dict[str, Diagnostic | None] = {}
    for file in files:
        text = overlays[file]
        if text and not text.isascii() and (bad := BAD_BYTE.search(text)):
            message = "invalid UTF-8 encoding; save the file as UTF-8"
            found[_error(file, text, bad.start(), "InvalidEncoding", message)] = None
        top = outline(text or tree.text(file) or "")
        if top is None:
            continue
        if text:
            found.update(dict.fromkeys(_bodiless(file, text, top, overlays, tree)))
        if top.package == "main" and not file.endswith("_test.go") and folder_of(file) not in mains:
            mains[folder_of(file)] = _missing_main(file, overlays, tree, home)
    return [*found, *filter(None, mains.values())]


def doubt(change: Change, tree: Tree) -> str:
    """Why only the compiler can clear this change; empty where gopls can."""
    for file in change.named:
        before, after = change.before[file] or "", change.after[file] or ""
        if not file.endswith(".go"):
            return f"gopls does not see what {file} does to a build"
        if "//go:" in after or "//go:" in before:
            if _directives(before) != _directives(after):
                return f"gopls does not check the //go: directives of {file}"
            if _embeds_nothing(file, after, tree):
                return f"a //go:embed pattern of {file} may match no file"
        if _without_body(after) - _without_body(before) and _has_assembly(file, change.after, tree):
            return f"gopls does not check that assembly implements the functions of {file}"
    return ""


def uses_cgo(text: str | None) -> bool:
    if not text or '"C"' not in text:
        return False
    top = outline(text)
    return top is not None and "C" in top.imports


def left_out(change: Change, tree: Tree, home: Target) -> list[str]:
    """The files of other builds that use a changed package, and so may be broken unseen."""
    folders = {folder_of(file) for file in change.edited}
    imports = [f'"{tree.layout.import_path(file)}"' for file in change.edited]
    return sorted(
        file
        for file, expression in tree.constrained().items()
        if file not in change.named
        and expression != "(ignore)"
        and not satisfied(expression, home)
        and (folder_of(file) in folders or any(i in (tree.text(file) or "") for i in imports))
    )


def _error(file: str, text: str, offset: int, code: str, message: str) -> Diagnostic:
    return Diagnostic.at(file, text, position_at(text, offset), "relay", code, message)


def _bodiless(
    file: str, text: str, top: Outline, overlays: Overlays, tree: Tree
) -> Iterator[Diagnostic]:
    for function in top.functions:
        if not (
            function.has_body
            or _BODY_FROM_ELSEWHERE.search(text)
            or uses_cgo(text)
            or _has_assembly(file, overlays, tree)
        ):
            yield _error(file, text, function.offset, "MissingBody", "missing function body")


def _missing_main(file: str, overlays: Overlays, tree: Tree, home: Target) -> Diagnostic | None:
    own = constraint(file, overlays[file] or "")
    program = [file] if own == "(ignore)" else [file, *tree.siblings(file, overlays)]
    first = None
    for member in program:
        if not member.endswith(".go") or member.endswith("_test.go"):
            continue
        text = tree.text(member, overlays)
        if text is None or not (own or satisfied(constraint(member, text), home)):
            continue
        top = outline(text)
        if top is None or top.package != "main" or any(f.name == "main" for f in top.functions):
            return None
        clause = re.search(r"(?m)^\s*?package\b", text)
        message = "function main is undeclared in the main package"
        first = first or _error(
            member, text, clause.end() - 7 if clause else 0, "MissingMain", message
        )
    return first


def _has_assembly(file: str, overlays: Overlays, tree: Tree) -> bool:
    return any(name.endswith((".s", ".S", ".c", ".syso")) for name in tree.siblings(file, overlays))


def _without_body(text: str) -> set[str]:
    top = outline(text)
    return {function.name for function in top.functions if not function.has_body} if top else set()


def _directives(text: str) -> list[tuple[str, str]]:
    return [(match[0], match[1]) for match in _DIRECTIVE.finditer(text)]


def _embeds_nothing(file: str, text: str, tree: Tree) -> bool:
    folder = tree.paths.absolute(posixpath.dirname(file))
    patterns = (
        word.strip('"`').removeprefix("all:")
        for line in _EMBED.findall(text)
        for word in re.findall(r'"[^"]*"|`[^`]*`|\S+', line)
    )
    return not all(
        any(
            (folder / match).is_file() or any((folder / match).glob("*"))
            for match in glob.iglob(pattern, root_dir=folder, include_hidden=True)  # noqa: PTH207
        )
        for pattern in patterns
    )

"""What the compiler refuses and gopls lets pass."""

import re
from collections.abc import Iterable, Iterator, Mapping

from relay.base.model import Change, Diagnostic, Overlays
from relay.base.schema import BAD_BYTE
from relay.go.constraints import constraint, satisfied, solve
from relay.go.heads import embeds
from relay.go.outline import Outline, outline, package_of
from relay.go.paths import folder_of, is_module_file
from relay.go.text import common_ends, position_at
from relay.go.tree import Tree
from relay.oracle.diagnostics import error_at

# A compiler directive and the line that it is about.
_DIRECTIVE = re.compile(r"//go:(?!generate\b|fix\b)\w.*(?=(?:\s*+//.*){0,100}+\s*+(.*))")
_PACKAGE_CLAUSE = re.compile(r"(?m)^[ \t]*package\b")
_EMBED_INTO_NAMED_TYPE = re.compile(
    r"//go:embed[ \t].*\s*+(?:var[ \t]++)?+\w++[ \t]++(?!string\b|\[\]byte\b|embed\.FS\b)"
)
_HUGE_ARRAY = re.compile(
    r"\[(?=[^\[\]\n]{0,80}?(?:<< ?\d\d|[\d_]{5}|\de\d))[^\[\]\n]{1,99}\][\w*\[]"
    r"|\[\.\.\.\].{0,80}?(?:<< ?\d\d|[\d_]{8}) ?:"
)
_NAMELESS_INTERFACE = re.compile(r"(?:[^\w\s] ?|\(\w+ )interface ?\{\s*+\w++\s*?[;}\n]")
_NEWER_BUILTIN = re.compile(r"(?:min|max|clear)\(")
_OWN_BUILTIN = re.compile(r"\nfunc (?:min|max|clear)\b")
_UNFINISHED_CALL = re.compile(r"(?ms)^([ \t]+)(?:go|defer) func\b[^\n]*\{$(?!.*?^\1\}\()")
_PLAIN_FOLDER = re.compile(r"(?i)(?!(?:con|prn|aux|nul|com\d|lpt\d)\b)\w[\w.-]*(?<!\.)", re.ASCII)
# What `go test` runs, and the one way in which each may be declared (as an outline has it).
_TEST_FUNCTION = re.compile(r"func ((Test|Benchmark|Fuzz)(\w?)\w*) (.*)", re.DOTALL)
_TEST_SIGNATURE = r"\( (?:\w+ )?\* (?:\w+ \. )?{} (?:, )?\)(?: \( \))?(?: \{{.*)?"
_BODY_FROM_ELSEWHERE = re.compile(r"//go:(linkname|wasmimport)\b")
_LINKED_NAME = re.compile(r"//go:linkname[ \t]+(\w+)")


def silent_errors(files: Iterable[str], overlays: Overlays, tree: Tree) -> list[Diagnostic]:
    """The errors of this kind that the text alone proves."""
    found: dict[Diagnostic, None] = {}
    mains: dict[str, Diagnostic | None] = {}
    for file in files:
        text = tree.text(file, overlays)
        if text and not text.isascii() and (bad := BAD_BYTE.search(text)):
            message = "invalid UTF-8 encoding; save the file as UTF-8"
            found[_error(file, text, bad.start(), "InvalidEncoding", message)] = None
        if text and text.startswith("\ufeff"):  # the one that Go allows is gone already
            message = "invalid BOM in the middle of the file; it starts with two"
            found[_error(file, text, 0, "InvalidEncoding", message)] = None
        top = outline(text or tree.text(file) or "")
        if top is None:
            continue
        if text:
            found.update(dict.fromkeys(_bodiless(file, text, top, overlays, tree)))
        if text and file.endswith("_test.go"):
            found.update(dict.fromkeys(_unrunnable_tests(file, text, top, overlays, tree)))
        if top.package == "main" and not file.endswith("_test.go") and folder_of(file) not in mains:
            mains[folder_of(file)] = _missing_main(file, overlays, tree)
    return [*found, *filter(None, mains.values())]


def doubt(change: Change, tree: Tree) -> str:
    """Why only the compiler can clear this change; empty where gopls can."""
    reasons = (reason for file in change.named for reason in _doubts(file, change, tree))
    return next(reasons, "")


def _doubts(file: str, change: Change, tree: Tree) -> Iterator[str]:
    if not file.endswith(".go"):
        yield f"gopls does not see what {file} does to a build"
        return
    before, after = change.before[file] or "", change.after[file] or ""
    if "//go:" in after or "//go:" in before:
        if _directives(before) != _directives(after):
            yield f"gopls does not check the //go: directives of {file}"
        if not all(found for _, found in embeds(tree.paths.absolute(file).parent, after)):
            yield f"a //go:embed pattern of {file} may match no file"
    if change.before[file] is None and _odd_folder(file, change.after, tree):
        yield f"gopls does not check that go accepts {folder_of(file)} in an import path"

    def siblings(suffix: str) -> Iterator[str]:
        names = (name for name in tree.siblings(file, change.after) if name.endswith(suffix))
        return (tree.text(name, change.after) or "" for name in names)

    written = _rewritten_lines(before, after)
    if _HUGE_ARRAY.search(written):
        yield f"gopls does not know the compiler's limits on the size of the arrays in {file}"
    if _NAMELESS_INTERFACE.search(written):
        yield f"gopls does not look for cycles through the unnamed interfaces of {file}"
    if _NEWER_BUILTIN.search(written) and any(map(_OWN_BUILTIN.search, siblings("_test.go"))):
        yield f"a test redefines min, max or clear, and gopls may judge {file} without its tests"
    old, new = outline(before), outline(after)
    if new is None and _UNFINISHED_CALL.search(after):
        yield f"gopls blames a go or defer statement where {file} breaks off inside it"
    if old is None or new is None or old.skeleton == new.skeleton:
        return
    linked = {*_LINKED_NAME.findall(after)}
    if linked and any(linked & {*line.split()} for line in {*old.skeleton} ^ {*new.skeleton}):
        yield f"gopls does not check that the //go:linkname directives of {file} still hold"
    if _without_body(old) != _without_body(new) and _has_assembly(file, change.after, tree):
        yield f"gopls does not check that assembly implements the functions of {file}"
    retyped = any(line.startswith("type ") for line in {*old.skeleton} - {*new.skeleton})
    if retyped and any(map(_EMBED_INTO_NAMED_TYPE.search, siblings(".go"))):
        yield f"gopls does not check that the types of {file} still suit a //go:embed"


def uses_cgo(text: str | None) -> bool:
    if not text or '"C"' not in text:
        return False
    top = outline(text)
    return top is not None and "C" in top.imports


def has_main(text: str | None) -> bool:
    top = outline(text or "")
    return top is None or any(function.name == "main" for function in top.functions)


def left_out(change: Change, tree: Tree) -> list[str]:
    """The files of other builds that use a changed package, and so may be broken unseen."""
    folders = {folder_of(file) for file in change.edited}
    imports = set(map(tree.layout.import_path, folders))
    return sorted(
        file
        for file, head in tree.account(change.after).heads().items()
        if head.constraint not in ("", "(ignore)") and head.listed and not head.active
        if (folder_of(file) in folders or imports & head.imports) and file not in change.named
    )


def script_of(file: str, overlays: Overlays, tree: Tree) -> list[str]:
    """The files of the program that this file is in, where that is no package of the usual build:
    a generator under `ignore`, or a magefile. Such a program is run by naming its files."""
    heads = tree.account(overlays).heads([folder_of(file)])
    own = heads.get(file)
    if own and own.constraint == "(ignore)":
        return [file]
    tagged = own and own.tagged_out and solve(own.constraint, tree.home)
    mains = {name: head for name, head in heads.items() if head.package == "main"}
    if not tagged or file not in mains or any(head.active for head in mains.values()):
        return []
    return sorted(f for f in mains if satisfied(mains[f].constraint, tagged))


def _rewritten_lines(before: str, after: str) -> str:
    """Whole lines, since one new digit is enough to make an array too large."""
    head, tail = common_ends(before, after)
    end = after.find("\n", len(after) - tail)
    return after[after.rfind("\n", 0, head) + 1 : end + 1 or None]


def _error(file: str, text: str, offset: int, code: str, message: str) -> Diagnostic:
    return error_at(file, text, position_at(text, offset), "relay", code, message)


def _bodiless(
    file: str, text: str, top: Outline, overlays: Overlays, tree: Tree
) -> Iterator[Diagnostic]:
    for function in top.functions:
        if not (
            function.has_body
            or function.name == "_"
            or _BODY_FROM_ELSEWHERE.search(text)
            or uses_cgo(text)
            or _has_assembly(file, overlays, tree)
        ):
            yield _error(file, text, function.offset, "MissingBody", "missing function body")


def _unrunnable_tests(
    file: str, text: str, top: Outline, overlays: Overlays, tree: Tree
) -> Iterator[Diagnostic]:
    """What `go vet` and `go test` refuse before they compile a test file."""
    offsets = {function.name: function.offset for function in top.functions}
    for match in filter(None, map(_TEST_FUNCTION.fullmatch, top.skeleton)):
        name, kind, initial, signature = match.groups()
        if initial.islower() or re.fullmatch(_TEST_SIGNATURE.format(kind[0]), signature, re.DOTALL):
            continue
        letter = "M" if name == "TestMain" else kind[0]
        if not re.fullmatch(_TEST_SIGNATURE.format(letter), signature, re.DOTALL):
            wanted = f"func {name}({letter.lower()} *testing.{letter})"
            message = f"wrong signature for {name}, must be: {wanted}"
        elif _has_other_test_main(file, top.package, overlays, tree):
            message = "multiple definitions of TestMain"
        else:
            continue
        yield _error(file, text, offsets[name], "TestSignature", message)


def _has_other_test_main(file: str, package: str, overlays: Overlays, tree: Tree) -> bool:
    """gopls sees two in one package, but not one in `p` and one in `p_test`."""
    own = constraint(file, tree.text(file, overlays) or "")
    for other in tree.siblings(file, overlays):
        text = tree.text(other, overlays) or "" if other.endswith("_test.go") else ""
        top = outline(text) if re.search(r"\nfunc TestMain\(\w* ?\*testing\.M\)", text) else None
        if top and top.package != package and constraint(other, text) in ("", own):
            return True
    return False


def _missing_main(file: str, overlays: Overlays, tree: Tree) -> Diagnostic | None:
    """In the usual build, and in the one that the file itself is in."""
    own = constraint(file, tree.text(file, overlays) or "")
    targets = dict.fromkeys([tree.home, solve(own, tree.home) or tree.home])
    names = [file, *tree.siblings(file, overlays)]
    texts = {f: text for f in names if f.endswith(".go") and (text := tree.text(f, overlays))}
    programs = [[f for f in texts if satisfied(constraint(f, texts[f]), t)] for t in targets]
    if script := script_of(file, overlays, tree):
        # The tool that runs a magefile brings the function. One that had its own needs it.
        needs_main = own == "(ignore)" or has_main(tree.text(file))
        programs[1:] = [script] if needs_main else []
    return next(filter(None, (_without_main(program, texts) for program in programs)), None)


def _without_main(program: list[str], texts: Mapping[str, str]) -> Diagnostic | None:
    code = [file for file in program if not file.endswith("_test.go")]
    if not code or any(package_of(texts[f]) != "main" or has_main(texts[f]) for f in code):
        return None
    clause = _PACKAGE_CLAUSE.search(text := texts[code[0]])
    message = "function main is undeclared in the main package"
    return _error(code[0], text, clause.end() - 7 if clause else 0, "MissingMain", message)


def _has_assembly(file: str, overlays: Overlays, tree: Tree) -> bool:
    return any(name.endswith((".s", ".S", ".c", ".syso")) for name in tree.siblings(file, overlays))


def _without_body(top: Outline) -> set[str]:
    names = tuple(f"func {f.name} " for f in top.functions if not f.has_body)
    return {line for line in top.skeleton if line.startswith(names)}


def _directives(text: str) -> list[object]:
    """All that the compiler's judgement of a file's directives depends on."""
    clause = _PACKAGE_CLAUSE.search(text)
    found = [
        (match[0], match[1])
        for match in _DIRECTIVE.finditer(text)
        if not match[0].startswith("//go:build") or (clause and match.start() > clause.start())
    ]
    top = outline(text) if found else None
    return [*found, {"embed", "unsafe"} & {*top.imports}] if top else [*found]


def _odd_folder(file: str, overlays: Overlays, tree: Tree) -> bool:
    """Whether the file's folder has a name that go may refuse, or another's in another case."""
    folder = tree.paths.absolute(folder_of(file))
    top = tree.paths.absolute(tree.layout.module_of(file) or ".")
    unwritten = [path for name in overlays for path in tree.paths.absolute(name).parents]
    return any(
        not _PLAIN_FOLDER.fullmatch(part.name)
        or any(
            str(other) != str(part) and str(other).lower() == str(part).lower()
            for other in [*part.parent.glob("*/"), *unwritten]
        )
        for part in (folder, *folder.parents)
        if top in part.parents
    )


def beyond_gopls(change: Change, tree: Tree) -> dict[str, str]:
    """Every file of the change with a reason, where gopls's answer about it would mislead."""
    reasons = [
        f"gopls does not follow an unwritten {file}"
        for file, text in change.after.items()
        if is_module_file(file) and (file in change.named or text != tree.text(file))
    ]
    for file in change.named:
        if uses_cgo(change.after[file]) or uses_cgo(change.before[file]):
            reasons.append(f"gopls does not run cgo on the new text of {file}")
        elif file.endswith(".go") and tree.layout.builds and not tree.is_listed(file):
            reasons.append(f"{file} is outside what gopls checks")
    return dict.fromkeys(change.named, reasons[0]) if reasons else {}

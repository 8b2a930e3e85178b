"""The edits. Each takes a module and gives another, or None where it finds nothing to change."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random

from tools.modules.generator import make_name
from tools.modules.model import EXTERNAL_TEST, Declaration, Module, folder_of
from tools.modules.spelling import LITERALS, NAME, is_constraint, is_header, spell_module

DECLARED_NAME = re.compile(rf"\b(?:const|func|type|var) (?!_ |_\(|init\(|main\()({NAME})")
# The start of a function's body, if its signature has no braces.
BODY_START = re.compile(r"\bfunc [^{};]*\{ ")
CONSTRAINTS = (
    *("//go:build go1.21", "//go:build !go1.99", "//go:build unix || windows", "//go:build gc"),
    *("//go:build !never\n// +build !never", "// +build !plan9", "//go:build\t!(plan9 && arm)"),
    *("//go:build go1.99", "//go:build !go1.21", "//go:build ignore", "// +build plan9"),
    "//go:build gc &&",
)
FILE_SUFFIXES = ("_new.go", "_linux.go", "_unix.go", "_plan9.go", "_wasm.go", "_test.go")
PREDECLARED = ("any", "bool", "error", "int", "iota", "len", "max", "nil", "panic", "string")


@dataclass(frozen=True)
class Edit:
    kind: str
    result: Module


def choose_edit(module: Module, random: Random) -> Edit:
    """An edit that changes the text of the module."""
    before = spell_module(module)
    while True:
        edit = draw_edit(module, random)
        if edit and random.random() < 0.06:
            second = draw_edit(edit.result, random)
            if second:
                edit = Edit("two at once", second.result)
        if edit and spell_module(edit.result) != before:
            return edit


def draw_edit(module: Module, random: Random) -> Edit | None:
    if random.random() < 0.65:
        return vary_motif(module, random)
    weights = list(GENERAL_EDITS.values())
    (change,) = random.choices(list(GENERAL_EDITS), weights)
    result = change(module, random)
    if result is None:
        return None
    return Edit(change.__name__.replace("_", " "), result)


def vary_motif(module: Module, random: Random) -> Edit | None:
    """Give a declaration one of the other texts that its motif has for it."""
    should_break = random.random() < 0.55
    choices = []
    for declaration in module.declarations:
        texts = declaration.breaking if should_break else declaration.harmless
        choices += [(declaration, text) for text in texts if text != declaration.text]
    if not choices:
        return None
    old, text = random.choice(choices)
    return Edit(old.motif, module.replacing(old, replace(old, text=text)))


def any_code(module: Module, random: Random) -> Declaration:
    """A declaration that comes after the imports of a Go file."""
    in_go = [each for each in module.declarations if each.file.endswith(".go")]
    return random.choice([each for each in in_go if each.text and not is_header(each.text)])


def any_file_beside(file: str, module: Module, random: Random) -> str:
    files = [each for each in sorted(module.file_seeds) if folder_of(each) == folder_of(file)]
    return random.choice([each for each in files if each.endswith(".go")])


def declare(module: Module, file: str, name: str, random: Random) -> Module:
    literal = random.choice(LITERALS)
    forms = [f"func {name}() {{}}", f"type {name} struct{{}}", f"var {name} = {literal}"]
    return module.adding(Declaration(file, random.choice(forms), random.getrandbits(32)))


def new_name(random: Random) -> str:
    return make_name(random.choice(["Fresh", "fresh"]), random.getrandbits(20), random)


def respell_declaration(module: Module, random: Random) -> Module:
    old = random.choice(module.declarations)
    return module.replacing(old, replace(old, spelling_seed=random.getrandbits(32)))


def respell_header(module: Module, random: Random) -> Module:
    file = any_code(module, random).file
    return replace(module, file_seeds=module.file_seeds | {file: random.getrandbits(32)})


def add_statement(module: Module, random: Random) -> Module | None:
    old = any_code(module, random)
    body = BODY_START.search(old.text)
    if not body:
        return None
    statement = random.choice(['_ = "}"', "_ = '{'", "_ = 1.", "{ type _ int }", "unused := 0"])
    text = f"{old.text[: body.end()]}{statement}; {old.text[body.end() :]}"
    return module.replacing(old, replace(old, text=text))


def add_declaration(module: Module, random: Random) -> Module:
    return declare(module, any_code(module, random).file, new_name(random), random)


def add_taken_name(module: Module, random: Random) -> Module:
    """Declare a name that the package has, that it imports, or that is predeclared."""
    other = any_code(module, random)
    names = DECLARED_NAME.findall(other.text) + re.findall(r"@(\w+)", other.text)
    name = random.choice([*names, random.choice(PREDECLARED)])
    return declare(module, any_file_beside(other.file, module, random), name, random)


def remove_declaration(module: Module, random: Random) -> Module:
    old = any_code(module, random)
    return module.replacing(old, replace(old, text=""))


def move_declaration(module: Module, random: Random) -> Module:
    old = any_code(module, random)
    return module.replacing(old, replace(old, file=any_file_beside(old.file, module, random)))


def change_type(module: Module, random: Random) -> Module:
    old = any_code(module, random)
    other = random.choice(["int64", "any", "*int", "(int)"])
    text = re.sub(r"\b(?:int|string|bool)\b", other, old.text, count=1)
    return module.replacing(old, replace(old, text=text))


def rename(module: Module, random: Random) -> Module | None:
    """Rename something in every file, or in all but one."""
    names = DECLARED_NAME.findall(any_code(module, random).text)
    if not names:
        return None
    name = random.choice(names)
    renamed = f"{name}v{random.randrange(100)}"

    def rename_in(text: str) -> str:
        return re.sub(NAME, lambda word: renamed if word[0] == name else word[0], text)

    forgotten = ""
    if random.random() < 0.4:
        forgotten = random.choice([each.file for each in module.declarations if name in each.text])
    for old in module.declarations:
        if old.file != forgotten:
            new = replace(
                old,
                text=rename_in(old.text),
                harmless=tuple(map(rename_in, old.harmless)),
                breaking=tuple(map(rename_in, old.breaking)),
            )
            module = module.replacing(old, new)
    return module


def add_constraint(module: Module, random: Random) -> Module | None:
    file = any_code(module, random).file
    if any(is_constraint(each.text) for each in module.in_file(file)):
        return None
    return module.adding(Declaration(file, random.choice(CONSTRAINTS), spelling_seed=0))


def add_file(module: Module, random: Random) -> Module:
    folder = folder_of(any_code(module, random).file)
    suffix = random.choice([".go", ".go", "_test.go", EXTERNAL_TEST])
    file = f"{folder}/new{random.randrange(1000)}{suffix}"
    return declare(module, file, new_name(random), random)


def rename_file(module: Module, random: Random) -> Module:
    file = any_code(module, random).file
    renamed = file.removesuffix(".go") + random.choice(FILE_SUFFIXES)
    for old in module.in_file(file):
        module = module.replacing(old, replace(old, file=renamed))
    return module.without_file(file)


def delete_file(module: Module, random: Random) -> Module:
    return module.without_file(random.choice(sorted(module.file_seeds)))


# With their weights. Those that make gopls run `go list` are slow, and so are kept rare.
GENERAL_EDITS: dict[Callable[[Module, Random], Module | None], int] = {
    respell_declaration: 4,
    respell_header: 1,
    add_statement: 10,
    add_declaration: 3,
    add_taken_name: 4,
    remove_declaration: 2,
    move_declaration: 2,
    change_type: 6,
    rename: 3,
    add_constraint: 2,
    add_file: 1,
    rename_file: 1,
    delete_file: 1,
}

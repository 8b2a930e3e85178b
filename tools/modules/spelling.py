"""Writes a module as Go text. How a thing is spelt never changes whether it builds.

Each declaration has its own seed, so an edit of one leaves the text of the others as it was.
"""

import functools
import re
from random import Random

from tools.modules.model import (
    EXTERNAL_TEST,
    GO_MOD,
    MODULE_PATH,
    Declaration,
    Files,
    Module,
    folder_of,
)

LITERALS = (
    *("100.", ".5", "1e3", "0x1p-2", "0X_Fp+1", "1_000", "0o7", "017", "0b1", "1i", "2.i"),
    *("'}'", "'{'", "'\"'", "'\\''", "'`'", "'\\\\'", "'世'"),
    *('"}"', '"\\"{"', '"\\\\"', '"/*"', '"//"', '"`"', "`\\`", "`}\nfunc f() {\n`", '`"*/`'),
)
INLINE_COMMENTS = ("/**/", "/* } */", '/* " */', "/* func f() { */", "/* // ` */", "/*/ ' */")
LINE_BREAKS = ("\n", "\n\n", " // }\n", " // /* `\n", " /*\nfunc f() {\n*/ ")

NAME = r"[\w\x80-\U0010ffff]+"
TOKEN = re.compile(
    rf"""
      //[^\n]*\n? | "[^"]*" | `[^`]*` | '[^']*'
    | \.?[0-9](?:[eEpP][+-]|[\w.])*
    | {NAME}
    | \.\.\. | <- | := | == | \+\+ | \s+ | .
    """,
    re.VERBOSE,
)
# Go adds no semicolon at a line's end after these.
CONTINUES_THE_LINE = {",", ".", "(", "[", "{", "=", "+", "|", "*", "func", "type", "var", "const"}
REFERENCE = re.compile(r"@(\w+)\.")


def spell_module(module: Module) -> Files:
    files = {"go.mod": GO_MOD}
    for file, seed in sorted(module.file_seeds.items()):
        files[file] = spell_file(file, seed, module.in_file(file))
    return files


def is_constraint(text: str) -> bool:
    return text.startswith(("//go:build", "// +build"))


def is_header(text: str) -> bool:
    return is_constraint(text) or text.startswith(("package ", "import "))


@functools.lru_cache(maxsize=1024)
def spell_file(file: str, seed: int, declarations: tuple[Declaration, ...]) -> str:
    if not file.endswith(".go"):
        return "".join(declaration.text for declaration in declarations)

    package = folder_of(file).rpartition("/")[2]
    own_folder = folder_of(file)
    if file.endswith(EXTERNAL_TEST):
        package += "_test"
        own_folder = ""
    qualifiers = {}  # an imported folder -> its name in this file

    def qualify(reference: re.Match[str]) -> str:
        folder = reference[1]
        if folder == own_folder:
            return ""
        qualifiers[folder] = Random(f"{seed} {folder}").choice([folder, folder, f"{folder}π"])
        return f"{qualifiers[folder]}."

    constraints, imports, body = "", "", ""
    clause = spell(f"package {package}", seed)
    for declaration in declarations:
        text = REFERENCE.sub(qualify, declaration.text)
        if is_constraint(text):
            constraints += f"{text}\n\n"
        elif text.startswith("package "):
            clause = spell(text, declaration.spelling_seed)
        elif text.startswith("import "):
            imports += spell(text, declaration.spelling_seed)
        elif text:
            body += spell(text, declaration.spelling_seed)
    for folder, qualifier in sorted(qualifiers.items()):
        alias = "" if qualifier == folder else f"{qualifier} "
        imports += spell(f'import {alias}"{MODULE_PATH}/{folder}"', seed + 1)

    text = constraints + clause + imports + body
    random = Random(f"{seed} encoding")
    if random.random() < 0.1:
        text = text.replace("\n", "\r\n")
    if random.random() < 0.1:
        text = "\ufeff" + text
    return text


def spell(text: str, seed: int) -> str:
    """Top-level Go, with the semicolon or line break that ends it."""
    random = Random(seed)
    oddness = random.choice([0, 0, 0.05, 0.3])  # the chance of an oddity at each token
    spelt = ""
    for tokens in split_declarations(TOKEN.findall(text)):
        if oddness and not is_header(text) and random.random() < 0.4:
            keyword = random.choice(["const", "var"])
            spelt += f"{keyword} _ = {random.choice(LITERALS)}\n"
        if oddness and random.random() < 0.4:
            tokens = as_group(tokens)
        ending = random.choice(["; ", ";\n", *LINE_BREAKS]) if oddness else "\n\n"
        # Its own generator, so that an edit of this declaration does not respell the next.
        spelt += spell_tokens(tokens, oddness, Random(random.random()))
        spelt += "\n" if tokens[-1].startswith("//") else ending
    return spelt


def split_declarations(tokens: list[str]) -> list[list[str]]:
    declarations: list[list[str]] = [[]]
    depth = 0
    for token in tokens:
        if token in ("(", "[", "{"):
            depth += 1
        elif token in (")", "]", "}"):
            depth -= 1
        if token == ";" and depth == 0:
            declarations.append([])
        elif declarations[-1] or not token.isspace():
            declarations[-1].append(token)
    return declarations


def as_group(tokens: list[str]) -> list[str]:
    if tokens[0] not in ("const", "import", "type", "var") or tokens[2] == "(":
        return tokens
    return [tokens[0], " ", "(", "\n\t", *tokens[2:], ";", ")"]


def spell_tokens(tokens: list[str], oddness: float, random: Random) -> str:
    on_one_line = random.random() < 0.3
    spelt = ""
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        is_odd = random.random() < oddness
        if token.startswith("//"):  # a directive, which counts only at the start of a line
            spelt += "\n" + token
        elif token == ";" and not on_one_line:
            spelt += "\n"
        elif token == " " and (before == "{" or after == "}") and not on_one_line:
            spelt += "\n\t" if before == "{" else "\n"
        elif not is_odd or token.isspace():
            spelt += token
        elif token.isdecimal():
            form = random.choice(["0x{:X}", "0o{:o}", "0{:o}", "0b_{:b}"])
            spelt += form.format(int(token))
        elif token in CONTINUES_THE_LINE and random.random() < 0.5:
            spelt += token + random.choice(LINE_BREAKS)
        else:
            spelt += f"{token} {random.choice(INLINE_COMMENTS)} "
    return spelt

"""Seeded edits of Go source: the mistakes that models make, and edits that should do no harm.

A mutator sees only text, so a mistake may happen to compile and a harmless edit may not. The
toolchain decides which it was.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from types import MappingProxyType

from relay.base.model import Overlays
from relay.go.reader import Reader

_TYPES = ("int", "int64", "string", "bool", "byte", "float64", "error", "any", "[]byte")
_TYPE = r"(?<![\w.])(?:int|int64|uint32|uint64|string|bool|byte|rune|error)\b(?!\()"
_FUNCTION = r"^func .*\{\n(?:(?!\}).*\n)*\}\n"
_BODY_START = r"^func .*\{\n()"
_STATEMENT = r"^\t+(?!case |default:)[A-Za-z_].*[\w)\]\"+-]\n"
_CALL = r"^\t.*?\b(?!func\b)\w+\(([^()\n]+)\)"
_PACKAGE = r"^package \w+.*\n()"
_OPERAND = r"[\w.]+"


class NoPlaceError(Exception):
    """The file has nothing that the mutator could change."""


@dataclass(frozen=True)
class Subject:
    """The file to edit, the texts of its package, and the import paths of the package's users."""

    file: str
    package: Mapping[str, str]
    users: Sequence[str]
    random: Random
    reader: Reader

    @property
    def text(self) -> str:
        return self.package[self.file]

    def pick(self, pattern: str) -> re.Match[str]:
        """One of the pattern's matches in the code, where comments and literals are blanked."""
        found = list(re.finditer(pattern, self.reader.blanked(self.text), re.MULTILINE))
        if not found:
            raise NoPlaceError
        return self.random.choice(found)

    def put(self, span: tuple[int, int], new: str) -> Overlays:
        return {self.file: self.text[: span[0]] + new + self.text[span[1] :]}

    def at(self, span: tuple[int, int]) -> str:
        return self.text[span[0] : span[1]]

    def fresh(self, stem: str) -> str:
        return f"{stem}{self.random.randrange(10_000)}"


Mutator = Callable[[Subject], Overlays]


def _replacing(pattern: str, *choices: str) -> Mutator:
    """Replace a match's last group, or all of it. In a choice $0 is the old text, $N a number."""

    def mutate(subject: Subject) -> Overlays:
        match = subject.pick(pattern)
        span = match.span(match.re.groups)
        choice = subject.random.choice(choices).replace("$N", subject.fresh(""))
        return subject.put(span, choice.replace("$0", subject.at(span)))

    return mutate


def _renamed(subject: Subject, text: str, old: str, new: str) -> str:
    places = re.finditer(rf"\b{re.escape(old)}\b", subject.reader.blanked(text))
    for match in reversed(list(places)):
        text = text[: match.start()] + new + text[match.end() :]
    return text


def _swapped_arguments(subject: Subject) -> Overlays:
    match = subject.pick(rf"^\t.*?\w\((({_OPERAND}), ({_OPERAND}))[,)]")
    return subject.put(match.span(1), f"{match[3]}, {match[2]}")


def _renamed_field(subject: Subject) -> Overlays:
    struct = subject.pick(r"^type \w+.* struct \{\n(?:\t.*\n|\n)+")
    ends = [field.end() for field in re.finditer(r"\n\t\w+(?=,? +\S)", struct[0])]
    if not ends:
        raise NoPlaceError
    end = struct.start() + subject.random.choice(ends)
    return subject.put((end, end), "Value")


def _wrong_format(subject: Subject) -> Overlays:
    match = subject.pick(r'f\((?:\w+, )?"( +)",')
    verbs = list(re.finditer(r"%[a-z]", subject.at(match.span(1))))
    if not verbs:
        raise NoPlaceError
    start = match.start(1) + subject.random.choice(verbs).start()
    return subject.put((start, start + 2), subject.random.choice(["%d", "%s", "%t", "", "%v %v"]))


def _import_cycle(subject: Subject) -> Overlays:
    if not subject.users:
        raise NoPlaceError
    user = subject.random.choice(subject.users)
    return subject.put(subject.pick(_PACKAGE).span(1), f'\nimport _ "{user}"\n')


def _truncated_file(subject: Subject) -> Overlays:
    start = subject.pick(r"\n" if subject.random.random() < 0.5 else r"\S").end()
    return subject.put((start, len(subject.text)), "")


def _deleted_file(subject: Subject) -> Overlays:
    others = sorted(subject.package.keys() - {subject.file})
    if not others:
        raise NoPlaceError
    return {subject.file: subject.text, subject.random.choice(others): None}


def _fenced(subject: Subject) -> Overlays:
    return {subject.file: f"```go\n{subject.text}```\n"}


def _renamed_local(subject: Subject) -> Overlays:
    span = subject.pick(_FUNCTION).span()
    names = re.findall(r"\b([a-z]\w*) :=", subject.reader.blanked(subject.at(span)))
    if not names:
        raise NoPlaceError
    name = subject.random.choice(names)
    return subject.put(span, _renamed(subject, subject.at(span), name, subject.fresh(name)))


def _renamed_everywhere(subject: Subject) -> Overlays:
    name = subject.pick(r"^(?:func|type|var|const) (?!init\b|main\b)([a-z]\w*)")[1]
    new = subject.fresh(name)
    texts = {file: _renamed(subject, text, name, new) for file, text in subject.package.items()}
    changed = {file: text for file, text in texts.items() if text != subject.package[file]}
    return {subject.file: texts[subject.file], **changed}


def _moved_function(subject: Subject) -> Overlays:
    span = subject.pick(_FUNCTION).span()
    return {subject.file: f"{subject.put(span, '')[subject.file]}\n{subject.at(span)}"}


def _split_file(subject: Subject) -> Overlays:
    """Move a function to a new file, and forget about imports."""
    span = subject.pick(_FUNCTION).span()
    source = subject.reader.source(subject.file, subject.text)
    if not source.is_whole:
        raise NoPlaceError
    stem, suffix = re.split(r"(?=(?:_test)?\.go$)", subject.file, maxsplit=1)
    new = f"package {source.header.package}\n\n{subject.at(span)}"
    return {**subject.put(span, ""), subject.fresh(f"{stem}part") + suffix: new}


def _saved_on_windows(subject: Subject) -> Overlays:
    return {subject.file: "\ufeff" + subject.text.replace("\n", "\r\n")}


MISTAKES: Mapping[str, Mutator] = MappingProxyType(
    {
        "invented_method": _replacing(r"[\w)]\.(\w+)\(", "$0All", "Must$0", "Length", "ToString"),
        "invented_name": _replacing(r"^\t.*?[ (]([a-z]\w{2,})[,).(]", "$0s", "new$0", "ctx"),
        "wrong_argument": _replacing(rf"^\t.*?\w\(({_OPERAND})[,)]", '"x"', "42", "nil", "&$0"),
        "missing_argument": _replacing(rf"^\t.*?\w\([^()\n]+(, {_OPERAND})\)", ""),
        "extra_argument": _replacing(_CALL, "$0, nil", "0, $0", "$0..."),
        "swapped_arguments": _swapped_arguments,
        "lost_import": _replacing(r'^(?:import |\t)(?:\w+ )?" +" *\n(?=(?:\t.*\n|\n)*[^\t}])', ""),
        "added_import": _replacing(
            _PACKAGE, *(f'\nimport "{path}"\n' for path in ("os", "strings", "strings/util"))
        ),
        "import_cycle": _import_cycle,
        "changed_signature": _replacing(
            r"^func (?:\([^()\n]*\) )?\w+(\()", "(verbose bool, ", "(_ int, "
        ),
        "changed_result": _replacing(r"^func .*\) ([\w.*\[\]]+) \{$", "($0, error)", "*$0", ""),
        "changed_receiver": _replacing(r"^func \(\w+ (\*)", ""),
        "changed_type": _replacing(_TYPE, *_TYPES),
        "renamed_field": _renamed_field,
        "renamed_declaration": _replacing(r"^(?:func (?:\([^()\n]*\) )?|type )(\w+)", "$0V2"),
        "lost_function": _replacing(_FUNCTION, ""),
        "repeated_function": _replacing(_FUNCTION, "$0\n$0"),
        "lost_statement": _replacing(_STATEMENT, ""),
        "repeated_statement": _replacing(_STATEMENT, "$0$0"),
        "declares_for_assigns": _replacing(r"^\t+[\w, ]+ (=) ", ":="),
        "assigns_for_declares": _replacing(r" (:=) ", "="),
        "ignored_result": _replacing(r"\w(, \w+) :?= ", ""),
        "wrong_return": _replacing(r"\treturn (.*[\w)\"])$", "$0, nil", "nil", ""),
        "wrong_operator": _replacing(r" (==|!=|&&|\|\||<|\+) ", "=", "&&", "+", "!=", "==="),
        "lost_pointer": _replacing(r"[ (]([&*])\w", ""),
        "unused_variable": _replacing(_BODY_START, "\tresult$N := 0\n"),
        "wrong_format": _wrong_format,
        "suspicious_code": _replacing(
            _BODY_START,
            "\t{\n\t\tv := $N\n\t\tv = v\n\t}\n",
            "\t_ = append([]int{$N})\n",
            "\t_ = string(int($N))\n",
            "\tif n := $N; n != 1 || n != 2 {\n\t\tn++\n\t}\n",
            '\tpanic("todo $N")\n',
        ),
        "elided_code": _replacing(
            r"^func .*\{\n((?:(?!\}).*\n)+)\}\n", "\t// ... unchanged ...\n", "\t...\n"
        ),
        "lost_punctuation": _replacing(r"[{}(),]", ""),
        "truncated_file": _truncated_file,
        "fenced_file": _fenced,
        "split_file": _split_file,
        "deleted_file": _deleted_file,
    }
)

HARMLESS: Mapping[str, Mutator] = MappingProxyType(
    {
        "added_comment": _replacing(_STATEMENT, "\t// Step $N: naïve, 日本語, 🙂.\n$0", "\n\n$0"),
        "added_statement": _replacing(_BODY_START, "\t_ = $N\n", "\tfor range 0 * $N {\n\t}\n"),
        "added_function": _replacing(r"\Z", "\nfunc helper$N(n int) int { return n + 1 }\n"),
        "added_field": _replacing(r"^type \w+ struct \{\n()", "\tspare$N int\n"),
        "changed_number": _replacing(r"^\t.* [<>+-] (\d+)\b(?!\.)", "2", "3", "10"),
        "renamed_local": _renamed_local,
        "renamed_everywhere": _renamed_everywhere,
        "moved_function": _moved_function,
        "saved_on_windows": _saved_on_windows,
    }
)

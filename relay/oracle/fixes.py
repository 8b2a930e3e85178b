"""The usual way out of each kind of error, in one line."""

import re

from relay.base.model import Diagnostic

_STANDARD = """bufio bytes cmp context crypto/sha256 database/sql embed encoding/base64
    encoding/binary encoding/hex encoding/json errors flag fmt io io/fs iter log log/slog maps math
    net net/http net/url os os/exec path path/filepath reflect regexp runtime slices sort strconv
    strings sync sync/atomic testing time unicode unicode/utf8 unsafe"""
_IMPORTS = {path.rpartition("/")[2]: path for path in _STANDARD.split()}

ELSEWHERE = "change this too, in the same call through `with`, or keep the old declaration"
_BY_CODE = {
    "syntax": "repair the syntax here or just before; the first error is usually the real one",
    "UndeclaredName": "declare or import it, or use a name that `scope` lists",
    "UndeclaredImportedName": "use a name that the package exports; `complete` lists them",
    "MissingFieldOrMethod": "use a field or method that exists; `complete` lists them",
    "MissingLitField": "use a field that the struct has; `type` shows it",
    "UnexportedName": "use an exported name, or export this one",
    "UnusedImport": "remove the import, or use it",
    "UnusedVar": "use the variable, or remove it",
    "UnusedExpr": "use the value, or remove the expression",
    "IncompatibleAssign": "convert the value, or give one of the wanted type",
    "InvalidIfaceAssign": "give the type the methods of the interface, with the same signatures",
    "MismatchedTypes": "convert one operand, so that both have one type",
    "WrongArgCount": "make the call and the signature agree",
    "WrongResultCount": "return exactly the results that the signature declares",
    "WrongAssignCount": "put as many variables on the left as there are values",
    "MissingReturn": "end every path through the function with a return",
    "NoNewVar": "use = in place of :=",
    "DuplicateDecl": "rename or remove one of the two declarations",
    "DuplicateMethod": "rename or remove one of the two methods",
    "InvalidInitCycle": "break the cycle, for example by setting the variable in a function",
    "BrokenImport": "correct the path, or fetch the module with `go get` or `go mod download`",
    "MismatchedPkgName": "use the package name of the other files in this folder",
    "MissingBody": "give the function a body",
    "MissingMain": "add func main(), or give the package another name",
    "InvalidEncoding": "save the file as UTF-8",
    "TestSignature": "declare it as `go test` expects, once, or give it another name",
}


def fix_for(problem: Diagnostic, edited: str) -> str:
    """`edited` is the file that the query is about."""
    name = re.fullmatch(r"undefined: (\w+)", problem.message)
    if name and name[1] in _IMPORTS and f"{name[1]}." in problem.source_line:
        return f'add import "{_IMPORTS[name[1]]}"'
    if problem.file != edited:
        return ELSEWHERE
    if "import cycle" in problem.message:
        return "move what both packages need into a third"
    if not problem.is_error:
        return f"`go tool vet help {problem.source}` explains this check"
    return _BY_CODE.get(problem.code, "change the code here so that the message no longer holds")

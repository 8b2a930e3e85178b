"""Finding what the project already has: constructors, seams, and where a seam is injected."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from relay.base.schema import Json
from relay.discipline.facts import TypedDeclaration
from relay.discipline.project import Project
from relay.go import paths


class Capability(NamedTuple):
    """One kind of ambient state, and how to tell the seam that stands for it."""

    noun: str
    interface: str  # a pattern for the interface's name
    method: str  # a pattern for a method's name and signature
    function: str = "(?!)"  # a pattern for the signature of a function value


class InjectedSeam(NamedTuple):
    seam: str  # as the cell spells it: seams.Clock, or a function type
    method: TypedDeclaration | None  # None for a function value
    call: str  # such as p.clock.Now, if the seam is in reach at the place; else empty


def capability(member: str) -> Capability:
    """What an ambient member, such as time.Now or net/http.Get, is a part of."""
    package, _, name = member.rpartition(".")
    if package == "time":
        return Capability("the clock", "(?i)clock$", r"Now\(\) time\.Time$", r"\(\) time\.Time$")
    if package == "net/http":
        return Capability("HTTP", "(?i)http|fetcher$", r"\w+\(.*\*http\.(Request|Response)")
    if package.startswith("math/rand"):
        return Capability("randomness", "^[Rr]and|Rand|RNG", r"(Int[nN]|Shuffle|Perm)\(int")
    if package.startswith("log"):
        return Capability("logging", "^[Ll]og(ger)?$|Logger$", r"(Printf|Logf?|Infof?)\(string")
    if name.startswith("Std"):
        return Capability("the console", "(?i)console|terminal|stdio", rf"{name}\(\)")
    if package == "flag":
        return Capability("configuration", "(?i)flags|config|settings", r"Args\(\) \[\]string")
    return Capability("the environment", "^[Ee]nv(iron|$)|Env$", r"(Getenv|LookupEnv)\(string\)")


def replacement(project: Project, file: str, member: str, place: Json) -> InjectedSeam | None:
    """The seam to use for an ambient member: one in reach at the place, else any that exists."""
    wanted = capability(member)
    own = project.declarations(project.package_files(paths.folder_of(file)))
    seams = project.config.seams_pkg
    shared = project.declarations(project.package_files(seams)) if seams else []
    offers = {
        **{f"{m.package}.{m.owner}": m for m in _offers(shared, wanted, member)},
        **{m.owner: m for m in _offers(own, wanted, member)},
    }
    for expression, type_text in _in_reach(place["variables"], own):
        if method := offers.get(type_text):
            return InjectedSeam(type_text, method, f"{expression}.{method.name}")
        if re.match(f"func{wanted.function}", type_text):
            return InjectedSeam(type_text, None, expression)
    return next((InjectedSeam(seam, method, "") for seam, method in offers.items()), None)


def constructors(
    declarations: Sequence[TypedDeclaration], type_text: str
) -> list[TypedDeclaration]:
    """The functions that make a type, as their package spells it, out of something else."""
    made = (type_text, f"*{type_text}")
    return [
        d
        for d in declarations
        if d.kind == "func" and d.results and d.results[0] in made and not {*d.params} & {*made}
    ]


def asserted_seams(project: Project, cell: str) -> list[str]:
    records = project.records(project.sources(project.cells.cell_folder(cell)))
    facts = (fact for r in records if not r.in_test for fact in r.of("go_conformance"))
    return list(dict.fromkeys(fact["seam"] for fact in facts))


def _offers(
    declarations: Sequence[TypedDeclaration], wanted: Capability, member: str
) -> Iterator[TypedDeclaration]:
    """For each interface that has the capability, its method that is nearest to the member."""
    for interface in declarations:
        if interface.kind != "type" or not interface.type.endswith("interface"):
            continue
        methods = [d for d in declarations if d.kind == "method" and d.owner == interface.name]
        typical = [m for m in methods if re.match(wanted.method, m.name + m.type)]
        if typical or (methods and re.search(wanted.interface, interface.name)):
            namesakes = [m for m in methods if member.endswith(f".{m.name}")]
            yield (namesakes or typical or methods)[0]


def _in_reach(
    variables: Sequence[Json], own: Sequence[TypedDeclaration]
) -> Iterator[tuple[str, str]]:
    """Each variable, then each field of one, as an expression with its type."""
    for variable in variables:
        yield variable["name"], variable["type"]
    for variable in variables:
        owner = variable["type"].lstrip("*").partition("[")[0]
        for field in own:
            if field.owner == owner and field.kind in ("field", "embedded"):
                yield f"{variable['name']}.{field.name}", field.type

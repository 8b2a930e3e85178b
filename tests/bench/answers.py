"""Inputs for the comparison: one side's problems, in as few words as a test needs."""

from dataclasses import replace

from relay.base.model import Diagnostic, Finding, Location, Position, Skip, Verdict
from relay.bench.truth import Complaint, Truth

CLEAN = Truth("")


def refusal(*errors, by="go build"):
    return Truth(by, tuple(Complaint(*error) for error in errors))


def vetted(*findings):
    return Truth("", (), tuple(Complaint(*finding) for finding in findings))


def error(line, code, *, file="a.go", end_line=None, related=(), **fields):
    start, end = Position(line, 0), Position(end_line or line, 0)
    others = tuple(Location(place["file"], place["line"], 0, "") for place in related)
    found = Diagnostic(
        file, start, end, "error", "compiler", code, "gopls's own words", "x", others
    )
    return replace(found, **{"introduced": True} | fields)


def warning(line, analyzer, **fields):
    return error(line, analyzer, category="warning", source=analyzer, **fields)


def answer(*found, degraded=False, rules=()):
    skipped = [Skip("types", "not checked", vital=True)] * degraded
    return Verdict("a.go", found, skipped, [Finding(rule, "a.go", 1, "", "", "") for rule in rules])

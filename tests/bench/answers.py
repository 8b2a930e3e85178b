"""Inputs for the comparison: one side's problems, in as few words as a test needs."""

from relay.bench.truth import Problem, Truth

CLEAN = Truth("")


def refusal(*errors, by="go build"):
    return Truth(by, tuple(Problem(*error) for error in errors))


def vetted(*findings):
    return Truth("", (), tuple(Problem(*finding) for finding in findings))


def error(line, code, **fields):
    return {
        "category": "error",
        "code": code,
        "source": "compiler",
        "message": "gopls's own words",
        "line": line,
        "end_line": line,
        "source_line": "x",
        "related": [],
        "introduced": True,
    } | fields


def warning(line, analyzer, **fields):
    return error(line, analyzer, category="warning", source=analyzer, **fields)


def answer(*found, degraded=False, rules=()):
    """A result of `validate`. A diagnostic that names a file is one of `elsewhere`."""
    failed = any(d["category"] == "error" for d in found)
    return {
        "verdict": "fail" if failed else "unknown" if degraded else "pass",
        "diagnostics": [d for d in found if "file" not in d],
        "elsewhere": [d for d in found if "file" in d],
        "degraded": degraded,
        "skipped": [{"check": "types", "reason": "not checked"}] * degraded,
        "conform_findings": [{"rule": rule, "baselined": False} for rule in rules],
    }

"""`validate` on an overlay gives the findings that `check` gives once the file is written."""

import os
import random
import shutil

import pytest

from relay import Oracle
from relay.discipline import baseline, check
from relay.discipline.findings import finding_json
from relay.discipline.project import Engine
from tests.discipline.projects import DEVIATES
from tests.support.scenarios import FIXTURES, run_relay, write_files
from tools import toolchain

EDITS = 120
DECLARATIONS = [
    "func init() {}",
    "var _ = time.Now()",
    "func _(time T) { time.Now(); go time.Stop() }",
    f"{DEVIATES}func _() {{ go os.Getenv() }}",
    'func _(t *testing.T) { if err.Error() == "" { t.Skip() } }',
    "func _() { for i := 0; i < 1<<3; i++ {} }",
    'type XError struct{}\nfunc (XError) Error() string { return "" }',
    "//spec:cell seam=S variant=v\ntype Misnamed int",
    "var _ seams.Pricer = (*Other)(nil)",
    "// INVARIANT: held\n" * 12,
    "//nolint",
    "//spec:scope",
]
IMPORTS = ['"time"', '. "os"', '_ "embed"', '"example.com/parcels/internal/cells/flatpricer"']
SARIF = """{"runs": [{"tool": {"driver": {"name": "lint"}}, "results": [{"ruleId": "U1",
"suppressions": [{}], "locations": [{"physicalLocation": {"artifactLocation":
{"uri": "cmd/parcels/main.go"}}}]}]}]}"""


def edited(text, rng):
    lines = text.split("\n")
    for _ in range(rng.randint(1, 4)):
        tops = [i + 1 for i, line in enumerate(lines) if line == "}"] or [len(lines)]
        clause = next((i for i, line in enumerate(lines) if line.startswith("package")), 0)
        match rng.choice(["declare", "declare", "import", "delete", "unassert", "shift"]):
            case "declare":
                lines.insert(rng.choice(tops), rng.choice(DECLARATIONS))
            case "import":
                lines.insert(clause + 1, f"import {rng.choice(IMPORTS)}")
            case "delete":
                lines[rng.randrange(len(lines))] = ""
            case "unassert":
                lines = [line for line in lines if not line.startswith("var _ seams")]
            case "shift":
                lines.insert(clause + 1, "\n" * rng.randint(1, 9))
    return rng.choice(["", "\ufeff"]) + "\n".join(lines).replace("\n", rng.choice(["\n", "\r\n"]))


@pytest.fixture
def env():
    return {**os.environ, "GO_AI_NATIVE_GOPLS": str(toolchain.find("gopls")), "GOPROXY": "off"}


def compare(oracle, root, file, text):
    """Judge the text as an overlay, write it, and check it with an engine that has no cache."""
    answer = oracle.call("validate", {"file": file, "content": text, "impact": False})
    write_files(root, {file: text})
    with Engine(root, os.environ) as engine:
        report = check.check(engine.project())
    written = [finding_json(finding) for finding in report.findings if finding.file == file]
    assert [
        {k: v for k, v in f.items() if k != "introduced"} for f in answer["conform_findings"]
    ] == written
    unchecked = [entry["reason"] for entry in answer["skipped"] if entry["check"] == "conform"]
    assert unchecked == [e for e in report.errors if e.startswith(f"{file}:")] + report.warnings
    return written


def go_files(root):
    return sorted(path.relative_to(root).as_posix() for path in root.rglob("*.go"))


@pytest.mark.parametrize("fixture", sorted(path.name for path in FIXTURES.iterdir()))
def test_every_file_of_a_fixture(env, tmp_path, fixture):
    root = shutil.copytree(FIXTURES / fixture, tmp_path.resolve() / "module")
    assert run_relay(env, "init", "--root", root).returncode == 0
    config = root / "conform.toml"
    config.write_text(config.read_text().replace("= 600", "= 12"))
    with Oracle(root, env) as oracle:
        found = [compare(oracle, root, f, (root / f).read_text("utf-8")) for f in go_files(root)]
    assert any(found)


def test_every_file_of_the_example_and_seeded_edits_of_them(env, parcels):
    config = parcels / "conform.toml"
    limits = (
        'max_file_lines = 60\ninvariant_comment_min_file_lines = 20\nsarif_reports = ["a.sarif"]'
    )
    config.write_text(config.read_text().replace("max_file_lines = 300", limits))
    write_files(parcels, {"a.sarif": SARIF})
    clean = {file: (parcels / file).read_text() for file in go_files(parcels)}
    clean["internal/cells/flatpricer/a_new.go"] = "package flatpricer\n"
    rng, seen = random.Random(4), []
    with Oracle(parcels, env) as oracle:
        for file, text in clean.items():
            seen += compare(oracle, parcels, file, text)
        for turn in range(EDITS):
            file = rng.choice(list(clean))
            now = (parcels / file).read_text("utf-8-sig")
            seen += compare(oracle, parcels, file, edited(rng.choice([clean[file], now]), rng))
            if turn % 40 == 39:
                with Engine(parcels, os.environ) as engine:
                    findings = check.check(engine.project()).findings
                write_files(parcels, {baseline.DEFAULT_FILE: baseline.render(findings)})
    assert len({finding["rule"] for finding in seen}) == 10
    assert {finding["status"] for finding in seen} == {"new", "frozen", "acknowledged"}

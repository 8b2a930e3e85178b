import json
import tomllib
from dataclasses import replace

import pytest

from relay.base.model import Finding
from relay.discipline import sarif
from relay.discipline.rules import SUMMARIES
from tests.discipline.projects import CELL, DEVIATES, go, make, report, statuses
from tests.support.marks import posix_only
from tests.support.scenarios import fingerprint, run_relay, write_files
from tests.support.tapes import without_gopls


def test_the_example_project_is_clean(conform, parcels):
    before = fingerprint(parcels)
    result = conform("check", root=parcels)
    assert result.stdout == "pass: 0 new findings, 0 frozen, 0 acknowledged, in 14 files\n"
    assert result.exit_code == 0 and fingerprint(parcels) == before


def test_text_says_where_what_why_and_the_fix(conform, tmp_path):
    deviation = DEVIATES.replace("agreed", "agreed\x1b[2J")
    make(tmp_path, {CELL: go(f"func init() {{}}\n{deviation}func f() {{ go f() }}")})
    result = conform("check")
    assert result.exit_code == 1
    assert result.stdout.splitlines() == [
        f"{CELL}:2: go-unsafe-in-domain: init_decl: an init function runs on import (in init)",
        "    why: A cell that takes everything through New can be read, tested and replaced alone.",
        "    fix: wire it explicitly in the composition root",
        f"{CELL}:4: acknowledged: go-unsafe-in-domain: naked_go: nothing waits for this goroutine "
        "(in f); reason: agreed\ufffd[2J",
        "fail: 1 new finding, 0 frozen, 1 acknowledged, in 1 file",
    ]


def test_sarif_holds_every_finding_with_a_fingerprint_that_survives_a_move(conform, tmp_path):
    def results(lead):
        body = f"{lead}func init() {{}}\nfunc init() {{}}\n{DEVIATES}func f() {{ go f() }}"
        make(tmp_path, {"cells/a/a b.go": go(body)})
        log = json.loads(conform("check", "--format", "sarif").stdout)
        (run,) = log["runs"]
        assert log["version"] == "2.1.0" and len(run["tool"]["driver"]["rules"]) == len(SUMMARIES)
        assert run["invocations"][0]["executionSuccessful"]
        assert all(
            r["fullDescription"]["text"] and r["help"] for r in run["tool"]["driver"]["rules"]
        )
        assert len(run["results"]) == 2  # the deviation raises no alert
        return run["results"] + run["properties"]["excused"]

    first, _, deviated = before = results("")
    assert first["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "cells/a/a%20b.go"},
        "region": {"startLine": 2, "startColumn": 1, "endLine": 2, "endColumn": 15},
    }
    assert first["partialFingerprints"]["vibevmConform/v1"].endswith("a b.go|init_decl#2")
    assert deviated["suppressions"] == [{"kind": "inSource", "justification": "agreed"}]
    assert deviated["properties"]["vibevmConform/status"] == "deviation-acknowledged"
    prints = [[r["partialFingerprints"]["relay/v2"] for r in rs] for rs in (before, results("\n"))]
    assert prints[0] == prints[1] and len(set(prints[0])) == 3


def test_sarif_names_files_from_the_repository_and_raises_no_frozen_finding(tmp_path):
    write_files(tmp_path, {".git/HEAD": "", "svc/a.go": " a\r\nb\r\n  \t\tc\r\n d"})
    found = Finding("rule", "a.go", 2, "what", "why", "fix")
    (run,) = sarif.log(tmp_path / "svc", [found, replace(found, status="frozen")], {}, [], [])[
        "runs"
    ]
    (result,) = run["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"] == {"uri": "svc/a.go"}
    # The values that github/codeql-action computes for these texts.
    assert result["partialFingerprints"]["primaryLocationLineHash"] == "54703d4cd895b18:1"
    assert sarif.line_hash("Lorem ipsum dolor sit amet.\n" * 10, 3) == "a7f2ff13bc495cf2:3"


def test_what_could_not_be_checked_is_never_a_pass(conform, tmp_path):
    files = {
        "a.go": go("//spec:scope\nvar x int"),
        "b.go": go("func f( {"),
        "c.go": go("// café").encode("latin-1"),
        "d.go": "",
    }
    make(tmp_path, files)
    answer = report(conform)
    assert answer["verdict"] == "unknown"
    starts = [
        "a.go:2 has a malformed",
        "b.go:2 does not parse",
        "c.go:2 is not UTF-8",
        "d.go:1 does",
    ]
    assert [error[: len(s)] for error, s in zip(answer["errors"], starts, strict=True)] == starts
    log = json.loads(conform("check", "--format", "sarif").stdout)
    assert not log["runs"][0]["invocations"][0]["executionSuccessful"]


def test_a_configuration_that_does_not_fit_the_tree_is_an_error(conform, tmp_path):
    make(tmp_path, {"billing/a.go": go(""), CELL: go("")})
    config = tmp_path / "conform.toml"
    config.write_text(config.read_text().replace("billing", "biling").replace('"cells"', '"Cells"'))
    (tmp_path / "registry").rmdir()
    answer = report(conform)
    phantom, loose, misspelt = answer["errors"]
    assert "go.gated names biling" in phantom and "did you mean billing?" in phantom
    assert "neither gated nor exempted billing" in loose
    assert "go.cells_dir names Cells" in misspelt and "did you mean cells?" in misspelt
    assert "go.registry_pkg names registry" in answer["warnings"][0]


def test_scope_is_a_folder_or_a_file(conform, tmp_path):
    make(tmp_path, {CELL: go("func init() {}"), "cells/ab/a.go": go("func init() {}")})
    assert statuses(report(conform, "--scope", "cells/a")) == [f"{CELL}:2 new"]
    assert "(did you mean cells/ab?)" in report(conform, "--scope", "cells/abc")["errors"][0]


def test_from_a_folder_of_the_project_the_whole_project_is_checked(tmp_path):
    make(tmp_path, {CELL: go("func init() {}"), "cells/b/b.go": go(""), "cells/b/go.mod": ""})
    env, inside = without_gopls(), tmp_path / "cells/b"
    assert run_relay(env, "check", cwd=inside).stdout.startswith(f"{CELL}:2: ")
    scoped = run_relay(env, "check", "--scope", ".", cwd=inside)
    assert (scoped.returncode, scoped.stdout[-11:]) == (0, " in 1 file\n")


@pytest.mark.parametrize("name", ["Conform.TOML", "conform.toml.txt"])
def test_a_policy_saved_under_a_wrong_name_is_not_a_pass(tmp_path, name):
    write_files(tmp_path, {name: "", CELL: go("func init() {}")})
    for verb in ("check", "freeze", "floor"):
        done = run_relay(without_gopls(), verb, "--root", tmp_path)
        assert done.returncode == 2 and "rename it to conform.toml" in done.stdout + done.stderr


def test_without_a_configuration_nothing_runs_and_nothing_fails(tmp_path):
    write_files(tmp_path, {CELL: go("func init() {}")})
    before = fingerprint(tmp_path)
    for verb in ("check", "freeze"):
        done = run_relay(
            without_gopls() | {"GO_AI_NATIVE_EXTRACT": "absent"}, "--root", tmp_path, verb
        )
        assert done.returncode == 0 and "no conform.toml" in done.stdout
    assert fingerprint(tmp_path) == before


def test_a_missing_go_is_status_2_with_the_fix(tmp_path):
    make(tmp_path, {CELL: go("")})
    env = {"PATH": "", "HOME": str(tmp_path / "home"), "LOCALAPPDATA": str(tmp_path / "home")}
    done = run_relay(env, "check", "--root", tmp_path)
    assert done.returncode == 2 and "install Go 1.24 or newer" in done.stdout + done.stderr


@posix_only("Windows takes no quote in a name")
def test_init_finds_the_layout_by_its_shape(conform, tmp_path):
    cell = go('import "m/api"\nvar _ api.Store = (*T)(nil)')
    files = {
        "go.mod": "module m\n",
        "api/a.go": go(""),
        "stores/disk/a.go": cell,
        "stores/mem/a.go": cell + "func init() {}",
        'wi"re/a.go': go('import ("m/stores/disk"; "m/stores/mem")'),
        "testdata/a.go": go(""),
    }
    write_files(tmp_path, files)
    assert "1 finding and 0 errors" in conform("init").stdout
    assert tomllib.loads((tmp_path / "conform.toml").read_text())["go"] == {
        "roots": ["."],
        "cells_dir": "stores",
        "seams_pkg": "api",
        "registry_pkg": 'wi"re',
        "gated": ["api", "stores/disk", "stores/mem", 'wi"re'],
    }
    assert [conform(verb).exit_code for verb in ("init", "check", "freeze", "check")] == [
        2,
        1,
        0,
        0,
    ]


def test_init_on_a_plain_module_proposes_no_cells(conform, tmp_path):
    write_files(tmp_path, {"go.mod": "module m\n", "main.go": go("func init() {}")})
    assert tomllib.loads(conform("init", "--dry-run").stdout)["go"] == {
        "roots": ["."],
        "gated": ["."],
    }
    assert not (tmp_path / "conform.toml").exists()

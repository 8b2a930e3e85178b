"""Each rule firing, not firing, and under a deviation. Only two rules heed one."""

import json

import pytest

from tests.discipline.projects import DEVIATES, go, make, report, statuses
from tests.support.scenarios import write_files


def found(conform, rule):
    answer = report(conform)
    assert answer["errors"] == []
    assert {finding["rule"] for finding in answer["findings"]} == {rule}
    for finding in answer["findings"]:
        shape = (
            f"violates REQ {finding['req']}: {finding['problem']}; fix surface: {finding['fix']}"
        )
        assert finding["message"] == shape and finding["req"].startswith("discipline://")
    return statuses(answer), [finding["problem"] for finding in answer["findings"]]


@pytest.mark.parametrize(
    ("kind", "code", "fires", "quiet", "anchor"),
    [
        ("init_decl", "func init() {}", "cells/a/a.go", "core/a.go", "cells"),
        ("ambient_call", "var t = tm.Now()", "cells/a/a.go", "cells/a/a_test.go", "cells"),
        ("naked_go", "func f() { go f() }", "cells/a/a.go", "core/a.go", "errors"),
        ("error_string_match", 'var b = e.Error() == ""', "core/a_test.go", None, "errors"),
        ("t_skip", "func f() { t.Skip() }", "core/a_test.go", "core/a.go", "replacement"),
    ],
    ids=["init", "ambient", "goroutine", "error-text", "skip"],
)
def test_unsafe_in_domain(conform, tmp_path, kind, code, fires, quiet, anchor):
    head = 'import tm "time"\n'
    files = {fires: go(head + code), "deviated/a_test.go": go(head + DEVIATES + code)}
    make(tmp_path, files | {quiet or "core/a.go": go(head + (code if quiet else "var b = e == x"))})
    answer = report(conform)
    assert statuses(answer) == [f"{fires}:3 new", "deviated/a_test.go:4 acknowledged"]
    live, deviated = answer["findings"]
    assert live["rule"] == "go-unsafe-in-domain" and live["problem"].startswith(kind)
    assert live["req"].endswith(f"#{anchor}") and deviated["req"].endswith("#bans")
    assert (deviated["reason"], deviated["baselined"]) == ("agreed", True)


def test_blank_imports_and_bare_suppressions_cannot_be_deviated(conform, tmp_path):
    files = {
        "cells/a/a.go": go(f'{DEVIATES}import _ "embed"'),
        "core/a.go": go(
            f'import _ "embed"\n{DEVIATES}var x = 1 //nolint\nvar y = 1 //nolint:a // b'
        ),
    }
    make(tmp_path, files)
    assert found(conform, "go-unsafe-in-domain")[0] == ["cells/a/a.go:3 new", "core/a.go:4 new"]


def test_seam_error_cites_req(conform, tmp_path):
    bare, method = "type XError struct{}\n", 'func (XError) Error() string { return "x" }'
    files = {
        "seams/fires.go": go(bare + method),
        "seams/quiet.go": go(
            bare.replace("{}", "{ Spec string }") + method.replace("x", "spec://")
        ),
        "seams/quiet_test.go": go(bare + method),
        "seams/type_deviated.go": go(DEVIATES + bare + method),
    }
    make(tmp_path, files)
    places, problems = found(conform, "go-seam-error-cites-req")
    assert places == [
        "seams/fires.go:2 new",
        "seams/fires.go:3 new",
        "seams/type_deviated.go:3 acknowledged",
        "seams/type_deviated.go:4 new",
    ]
    assert "XError has no Spec field" in problems[0] and "cites no requirement" in problems[1]


def test_cell_isolation(conform, tmp_path):
    files = {
        "cells/a/fires_test.go": go('import other "m/cells/b/sub"'),
        "cells/a/quiet.go": go(
            'import ("m/cells/a/sub"; "m/seams"; "other/cells/b"; "m/cellsx/b")'
        ),
        "cells/ab/deviated.go": go(f'{DEVIATES}import "m/cells/a"'),
    }
    make(tmp_path, files)
    assert found(conform, "go-cell-isolation") == (
        ["cells/a/fires_test.go:2 new", "cells/ab/deviated.go:3 new"],
        ["cell a imports cell b (m/cells/b/sub)", "cell ab imports cell a (m/cells/a)"],
    )


def test_conformance_assertion(conform, tmp_path):
    files = {
        "cells/fires/b.go": go(""),
        "cells/fires/a.go": go("var _ S = T{}"),
        "cells/quiet/a.go": go(""),
        "cells/quiet/sub/z_test.go": go("var _ seams.S = (*T)(nil)"),
        "cells/deviated/a.go": go(f"{DEVIATES}type T struct{{}}"),
    }
    make(tmp_path, files, gate_cells=True)
    places, problems = found(conform, "go-conformance-assertion")
    assert places == ["cells/deviated/a.go:1 new", "cells/fires/a.go:1 new"]
    assert problems[1].startswith("cell fires ")
    make(tmp_path, files, gate_cells=False)
    assert report(conform)["findings"] == []


def test_flag_sites(conform, tmp_path):
    code = 'import "m/cells/a"'
    files = {
        "core/a.go": go(code),
        "registry/a.go": go(code),
        "registry2/a.go": go(DEVIATES + code),
    }
    make(tmp_path, files)
    assert found(conform, "go-flag-sites")[0] == ["core/a.go:2 new", "registry2/a.go:3 new"]
    config = tmp_path / "conform.toml"
    config.write_text(config.read_text().replace("registry_pkg", "# registry_pkg"))
    answer = report(conform)
    assert answer["findings"] == [] and "go-flag-sites" not in answer["rules"]


def test_cell_name_is_computed(conform, tmp_path):
    manifest = "//spec:cell seam=DepSolver variant=two-pass_SAT flag=x\n"
    files = {
        "core/deviated.go": go(f"{DEVIATES}{manifest}type Solver struct{{}}"),
        "core/fires.go": go(f"{manifest}type Solver struct{{}}"),
        "core/quiet.go": go(
            f"{manifest}type TwoPassSATDepSolver int\n//spec:cell seam=S\ntype T int"
        ),
    }
    make(tmp_path, files)
    places, problems = found(conform, "cell-name-is-computed")
    assert places == ["core/deviated.go:4 new", "core/fires.go:3 new"]
    assert problems[1] == "Solver is not the name that its manifest computes, TwoPassSATDepSolver"


def test_file_length(conform, tmp_path):
    files = {
        "deviated.go": go(f"\n{DEVIATES}var x int"),
        "fires.go": go("\n") + "//",
        "ok.go": go("\n"),
    }
    make(tmp_path, files, top="max_file_lines = 3")
    assert found(conform, "file-length") == (
        ["deviated.go:1 new", "fires.go:1 new"],
        ["the file has 4 lines, over the limit of 3"] * 2,
    )


def test_invariant_comment_position(conform, tmp_path):
    nine = go("\n".join(["// SAFETY: x"] * 8))
    files = {
        "deviated.go": go(
            f"{DEVIATES}func f() {{\n// SAFETY: x\n// MUST: not configured\n}}\n\n\n"
        ),
        "fires.go": nine,
        "quiet_test.go": nine,
        "short.go": go("\n".join(["// SAFETY: x"] * 7)),
    }
    top = 'invariant_comment_markers = ["SAFETY:"]\ninvariant_comment_min_file_lines = 9'
    make(tmp_path, files, top=top)
    places, problems = found(conform, "invariant-comment-position")
    assert places == ["deviated.go:4 new", "fires.go:4 new", "fires.go:5 new", "fires.go:6 new"]
    assert "SAFETY:" in problems[0]


def test_declared_test_matrices(conform, tmp_path):
    code = "func f() { for i := 0; i < 1<<n; i++ { for { for {} } } }"
    make(tmp_path, {"a_test.go": go(code), "a.go": go(code), "b_test.go": go(DEVIATES + code)})
    places, problems = found(conform, "declared-test-matrices")
    assert places == ["a_test.go:2 new"] * 2 + ["b_test.go:3 new"] * 2
    assert "1<<n" in problems[0] and "nested 3 deep" in problems[1]


def test_lint_suppression_needs_reason(conform, tmp_path):
    def result(uri, line, suppressions):
        place = {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}
        return {
            "ruleId": "U1",
            "message": {"text": "unused"},
            "locations": [{"physicalLocation": place}],
            "suppressions": suppressions,
        }

    results = [
        result("a%20b.go", 2, [{"kind": "inSource", "justification": " "}]),
        result((tmp_path / "a b.go").as_uri(), 3, [{}, {"justification": "kept for the ABI"}]),
        result("a b.go", 4, []),
    ]
    log = {"runs": [{"tool": {"driver": {"name": "lint"}}, "results": results}]}
    make(tmp_path, {"a b.go": go("")}, top='sarif_reports = ["out", "gone.sarif"]')
    write_files(
        tmp_path, {"out/deep/a.SARIF": json.dumps(log), "out/b.json": "[]", "out/c.txt": ""}
    )
    places, problems = found(conform, "lint-suppression-needs-reason")
    assert places == ["a b.go:2 new", "a b.go:3 acknowledged"]
    assert problems[0] == "lint:U1 is suppressed with no reason: unused"
    broken, missing = report(conform)["warnings"]
    assert "out/b.json is not a SARIF" in broken and "gone.sarif does not exist" in missing

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relay.base.errors import ProjectError
from relay.base.model import Finding, Identity
from relay.discipline import baseline
from tests.discipline.projects import CELL, DEVIATES, go, make, report, statuses
from tests.support.scenarios import write_files

FILE = baseline.DEFAULT_FILE
OLD = 'import "time"\nfunc f() {\n\ta := time.Now()\n}'


def finding(line, within="f", code="x", subject="k"):
    identity = Identity("r", "a.go", subject, within, code)
    return Finding("r", "a.go", line, "", "", "", identity=identity, fingerprint=f"r|a.go|k#{line}")


def new_lines(frozen, findings):
    return [f.line for f in frozen.apply(findings)[0] if f.status == "new"]


def frozen_from(findings):
    return baseline.parse(FILE, baseline.render(findings))


@pytest.mark.parametrize(
    ("now", "new"),
    [
        ([finding(9)], []),
        ([finding(5, code="edited")], []),
        ([finding(5, within="renamed")], []),
        ([finding(4, code="another"), finding(5)], [4]),
        ([finding(2, within="copy"), finding(5)], [2]),
        ([finding(5), finding(5)], [5]),
        ([finding(5, within="g", code="another")], [5]),
        ([finding(5, subject="other")], [5]),
    ],
    ids=["moved", "edited", "renamed", "second", "copied", "same-line", "swapped", "other-kind"],
)
def test_an_entry_follows_its_finding_and_freezes_no_other(now, new):
    assert new_lines(frozen_from([finding(5)]), now) == new


@pytest.mark.parametrize(
    ("then", "now", "new"),
    [
        ([10], [14], []),
        ([10, 20], [13, 18, 23], [18]),
        ([10, 20], [10, 31], []),
        ([10], [10, 10], []),
        ([10], [3, 10], [3]),
    ],
)
def test_line_numbers_of_schema_1_are_hints(then, now, new):
    frozen = baseline.Baseline(f"r|a.go|k#{line}" for line in then)
    assert new_lines(frozen, [finding(line) for line in now]) == new


sites = st.lists(st.tuples(st.sampled_from("fgh"), st.sampled_from("xyz")), max_size=8)


@given(old=sites, added=sites, order=st.randoms())
def test_as_many_findings_are_new_as_were_added(old, added, order):
    before = [finding(line, *site) for line, site in enumerate(old, 1)]
    now = old + added
    order.shuffle(now)
    after = [finding(3 * line, *site) for line, site in enumerate(now, 1)]
    for frozen in (frozen_from(before), baseline.Baseline(f.fingerprint for f in before)):
        assert len(new_lines(frozen, after)) == len(added)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "is not valid JSON"),
        ("<<<<<<< HEAD", "is not valid JSON"),
        pytest.param("[" * 100_000, "is not valid JSON", id="deep"),
        ("[]", "is not an object"),
        ('{"schema": 3, "findings": []}', "schema is 3, and this relay reads 1 and 2"),
        ('{"schema": 1}', "findings is missing"),
        ('{"schema": 1, "findings": [1]}', "write a list of texts"),
        ('{"schema": 2, "findings": [{"file": "a.go"}]}', "findings[1].rule is missing"),
    ],
)
def test_a_malformed_baseline_is_an_error(text, said):
    with pytest.raises(ProjectError) as raised:
        baseline.parse(FILE, text)
    assert said in str(raised.value)


def test_a_frozen_finding_survives_a_move_and_a_second_is_new(conform, tmp_path):
    make(tmp_path, {CELL: go(f"{OLD}\n{DEVIATES}func init() {{}}")})
    assert conform("freeze").stdout == f"froze 1 finding in {FILE}\n"
    assert json.loads((tmp_path / FILE).read_text())["findings"] == [
        {
            "rule": "go-unsafe-in-domain",
            "file": CELL,
            "subject": "ambient_call:time.Now",
            "within": "f",
            "code": "a := time.Now()",
        }
    ]
    write_files(tmp_path, {CELL: go(OLD.replace("{\n", "{\n\tb := time.Now()\n"))})
    assert statuses(report(conform)) == [f"{CELL}:4 new", f"{CELL}:5 frozen"]


def test_a_baseline_of_schema_1_works_unchanged(conform, tmp_path):
    error = 'type XError struct{}\nfunc (XError) Error() string { return "" }'
    files = {
        CELL: go(f'import "m/cells/b"\n{OLD}\n//spec:cell seam=S variant=v\ntype T int'),
        "core/a.go": go(f'import "m/cells/a"\n{error}\n// MUST: x\n\n\n'),
        "core/a_test.go": go("func f() { for { for { for {} } } }"),
    }
    make(tmp_path, files, "max_file_lines = 7\ninvariant_comment_min_file_lines = 5", True)
    entries = [
        f"cell-name-is-computed|{CELL}|T",
        "declared-test-matrices|core/a_test.go|nested-loops#0",
        f"file-length|{CELL}",
        "file-length|core/a.go",
        f"go-cell-isolation|{CELL}|m/cells/b#2",
        "go-conformance-assertion|a",
        "go-flag-sites|core/a.go|m/cells/a#2",
        "go-seam-error-cites-req-message|core/a.go|4",
        "go-seam-error-cites-req-structure|core/a.go|30",
        f"go-unsafe-in-domain|{CELL}|ambient_call#17",
        "invariant-comment-position|core/a.go|MUST:#0",
        "go-unsafe-in-domain|core/gone.go|naked_go#1",
    ]
    saved = json.dumps({"schema": 1, "findings": entries}, indent=1).replace("\n", "\r\n")
    write_files(tmp_path, {"old.json": saved.encode("utf-8-sig")})
    answer = report(conform, "--baseline", "old.json")
    assert [f["status"] for f in answer["findings"]] == ["frozen"] * 11
    assert (answer["verdict"], answer["stale"]) == ("pass", entries[-1:])
    assert report(conform, "--baseline", "old.json", "--scope", "./cells/")["stale"] == []


def test_freeze_keeps_the_old_baseline_when_it_could_miss_a_finding(conform, tmp_path):
    make(tmp_path, {CELL: go("func {"), FILE: "as it was"})
    result = conform("freeze")
    assert result.exit_code == 2 and f"{CELL}:2 does not parse" in result.stderr
    assert (tmp_path / FILE).read_text() == "as it was"

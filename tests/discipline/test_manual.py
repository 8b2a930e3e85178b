"""docs/discipline.md is where a reader looks up what a finding cites."""

import json
import re
from pathlib import Path

from relay.discipline import config, rules
from tests.discipline.projects import CELL, go, make, report

MANUAL = Path(__file__).parents[2] / "docs/discipline.md"

EVERY_FAULT = """import (_ "embed"; "time"; "m/cells/b")
//spec:cell seam=S variant=v
type XError struct{} //nolint
// MUST: hold
func (XError) Error() string { go time.Now(); return "" }
func init() { _ = e.Error() == "" }
"""


def test_every_rule_and_every_uri_that_it_cites_is_explained(conform, tmp_path):
    suppressed = {"tool": {"driver": {"name": "lint"}}, "results": [{"suppressions": [{}]}]}
    files = {
        CELL: go(EVERY_FAULT),
        "a_test.go": go('import "m/cells/a"\nfunc f() { t.Skip(); for { for { for {} } } }'),
        "a.sarif": json.dumps({"runs": [suppressed]}),
    }
    top = 'max_file_lines = 5\ninvariant_comment_min_file_lines = 1\nsarif_reports = ["a.sarif"]'
    make(tmp_path, files, top, gate_cells=True)
    answer, manual = report(conform), MANUAL.read_text("utf-8")
    assert {finding["rule"] for finding in answer["findings"]} == set(answer["rules"])
    _, *parts = re.split(r"(?m)^`(discipline://\S+)`$", manual)
    explained = dict(zip(parts[::2], parts[1::2], strict=True))
    assert {finding["req"] for finding in answer["findings"]} == set(explained)
    for finding in answer["findings"]:
        assert f"`{finding['rule']}`" in explained[finding["req"]]
        assert finding["why"].endswith(".") and "://" not in finding["why"]


def test_the_policy_that_it_shows_turns_every_rule_on():
    (shown,) = re.findall(r"(?s)```toml\n(.*?)```", MANUAL.read_text("utf-8"))
    assert len(rules.enabled(config.parse(shown))) == len(rules.SUMMARIES)

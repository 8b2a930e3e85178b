import os

import pytest

from relay.base.errors import ProjectError
from relay.discipline import config
from relay.discipline.project import Engine

FULL = """max_file_lines = 80
sarif_reports = ["out"]

[rust]
anything = 1

[go]
roots = ["svc/*", "lib"]
skip_dirs = ["gen"]
gated = ["cells/a", "."]
cells_dir = "lib/cells"

[[go.exempt]]
unit = "cmd"
reason = "thin"

[[go.floor_disable]]
step = "test-gate"
reason = "no tests yet"
"""


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("max_file_line = 3", "max_file_line is not a known key (did you mean max_file_lines?)"),
        ("[go]\ncell_dir = 'x'", "go.cell_dir is not a known key (did you mean cells_dir?)"),
        ("[[go.exempt]]\nunit = 'a'\nreson = 'b'", "go.exempt[1].reson is not a known key (did"),
        ("roots = []", "roots is not a top-level key; write it as roots under [go]"),
        ("gated_crates = []", "write it as gated under [go]"),
        ("[go]\nmax_file_lines = 3", "move it above the [go] line"),
        ("max_file_lines = '600'", "max_file_lines is '600'; write a whole number from 1"),
        ("max_file_lines = true", "write a whole number"),
        ("max_file_lines = 0", "write a whole number from 1"),
        ("go = 1", "write a table"),
        ("[go]\ngated = 'a'", """go.gated is 'a'; write a list of texts, such as ["a"]"""),
        ("[go]\ngated = ['a', './a/']", "go.gated names a more than once"),
        ("[go]\ngated = ['a']\nexempt = [{unit = 'a', reason = 'b'}]", "which is gated too"),
        ("[go]\nexempt = ['a']", "write a list of tables with unit, reason"),
        ("[[go.exempt]]\nunit = 'a'\nreason = ' '", "go.exempt[1].reason is ' '"),
        ("[[go.exempt]]\nreason = 'b'", "go.exempt[1].unit is missing"),
        ("[[go.floor_disable]]\nstep = 'test'\nreason = 'b'", "(did you mean tests?)"),
        ("[go]\ncells_dir = '../x'", "write a path inside the project"),
        ("\n[go\n", "is not valid TOML: Expected ']' at the end of a table declaration (at line 2"),
        ("[go]\ncells_dir = “cells”", "retype the left double quotation mark there"),
        ("max_file_lines =\u00a03", "retype the no-break space there"),
        ('[go]\ncells_dir = "internal\\cells"', "write paths with /"),
        ('[go]\ncells_dir = "internal\\util"', "write paths with /"),
        ('[go]\nregistry_pkg = "internal\\registry"', "write paths with /"),
        ('[go]\nexclude_substrings = ["\\build"]', "write paths with /"),
        pytest.param("a = " + "[" * 50_000, "is nested too deeply", id="deep"),
    ],
)
def test_a_mistake_is_named_with_its_fix(text, said):
    with pytest.raises(ProjectError) as raised:
        config.parse(text)
    assert said in str(raised.value) and str(raised.value).startswith("conform.toml")


@pytest.mark.parametrize(
    "saved",
    [
        FULL.replace("\n", "\r\n").encode("utf-8-sig"),
        FULL.replace("\n", "\r\n\r\n").encode("utf-16"),
        FULL.replace("\n", "\r").encode(),
        FULL.replace("[go]", "[Go]").replace("go.", "Go.").replace("test-g", "Test-G").encode(),
        FULL.replace('"lib/cells"', r"'.\lib\cells\'").replace("cells_dir", "Cells_Dir").encode(),
    ],
    ids=["crlf-bom", "utf-16", "cr", "letter-case", "backslashes"],
)
def test_a_file_as_people_save_it_reads_the_same(tmp_path, saved):
    (tmp_path / "conform.toml").write_bytes(saved)
    with Engine(tmp_path, os.environ) as engine:
        read = engine.project().config
    assert read == config.parse(FULL)
    assert (read.max_file_lines, read.floor_disable) == (80, {"test-gate": "no tests yet"})


@pytest.mark.parametrize(
    ("file", "scanned"),
    [
        ("lib/a.go", True),
        ("svc/one/deep/a_test.go", True),
        ("svc/a.go", False),
        ("library/a.go", False),
        ("lib/gen/a.go", False),
        ("lib/generic/a.go", True),
        ("lib/.git/a.go", False),
        ("lib/.#a.go", False),
        ("lib/node_modules/a.go", False),
        ("lib/fixtures/a.go", False),
        ("lib/a.txt", False),
    ],
)
def test_what_is_scanned(file, scanned):
    assert config.parse(FULL).scans(file) is scanned


def test_a_unit_is_named_from_its_root_or_from_the_projects():
    parsed = config.parse(FULL)
    assert parsed.unit_names("lib/cells/a") == {"cells/a", "lib/cells/a"}
    assert parsed.is_gated("lib/cells/a") and parsed.is_gated("svc/one")
    assert not parsed.is_gated("lib/cells/b")

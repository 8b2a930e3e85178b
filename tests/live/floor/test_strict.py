"""`--strict` with the real detectors and a database of its own; `--comments` with a script."""

import json
import shlex
import sys

import pytest

from relay.floor.strict import DATABASE
from tests.live.floor.projects import FEE, HARMLESS, append, commit, edit, rules, trouble
from tests.support.scenarios import fingerprint, write_files

WHEN = "2024-01-01T00:00:00Z"
ADVISORY = {
    "id": "GO-2024-0001",
    "modified": WHEN,
    "summary": "Made up for this test",
    "affected": [
        {
            "package": {"name": "example.com/lock", "ecosystem": "Go"},
            "ranges": [{"type": "SEMVER", "events": [{"introduced": "0"}, {"fixed": "1.1.0"}]}],
            "ecosystem_specific": {"imports": [{"path": "example.com/lock", "symbols": ["Weak"]}]},
        }
    ],
}
INDEX = [{"path": "example.com/lock", "vulns": [{"id": ADVISORY["id"], "modified": WHEN}]}]
LOOPS = "".join(f"\tfor i := range n {{\n\t\tn += i * (n - {k}) / 3\n\t}}\n" for k in range(12))
MAIN = """// Bank is a program.
package main

import (
	"crypto/md5"

	"example.com/lock"
)

func main() {
	md5.New()
	lock.Weak()
}

// Dead is never called.
func Dead() {}
"""


@pytest.fixture
def database(floor_env, tmp_path):
    documents = {
        "index/db.json": {"modified": WHEN},
        "index/modules.json": INDEX,
        f"ID/{ADVISORY['id']}.json": ADVISORY,
    }
    write_files(tmp_path / "vulndb", {file: json.dumps(each) for file, each in documents.items()})
    assert floor_env[DATABASE] == (tmp_path / "vulndb").as_uri()


def test_each_detector_finds_its_fault_and_counts_it_as_old_later(floor, bank, database):
    twins = (f"// {n} sums.\nfunc {n}(n int) int {{\n{LOOPS}\treturn n\n}}" for n in "AB")
    append(bank, FEE, "func Bare() {}\n\n// Empty\nfunc Empty() {}\n\n" + "\n\n".join(twins))
    append(bank, "go.mod", "require example.com/lock v1.0.0")
    vendored = {
        "modules.txt": "# example.com/lock v1.0.0\n## explicit\nexample.com/lock\n",
        "example.com/lock/a.go": "package lock\n\nfunc Weak() {}\n",
    }
    write_files(bank / "vendor", vendored)
    write_files(bank, {"main.go": MAIN})
    before = fingerprint(bank)
    steps = floor(bank, "--strict")
    assert fingerprint(bank) == before
    assert trouble(steps) == {
        "revive": f"{FEE}:9 {FEE}:11",
        "dupl": f"{FEE}:15 {FEE}:56",
        "gosec": "main.go:5 main.go:11",
        "deadcode": "main.go:16",
        "govulncheck": "main.go:12",
    }
    commit(bank)
    edit(bank, *HARMLESS)
    edit(bank, "main.go", "md5.New()", "_ = md5.New()")
    later = floor(bank, "--strict", "--since", "HEAD")
    assert trouble(later) == {}
    assert all(later[name]["old"] == len(steps[name]["violations"]) for name in trouble(steps))


def test_a_projects_golangci_settings_count_as_the_revision_had_them(floor, bank, database):
    settings = 'version: "2"\nlinters:\n  disable: [{}]\nissues:\n  fix: true\n'
    write_files(bank, {".golangci.yml": settings.format("dupl")})
    commit(bank)
    write_files(bank, {".golangci.yml": settings.format("dupl, revive")})
    append(bank, FEE, "func Bare() {}")
    steps = floor(bank, "--strict", "--since", "HEAD")
    assert rules(steps) == {"revive/exported", "policy"}
    assert (steps["dupl"]["status"], steps["dupl"]["reason"]) == (
        "disabled",
        ".golangci.yml disables it",
    )


def test_a_database_that_is_not_there_is_no_pass_unless_the_step_is_off(floor, bank):
    ((name, errors),) = trouble(floor(bank, "--strict")).items()
    assert name == "govulncheck" and DATABASE in errors[0]
    off = '[[go.floor_disable]]\nstep = "govulncheck"\nreason = "offline"\n'
    write_files(bank, {"conform.toml": f'[go]\ngated = ["fee", "teller"]\n{off}'})
    steps = floor(bank, "--strict")
    assert trouble(steps) == {} and steps["govulncheck"]["reason"] == "offline"


@pytest.fixture
def ask(floor, bank, tmp_path):
    """`ask(body)`: the comments step, where the command answers with a test of that body."""
    script = """import pathlib, sys
here = pathlib.Path(sys.argv[0]).parent
with (here / "prompts").open("a") as prompts:
    print(repr(sys.stdin.read()), file=prompts)
print((here / "answer").read_text())
"""
    command = shlex.join([sys.executable, str(tmp_path / "model.py")])

    def run(body, *options):
        test = f'package fee\n\nimport "testing"\n\nfunc TestOf(t *testing.T) {{ {body} }}\n'
        write_files(tmp_path, {"model.py": script, "answer": f"Here:\n```go\n{test}```\n"})
        return floor(bank, "--since", "HEAD", "--comments", command, *options)["comments"]

    return run


def test_a_comment_is_tested_without_its_body_and_asked_about_once(ask, bank, tmp_path):
    claim = 'if Of(50) != 5 { t.Error("no tenth") }'
    edit(bank, *HARMLESS)
    assert ask(claim)["status"] == "pass"
    assert ask("t.Fail()")["status"] == "pass"  # the first answer is kept
    (prompt,) = (tmp_path / "prompts").read_text().splitlines()
    assert "a tenth of the amount" in prompt and "func Of(amount int) int" in prompt
    assert "share" not in prompt
    edit(bank, FEE, "share = 10", "share = 20")
    before = fingerprint(bank)
    (found,) = ask(claim)["violations"]
    assert (found["file"], found["line"]) == (FEE, 5) and claim in found["detail"]
    assert fingerprint(bank) == before


def test_a_test_that_does_not_compile_is_unknown_and_a_kept_one_that_hangs_fails(ask, bank):
    edit(bank, FEE, "amount / 10", "tenth(amount)")
    append(bank, FEE, "func tenth(n int) int {\n\treturn n / 10\n}")
    step = ask("undefined()")
    assert step["status"] == "unknown" and "does not compile" in step["errors"][0]
    assert ask("Of(7)")["status"] == "pass"
    edit(bank, FEE, "\treturn n /", "\tif n == 7 {\n\t\tselect {}\n\t}\n\treturn n /")
    (found,) = ask("", "--comments-timeout", "1")["violations"]
    assert "timed out" in found["detail"]


def test_a_command_that_fails_is_unknown(floor, bank):
    edit(bank, *HARMLESS)
    command = shlex.join([sys.executable, "-c", "raise SystemExit('no key')"])
    steps = floor(bank, "--since", "HEAD", "--comments", command)
    assert "ended with status 1: no key" in trouble(steps)["comments"][0]

"""Faulty Go code, and what the real tools print about it.

`python -m tests.floor.capture` runs the tools and writes captured/ again. Only the paths of the
scratch folder and of the Go installation are replaced.
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from relay.floor.places import Places
from relay.floor.toolbox import GoModule
from relay.go.listing import Listed
from tests.support.scenarios import write_files
from tools import toolchain

CAPTURED = Path(__file__).with_name("captured")

FILES = {
    "go.mod": "module m\n\ngo 1.24\n",
    "lint/lint.go": """package lint

import "fmt"

type Mode int

const (
	Fast Mode = iota
	Slow
)

func unused(m Mode) {
	_ = "é😀"; fmt.Printf("%d", "text")
	switch m {
	case Fast:
	}
}
""",
    "broken/broken.go": "package broken\n\nfunc f(int) {}\n\nfunc g() { f() }\n",
    "broken/broken_test.go": "package broken\n",
    "nomain/main.go": "package main\n",
    "cycle/a.go": 'package cycle\n\nimport _ "m/cycle"\n',
    "calc/calc.go": """package calc

func Clamp(n int) int {
	if n > 9 {
		return 9
	}
	return n
}

func Unused(n int) int { return n + 1 }
""",
    "calc/calc_test.go": """package calc

import "testing"

func TestClamp(t *testing.T) {
	if Clamp(20) != 9 {
		t.Error("not clamped")
	}
}
""",
    "fails/fails_test.go": """package fails

import "testing"

func TestPasses(t *testing.T) {}

func TestTable(t *testing.T) {
	t.Run("good", func(t *testing.T) {})
	t.Run("bad case", func(t *testing.T) {
		t.Log("on the way")
		t.Errorf("got %d", 3)
	})
}

func TestSilent(t *testing.T) { t.Fail() }
""",
    "panics/panics.go": "package panics\n\nfunc First(s []int) int {\n\treturn s[0]\n}\n",
    "panics/panics_test.go": """package panics

import "testing"

func TestFirst(t *testing.T) { First(nil) }
""",
    "exits/exits_test.go": """package exits

import (
	"os"
	"testing"
)

func TestMain(m *testing.M) { os.Exit(3) }
""",
    "hangs/hangs_test.go": """package hangs

import "testing"

func TestForever(t *testing.T) {
	select {}
}
""",
    "races/races_test.go": """package races

import "testing"

func TestRace(t *testing.T) {
	n, done := 0, make(chan bool)
	go func() { n++; done <- true }(); n++
	<-done
}
""",
}

_TEST = "go test -json -fullpath -vet=off -count=1"
COMMANDS = {
    "gofmt": "gofmt lint/lint.go",
    "vet": "go vet -json ./lint ./broken",
    "link": "go build -o /dev/null ./nomain",
    "cycle": "go vet -json ./cycle",
    "staticcheck": "staticcheck -f json ./lint",
    "staticcheck-broken": "staticcheck -f json ./broken",
    "exhaustive": "exhaustive ./lint",
    "exhaustive-broken": "exhaustive ./broken",
    "test-fails": f"{_TEST} ./fails",
    "test-broken": f"{_TEST} ./broken ./calc",
    "test-panics": f"{_TEST} ./panics",
    "test-exits": f"{_TEST} ./exits",
    "test-hangs": f"{_TEST} -timeout=1s ./hangs",
    "test-races": f"{_TEST} -race ./races",
    "cover": f"{_TEST} -coverprofile=report ./calc",
    "gremlins": "gremlins unleash --timeout-coefficient=20 --output=report ./calc",
}


def module_at(root, reader=None):
    write_files(root, FILES)
    folders = sorted({name.partition("/")[0] for name in FILES if "/" in name})
    return GoModule(
        Places(root, reader),
        tuple(Listed(f"m/{f}", f, (), True, frozenset()) for f in folders),
        True,
    )


def replayed(name, root):
    """A captured run as if it had been made in `root`; `report` is the file that it wrote."""
    saved = json.loads((CAPTURED / f"{name}.json").read_text("utf-8"))
    assert saved["command"] == COMMANDS[name], "run: python -m tests.floor.capture"
    out, err, report = (
        "".join(saved[stream]).replace("${ROOT}", root.as_posix())
        for stream in ("stdout", "stderr", "report")
    )
    run = subprocess.CompletedProcess(saved["command"], saved["status"], out, err)
    run.report = report
    return run


def capture():
    goroot = subprocess.check_output(["go", "env", "GOROOT"], text=True).strip()
    pinned = [
        str(toolchain.find(tool).parent) for tool in ("staticcheck", "exhaustive", "gremlins")
    ]
    env = {**os.environ, "PATH": os.pathsep.join([*pinned, os.environ["PATH"]])}
    CAPTURED.mkdir(exist_ok=True)
    for name, command in COMMANDS.items():
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder).resolve()
            write_files(root, FILES)
            run = subprocess.run(command.split(), cwd=root, env=env, capture_output=True, text=True)
            report = (root / "report").read_text() if (root / "report").exists() else ""
        saved = {"command": command, "status": run.returncode}
        for stream, text in {"stdout": run.stdout, "stderr": run.stderr, "report": report}.items():
            portable = text.replace(str(root), "${ROOT}").replace(goroot, "/GOROOT")
            saved[stream] = portable.splitlines(keepends=True)
        text = json.dumps(saved, indent=1, ensure_ascii=False)
        (CAPTURED / f"{name}.json").write_text(text + "\n", "utf-8")


if __name__ == "__main__":
    capture()

"""What the relay reads of the Go installation's own source, held against `go list`."""

import itertools
import json
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relay.go import tool
from relay.go.paths import NATIVE_FILES
from relay.go.reader import Reader
from relay.go.source import same_outside_bodies
from relay.names.symbols import Tables

BUILT = ("GoFiles", "CgoFiles", "TestGoFiles", "XTestGoFiles")
PLATFORMS = {
    "linux/amd64": {"CGO_ENABLED": "1"},
    "windows/arm64": {"CGO_ENABLED": "0", "GOFLAGS": "-tags=purego,netgo"},
    "darwin/arm64": {"CGO_ENABLED": "1", "GOFLAGS": "-race"},
}


@pytest.fixture(scope="module")
def home():
    with Reader(Path(os.sep), os.environ) as reader:
        yield reader


def built_by_go(source, env):
    """Each folder is named, since a pattern passes over testdata and folders with no package."""
    folders = sorted({path.parent for path in source.rglob("*.go") if path.is_file()})
    fields = f"-json=Dir,InvalidGoFiles,IgnoredGoFiles,{','.join(BUILT)}"
    # Outside modules, go lists any folder that it is given.
    env = env | {"GO111MODULE": "off"}
    named = [f"./{folder.relative_to(source)}" for folder in folders]
    done = tool.run_go(["list", "-e", "-find", fields, *named], source, env)
    packages = json.loads("[" + done.stdout.replace("\n}\n{", "},{") + "]")
    assert {Path(package["Dir"]) for package in packages} == set(folders)
    keys = (*BUILT, "InvalidGoFiles")
    return {
        Path(package["Dir"], name)
        for package in packages
        for name in itertools.chain(*(package.get(key, ()) for key in keys))
        if name not in package.get("IgnoredGoFiles", ())  # a cgo file can be invalid and ignored
    }


@pytest.mark.parametrize("platform", PLATFORMS)
def test_every_file_is_in_the_build_where_go_list_has_it(home, platform):
    system, architecture = platform.split("/")
    env = dict(os.environ) | {"GOOS": system, "GOARCH": architecture} | PLATFORMS[platform]
    source = home.toolchain.installation.goroot / "src"
    expected = built_by_go(source, env)
    files = [path for path in sorted(source.rglob("*.go")) if path.is_file()]
    wrong = []
    with Reader(Path(os.sep), env) as reader:
        for path in files:
            text = path.read_bytes().decode("utf-8", "surrogateescape")
            found = reader.source(path.name, text)
            if found.header.active != (path in expected):
                wrong.append((path, "in the build"))
            # This is how a file is placed in a build that is not the usual one.
            is_satisfied = home.satisfies(reader.toolchain.home, found.header.constraint)
            is_plain = found.is_whole and path.name[0] not in "._"
            if is_plain and is_satisfied != (path in expected):
                wrong.append((path, found.header.constraint))
    assert len(files) > len(expected) > 4000 and wrong == []


def test_the_watched_endings_are_those_that_go_build_knows(home):
    known = (home.toolchain.installation.goroot / "src/go/build/build.go").read_text("utf-8")
    cases = known.partition("func fileListForExt")[2].partition("\n}\n")[0].split('"')[1::2]
    assert sorted(cases) == sorted(NATIVE_FILES)
    assert all(home.source(f"a_windows{end}", "").header.constraint for end in NATIVE_FILES)


WORDS = "package func type var const struct import a B é ( ) { } [ ] , ; = * . \" ' ` // /* */"
TEXTS = st.lists(st.sampled_from([*WORDS.split(), "\n", "//go:build", "//line a:1"])).map(" ".join)


@given(TEXTS, st.sampled_from(["", "package p\n"]))
def test_any_text_is_read_or_refused(home, text, clause):
    source = home.source("a_test.go", text := clause + text)
    assert source.is_whole != bool(source.refusals)
    assert not any("extractor failed" in refusal.message for refusal in source.refusals)
    assert same_outside_bodies(source, source) is source.is_whole
    assert list(map(len, home.blanked(text).split("\n"))) == list(map(len, text.split("\n")))
    symbols = Tables(home).of_text("a.go", text).symbols
    assert all(symbol.name in text[symbol.start : symbol.end] for symbol in symbols)

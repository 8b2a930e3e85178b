"""Corpus files as people save them, and what the command refuses before it needs go or gopls."""

import json

import pytest

from relay.base.errors import RelayError
from relay.bench import scratch
from relay.bench.corpus import load
from tests.bench.corpora import DEPOT, DEPOT_CASES
from tests.support.scenarios import fingerprint, run_relay, write_files
from tests.support.tapes import without_gopls

CASE = {"name": "typo", "file": "a.go", "content": "package é\n", "expect": {"build_red": True}}


def corpus(*cases, **fields):
    return json.dumps({"schema": 1, "cases": cases} | fields, indent=1, ensure_ascii=False)


def loaded(folder, content):
    write_files(folder, {"corpus.json": content})
    return load(folder / "corpus.json")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_corpus_saved_on_windows(tmp_path, encoding):
    saved = f"\n{corpus(CASE)}\n\n".replace("\n", "\r\n").encode(encoding)
    assert loaded(tmp_path, saved) == loaded(tmp_path, corpus(CASE))


def test_a_bare_array_may_have_nulls_and_fields_of_its_own(tmp_path):
    write_files(tmp_path, {"edits/a.txt": "package a\n"})
    expect = {"build_red": False, "conform_rules": ["file-length"], "note": 1}
    cases = [
        {"name": "edit", "file": "a.go", "content_from": "edits/a.txt", "expect": expect},
        {"name": "disk", "file": "a.go", "content_from": None, "expect": expect, "why": ""},
    ]
    edit, disk = loaded(tmp_path, json.dumps(cases))
    assert edit.params == {"file": "a.go", "content": "package a\n"}
    assert (disk.params, disk.conform_rules) == ({"file": "a.go"}, ("file-length",))
    assert not edit.strict


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "line 1 is not JSON"),
        ("[]", "non-empty"),
        ("7", "not of type 'object'"),
        ("[" * 100_000, "nests too deeply"),
        (corpus(CASE).encode("latin-1"), "save it as UTF-8"),
        (corpus(CASE, schema=2), "schema: 1 was expected"),
        (corpus(CASE, CASE), "2 cases are named typo"),
        (corpus(CASE | {"expect": {}}), "cases[0].expect: 'build_red' is a required"),
        (corpus(CASE | {"contents": ""}), "'contents' was unexpected"),
        (corpus(CASE | {"edits": []}), "typo must give a.go one of"),
        (corpus(CASE | {"content": None, "content_from": "gone"}), "correct content_from in typo"),
    ],
    ids=range(11),
)
def test_a_bad_corpus_is_refused_with_its_fault(tmp_path, content, words):
    with pytest.raises(RelayError) as refusal:
        loaded(tmp_path, content)
    assert words in refusal.value.detail


@pytest.mark.parametrize(
    "fields",
    [
        {"file": "../a.go"},
        {"content": None},
        {"file": "go.mod", "edits": [{"old": "?", "new": ""}]},
    ],
)
def test_a_case_that_does_not_fit_the_module_is_named(tmp_path, fields):
    (case,) = loaded(
        tmp_path, corpus(CASE | {"content": None if "edits" in fields else ""} | fields)
    )
    with pytest.raises(RelayError, match="case typo: "):
        case.texts(DEPOT)


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ([], "give --mutate N, --session N or --corpus FILE"),
        (["--mutate=0"], "--mutate"),
        (["--mutate=5", "--only=6"], "there is no edit 6"),
        (["--corpus=absent.json"], "absent.json cannot be read"),
        (["--mutate=1", "--report=go.mod/report.json"], "correct --report"),
        (["--mutate=1"], "go is not on PATH; install Go"),
    ],
)
def test_the_command_refuses(shop, args, words):
    done = run_relay({"PATH": ""}, "bench", *args, cwd=shop)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr


def test_every_edit_of_a_copy_is_undone():
    def contents(root):
        return {path: path.is_file() and path.read_bytes() for path in root.rglob("*")}

    with scratch.copy_of(DEPOT, without_gopls()) as copy:
        before = contents(copy.root)
        for case in DEPOT_CASES:
            with copy.written(case.texts(DEPOT)):
                pass
        assert contents(copy.root) == before
    assert not copy.root.exists()


def test_a_copy_has_its_replacements_and_no_link_to_the_original(tmp_path):
    files = {
        "app/go.mod": "module app\n\nreplace lib => ../lib\n",
        "lib/go.mod": "module lib\n",
        "lib/lib.go": "package lib\n",
        "unrelated/big.txt": "",
    }
    write_files(tmp_path / "all", files)
    (tmp_path / "all/app/link.go").symlink_to("../lib/lib.go")
    before = fingerprint(tmp_path / "all")
    with scratch.copy_of(tmp_path / "all/app", without_gopls()) as copy:
        copy.write({"link.go": "package app\n"})
        assert (copy.root / "../lib/lib.go").read_text() == "package lib\n"
        assert not (copy.root / "../unrelated").exists()
    assert fingerprint(tmp_path / "all") == before

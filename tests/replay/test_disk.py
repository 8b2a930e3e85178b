"""The fingerprint of the workspace, and roots that are links or look like text."""

import pytest

import replay
from replay._format import disk
from replay._format.disk import Disk
from replay._format.lookalikes import judged_by_disk
from replay._format.placeholders import Placeholders
from tests.replay import stories
from tests.replay.stories import COUNT, MAIN, line_of
from tests.replay.suites import Suite
from tests.support.marks import posix_only, with_links

WATCHED = "workspace/didChangeWatchedFiles"


def write(root, files):
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return root


def changes(before, after, exclude=()):
    return Disk(str(after), exclude, {}).differences(Disk(str(before), (), {}).fingerprint)


@pytest.fixture
def recorded(rerecord, root, tmp_path):
    stories.make_module(root)
    stories.hover_and_edit(rerecord("hover_and_edit"))
    return tmp_path / "recorded.jsonl"


@pytest.fixture
def copy(tmp_path):
    return stories.make_module(tmp_path / "elsewhere")


def test_the_same_files_in_another_place_match(recorded, serve, copy):
    assert stories.hover_and_edit(serve(recorded, "--strict", root=copy))["status"] == 0
    assert replay.check_transcript(recorded) == []


def test_a_file_that_is_never_opened_is_named(recorded, serve, copy):
    write(copy, {"count+é.go": COUNT.replace("int", "uint"), "sub/new.go": ""})
    (copy / "go.mod").unlink()
    refusal = serve(recorded, root=copy).initialize()["error"]["message"]
    assert "  count+é.go has changed\n  go.mod is missing\n  sub/new.go is new\n" in refusal
    lenient = serve(recorded, "--exclude", "*.go", "--exclude", "go.mod", root=copy)
    assert "result" in lenient.initialize()


@pytest.mark.parametrize(
    "name",
    [
        *("server.log", "logs/today.txt", ".cache/clangd/a.idx", "cache/index.json", ".git/HEAD"),
        *("__pycache__/a.pyc", "node_modules/a/index.js", "target/debug/a.d", "main.go~"),
    ],
)
def test_logs_and_caches_raise_no_alarm(root, copy, name):
    assert changes(stories.make_module(root), write(copy, {name: "noise"})) == []


@pytest.mark.parametrize("name", ["internal/cache/cache.go", "log/log.go", ".golangci.yml"])
def test_sources_and_settings_count_whatever_their_names(root, copy, name):
    assert changes(stories.make_module(root), write(copy, {name: "a"})) == [f"{name} is new"]


def test_a_package_named_like_a_cache_counts_though_it_comes_first(root, copy):
    for folder, text in ((stories.make_module(root), "a"), (copy, "b")):
        write(folder, {"cache/store.py": text, "cache/blob.bin": text, "src/app/main.py": ""})
    assert changes(root, copy) == ["cache/store.py has changed"]


@pytest.mark.parametrize(
    "saved", [MAIN.replace("\n", "\r\n"), "\ufeff" + MAIN, MAIN.encode("utf-16")], ids=range(3)
)
def test_line_endings_and_a_bom_make_no_difference(root, copy, saved):
    assert changes(stories.make_module(root), write(copy, {"main.go": saved})) == []


def test_a_binary_file_that_starts_with_nul_is_not_taken_for_wide_text(root):
    icon = bytes.fromhex("000001000100101000000100200068040000160000002800")
    fingerprint = Disk(str(write(root, {"favicon.ico": icon})), (), {}).fingerprint
    assert fingerprint["files"] == {"favicon.ico": "binary"}


def test_a_file_may_name_its_root(root, copy):
    for folder in (stories.make_module(root), copy):
        write(folder, {"compile_flags.txt": f"-I{folder}\n"})
    assert changes(root, copy) == []


@pytest.mark.parametrize("glob", ["gen", "gen/", "./sub/gen", "sub/*/a.go", "a.*"])
def test_a_rule_leaves_files_out(root, copy, glob):
    write(stories.make_module(root), {"sub/gen/a.go": "old"})
    assert changes(root, write(copy, {"sub/gen/a.go": "new"}), [glob]) == []
    assert changes(root, copy) == ["sub/gen/a.go has changed"]


def test_a_large_root_is_cut_short_at_its_deepest_files(tmp_path, monkeypatch):
    monkeypatch.setattr(disk, "MOST_FILES", 4)
    files = dict.fromkeys(("b", "c", "sub/a", "sub/b", "sub/c", "sub/deep/a"), "")
    before, after = write(tmp_path / "1", files), write(tmp_path / "2", {**files, "a": ""})
    assert list(Disk(str(before), (), {}).fingerprint["files"]) == ["b", "c", "sub/a", "sub/b"]
    assert changes(before, after) == ["a is new"]


@with_links
def test_links_that_are_broken_or_go_in_a_circle(copy):
    (copy / "circle").symlink_to(copy)
    (copy / "self").symlink_to("self")
    assert sorted(Disk(str(copy), (), {}).fingerprint["files"]) == [
        "count+é.go",
        "go.mod",
        "main.go",
    ]


def test_a_file_that_is_written_during_the_session_counts_too(rerecord, serve, root, tmp_path):
    def watched(lines):
        params = {"changes": [{"uri": "file://${ROOT}/b.go", "type": 1}]}
        line = {"from": "client", "message": {"method": WATCHED, "params": params}}
        lines.insert(lines.index(line_of(lines, "textDocument/hover")), line)

    def hover(editor, text):
        stories.make_module(editor.root)
        editor.begin().open()
        write(editor.root, {"b.go": text})
        editor.notify(WATCHED, {"changes": [{"uri": (editor.root / "b.go").as_uri(), "type": 1}]})
        answer = editor.hover()
        editor.end()
        return answer

    hover(rerecord(stories.spoiled("hover_and_edit", tmp_path, watched)), "package main")
    recorded = tmp_path / "recorded.jsonl"
    assert "result" in hover(serve(recorded, root=tmp_path / "a"), "package main")
    refused = hover(serve(recorded, root=tmp_path / "b"), "package other")
    assert "b.go has changed" in refused["error"]["message"]


def test_files_choose_among_tests_that_say_the_same(tmp_path):
    suite = Suite(tmp_path)
    suite.samples = [suite.saying("of a"), suite.saying("of b")]
    for name in "ab":
        write(tmp_path / name, {"other.go": name})
    suite.record("PROJECT=a", "one_hover", "PROJECT=b", "one_hover")
    status, said = suite.run("PROJECT=b", "one_hover", options=["--verbose"])
    assert status == 0 and said.endswith("them): gopls.jsonl\n") and "disagree" not in said


def test_a_root_that_holds_the_suite_fails_only_strictly(tmp_path):
    suite = Suite(write(tmp_path, {"test_it.py": "old"}))
    suite.record("PROJECT=.", "one_hover", options=["--exclude", "bin"])
    write(tmp_path, {"test_it.py": "new"})
    assert suite.run("PROJECT=.", "one_hover") == (0, "")
    status, said = suite.run("PROJECT=.", "one_hover", options=["--strict"])
    assert status == 1 and "test_it.py has changed" in said


@with_links
def test_a_linked_root_keeps_its_two_names_apart(rerecord, serve, tmp_path):
    def linked(name):
        (tmp_path / name).symlink_to(stories.make_module(tmp_path / f"real-{name}"))
        return tmp_path / name

    def resolving(lines):
        answer = stories.answer_to(lines, "textDocument/definition")["message"]
        answer["result"][0]["uri"] = (tmp_path / "real-a/main.go").as_uri()

    server = stories.spoiled("hover_and_edit", tmp_path, resolving)
    stories.hover_and_edit(rerecord(server, root=linked("a")))
    recorded = tmp_path / "recorded.jsonl"
    seen = stories.hover_and_edit(serve(recorded, root=linked("b")))
    assert seen["defined in"] == (tmp_path / "real-b/main.go").as_uri()

    editor = serve(recorded, root=tmp_path / "b").begin()
    editor.uri = (tmp_path / "real-b/main.go").as_uri()
    editor.open()
    assert "error" in editor.hover()


@with_links
def test_a_client_that_stops_resolving_its_root(recorded, serve, copy, tmp_path):
    (tmp_path / "link").symlink_to(copy)
    refusal = serve(recorded, root=tmp_path / "link").initialize()["error"]["message"]
    assert "is reached through a symbolic link, but was not" in refusal


@posix_only("the root is /app")
def test_a_route_that_starts_like_the_live_root_stays_text(serve, tmp_path):
    text = MAIN.replace("hello", "/app/login")

    def route(lines):
        document = line_of(lines, "textDocument/didOpen")["message"]["params"]["textDocument"]
        document["text"] = document["text"].replace("hello", "/app/login")

    editor = serve(stories.spoiled("hover_and_edit", tmp_path, route), root=tmp_path / "/app")
    editor.begin().open(text)
    assert "result" in editor.hover()


@posix_only("the root is /usr")
@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ('get("/usr/login")', 'get("/usr/login")'),
        ('use("/usr")\nlisten()', 'use("/usr")\nlisten()'),
        ("cd /usr/bin", "cd ${ROOT}/bin"),
        ("open /usr/gone.go: no such file", "open ${ROOT}/gone.go: no such file"),
        ("/usr/output", "${ROOT}/output"),
    ],
)
def test_a_route_that_starts_like_the_recorded_root_stays_text(text, stored):
    assert Placeholders("/usr", {}, is_text=judged_by_disk("/usr")).hide(text) == stored

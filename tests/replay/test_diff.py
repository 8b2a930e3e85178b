import shutil

import pytest

import replay
from replay._play.jsondiff import json_diff
from tests.replay import stories
from tests.replay.stories import ON_GREETING, answer_to, line_of

PUBLISH = "textDocument/publishDiagnostics"
BARRIER = "workspace/executeCommand"


@pytest.fixture
def differences(tmp_path):
    def compare(name, spoil, **options):
        other = stories.spoiled(name, tmp_path, spoil)
        found = replay.diff_transcripts(stories.sample(name), other, **options)
        assert len(replay.diff_transcripts(other, stories.sample(name), **options)) == len(found)
        return found

    return compare


def the_error(lines):
    return [line for line in lines if "undefined: missing" in str(line)]


def test_ids_times_and_order_are_no_difference(differences):
    def spoil(lines):
        answer_to(lines, "textDocument/references")["message"]["result"].reverse()
        moved = [line_of(lines, "textDocument/hover"), answer_to(lines, "textDocument/hover")]
        lines[:] = [line for line in lines if line not in moved]
        at = lines.index(line_of(lines, BARRIER))
        lines[at:at] = moved
        for line in lines[1:]:
            line["ms"] *= 3
            if "id" in line.get("message", {}):
                line["message"]["id"] = f"other-{line['message']['id']}"

    assert differences("tour", spoil) == []


def test_interim_publishes_and_progress_are_no_difference(differences):
    def spoil(lines):
        lines.insert(lines.index(line_of(lines, PUBLISH)), the_error(lines)[0])
        lines[:] = [line for line in lines if "$/progress" not in str(line)]

    assert differences("break_and_fix", spoil) == []


@pytest.mark.parametrize("spoil", [stories.give_up_on_shutdown, stories.kill_at_shutdown])
def test_an_answer_that_one_client_did_not_wait_for_is_no_difference(differences, spoil):
    assert differences("tour", spoil) == []


def test_another_answer(differences):
    def spoil(lines):
        answer_to(lines, "textDocument/hover", 2)["message"]["result"]["range"]["end"]["line"] = 99

    (found,) = differences("hover_and_edit", spoil)
    assert found.startswith("the answer to textDocument/hover main.go:9:15 differs")
    assert found.endswith("end.line: 8 (line 9)\n+ result.range.end.line: 99 (line 100)")
    assert differences("hover_and_edit", spoil, rules=replay.Rules(ignore=["**.range"])) == []


def test_a_diagnostic_that_misses_its_barrier(differences):
    def spoil(lines):
        for late in the_error(lines):
            lines.remove(late)
        lines.insert(lines.index(answer_to(lines, BARRIER, 1)) + 1, late)

    (found,) = differences("break_and_fix", spoil)
    assert "what is published at" in found and "undefined: missing" in found


def test_pushes_without_a_barrier_count_on_request_or_for_other_servers(tmp_path):
    def pair(profile):
        def without_barriers(lines, text):
            lines[0]["profile"] = profile
            for line in the_error(lines):
                line["message"]["params"]["diagnostics"][0]["message"] = text
            for n in range(3):
                line_of(lines, BARRIER, n)["message"]["params"]["command"] = "other"

        spoils = (lambda lines, text=text: without_barriers(lines, text) for text in "ab")
        return [stories.spoiled("break_and_fix", tmp_path, spoil) for spoil in spoils]

    assert replay.diff_transcripts(*pair("gopls")) == []
    assert len(replay.diff_transcripts(*pair("gopls"), published=True)) == 1
    assert len(replay.diff_transcripts(*pair(""))) == 1


@pytest.mark.parametrize(
    ("spoil", "expected"),
    [
        (lambda lines: lines.remove(line_of(lines, "textDocument/rename")), "rename"),
        (lambda lines: lines.remove(answer_to(lines, "textDocument/rename")), "(none)"),
        (lambda lines: lines[-1].update(exit=2), "the exit status differs"),
        (lambda lines: lines[1]["message"]["params"].update(capabilities={}), "request initialize"),
    ],
)
def test_other_drift(differences, spoil, expected):
    (found,) = differences("tour", spoil)
    assert expected in found


def test_a_diff_names_only_what_changed():
    old = {"list": ["a", "c", {"n": 1}], "text": "one\ntwo", "uri": "file:///a%2Bb", "gone": None}
    new = {"list": ["a", "b", "c", {"n": 2}], "text": "one\n2", "uri": "file:///a+b"}
    assert json_diff(old, new, "old", "new").split("\n")[2:] == [
        "- gone: null",
        '+ list.1: "b"',
        "- list.3.n: 1",
        "+ list.3.n: 2",
        "  text:",
        "    @@ -1,2 +1,2 @@",
        "     one",
        "    -two",
        "    +2",
    ]
    assert json_diff([0] * 5000, [1] * 5000, "old", "new").endswith("(more differences follow)")


def test_the_command():
    tour, other = stories.sample("tour"), stories.sample("cancelled")
    same, different = (
        stories.run_replay("diff", tour, tour),
        stories.run_replay("diff", tour, other),
    )
    assert (same.returncode, same.stdout, same.stderr) == (0, "", "no differences\n")
    assert different.returncode == 1 and f"not in {other}" in different.stdout


def test_a_note_that_gopls_publishes_when_it_likes_is_no_difference(differences):
    def spoil(severity):
        def add_a_note(lines):
            for line in lines[1:]:
                if line.get("message", {}).get("method") == PUBLISH:
                    note = {"source": "go list", "severity": severity, "message": "No packages"}
                    line["message"]["params"]["diagnostics"].append(note)

        return add_a_note

    assert differences("tour", spoil(severity=2)) == []
    assert differences("tour", spoil(severity=1)) != []


def test_an_altered_text_is_shown_once_and_the_answers_after_it_are_still_compared(differences):
    def spoil(lines):
        document = line_of(lines, "textDocument/didOpen")["message"]["params"]["textDocument"]
        document["text"] = document["text"].replace("is said", "is sung")
        answer_to(lines, "textDocument/rename")["message"]["result"] = None

    text, answer = differences("tour", spoil)
    assert text.startswith("textDocument/didOpen main.go differs")
    assert "\n-// Greeting is said" in text and "\n+// Greeting is sung" in text
    assert answer.startswith("the answer to textDocument/rename")


def test_an_altered_edit_is_shown_at_the_request_that_follows_it(differences):
    def spoil(lines):
        line_of(lines, "textDocument/didChange")["message"]["params"]["contentChanges"][0].update(
            text='"bye"'
        )

    (found,) = differences("hover_and_edit", spoil)
    assert found.startswith("request textDocument/hover") and '+const Greeting = "bye"' in found


def test_an_altered_request_is_shown_by_its_field(differences):
    def spoil(lines):
        line_of(lines, "textDocument/rename")["message"]["params"]["newName"] = "Hi"

    (found,) = differences("tour", spoil)
    assert found.endswith('- params.newName: "Welcome"\n+ params.newName: "Hi"')


def test_a_request_on_the_other_side_of_a_notification(differences):
    def spoil(lines):
        lines.remove(moved := line_of(lines, "initialized"))
        lines.insert(lines.index(line_of(lines, "textDocument/hover")), moved)

    (found,) = differences("tour", spoil)
    assert "It follows other notifications" in found


def test_a_cancelled_request_on_the_other_side_of_an_edit(differences):
    def spoil(lines):
        lines.remove(moved := line_of(lines, "textDocument/hover"))
        lines.insert(lines.index(line_of(lines, "textDocument/didOpen")), moved)

    (found,) = differences("cancelled", spoil)
    assert "request textDocument/hover: it follows other changes" in found


@pytest.mark.parametrize("amid_pushes", [False, True])
def test_a_request_that_moves_to_the_same_text_differs_if_a_replay_refuses_it(
    tmp_path, serve, amid_pushes
):
    def hover_at(method, *, amid_pushes):
        def spoil(lines):
            params = {"textDocument": {"uri": "file://${ROOT}/main.go"}, "position": ON_GREETING}
            request = {"id": 99, "method": "textDocument/hover", "params": params}
            log = {"method": "window/logMessage", "params": {"type": 4, "message": "busy"}}
            at = lines.index(line_of(lines, method))
            lines[at:at] = [
                {"from": "client", "message": request},
                *([{"from": "server", "message": log}] if amid_pushes else []),
                {"from": "server", "message": {"id": 99, "result": None}},
            ]

        return stories.spoiled("break_and_fix", tmp_path, spoil)

    early = hover_at("textDocument/didChange", amid_pushes=False)
    late = hover_at("shutdown", amid_pushes=amid_pushes)
    editor = serve(late).begin()
    editor.open()
    editor.open(stories.COUNT, (editor.root / "count+é.go").as_uri())
    assert ("error" in editor.hover()) == amid_pushes
    for pair in ((early, late), (late, early)):
        assert len(replay.diff_transcripts(*pair)) == (1 if amid_pushes else 0)
    # Where only the server's timing differs, nothing has moved.
    assert replay.diff_transcripts(late, hover_at("shutdown", amid_pushes=not amid_pushes)) == []


def test_folders_are_compared_file_by_file(tmp_path):
    for name, sample in {"a/x/same": "tour", "b/x/same": "tour", "a/gone": "tour"}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(stories.sample(sample), tmp_path / f"{name}.jsonl")
    a, b = tmp_path / "a", tmp_path / "b"
    assert replay.diff_transcripts(a, b) == [f"{a / 'gone.jsonl'}: not in {b}"]
    stories.spoiled("tour", b, lambda lines: lines[-1].update(exit=2)).rename(b / "gone.jsonl")
    assert stories.run_replay("diff", a, b).stdout.startswith("the exit status differs")
    with pytest.raises(replay.ReplayError, match="two folders or two files"):
        replay.diff_transcripts(a, b / "gone.jsonl")


def test_diagnostics_that_a_kill_forestalled_are_no_difference(tmp_path):
    def ended(how, after):
        def spoil(lines):
            del lines[0]["profile"]  # so that what is published counts
            found = [line for line in lines if "publishDiag" in str(line) and "wrong" in str(line)]
            del lines[lines.index(stories.line_of(lines, "textDocument/didOpen")) + 1 :]
            lines += [*(found[:1] if after else []), {"from": "client", "end": how}]

        return stories.spoiled("tour", tmp_path, spoil)

    assert replay.diff_transcripts(ended("kill", True), ended("kill", False)) == []
    assert len(replay.diff_transcripts(ended("eof", True), ended("eof", False))) == 1

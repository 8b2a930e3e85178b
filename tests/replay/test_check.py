import pytest

import replay
from tests.replay import stories
from tests.replay.stories import answer_to, line_of

HOVER, CHANGE, OPEN = "textDocument/hover", "textDocument/didChange", "textDocument/didOpen"


def put(method, path, value, find=line_of):
    def spoil(lines):
        *parents, last = path.split(".")
        holder = find(lines, method)["message"]
        for key in parents:
            holder = holder[key]
        holder.pop(last) if value is ... else holder.update({last: value})

    return spoil


def remove(method, find=line_of):
    return lambda lines: lines.remove(find(lines, method))


def repeat(method, at=None):
    def spoil(lines):
        line = line_of(lines, method)
        lines.insert(at or lines.index(line), line)

    return spoil


def setting(value, key="x"):
    return put("initialize", f"params.initializationOptions.{key}", value)


@pytest.fixture
def findings(tmp_path):
    return lambda spoil: replay.check_transcript(stories.spoiled("hover_and_edit", tmp_path, spoil))


@pytest.mark.parametrize("name", ["hover_and_edit", "break_and_fix", "version_then_session"])
def test_a_good_session_has_no_findings(name):
    assert replay.check_transcript(stories.sample(name)) == []


def test_another_protocol_is_held_to_json_rpc_alone(findings):
    def spoil(lines):
        lines[1]["message"]["params"] = {"protocol": 1}
        lines[3:] = [lines[-1]]

    assert findings(spoil) == []


def test_where_gopls_departs_from_the_specification():
    (finding,) = replay.check_transcript(stories.sample("tour"))
    assert (
        finding.text
        == 'textDocument/diagnostic from the server: result.kind should be "full", not ""'
    )


@pytest.mark.parametrize(
    ("spoil", "rule", "text"),
    [
        (lambda lines: lines[2].update(note=1), "format", "'note' was unexpected"),
        (lambda lines: lines[0].update(server="gopls"), "format", "not of type 'object'"),
        (lambda lines: lines.__delitem__(slice(-3, None)), "cut-off", "stops here"),
        (put(HOVER, "params.position.line", "8"), "shape", 'line should be an integer, not "8"'),
        (put(HOVER, "params.position.line", -1), "shape", "32-bit range"),
        (put(HOVER, "params.position", ...), "shape", "params lacks position"),
        (put(HOVER, "result.contents.kind", "html", answer_to), "shape", "a MarkupKind"),
        (put(HOVER, "result", 1, answer_to), "shape", "a Hover or null, not 1"),
        (put(CHANGE, "params.contentChanges", [{}]), "shape", "contentChanges.* lacks text"),
        (put(HOVER, "jsonrpc", ...), "jsonrpc", '"jsonrpc": "2.0"'),
        (put(HOVER, "error", {}, answer_to), "jsonrpc", "one of result and error"),
        (put(CHANGE, "id", 99), "jsonrpc", "must not have an id"),
        (repeat(HOVER), "jsonrpc", "reused id"),
        (remove(HOVER), "jsonrpc", "which is not open"),
        (
            lambda lines: line_of(lines, OPEN).update({"from": "server"}),
            "jsonrpc",
            "not the server's",
        ),
        (
            lambda lines: lines.insert(2, {"from": "server", "raw": "hi"}),
            "jsonrpc",
            "log to stderr",
        ),
        (remove(HOVER, answer_to), "unanswered", "the server never answered"),
        (remove("workspace/configuration", answer_to), "unanswered", "the client never answered"),
        (remove("initialized"), "lifecycle", "before initialized"),
        (repeat("initialized"), "lifecycle", "initialized twice"),
        (repeat(OPEN, at=2), "lifecycle", "before initialize was answered"),
        (repeat("workspace/configuration", at=2), "lifecycle", "before it answered initialize"),
        (repeat(CHANGE, at=-2), "lifecycle", "after shutdown"),
        (remove("shutdown"), "lifecycle", "exit without shutdown"),
        (repeat(CHANGE), "version", "from 2 to 2"),
        (repeat(OPEN), "version", "which is open"),
        (remove(OPEN), "version", "which is not open"),
        (setting("/home/ann/bin"), "home", "initializationOptions.x names /home/ann"),
        (setting("file:///c%3A/Users/ann/a"), "home", "c:/Users/ann"),
        (setting({"file:///Users/ann/a": 1}), "home", "a key of"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_rule(findings, spoil, rule, text):
    found = findings(spoil)
    assert any(one.rule == rule and text in one.text for one in found), found


@pytest.mark.parametrize(
    ("key", "secret"),
    [
        ("x", "ghp_" + "a" * 36),
        ("x", "AKIA" + "A" * 16),
        ("x", "https://ann:letmein@example.com/"),
        ("x", "-----BEGIN RSA " + "PRIVATE KEY-----"),
        ("apiKey", "correct horse"),
        ("GITHUB_TOKEN", "correct horse"),
    ],
)
def test_a_secret_is_found_and_not_repeated(findings, key, secret):
    (finding,) = findings(setting(secret, key))
    assert finding.rule == "secret" and secret not in str(finding)


@pytest.mark.parametrize("value", ["<redacted>", "${API_TOKEN}"])
def test_a_hidden_secret_is_fine(findings, value):
    assert findings(setting(value, "token")) == []


def test_the_command_goes_on_past_a_damaged_file(tmp_path):
    (tmp_path / "a.jsonl").write_text("junk\n")
    done = stories.run_replay("check", tmp_path, stories.SAMPLES)
    assert done.returncode == 1
    assert "a.jsonl:1: not a transcript" in done.stdout and "tour.jsonl:" in done.stdout
    assert stories.run_replay("check", stories.SAMPLES, "--allow", "shape").returncode == 0

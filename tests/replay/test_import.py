"""Traces as people paste them. tests/live imports what the real programs write."""

import json
import textwrap

import pytest

import replay
from replay._format.placeholders import Placeholders
from replay._inspect.lua import parse_lua
from replay._inspect.timeline import timeline
from tests.replay import stories

SAMPLE = stories.sample("hover_and_edit")


def trace(prefix="[Trace - 11:59:59 PM]", indent=4, root="/home/ann/my app"):
    """The sample, written out as a trace."""
    text, placeholders = "", Placeholders(root, {}, local=False)
    for row in timeline(replay.read_transcript(SAMPLE))[:-1]:
        message = placeholders.reveal(row.entry.body)
        verb = "Sending" if row.entry.sender == "client" else "Received"
        name = f"{row.method} - ({message['id']})" if "id" in message else row.method
        part = "result" if row.kind == "response" else "params"
        payload = message.get(part)
        text += f"{prefix} {verb} {row.kind} '{name}'.\n"
        shown = f"{part.title()}: {json.dumps(payload, indent=indent)}"
        text += ("No parameters provided." if payload is None else shown) + "\n\n\n"
    return text


@pytest.fixture
def imported(tmp_path):
    def convert(text, **options):
        (tmp_path / "trace.log").write_bytes(text.encode())
        return replay.import_trace(tmp_path / "trace.log", tmp_path / "t.jsonl", **options)

    return convert


@pytest.mark.parametrize(
    "text",
    [
        trace(),
        trace("[Trace - 23:59:59.123 PM]", indent=None).replace("\n\n\n", "\r\n\r\n\r\n"),
        trace("2026-01-02 10:00:00.000 [trace]"),
        trace("[Trace - 下午3:04:05]", root="C:\\Users\\ann\\app"),
        "\ufeff" + trace().replace("\n", "\r\n"),
        f"It hangs:\n\n<details>\n\n```log\n{trace().strip()}\n```\n</details>\nThanks!",
        textwrap.indent(trace(), "> "),
        textwrap.indent(trace(), "    "),
        trace().replace("\n\n\n", "\n[Info  - 1:02:03 PM] go env: Params: {\n"),
    ],
    ids=["vscode", "gopls", "channel", "windows", "crlf", "fenced", "quoted", "indented", "logs"],
)
def test_a_pasted_trace_gives_the_session(imported, text):
    transcript = imported(text)
    assert replay.diff_transcripts(SAMPLE, transcript.name) == []
    assert replay.check_transcript(transcript.name) == []


def test_an_imported_trace_replays(imported, serve, tmp_path):
    imported(trace())
    seen = stories.hover_and_edit(serve(tmp_path / "t.jsonl", "--strict"))
    assert "héllo" in seen["after"] and seen["status"] == 0


def test_an_excerpt_keeps_its_whole_exchanges(imported):
    text = trace()
    start = text.rindex("[Trace", 0, text.index("response 'textDocument/hover"))
    transcript = imported(text[start : text.index("h\\u00e9llo")], root="/home/ann/my app")
    assert transcript.cut_off and transcript.entries[0].method == "textDocument/hover"
    assert transcript.entries[0].body["params"]["textDocument"]["uri"] == "file://${ROOT}/main.go"


def test_the_clock_crosses_midnight(imported):
    text = trace("[Trace - 12:00:01 AM]").replace("12:00:01 AM", "11:59:59 PM", 1)
    assert [entry.ms for entry in imported(text).entries[:3]] == [0, 2000, 2000]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("hello", "trace.log:1: no LSP messages"),
        ("\n" + trace().replace('"clientInfo"', "...", 1), "trace.log:2: .* shortened"),
        ("".join(line for line in trace().splitlines(True) if "[Trace" in line), '"verbose"'),
    ],
    ids=["prose", "elided", "not-verbose"],
)
def test_what_cannot_be_imported(imported, tmp_path, text, reason):
    with pytest.raises(replay.TranscriptError, match=reason):
        imported(text)
    assert not (tmp_path / "t.jsonl").exists()


def lua(value):
    if isinstance(value, dict):
        fields = [
            f"{key if key.isalpha() else f'[{lua(key)}]'} = {lua(item)}"
            for key, item in value.items()
        ]
        return f"{{ {', '.join(fields)} }}" if fields else "vim.empty_dict()"
    if isinstance(value, list):
        return f"{{ {', '.join(map(lua, value))} }}"
    return "vim.NIL" if value is None else json.dumps(value, ensure_ascii=False)


def editor_log(editor, sample=SAMPLE, server="gopls"):
    """A sample, written out as Neovim or Helix would log it."""
    text, placeholders = "", Placeholders("/home/ann/my app", {}, local=False)
    for entry in replay.read_transcript(sample).entries[:-1]:
        message, sent = placeholders.reveal(entry.body), entry.sender == "client"
        if editor == "neovim":
            text += "[DEBUG][2026-01-02 10:00:00] .../vim/lsp/rpc.lua:347\t"
            text += f'"rpc.{"send" if sent else "receive"}"\t{lua(message)}\n'
        else:
            text += f"2026-01-02T10:00:00.000 helix_lsp::transport [INFO] {server} "
            text += f"{'->' if sent else '<-'} {json.dumps(message)}\n"
    return text


@pytest.mark.parametrize("editor", ["neovim", "helix"])
@pytest.mark.parametrize(
    "save",
    [
        str,
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda t: textwrap.indent(t, "> "),
    ],
    ids=["plain", "crlf", "quoted"],
)
def test_the_log_of_an_editor_gives_its_last_session(imported, editor, save):
    text = editor_log(editor, stories.sample("tour")) + "another line\n" + editor_log(editor)
    transcript = imported(save(text))
    assert replay.diff_transcripts(SAMPLE, transcript.name) == []
    assert replay.check_transcript(transcript.name) == []


def test_two_servers_in_one_log(imported):
    text = editor_log("helix") + editor_log("helix", stories.sample("tour"), "linter")
    with pytest.raises(replay.TranscriptError, match="--server: gopls, linter"):
        imported(text)
    assert replay.diff_transcripts(SAMPLE, imported(text, server="gopls").name) == []
    with pytest.raises(replay.TranscriptError, match="4: two servers speak"):
        imported("".join(line * 2 for line in editor_log("neovim").splitlines(True)))


@pytest.mark.parametrize("editor", ["neovim", "helix"])
def test_only_the_last_line_of_a_log_may_be_cut(imported, editor):
    assert imported(editor_log(editor)[:-9]).cut_off
    with pytest.raises(replay.TranscriptError, match=r"trace.log:1: .* shortened"):
        imported(editor_log(editor).replace("clientInfo", "…", 1).replace('"…"', "…"))


def test_lua_as_neovim_prints_it():
    text = r"""{ a = <1>{ -1, 2.5e-3 }, b = <table 1>, end = 'say "\0011\t\\"', c = {}, d = {
        x = true, <metatable> = { __index = <function 1> } } } trailing"""
    pair = [-1, 0.0025]
    assert parse_lua(text) == {
        "a": pair,
        "b": pair,
        "end": 'say "\x011\t\\"',
        "c": [],
        "d": {"x": True},
    }
    with pytest.raises(ValueError, match="deeper than the limit"):
        parse_lua("{" * 9999)

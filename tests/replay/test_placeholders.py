from urllib.parse import quote, unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from replay._format.placeholders import Placeholders, announced_root
from replay.uris import percent_decode
from tests.support.marks import with_links


def machine(root="/home/ann/my é+app", **variables):
    return Placeholders(root, {"HOME": "/home/ann", **variables}, local=False)


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("file:///home/ann/my%20%C3%A9%2Bapp/a%20b.go", "file://${ROOT}/a%20b.go"),
        ("file:///home/ann/my%20%c3%a9+app", "file://${ROOT}"),
        ("file:/home/ann/my%20é+app/a.go", "file://${ROOT}/a.go"),
        ("/home/ann/my é+app/a.go:3:1: oops", "${ROOT}/a.go:3:1: oops"),
        ("no module in /home/ann/my é+app.", "no module in ${ROOT}."),
        (
            "[a](file:///home/ann/a),[b](file:///home/ann/b)",
            "[a](file://${HOME}/a),[b](file://${HOME}/b)",
        ),
        ("/home/ann/my é+app2", "${HOME}/my é+app2"),
        ("file:///home/ann/my%20%C3%A9+app%20two", "file://${HOME}/my%20%C3%A9+app%20two"),
        ("-I/home/ann/include", "-I${HOME}/include"),
        ("/home/anna example.com/home/ann", "/home/anna example.com/home/ann"),
        ("/tmp/pytest-of-ann/pytest-7/popen-gw1/x /tmp/x", "${TMP}/x /tmp/x"),
        ("echo ${ROOT} ${$HOME} ${1:snippet}", "echo ${$ROOT} ${$$HOME} ${1:snippet}"),
    ],
)
def test_what_is_stored(text, stored):
    assert machine().hide({text: [text]}) == {stored: [stored]}


def test_a_document_keeps_all_but_the_root():
    text = "cd /home/ann\ncd /home/ann/my é+app\n"
    assert machine().hide_from_client(text) == "cd /home/ann\ncd ${ROOT}\n"


def test_a_variable_hides_any_value():
    assert machine(KEY="s3cret!").hide("key=s3cret!;") == "key=${KEY};"


def test_a_client_reads_the_spelling_that_it_wrote():
    placeholders = machine()
    placeholders.hide("file:///home/ann/my%20%c3%a9+app")
    assert placeholders.reveal("file://${ROOT}/a") == "file:///home/ann/my%20%c3%a9+app/a"


def test_a_scratch_folder_beside_the_root_comes_back_as_the_clients_own():
    placeholders, uri = machine(), "file:///tmp/pytest-of-ann/pytest-7/test_x0/lib/a.go"
    assert placeholders.reveal(placeholders.hide_from_client(uri)) == uri


@with_links
def test_a_symlinked_root_has_two_names(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "real")
    placeholders = Placeholders(str(tmp_path / "link"), {})
    assert placeholders.hide([f"{tmp_path}/link/a", f"{tmp_path}/real/a"]) == ["${ROOT}/a"] * 2


@pytest.mark.parametrize("uri", ["file:///c%3A/My%20App/a.go", "file:///C:/My%20App/a.go"])
def test_windows_roots(uri):
    assert machine("C:\\My App").hide(uri) == "file://${ROOT}/a.go"
    assert machine("C:\\My App").hide("c:\\My App") == "${ROOT}"
    assert machine("C:\\My App").hide("C:\\My App\\b\\a.go") == "${ROOT}/b/a.go"
    assert machine("C:\\My App").reveal("${ROOT}/b/a.go") == "C:\\My App\\b\\a.go"
    assert announced_root({"method": "initialize", "params": {"rootUri": uri}}).startswith(
        "C:\\My "
    )


@given(st.lists(st.sampled_from(["$", "{", "}", "ROOT", "${", "A", "file://", "/src/app", " "])))
def test_hiding_can_be_undone(pieces):
    placeholders, text = machine("/src/app"), "".join(pieces)
    assert placeholders.reveal(placeholders.hide(text)) == text


ROOTS = st.text(
    st.characters(codec="utf-8", min_codepoint=32, exclude_characters="/\\"), min_size=1
)


@given(ROOTS, ROOTS, st.sampled_from(["/", "/$&+,:;=@"]))
def test_any_root_moves_to_any_other(old, new, safe):
    old, new = f"/old/{old}", f"/new/{new}"
    stored = machine(old).hide([f"file://{quote(old, safe)}/a.go", f"{old}/a.go"])
    assert stored == ["file://${ROOT}/a.go", "${ROOT}/a.go"]
    assert machine(new).reveal(stored) == [f"file://{quote(new)}/a.go", f"{new}/a.go"]


@given(st.lists(st.sampled_from(["%", "%C3", "%a9", "%FF", "%25", "%2", "0", "é", "+", "%e5%ba"])))
def test_escapes_are_read_as_urllib_reads_them(pieces):
    text = "".join(pieces)
    assert percent_decode(text) == unquote(text, errors="surrogateescape")

"""What keeps a replay quick to start, and that its short cuts change no result."""

import json
import runpy
import subprocess
import sys
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from replay import _codec
from replay._placeholders import percent_decode
from tests.replay import stories

SLOW = {"click", "collections", "dataclasses", "enum", "json", "pathlib", "re", "typing"}

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=8,
)


def test_a_whole_session_loads_nothing_slow(connect, shim_for):
    shim = shim_for("break_and_fix")
    shim.path.write_text(shim.path.read_text().replace(" -S ", " -S -X importtime "))
    editor = connect(shim.path)
    editor.begin().open()
    editor.open(stories.COUNT, (editor.root / "count+é.go").as_uri())
    assert editor.diagnose() == []
    loaded = {line.rpartition("|")[2].strip() for line in editor.end()[1].splitlines()}
    assert "replay._player" in loaded
    assert loaded & SLOW == set()


def test_the_command_loads_no_option_parser_to_serve():
    command = [sys.executable, "-X", "importtime", "-m", "replay", "serve", stories.sample("tour")]
    loaded = subprocess.run(command, input="", capture_output=True, text=True).stderr
    assert "replay._player" in loaded
    assert "click" not in loaded


@pytest.fixture(scope="module", params=["with the C functions", "without"])
def codec(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "without":
            patch.setitem(sys.modules, "_json", None)
        return runpy.run_path(_codec.__file__)


@given(VALUES)
def test_the_codec_agrees_with_json(codec, value):
    options = {"ensure_ascii": False, "separators": (",", ":")}
    assert codec["compact"](value) == json.dumps(value, **options)
    assert codec["canonical"](value) == json.dumps(value, sort_keys=True, **options)
    for text in (json.dumps(value), f" {json.dumps(value, indent=1)}\r\n"):
        assert codec["parse"](text) == value


@pytest.mark.parametrize("text", ["", "{", "{} {}", '{"a":NaN}', '{"a":"\t"}', "[1,]", "{}\xa0"])
def test_the_codec_refuses_what_is_no_json(codec, text):
    with pytest.raises(ValueError, match="JSON"):
        codec["parse"](text)


@given(st.lists(st.sampled_from(["%", "%20", "%C3", "%a9", "%2", "5", "é", "z"])).map("".join))
def test_percent_decoding_agrees_with_urllib(text):
    assert percent_decode(text) == unquote(text, errors="surrogateescape")

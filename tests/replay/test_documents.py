import re

from hypothesis import given
from hypothesis import strategies as st

from replay._play.documents import apply_changes

TEXT = st.lists(st.sampled_from(["a", "é", "🌍", "\n", "\r\n", "\rb", "\u2028", "\f"])).map(tuple)
ENCODINGS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


@given(TEXT, TEXT, TEXT, TEXT, st.sampled_from(list(ENCODINGS)))
def test_an_edit_replaces_its_range(before, old, after, new, encoding):
    def end_of(pieces):
        lines, (codec, width) = re.split(r"\r\n|\r|\n", "".join(pieces)), ENCODINGS[encoding]
        return {"line": len(lines) - 1, "character": len(lines[-1].encode(codec)) // width}

    change = {"range": {"start": end_of(before), "end": end_of(before + old)}, "text": "".join(new)}
    result = apply_changes("".join(before + old + after), [change], encoding)
    assert result == "".join(before + new + after)


def test_positions_past_the_end_are_clamped():
    span = {"start": {"line": 0, "character": 99}, "end": {"line": 2**31, "character": 0}}
    assert apply_changes("ab\r\ncd", [{"range": span, "text": "!"}], "utf-16") == "ab!"

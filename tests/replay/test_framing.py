import contextlib
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from replay.framing import FrameDecoder, FramingError, encode_frame


@given(st.lists(st.binary(max_size=80), max_size=6), st.lists(st.integers(0, 600)))
def test_frames_survive_any_split(bodies, cuts):
    stream, decoder = b"".join(map(encode_frame, bodies)), FrameDecoder()
    pieces = [stream[a:b] for a, b in pairwise([0, *sorted(cuts), None])]
    assert [body for piece in pieces for body in decoder.feed(piece)] == bodies
    decoder.close()


@pytest.mark.parametrize(
    "header",
    [
        b"content-length: 2\r\n\r\n",
        b"CONTENT-LENGTH:2\r\n\r\n",
        b"Content-Type: application/vscode-jsonrpc; charset=utf-8\r\nContent-Length:  2 \r\n\r\n",
        b"Content-Length: 2\r\nX-Trace_Id: a:b\r\nContent-Length: 2\r\n\r\n",
    ],
)
def test_headers_as_peers_write_them(header):
    decoder = FrameDecoder()
    assert [body for byte in header + b"{}" for body in decoder.feed(bytes([byte]))] == [b"{}"]


@pytest.mark.parametrize(
    ("garbage", "reason"),
    [
        (b"{", "expected a header"),
        (b"panic: oops\n", "expected a header"),
        (b"starting up", "expected a header"),
        (b"ready\r", "expected a header"),
        (b"\r\n\r\n", "expected a header"),
        (b"Content-Length: -1\r\n", "number of bytes"),
        (b"Content-Length: 999999999999\r\n", "over the 268435456-byte limit"),
        (b"Content-Length: " + b"9" * 5000 + b"\r\n", "over the"),
        (b"Content-Length: 1\r\nContent-Length: 2\r\n", "two different"),
        (b"Content-Type: x\r\n\r\n", "no Content-Length"),
        (b"X: " + b"y" * 9000, "8192-byte limit"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_garbage_is_refused_at_once_and_earlier_frames_are_kept(garbage, reason):
    decoder = FrameDecoder()
    with pytest.raises(FramingError, match=reason) as caught:
        decoder.feed(encode_frame(b"1") + encode_frame(b"2") + garbage)
    assert (caught.value.frames, caught.value.rest) == ([b"1", b"2"], garbage)
    with pytest.raises(FramingError):
        decoder.close()


@pytest.mark.parametrize("length", range(1, len(encode_frame(b"{}"))))
def test_input_that_ends_inside_a_frame(length):
    decoder = FrameDecoder()
    assert decoder.feed(encode_frame(b"{}")[:length]) == []
    with pytest.raises(FramingError, match="input ended inside"):
        decoder.close()


FRAGMENTS = st.sampled_from([b"Content-Length:", b" ", b"2", b"\r\n", b"\r", b"\n", b"{}", b"A:"])


@given(st.lists(FRAGMENTS | st.binary(max_size=3) | st.just(encode_frame(b"ok")), max_size=12))
def test_any_bytes_decode_the_same_whole_and_one_by_one(fragments):
    def decode(pieces):
        decoder, bodies, clean = FrameDecoder(), [], False
        with contextlib.suppress(FramingError):
            try:
                for piece in pieces:
                    bodies += decoder.feed(piece)
            except FramingError as error:
                bodies += error.frames
            decoder.close()
            clean = True
        return bodies, clean

    stream = b"".join(fragments)
    assert decode([stream]) == decode(bytes([byte]) for byte in stream)

"""The LSP base protocol: `Content-Length` frames in a byte stream. No I/O."""

__all__ = ["FrameDecoder", "FramingError", "encode_frame"]

MAX_HEADER_BYTES = 8 * 1024
MAX_BODY_BYTES = 256 * 1024 * 1024

_NAME_BYTES = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
_VALUE_BYTES = bytes(range(0x20, 0x7F)) + b"\t"


class FramingError(Exception):
    """The stream is not a sequence of frames.

    `frames` holds the bodies that the failing `feed` had completed before the fault: handle them
    first. `rest` holds the input from the start of the faulty frame on.
    """

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.frames: list[bytes] = []
        self.rest = b""


def encode_frame(body: bytes) -> bytes:
    """Put a header before a message body."""
    return b"Content-Length: %d\r\n\r\n%b" % (len(body), body)


class FrameDecoder:
    """Splits a byte stream, cut at any byte, into message bodies.

    Header names may be in any case and unknown headers are passed over. After a `FramingError`
    the stream has no known frame boundary, so each later call raises again.
    """

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._body: tuple[int, int] | None = None  # its span in the buffer, once the header is read

    def feed(self, data: bytes) -> list[bytes]:
        """Return the bodies that `data` completes; raise at the first byte that no frame has."""
        self._buffer += data
        frames: list[bytes] = []
        try:
            while self._buffer:
                self._body = self._body or self._read_header()
                if self._body is None or len(self._buffer) < self._body[1]:
                    break
                start, end = self._body
                frames.append(bytes(self._buffer[start:end]))
                del self._buffer[:end]
                self._body = None
        except FramingError as error:
            error.frames, error.rest = frames, bytes(self._buffer)
            raise
        return frames

    def close(self) -> None:
        """Mark the end of input; raise if it came inside a frame."""
        self.feed(b"")
        if not self._buffer:
            return
        if self._body is None:
            error = FramingError(f"input ended inside a header: {_excerpt(bytes(self._buffer))}")
        else:
            start, end = self._body
            error = FramingError(
                f"input ended inside a frame, after {len(self._buffer) - start} of its "
                f"{end - start} bytes"
            )
        error.rest = bytes(self._buffer)
        raise error

    def _read_header(self) -> tuple[int, int] | None:
        end = self._buffer.find(b"\r\n\r\n", 0, MAX_HEADER_BYTES)
        lines = bytes(self._buffer[: MAX_HEADER_BYTES if end < 0 else end]).split(b"\r\n")
        unfinished = lines.pop() if end < 0 else b""
        lengths = {self._length_in(line) for line in lines} - {None}
        if len(lengths) > 1:
            raise FramingError("a frame has two different Content-Length headers")
        if end < 0:
            if unfinished.removesuffix(b"\r"):
                _split_header(unfinished.removesuffix(b"\r"), whole=unfinished.endswith(b"\r"))
            if len(self._buffer) >= MAX_HEADER_BYTES:
                raise FramingError(f"a frame's header is over the {MAX_HEADER_BYTES}-byte limit")
            return None
        length = lengths.pop() if lengths else None
        if length is None:
            raise FramingError(f"a frame has no Content-Length header: {_excerpt(lines[0])}")
        return end + 4, end + 4 + length

    def _length_in(self, line: bytes) -> int | None:
        name, value = _split_header(line, whole=True)
        if name.lower() != b"content-length":
            return None
        if not value.isdigit():
            raise FramingError(f"Content-Length must be a number of bytes, not {_excerpt(value)}")
        if len(value) > 20 or int(value) > MAX_BODY_BYTES:
            raise FramingError(
                f"Content-Length {_excerpt(value)} is over the {MAX_BODY_BYTES}-byte limit"
            )
        return int(value)


def _split_header(line: bytes, *, whole: bool) -> tuple[bytes, bytes]:
    name, colon, value = line.partition(b":")
    stray = name.translate(None, _NAME_BYTES) or value.translate(None, _VALUE_BYTES)
    if stray or not name or (whole and not colon):
        raise FramingError(
            f"expected a header such as 'Content-Length: 42' ending in CRLF, got {_excerpt(line)}"
        )
    return name, value.strip()


def _excerpt(data: bytes) -> str:
    return repr(data[:60])[1:] + ("..." if len(data) > 60 else "")

"""A file's bytes: unpacked, within the limit, and if they are text, as UTF-8."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from itertools import takewhile
from typing import IO, Any

from mcstats.reading.sheet import MOST_BYTES, too_large
from mcstats.runtime.keywords import option

_DECOMPRESSORS = {b"B": bz2.BZ2Decompressor, b"\xfd": lzma.LZMADecompressor}
# Left to choose among every code page, a detector takes Windows-1252 for others.
_USUAL = ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_USUAL += ["utf-32-le", "utf-32-be"]
_CHUNK = 2**25
_KEPT_UNCOUNTED = 2**28
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]")


def read_bytes(path: str) -> bytes:
    if path == "-" and (sys.stdin is None or sys.stdin.isatty()):
        raise ValueError("nothing is piped into it")
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
            if (size := 0 if path == "-" else os.fstat(file.fileno()).st_size) > MOST_BYTES:
                raise too_large()
            return file.read() if size else b"".join(_limited(_chunks(file)))  # a pipe has no size
    except OSError as error:
        raise ValueError(f"it cannot be read: {error.strerror}") from None


def unpacked(content: bytes) -> bytes:
    def chunks() -> Iterator[bytes]:
        packed, kind = io.BytesIO(content), _DECOMPRESSORS.get(content[:1])
        each = _members(packed, kind) if kind else _chunks(gzip.GzipFile(fileobj=packed))
        return _limited(each, lambda: packed.tell() / len(content))

    if not re.match(rb"\x1f\x8b|BZh[1-9]1AY|\xfd7zXZ", content):
        return content
    try:
        # Much is kept only once it is known to fit, so that a refusal takes little memory.
        stream, kept = chunks(), io.BytesIO()
        kept.writelines(takewhile(lambda _: kept.tell() < _KEPT_UNCOUNTED, stream))
        is_whole = not sum(map(len, stream)) and kept.tell() < _KEPT_UNCOUNTED
        return kept.getvalue() if is_whole else b"".join(chunks())
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise ValueError(f"it is compressed, but damaged or cut short ({error})") from None


def _chunks(stream: Any) -> Iterator[bytes]:
    return iter(lambda: stream.read(_CHUNK), b"")


def _limited(chunks: Iterator[bytes], share: Callable[[], float] = lambda: 1) -> Iterator[bytes]:
    """Judging by the `share` that is read so far refuses a far oversized file early."""
    size = 0
    for chunk in chunks:
        if (size := size + len(chunk)) > MOST_BYTES * min(2 * share(), 1):
            raise too_large()
        yield chunk


def _members(packed: IO[bytes], new: Any) -> Iterator[bytes]:
    """`bz2.open` and `lzma.open` end in silence at a member that is damaged or padded."""
    member = None
    while piece := packed.read(2**16):
        while piece if member else (piece := piece.lstrip(b"\0")):
            yield (member := member or new()).decompress(piece, _CHUNK)
            while not (member.eof or member.needs_input):
                yield member.decompress(b"", _CHUNK)
            piece, member = (member.unused_data, None) if member.eof else (b"", member)
    if member:
        raise EOFError("it ends within a member")


def as_utf8(content: bytes, encoding: str | None = None) -> tuple[bytes, str | None]:
    """Text in `encoding` or any usual one, with lines that end in a line feed; and which it was."""
    if encoding is not None or b"\0" in content or not content.isascii():  # it may be gigabytes
        import chardet

        found = (
            encoding
            or chardet.detect(content, max_bytes=len(content), include_encodings=_USUAL)["encoding"]
        )
        try:
            # Files joined end to end have several byte-order marks.
            content = content.decode(found or "utf-8").encode().replace(codecs.BOM_UTF8, b"")
        except UnicodeError as error:
            if encoding is None:
                raise _not_text() from None
            raise ValueError(f"it does not fit {option('encoding', encoding)} ({error})") from None
        encoding = found
    if _CONTROL.search(content, 0, 2**16):
        raise _not_text()
    if b"\r" in content and content.count(b"\r") != content.count(b"\r\n"):
        content = content.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content.removesuffix(b"\x1a"), encoding  # DOS marks the end of a file so


def _not_text() -> ValueError:
    return ValueError(
        f"it is binary, cut short, or text in another encoding: name that with {option('encoding')}"
        ", or save it as UTF-8 text, xlsx, Parquet or .npy"
    )

"""A file's bytes: unpacked, within the limit, and if they are text, as UTF-8."""

import bz2
import codecs
import gzip
import io
import lzma
import math
import mmap
import os
import re
import sys
import zlib
from dataclasses import dataclass
from typing import IO, Any

from mcstats.cli.reading.sheet import MOST_BYTES, too_large

_UNPACKERS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
# Left to choose among every code page, charset_normalizer takes Windows-1252 for others.
# It stops early at clean UTF-8 only if it has also tried ASCII.
_USUAL = ["ascii", "utf_8", "cp1252"]
_USUAL += ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"]
_CHUNK = 2**25
_LARGE = 2**20
_ASCII = re.compile(rb"[\x00-\x7f]")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]")


@dataclass(frozen=True)
class Text:
    """UTF-8 in memory, or else mapped from the file at `path`."""

    content: bytes | mmap.mmap
    path: str | None = None

    def stream(self, offset: int = 0) -> IO[bytes]:
        stream = io.BytesIO(self.content) if self.path is None else open(self.path, "rb")  # noqa: SIM115
        stream.seek(offset)
        return stream


def in_place(path: str) -> Text | None:
    """A large file of plain lines as it lies: pandas reads a file faster than it does bytes."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return None
    if not _LARGE < os.path.getsize(path) <= MOST_BYTES:
        return None
    with open(path, "rb") as file:
        head = file.read(2**16)
        if _CONTROL.search(head) or re.match(rb"(\s*#.*\n)*\s*[\[{]|PAR1", head):
            return None
        file.seek(0)
        while chunk := file.read(_LARGE) + file.readline(_LARGE):
            odd_ends = b"\r" in chunk and chunk.count(b"\r") != chunk.count(b"\r\n")
            if odd_ends or not chunk.isascii() or b"\0" in chunk or chunk.endswith(b"\x1a"):
                return None
        return Text(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), os.path.abspath(path))


def read_bytes(path: str) -> bytes:
    try:
        if path == "-":
            if sys.stdin is None or sys.stdin.isatty():
                raise ValueError("nothing is piped into it")
            content = _within_limit(sys.stdin.buffer)
        else:
            with open(path, "rb") as file:
                size = os.fstat(file.fileno()).st_size
                if size > MOST_BYTES:
                    raise too_large()
                content = file.read() if size else _within_limit(file)  # a pipe has no size
    except OSError as error:
        raise ValueError(f"it cannot be read: {error.strerror}") from None
    for magic, unpacker in _UNPACKERS.items():
        if content.startswith(magic):
            packed = io.BytesIO(content)
            try:
                return _within_limit(unpacker(packed), packed, len(content))
            except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
                raise ValueError(f"it is compressed, but damaged or cut short ({error})") from None
    return content


def _within_limit(stream: IO[bytes], packed: IO[bytes] | None = None, size: int = 0) -> bytes:
    content = io.BytesIO()
    while chunk := stream.read(_CHUNK):
        content.write(chunk)
        # Judging from the rate so far refuses a far oversized file without unpacking it all.
        expected = content.tell() * size / packed.tell() if packed else 0
        if content.tell() > MOST_BYTES or expected > 2 * MOST_BYTES:
            raise too_large()
    return content.getvalue()


def check_encoding(name: str) -> None:
    try:
        "0".encode(name)
    except (LookupError, ValueError):
        raise ValueError(
            f"--encoding must name a text encoding, such as cp1250 or shift_jis; got {name!r}"
        ) from None


def as_utf8(content: bytes, encoding: str | None = None) -> bytes:
    """Text in `encoding` or any usual one, with every line ending in a line feed alone."""
    if encoding is not None or b"\0" in content or not content.isascii():  # it may be gigabytes
        # Files joined end to end have several byte-order marks.
        content = _recoded(content, encoding).replace(codecs.BOM_UTF8, b"")
        # Other bytes that were taken for UTF-16 come out with no digit, separator or line end.
        if b"\0" in content or (content and not _ASCII.search(content)):
            raise _not_text()
    if _CONTROL.search(content, 0, 2**16):
        raise _not_text()
    if b"\r" in content:
        content = content.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content.removesuffix(b"\x1a")  # DOS marks the end of a file so


def _recoded(content: bytes, encoding: str | None) -> bytes:
    if encoding is not None:
        try:
            return content.decode(encoding).encode()
        except UnicodeError as error:
            raise ValueError(f"it does not fit --encoding {encoding} ({error})") from None
    from charset_normalizer import from_bytes

    # Its limit on noise is meant for prose, and would refuse a column of signs such as £.
    matches = from_bytes(content, cp_isolation=_USUAL, threshold=math.inf)
    # It ranks a few lines by guesswork, but other text is hardly ever valid UTF-8.
    in_utf8 = (x for x in matches if x.encoding == "utf_8" and b"\0" not in content)
    if (match := next(in_utf8, matches.best())) is None:
        raise _not_text()
    return str(match).encode()


def _not_text() -> ValueError:
    return ValueError(
        "it is binary, cut short, or text in another encoding: name that with --encoding, or save "
        "it as UTF-8 text, xlsx, Parquet or .npy"
    )

"""A file's bytes: unpacked, within the limit, and if they are text, as UTF-8."""

import bz2
import codecs
import gzip
import io
import lzma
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
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CHUNK = 2**25
_LARGE = 2**20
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


def as_utf8(content: bytes) -> bytes:
    """Text in any usual encoding, with every line ending in a line feed alone."""
    encoding = next((name for mark, name in _MARKS.items() if content.startswith(mark)), None)
    head = content[:2000]
    for name, highs, lows in (
        ("utf-16-le", head[1::2], head[::2]),
        ("utf-16-be", head[::2], head[1::2]),
    ):
        if encoding is None and highs.count(0) > 0.7 * len(highs) and 0 not in lows:
            encoding = name
    if encoding:
        try:
            content = content.decode(encoding).encode()
        except UnicodeError:
            raise ValueError(f"it starts as {encoding} text, but is damaged or cut short") from None
    if b"\0" in content or _CONTROL.search(content, 0, 2**16):
        raise ValueError(
            "it is binary, and not text, xlsx, Parquet or .npy: save it as one of those"
        )
    if not content.isascii():
        try:
            content.decode()
        except UnicodeDecodeError:
            content = content.decode("cp1252", errors="replace").encode()
        content = content.replace(codecs.BOM_UTF8, b"")  # files joined end to end have several
    if b"\r" in content:
        content = content.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content.removesuffix(b"\x1a")  # DOS marks the end of a file so

"""The checkpoint file: a header, and then lines of JSON. docs/formats.md describes it.

A save adds lines at the end, and only then has the header count them. So a crash loses only that
save, and a file that was cut short can still be told from a whole one.
"""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from mcstats.runtime import files
from mcstats.runtime.version import CHECKPOINT_FORMAT

MAGIC = b'{"mcstats_checkpoint": '
_LONGEST_HEADER = 4096
_OF_CALLS = b'{"run":'
# The file is written afresh once it has more outdated bytes than this, and than all the others.
_MOST_OUTDATED = 2**20


class Unreadable(Exception):
    """What is wrong with a file, to follow its name."""


@dataclass
class Contents:
    model: str
    seed: int
    #: Each run's packed data, and the lines that hold its calls.
    runs: dict[str, Any] = field(default_factory=dict)
    calls: dict[str, list[dict[str, Any]]] = field(default_factory=dict)


class CheckpointFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        #: The bytes of the lines that hold calls. Only a file that has some is ever added to.
        self.bytes_of_calls = 0
        self._size, self._hash = 0, hashlib.sha256()

    def read(self) -> Contents:
        if not self.path.is_file():
            raise Unreadable("is not an ordinary file")
        try:
            with self.path.open("rb") as file:
                version, body = checked_body(file)
        except OSError as error:
            raise Unreadable(f"cannot be read: {error.strerror}") from None
        self._size, self._hash = len(body), hashlib.sha256(body)
        self.bytes_of_calls = sum(map(len, _lines_of_calls(body)))
        return contents_of(body, version)

    def save(self, contents: Contents, changed: Sequence[str], calls: bytes) -> None:
        """Store the runs that have `changed`, and some new lines of `calls`."""
        is_intact = self.path.is_file() and self.path.stat().st_size > self._size
        outdated = self._size - self.bytes_of_calls
        if (
            self.bytes_of_calls
            and is_intact
            and outdated < max(self.bytes_of_calls, _MOST_OUTDATED)
        ):
            self._append(calls + line_of({"runs": {x: contents.runs[x] for x in changed}}))
            self.bytes_of_calls += len(calls)
            return
        if self.bytes_of_calls and is_intact:
            with self.path.open("rb") as file:
                file.readline()
                calls = b"".join([*_lines_of_calls(file.read(self._size)), calls])
        first = {"model": contents.model, "seed": contents.seed, "runs": contents.runs}
        self._replace(line_of(first) + calls)
        self.bytes_of_calls = len(calls)

    def _append(self, lines: bytes) -> None:
        size, digest = self._size + len(lines), self._hash.copy()
        digest.update(lines)
        header = _header(size, digest.hexdigest())
        with self.path.open("r+b") as file:
            file.seek(len(header) + self._size)
            file.write(lines)
            file.truncate()
            os.fsync(file.fileno())
            file.seek(0)
            file.write(header)
        self._size, self._hash = size, digest

    def _replace(self, body: bytes) -> None:
        # One name for the scratch file, so that a crash's leftover is cleared by the next save.
        scratch, digest = beside(self.path, "saving"), hashlib.sha256(body)
        with files.replacing(self.path.resolve(), scratch), scratch.open("wb") as file:
            file.write(_header(len(body), digest.hexdigest()) + body)
            file.flush()
            os.fsync(file.fileno())
        self._size, self._hash = len(body), digest


def line_of(value: dict[str, Any]) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode() + b"\n"


def beside(path: Path, purpose: str) -> Path:
    real = path.resolve()
    return real.with_name(f".{real.name}.mcstats-{purpose}")


def checked_body(file: BinaryIO) -> tuple[int, bytes]:
    """The format's version, and the lines that the header vouches for."""
    header = file.readline(_LONGEST_HEADER)
    if not MAGIC.startswith(header[: len(MAGIC)]):
        raise Unreadable("is not a checkpoint of mcstats")
    try:
        about = json.loads(header)
        if (version := about["mcstats_checkpoint"]) > CHECKPOINT_FORMAT:
            raise Unreadable(
                f"has the newer format {version}, and this mcstats reads {CHECKPOINT_FORMAT}"
            )
        body = file.read()[: about["bytes"] if version >= 3 else None]
        if about["sha256"] == hashlib.sha256(body).hexdigest():
            return version, body
    except (ValueError, LookupError, TypeError, RecursionError):
        pass
    raise Unreadable("is truncated or damaged")


def contents_of(body: bytes, version: int) -> Contents:
    from mcstats.storage.checkpoint_migrations import upgraded

    try:
        first, *later = map(json.loads, body.splitlines())
        found = Contents(**upgraded(first, version))
        for line in later:
            if "runs" in line:
                found.runs |= line["runs"]
            else:
                found.calls.setdefault(line["run"], []).append(line)
    except (ValueError, LookupError, TypeError, RecursionError):
        raise Unreadable("is truncated or damaged") from None
    return found


def _header(size: int, digest: str) -> bytes:
    """Its length is always the same, so that it can be written over."""
    return MAGIC + f'{CHECKPOINT_FORMAT}, "bytes": {size:15}, "sha256": "{digest}"}}\n'.encode()


def _lines_of_calls(body: bytes) -> list[bytes]:
    return [line for line in body.splitlines(keepends=True) if line.startswith(_OF_CALLS)]

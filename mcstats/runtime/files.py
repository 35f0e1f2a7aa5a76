"""Writing files so that a failure loses nothing."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def check_folder(folder: Path) -> None:
    """Raise `ValueError` unless `folder` could be made and written to. Leaves no trace."""
    try:
        existing = next((path for path in (folder, *folder.parents) if _exists(path)), None)
        if existing is None:
            raise ValueError(f"cannot write to {folder}: there is no such drive or share")
        if not existing.is_dir():
            raise ValueError(f"cannot write to {folder}: {existing} is not a folder")
        # Permission bits do not tell: they pass for root, and on read-only disks.
        probe = scratch_name(existing)
        probe.mkdir()
        probe.rmdir()
    except OSError as error:
        raise ValueError(f"cannot write to {folder}: {error.strerror}") from None


def check_file(path: Path) -> None:
    """Raise `ValueError` unless a file could be written at `path`."""
    check_folder(path.parent)
    if os.path.isdir(path):
        raise ValueError(f"cannot write to {path}: it is a folder")


def scratch_name(folder: Path) -> Path:
    return folder / f".mcstats-{secrets.token_hex(6)}.tmp"


@contextmanager
def replacing(path: Path, scratch: Path | None = None) -> Iterator[Path]:
    """A scratch file, which takes the place of `path` only if the block completes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = scratch or scratch_name(path.parent)
    try:
        with naming(path):
            yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """An error in writing, as on a full disk, names no file, or only a scratch one."""
    try:
        yield
    except OSError as error:
        if error.errno:
            error.filename = str(path)
        raise


def _exists(path: Path) -> bool:
    try:
        path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return False
    return True

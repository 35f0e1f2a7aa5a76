"""The checkpoint file: two lines of JSON, a header and a body. docs/formats.md describes it."""

import dataclasses
import hashlib
import json
import logging
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from mcstats.runtime import files, locks
from mcstats.runtime.streams import Seed, checked_seed, resolve_seed
from mcstats.runtime.version import CHECKPOINT_FORMAT
from mcstats.runtime.warning_codes import Coded
from mcstats.storage.packing import pack, unpack

PathLike = str | os.PathLike[str]
R = TypeVar("R", bound=Any)

SAVE_SECONDS = 2.0
# A large file is saved less often, so that saving takes at most this share of the time.
_MOST_TIME_SAVING = 0.05
_MAGIC = b'{"mcstats_checkpoint": '
_LONGEST_HEADER = 4096


class Refused(ValueError):
    """The file is not this run's checkpoint."""


class Checkpoint:
    """The saved runs of one model and seed, by name. With no `path`, it only holds the seed."""

    def __init__(
        self, path: Path | None, model: str, seed: int | None, allows_edits: bool = False
    ) -> None:
        self.path, self.model, self.allows_edits = path, model, allows_edits
        body = _read(path) if path is not None and os.path.lexists(path) else None
        if body is not None:
            # The command names a function with its parameters, which the library does not know.
            bare, full = sorted([body["model"], model], key=len)
            if bare not in (full, full.partition("(")[0]):
                raise self.refusal(f"is from the model {body['model']}, not {model}")
            if seed is not None and seed != body["seed"]:
                raise self.refusal(f"is from the seed {body['seed']}, not {seed}")
            seed = body["seed"]
        self.seed = resolve_seed(seed)
        #: Each run's packed data.
        self.runs: dict[str, Any] = body["runs"] if body else {}
        self._changed: dict[str, Any] = {}
        self._next_save = 0.0
        self._failure: str | None = None

    def refusal(self, problem: str) -> Refused:
        return _refusal(self.path, problem)

    def put(self, name: str, run: Any) -> None:
        """Note where a run stands, and save if that is due."""
        self._changed[name] = run
        if time.monotonic() >= self._next_save:
            self.save()

    def save(self) -> None:
        if self.path is None or not self._changed:
            return
        began = time.monotonic()
        self.runs |= {name: pack(run, {}) for name, run in self._changed.items()}
        try:
            _write(self.path, {"model": self.model, "seed": self.seed, "runs": self.runs})
            self._changed, self._failure = {}, None
        except OSError as error:  # the draws so far are worth more than the checkpoint
            problem = Coded(
                "checkpoint_not_saved",
                f"The checkpoint {self.path} could not be saved ({error.strerror}). The last good "
                "one, if there was one, is still in place.",
            )
            if self._failure is None:
                logging.getLogger("mcstats").warning(problem)
            self._failure = problem
        took = time.monotonic() - began
        self._next_save = began + max(SAVE_SECONDS, took / _MOST_TIME_SAVING)

    def with_save_warning(self, result: R) -> R:
        """`result`, with a warning if the last save failed."""
        if self._failure is None:
            return result
        return dataclasses.replace(result, warnings=[*result.warnings, self._failure])


@contextmanager
def opened(
    path: PathLike | Checkpoint | None, model: str, seed: Seed, allow_edits: bool
) -> Iterator[Checkpoint]:
    """The checkpoint at `path`, kept from other runs until it is saved at the end."""
    seed = checked_seed(seed)
    if path is None or isinstance(path, Checkpoint):
        yield path or Checkpoint(None, model, seed)
        return
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"checkpoint must be a file's path, got {path!r}")
    path = Path(path)
    files.check_file(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(locks.locked(_beside(path, "lock")))
        except locks.Busy:
            raise _refusal(path, "is in use by another run") from None
        checkpoint = Checkpoint(path, model, seed, bool(allow_edits))
        stack.callback(checkpoint.save)
        yield checkpoint


def begun_with(checkpoint: PathLike | Checkpoint | None, run: str, *keys: str) -> Any:
    """What a saved run holds under these nested keys, or None if there is no such thing.

    A default that the run was begun with must be known before the run can be set up. Whatever is
    wrong with the file is left for `opened` to say.
    """
    if not isinstance(checkpoint, str | os.PathLike | Checkpoint):
        return None
    try:
        if isinstance(checkpoint, Checkpoint):
            found = checkpoint.runs[run]
        else:
            found = _read(Path(checkpoint))["runs"][run]
        for key in keys:
            found = dict(found[1:])[key]
        return unpack(found, {})
    except (ValueError, LookupError, TypeError):
        return None


def _refusal(path: Path | None, problem: str) -> Refused:
    return Refused(f"the checkpoint {path} {problem}; it was left as it is")


def _beside(path: Path, purpose: str) -> Path:
    real = path.resolve()
    return real.with_name(f".{real.name}.mcstats-{purpose}")


def _read(path: Path) -> dict[str, Any]:
    from mcstats.storage.checkpoint_migrations import upgraded

    if not path.is_file():
        raise _refusal(path, "is not an ordinary file")
    try:
        with path.open("rb") as file:
            header = file.readline(_LONGEST_HEADER)
            if not _MAGIC.startswith(header[: len(_MAGIC)]):
                raise _refusal(path, "is not a checkpoint of mcstats")
            content = file.read()
    except OSError as error:
        raise _refusal(path, f"cannot be read: {error.strerror}") from None
    try:
        about = json.loads(header)
        version = about["mcstats_checkpoint"]
        if version <= CHECKPOINT_FORMAT and about["sha256"] == hashlib.sha256(content).hexdigest():
            body = json.loads(content)
            return {
                "model": str(body["model"]),
                "seed": int(body["seed"]),
                "runs": upgraded({**body["runs"]}, version),
            }
        is_newer = version > CHECKPOINT_FORMAT
    except (ValueError, LookupError, TypeError, RecursionError):
        is_newer = False
    if is_newer:
        problem = f"has the newer format {version}, and this mcstats reads {CHECKPOINT_FORMAT}"
        raise _refusal(path, problem)
    raise _refusal(path, "is truncated or damaged")


def _write(path: Path, body: dict[str, Any]) -> None:
    content = json.dumps(body, separators=(",", ":")).encode() + b"\n"
    about = {"mcstats_checkpoint": CHECKPOINT_FORMAT, "sha256": hashlib.sha256(content).hexdigest()}
    # One name for the scratch file, so that a crash's leftover is cleared by the next save.
    scratch = _beside(path, "saving")
    with files.replacing(path.resolve(), scratch), scratch.open("wb") as file:
        file.write(json.dumps(about).encode() + b"\n" + content)
        file.flush()
        os.fsync(file.fileno())

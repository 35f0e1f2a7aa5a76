"""A checkpoint that is in use: what it holds, and when it is saved."""

import dataclasses
import logging
import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from mcstats.runtime import files, locks
from mcstats.runtime.seeds import Seed, checked_seed, resolve_seed
from mcstats.runtime.warning_codes import Coded
from mcstats.storage.checkpoint_files import CheckpointFile, Contents, Unreadable, beside, line_of
from mcstats.storage.packing import pack, unpack

PathLike = str | os.PathLike[str]
R = TypeVar("R", bound=Any)

#: Summaries are saved this often, and calls more often, as they are only added.
SAVE_SECONDS, _SAVE_CALLS_SECONDS = 2.0, 0.5
#: A file keeps no more calls once it has this many, or this many bytes of them.
MOST_CALLS, MOST_BYTES_OF_CALLS = 1_000_000, 100 * 2**20
# A large file is saved less often, so that saving takes at most this share of the time.
_MOST_TIME_SAVING = 0.05


class Refused(ValueError):
    """The file is not this run's checkpoint."""


class Checkpoint:
    """The saved runs of one model and seed, by name. With no `path`, it only holds the seed."""

    def __init__(
        self, path: Path | None, model: str, seed: int | None, allows_edits: bool = False
    ) -> None:
        self.path, self.allows_edits = path, allows_edits
        self._file = None if path is None else CheckpointFile(path)
        if self._file and os.path.lexists(self._file.path):
            self._contents = self._read(self._file, model, seed)
        else:
            self._contents = Contents(model, resolve_seed(seed))
        self.seed, self.runs = self._contents.seed, self._contents.runs
        self._count = sum(len(x["rows"]) for each in self._contents.calls.values() for x in each)
        self._changed: dict[str, Callable[[], Any]] = {}
        self._new_calls = bytearray()
        self._saved_at, self._save_took = -math.inf, 0.0
        self._failure: str | None = None
        self._saving = threading.Lock()
        self._reminder: threading.Timer | None = None

    def _read(self, file: CheckpointFile, model: str, seed: int | None) -> Contents:
        try:
            found = file.read()
        except Unreadable as problem:
            raise self.refusal(str(problem)) from None
        # The command names a function with its parameters, which the library does not know.
        bare, full = sorted([found.model, model], key=len)
        if bare not in (full, full.partition("(")[0]):
            raise self.refusal(f"is from the model {found.model}, not {model}")
        if seed is not None and seed != found.seed:
            raise self.refusal(f"is from the seed {found.seed}, not {seed}")
        return dataclasses.replace(found, model=model)

    def refusal(self, problem: str) -> Refused:
        return _refusal(self.path, problem)

    def calls_of(self, name: str) -> list[dict[str, Any]]:
        """The lines that hold a run's calls. They are handed over only once."""
        return self._contents.calls.pop(name, [])

    def add_calls(self, name: str, calls: dict[str, Any]) -> bool:
        """Whether there was room for them."""
        assert self._file is not None
        size = self._file.bytes_of_calls + len(self._new_calls)
        if self._count >= MOST_CALLS or size >= MOST_BYTES_OF_CALLS:
            return False
        with self._saving:
            if not self._new_calls:  # the next call may take hours
                self._reminder = threading.Timer(2 * _SAVE_CALLS_SECONDS, self._save_calls)
                self._reminder.daemon = True
                self._reminder.start()
            self._new_calls += line_of({"run": name, **calls})
        self._count += len(calls["rows"])
        return True

    def put(self, name: str, run: Callable[[], Any]) -> None:
        """Note that a run has changed. At the next save, this says where it stands."""
        with self._saving:
            self._changed[name] = run
            if self._new_calls and name not in self.runs:  # its calls are of no use without it
                self._saved_at = -math.inf

    def save_if_due(self) -> None:
        usual = _SAVE_CALLS_SECONDS if self._new_calls else SAVE_SECONDS
        if time.monotonic() - self._saved_at >= max(usual, self._save_took / _MOST_TIME_SAVING):
            self.save()

    def save(self) -> None:
        if self._file is None or not self._changed:
            return
        self._saved_at = time.monotonic()
        try:
            with self._saving:
                if self._reminder:
                    self._reminder.cancel()
                self.runs |= {name: pack(run(), {}) for name, run in self._changed.items()}
                self._file.save(self._contents, list(self._changed), bytes(self._new_calls))
                self._changed, self._new_calls, self._failure = {}, bytearray(), None
        except OSError as error:  # the draws so far are worth more than the checkpoint
            problem = Coded(
                "checkpoint_not_saved",
                f"The checkpoint {self.path} could not be saved ({error.strerror}). The last good "
                "one, if there was one, is still in place.",
            )
            if self._failure is None:
                logging.getLogger("mcstats").warning(problem)
            self._failure = problem
        self._save_took = time.monotonic() - self._saved_at

    def _save_calls(self) -> None:
        """On another thread, which must not ask a run where it stands. `save` reports any error."""
        with self._saving, suppress(OSError):
            if self._file and self._new_calls and self._changed.keys() <= self.runs.keys():
                self._file.save(self._contents, [], bytes(self._new_calls))
                self._new_calls = bytearray()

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
            stack.enter_context(locks.locked(beside(path, "lock")))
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
            found = CheckpointFile(Path(checkpoint)).read().runs[run]
        for key in keys:
            found = dict(found[1:])[key]
        return unpack(found, {})
    except (Unreadable, ValueError, LookupError, TypeError):
        return None


def _refusal(path: Path | None, problem: str) -> Refused:
    return Refused(f"the checkpoint {path} {problem}; it was left as it is")

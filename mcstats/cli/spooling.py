"""Keeping a run's draws as it goes, so that they can be saved without being simulated again."""

import os
import pickle
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

from mcstats.engine import frames
from mcstats.engine.sample import blocks_of, check_columns_known
from mcstats.engine.source import Source
from mcstats.runtime.text import printable
from mcstats.runtime.workers import Workers, open_pool
from mcstats.samplers.columns import Draws
from mcstats.samplers.streams import Streams


class Spool:
    """A file with no name, beside `path`. If it cannot be written, the run still goes on."""

    def __init__(self, streams: Streams, path: Path) -> None:
        self.streams, self.path = streams, path
        self._failure: OSError | None = None
        #: How many draws came before each block.
        self._starts: list[int] = []
        try:
            # The folder for temporary files may be in memory.
            folder = next(x for x in path.resolve().parents if x.is_dir())
            self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        except OSError as error:
            self._failure = error

    def add(self, start: int, draws: Draws) -> None:
        try:
            if self._failure is None:
                pickle.dump(draws, self._file, pickle.HIGHEST_PROTOCOL)
                self._file.flush()
                self._starts.append(start)
        except OSError as error:
            self._failure = error
            with suppress(OSError):
                self._file.close()  # the report needs the space

    def save(self, n: int, seed: int, workers: Workers) -> None:
        """Write the run's `n` draws to `path`."""
        if self._failure:
            raise self._failure
        with self._file, open_pool(workers) as pool:
            frames.check_draws_file(self.path)
            check_columns_known(self.streams.info)
            if resumed := next(iter(self._starts), n):
                if self.streams.info.is_external:
                    raise ValueError(f"the checkpoint had no room for all its {resumed:,} draws")
                text = f"The checkpoint has no draws, so its {resumed:,} are being made again."
                print(text, file=sys.stderr)
            earlier = blocks_of(Source(self.streams, seed), resumed, pool, progress=True)
            frames.write(frames.frames(chain(earlier, self._blocks())), self.path)

    def rescue(self) -> None:
        """Write what an unfinished run has drawn, and say where. It replaces no file."""
        if self._failure or not self._starts or self.streams.info.open_outputs:
            return
        stem, dot, ending = self.path.name.partition(".")
        others = (self.path.with_name(f"{stem}-unfinished-{k}{dot}{ending}") for k in count(1))
        path = next(x for x in chain([self.path], others) if not os.path.lexists(x))
        try:
            frames.write(frames.frames(self._blocks()), path)
            resumed = ", since the checkpoint," if self._starts[0] else ""
            text = f"The draws that were finished{resumed} are in {path}."
        except (OSError, ValueError) as error:
            text = f"The finished draws could not be saved to {path}: {error}"
        print(printable(text), file=sys.stderr)

    def _blocks(self) -> Iterator[Draws]:
        self._file.seek(0)
        for _ in self._starts:
            yield pickle.load(self._file)

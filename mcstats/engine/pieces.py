"""The pieces in which a block is drawn, and drawing one, here or on a worker."""

import pickle
import time
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, NamedTuple

from mcstats.engine.jobs import Job
from mcstats.engine.source import Order
from mcstats.runtime.errors import OutOfTime, SamplerError
from mcstats.runtime.keywords import option
from mcstats.samplers.calls import Calls
from mcstats.samplers.streams import Stream


class Extent(Enum):
    #: All of it, which gives a `Drawn`.
    BLOCK = auto()
    #: One stream's, which gives a `Share`.
    SHARE = auto()
    #: Some of one stream's calls, which gives only their `Audit`, if they had one.
    SLICE = auto()


class Piece(NamedTuple):
    """Of the block in `order`, for the streams that have `calls`."""

    order: Order
    calls: Mapping[Stream, Calls]
    extent: Extent = Extent.BLOCK
    is_last: bool = True


class Answer(NamedTuple):
    value: Any
    #: The piece's own, or their copies from another process.
    calls: Mapping[Stream, Calls]
    seconds: float


@dataclass(frozen=True)
class Task:
    """A chain's state that `travels` to another process is pickled both ways."""

    job: Job[Any]
    travels: bool = False

    def __call__(self, piece: Piece) -> Answer:
        began = time.perf_counter()
        try:
            if piece.extent is Extent.BLOCK:
                value = self.job(piece.order, piece.calls)
            else:
                value = self._part(piece)
        except (SamplerError, OutOfTime) as error:
            if self.job.source.is_copy:  # the calls that were finished must get back too
                vars(error)["calls"] = piece.calls
            raise
        return Answer(value, piece.calls, time.perf_counter() - began)

    def _part(self, piece: Piece) -> Any:
        [(stream, calls)] = piece.calls.items()
        block, state = piece.order.block, piece.order.states[stream]
        if piece.extent is Extent.SLICE:
            return self.job.slice(block, stream, calls)
        share = self.job.share(block, stream, pickle.loads(state) if self.travels else state, calls)
        return share._replace(state=packed(share.state)) if self.travels else share


def calls_before(error: BaseException) -> Mapping[Stream, Calls]:
    """Those of the piece that met this `error` in another process."""
    calls: Mapping[Stream, Calls] = vars(error).pop("calls", {})
    return calls


def packed(state: Any) -> bytes:
    from mcstats.runtime.pickling import dumps

    try:
        return dumps(state)
    except Exception as error:
        raise ValueError(
            f"the chain's state cannot be sent to other processes ({error}): keep only plain data "
            f"in it, run it without workers, or give {option('chains', 1)}"
        ) from None

"""The calls that a study makes in this process before its run, such as those of a pilot."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mcstats.engine.edits import Edits
from mcstats.engine.resuming import unless_damaged
from mcstats.engine.stored_log import StoredLog
from mcstats.runtime.seeds import Block, Purpose
from mcstats.samplers.base import Sampler
from mcstats.samplers.calls import Calls
from mcstats.storage.checkpoints import Checkpoint
from mcstats.storage.packing import unpack

_ALL = Block((Purpose.PILOT,), 0, 0, 1, 1)


@contextmanager
def kept_in(checkpoint: Checkpoint, name: str, model: Sampler, calls: Calls) -> Iterator[None]:
    """Have the `calls` go on from those that the checkpoint holds, and add to them."""
    edits = Edits(model.definition)

    def stored() -> dict[str, Any]:
        return {"calls": log.stored(), **edits.stored()}

    def on_made(*_: object) -> None:
        if name not in checkpoint.runs:
            edits.after_drawing()
        checkpoint.put(name, stored)

    log = StoredLog(checkpoint, name, on_made)
    if name in checkpoint.runs:
        with unless_damaged(checkpoint):
            run = unpack(checkpoint.runs[name], {})
            edits.check(checkpoint, run, draws_differ=False)
            log.load(run["calls"])

    def collect() -> None:
        log.collect(None, _ALL, calls)
        log.save_if_due()

    calls.known, calls.keeps, calls.on_progress = log.known(None), True, collect
    try:
        yield
    finally:
        collect()
        edits.after_drawing()
        calls.spent = log.spent

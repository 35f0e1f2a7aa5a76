"""A log of calls that a checkpoint keeps."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from mcstats.engine.log import Log
from mcstats.runtime.seeds import Block
from mcstats.samplers.calls import Spent, Stretch
from mcstats.samplers.stored_rows import restored, stored
from mcstats.storage.checkpoints import Checkpoint


class StoredLog(Log):
    """While it `is_whole`, the file has every call, and so the run needs to save nothing else.

    After that, the run saves its summaries, and with them the calls that are not yet in those.
    """

    def __init__(
        self,
        checkpoint: Checkpoint,
        name: str,
        on_made: Callable[[str | None, Block, Stretch], None],
    ) -> None:
        super().__init__()
        self.checkpoint, self.name, self._on_made = checkpoint, name, on_made
        self.is_whole = True
        #: Whether the run wants to see the first calls, even if the file has no room for them.
        self.is_watched = True

    @property
    def is_stored(self) -> bool:
        return self.is_whole

    def wants(self, block: Block) -> bool:
        return self.is_whole or self.is_watched or block.keep < block.size

    def made(self, stream: str | None, block: Block, stretch: Stretch) -> None:
        if self.is_whole:
            self.is_whole = self.checkpoint.add_calls(self.name, _line(stream, stretch))
        self._on_made(stream, block, stretch)

    def save_if_due(self) -> None:
        self.checkpoint.save_if_due()

    def stored(self) -> dict[str, Any]:
        uncounted = [] if self.is_whole else [_line(*x) for x in self.stretches()]
        return {**vars(self.spent), "uncounted": json.dumps(uncounted)}

    def load(
        self,
        calls: Mapping[str, Any] | None,
        *,
        is_whole: bool = True,
        keeps_failures: bool = False,
    ) -> None:
        """From what was `stored`. Unless it `keeps_failures`, those calls are to be made again."""
        lines, self.is_whole = self.checkpoint.calls_of(self.name), is_whole
        if calls is None:
            return
        for line in [*(lines if is_whole else ()), *json.loads(calls["uncounted"])]:
            self.add(line["stream"], stretch_of(line))
        # The latest calls may have been saved without the count.
        self.spent.add(Spent(max(calls["calls"], len(self)), calls["seconds"]))
        # Calls that failed from the start, or in an outage, show nothing of the model.
        outage, self.outage = self.outage, None
        for number, stream in list(self.failures):
            if outage or not (keeps_failures and self.example(stream)):
                self.drop(stream, range(number, number + 1))
                del self.failures[number, stream]


def stretch_of(line: Mapping[str, Any]) -> Stretch:
    return Stretch(line["first"], restored(line["rows"]), line["inputs"])


def _line(stream: str | None, stretch: Stretch) -> dict[str, Any]:
    first, rows, inputs = stretch
    return {"stream": stream, "first": first, "inputs": inputs, "rows": stored(rows)}

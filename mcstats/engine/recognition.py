"""Telling whether a model is the one that began a checkpoint, by making a few draws again."""

from collections.abc import Mapping
from typing import Any

from mcstats.designs.tally import Tally
from mcstats.engine.digests import digest
from mcstats.engine.extremes import Extreme, most_extreme
from mcstats.engine.first_draws import FirstBlocks, FirstCalls, drawn_again
from mcstats.engine.pieces import Piece
from mcstats.engine.run import Run
from mcstats.engine.source import Order, Source
from mcstats.runtime.fingerprints import may_draw
from mcstats.runtime.seeds import Block
from mcstats.runtime.workers import Pool
from mcstats.samplers.calls import Calls, Spent
from mcstats.samplers.columns import Draws
from mcstats.samplers.functions import Scalar

# The most extreme draw is made again if it lies so many standard deviations out, and if the block
# that holds it is a small share of the run, and quick to draw.
_OUTLYING, _MOST_SHARE_REDRAWN, _MOST_SECONDS_REDRAWN = 4, 0.25, 5


class KnownDraws:
    """Those by which a model is known. The calls that are made for it are added to `spent`."""

    def __init__(self, source: Source, spent: Spent) -> None:
        self.source, self.spent = source, spent
        self.first_blocks, self.first_calls = FirstBlocks(), FirstCalls(source, [])
        self.extreme: Extreme | None = None

    def note_block(self, run: Run, latest: Tally) -> None:
        if (info := self.source.info).is_independent:
            columns = latest.columns, run.total.tally.columns
            self.extreme = most_extreme(self.extreme, run.position, *columns, info.is_numbered)

    def stored(self) -> dict[str, Any]:
        return {
            "first_draws": self.first_blocks.digests,
            "first_calls": self.first_calls.stored(),
            "extreme": self.extreme and list(self.extreme),
        }

    def differ(self, stored: Mapping[str, Any], pool: Pool, deadline: float | None) -> bool:
        self.first_calls = FirstCalls(self.source, stored["first_calls"])
        pairs = zip(stored["first_draws"], self.first_blocks.digests, strict=False)
        if any(a != b for a, b in pairs) or self.first_calls.differ(pool, deadline, self.spent):
            return True
        extreme = stored["extreme"] and Extreme(*stored["extreme"])
        if extreme and self._is_worth_redrawing(extreme) and not self._comes_again(extreme, pool):
            return True
        self.extreme = extreme
        return False

    def differ_from_earlier_format(self, stored: Mapping[str, Any], first_block: Draws) -> bool:
        """Some models can then be known only by their name and their code."""
        names = self.source.streams.samplers
        if not stored["first_draws"] or any(map(self._had_other_draws, names)):
            return False
        return bool(stored["first_draws"][0] != digest(first_block, is_exact=True))

    def _had_other_draws(self, name: str | None) -> bool:
        sampler, info = self.source.streams.samplers[name], self.source.streams.infos[name]
        if isinstance(sampler, Scalar):
            return sampler.is_synchronised
        return info.is_seeded or bool(info.calls_per_draw and may_draw(sampler.definition))

    def _is_worth_redrawing(self, extreme: Extreme) -> bool:
        info, spent, draws = self.source.info, self.spent, extreme.block["keep"]
        calls = draws * info.calls_per_draw
        if info.is_external or (spent.is_slow and calls > 1):
            return False
        seconds = draws * self.first_blocks.seconds_a_draw
        if spent.calls:
            seconds = calls * spent.seconds / spent.calls
        is_small = draws <= _MOST_SHARE_REDRAWN * extreme.n
        return extreme.distance > _OUTLYING and is_small and seconds < _MOST_SECONDS_REDRAWN

    def _comes_again(self, extreme: Extreme, pool: Pool) -> bool:
        block, streams = Block(**extreme.block), self.source.streams.all
        calls = {x: Calls(first=self.source.numbers(block, x).start) for x in streams}
        piece = Piece(Order(block, dict.fromkeys(streams)), calls)
        [answer] = drawn_again(self.source, pool, [piece], None, self.spent)
        return extreme.is_among(answer.value.summary)

"""Stopping over several streams: some drop out after each block, until one is left."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from mcstats.naming.parser import Query
from mcstats.runtime.keywords import keyword
from mcstats.runtime.text import listing
from mcstats.samplers.rivals import LEAST_BLOCK
from mcstats.statistics.intervals import ConfidenceInterval
from mcstats.statistics.outputs import Outputs
from mcstats.statistics.selection import Estimand, Selection
from mcstats.statistics.smooth import Smooth
from mcstats.stopping.criteria import Criteria
from mcstats.stopping.precision import ABSENT_LOOKS, Intervals, Look, RuleState, StoppingRule
from mcstats.summaries.standings import Standings


class Race(StoppingRule, ABC):
    """A subclass says who has lost. `first_look` counts the draws of all the streams."""

    @abstractmethod
    def losers(
        self, running: Mapping[str, ConfidenceInterval], standings: Standings
    ) -> Mapping[str, str | None]:
        """The streams that are to draw no more, each with the one that it ties with, or None."""

    def is_look(self, state: RuleState, n: int) -> bool:
        return n >= self.first_look or 2 * n > self.criteria.cap

    def look(self, state: RuleState, look: Look) -> tuple[RuleState, str | None]:
        running = {x.name: y for x, y in look.intervals.items() if x.name not in state.dropped}
        standings, dropped = look.tally.units, dict(state.dropped)
        if look.n >= self.first_look:
            self._check_values(running, standings)
            dropped |= self.losers(running, standings)
        after, left = RuleState(look.n, dropped=dropped), len(look.intervals) - len(dropped)
        if left == 1:
            return after, "decided"
        return after, None if self._has_room(look.n, LEAST_BLOCK * left) else "max_n"

    def is_out_of_patience(self, standings: Standings) -> bool:
        return standings.totals.n * len(standings.flags) >= ABSENT_LOOKS * self.first_look

    def draws_needed(self, state: RuleState, intervals: Intervals, n: int) -> int | None:
        return None

    def draws_expected(self, state: RuleState, intervals: Intervals, n: int) -> float | None:
        return None

    def status(self, state: RuleState, intervals: Intervals) -> str:
        return f"{len(intervals) - len(state.dropped):,} in the running"

    def _has_room(self, n: int, least: int) -> bool:
        """No block is cut short, so that a run with a higher cap can go on from any other."""
        next_block = max(least, n // 20)
        if n < self.first_look:  # none has been dropped, and blocks may still be doubling
            next_block = max(next_block, min(n, self.first_look - n))
        return n + next_block <= self.criteria.cap

    def _check_values(
        self, running: Mapping[str, ConfidenceInterval], standings: Standings
    ) -> None:
        lacking = [name for name, x in running.items() if math.isnan(x.value)]
        if lacking and self.is_out_of_patience(standings):
            raise ValueError(
                f"the option {lacking[0]!r} has no value after {standings.totals.n:,} draws: its "
                "target was always missing, or divides by zero"
            )


@dataclass(frozen=True, kw_only=True)
class OneOfEach(Selection):
    """The one statistic of each stream that the `criteria` make a target, under its name."""

    criteria: Criteria
    _chosen: dict[tuple[str | None, Outputs], Estimand] = field(default_factory=dict, init=False)

    def estimands(self, outputs: Outputs) -> list[Estimand]:
        each = list(outputs.by_stream().items())
        for stream, own in each:
            if (stream, own) not in self._chosen:
                try:
                    self._chosen[stream, own] = self._target(str(stream), own)
                except ValueError as error:
                    raise ValueError(f"for the option {stream!r}, {error}") from None
        return [self._chosen[x] for x in each]

    def with_named(self, outputs: Outputs, queries: Iterable[Query]) -> Outputs:
        return outputs  # the streams have picked whatever was named

    def _target(self, stream: str, outputs: Outputs) -> Estimand:
        # Taken as if it might have gaps, a statistic has the same terms in every stream.
        own = Selection(replace(self.request, omits=True), self.model, stream)
        # A target names an output, even if an option has the same name.
        listed = [replace(x, key=replace(x.key, stream=None)) for x in own.estimands(outputs)]
        _, targets = self.criteria.applied(listed, None)
        if len(targets) != 1:
            raise ValueError(
                "options are ranked by one statistic, and there are "
                f"{listing(x.name for x in targets)}: choose one with {keyword('target')}"
            )
        [target] = targets
        if not isinstance(target.statistic, Smooth):
            raise ValueError(
                f"{target.name!r} is not a mean, a probability, a ratio or a function of those, "
                "and only those can be ranked. In place of a quantile, try the chance of passing "
                "a value, such as '> 30'"
            )
        return Estimand(replace(target.key, stream=stream), stream, target.statistic)

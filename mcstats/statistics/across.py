"""What a comparison estimates: each rival's differences from the first, and its own figures."""

from collections.abc import Iterable
from dataclasses import replace

from mcstats.naming.keys import Key
from mcstats.naming.parser import Query
from mcstats.statistics.base import Statistic
from mcstats.statistics.curves import CurveMean
from mcstats.statistics.differences import difference
from mcstats.statistics.outputs import Outputs
from mcstats.statistics.selection import Estimand, Selection
from mcstats.statistics.smooth import Mean


class Differences(Selection):
    def estimands(self, outputs: Outputs) -> list[Estimand]:
        shared = outputs.by_stream(merged=True)[None]
        own = {
            rival: Selection(self.request, self.model, rival).estimands(shared)
            for rival in self.model.rivals
        }
        baseline, *others = own

        def name(x: Estimand) -> str:
            return str(x.key.stream) if len(own[baseline]) == 1 else f"{x.key.stream} {x.name}"

        found = []
        for rival in others:
            for x, base in zip(own[rival], own[baseline], strict=True):
                key, statistic = replace(x.key, baseline=baseline), _less(x, base)
                found.append(Estimand(key, name(x), statistic, is_target=x.is_target))
        for estimands in own.values():
            found += [replace(x, name=name(x), is_target=False, is_aside=True) for x in estimands]
        return found

    def with_named(self, outputs: Outputs, queries: Iterable[Query]) -> Outputs:
        return outputs  # the streams have picked whatever was named


def _less(rival: Estimand, baseline: Estimand) -> Statistic:
    """A difference of means is the mean of the differences, which a block has as a column."""
    column = Key(rival.key.stream, rival.key.output, baseline=baseline.key.stream)
    if rival.is_mean:
        return Mean(column)
    if type(rival.statistic) is CurveMean:
        return CurveMean(column)
    return difference(rival.statistic, baseline.statistic)

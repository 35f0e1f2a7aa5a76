"""The regenerative method: each group of a process's whole cycles is a unit."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mcstats.designs.base import Bound, Design
from mcstats.designs.independent import delta_interval, joint_moments
from mcstats.designs.tally import Needs, Tally, merged
from mcstats.games.process import STEPS, VISITS
from mcstats.naming.statistics import StatisticName
from mcstats.samplers.columns import Draws
from mcstats.statistics.base import ColumnKey, Rows, Statistic, Term, column_of
from mcstats.statistics.derived import Formula
from mcstats.statistics.intervals import ConfidenceInterval
from mcstats.statistics.outputs import Outputs
from mcstats.statistics.request import Request, title
from mcstats.statistics.selection import Estimand, Selection
from mcstats.statistics.smooth import Linear, Ratio, Smooth

# The share of a label that is never visited. It stands in for those that a block lacks.
_UNVISITED: tuple[ColumnKey, ColumnKey] = (VISITS, (VISITS, "none"))
_ONLY_SHARES = "an mc.Process counts visits, so it has shares, and ratios and functions of those"


class Share(Ratio):
    label = "share"
    is_probability = True

    def __init__(self, label: str) -> None:
        super().__init__(Term(label), Term(VISITS))


class Rate(Ratio):
    label = "mean per step"

    def __init__(self, total: str) -> None:
        super().__init__(Term(total), Term(STEPS))


class Shares(Selection):
    """Each total's mean per step, and each label's share of the visits."""

    def of_output(self, output: str, outputs: Outputs, *, is_used: bool) -> Iterator[Estimand]:
        if output not in (STEPS, VISITS):
            yield self.of_label(output)

    def of_label(self, label: str) -> Estimand:
        listed = self.request.statistics
        is_asked = label in listed or None in listed or not listed
        is_target = is_asked and label not in self.model.impossible
        return replace(super().of_label(label), is_target=is_target)

    def mean(self, output: str) -> Smooth:
        return Rate(output) if output in self.model.totals else Share(output)

    def part(
        self, formula: Formula, output: str, name: StatisticName, outputs: Outputs
    ) -> Statistic:
        if name.kind != "mean":
            raise ValueError(f"derived {formula.name!r} reads a {str(name)!r}, but {_ONLY_SHARES}")
        return super().part(formula, output, name, outputs)

    def why_no_target(self, n: int) -> str:
        return f"the process visited no label in {n:,} steps"


class Regenerative(Design):
    # Four blocks at least: the groups of just one are too few to know their variance.
    guard_from = 60_000
    is_joint = True

    def outputs(self, draws: Draws) -> Outputs:
        numeric = STEPS, VISITS, *self.model.totals
        return Outputs(numeric, tuple(str(x) for x in draws if x not in numeric))

    def selection(self, request: Request) -> Selection:
        if others := [title(x) for x in request.asked if x != StatisticName("mean")]:
            raise ValueError(
                f"{_ONLY_SHARES}, but no {others[0]!r}: for that, write the model as an mc.Chain"
            )
        if request.weights:
            raise ValueError(f"{_ONLY_SHARES}, but no weights: write the model as an mc.Chain")
        return Shares(replace(request, omits=False), self.model)

    def summarise(self, rows: Rows, start: int, needs: Needs) -> Tally:
        wanted = {**needs.joint, 2: [_UNVISITED, *needs.joint.get(2, ())]}
        return Tally(int(np.sum(column_of(rows, STEPS))), joint=joint_moments(rows, wanted))

    def merge(self, total: Tally | None, block: Tally, needs: Needs) -> Tally:
        return Tally(total.n + block.n, joint=merged(total.joint, block.joint)) if total else block

    def delta_method(
        self, total: Tally, statistic: Smooth, level: float, bound: Bound
    ) -> tuple[ConfidenceInterval, Linear]:
        def possible_bound(part: Smooth, value: float) -> float | None:
            return None if self._is_ruled_out(part) else bound(part, value)

        joint = total.joint[len(statistic.keys)]
        row = statistic.keys if statistic.keys in joint.rows else _UNVISITED
        return delta_interval(joint, row, statistic, level, self.sequential, possible_bound)

    def interval(self, total: Tally, statistic: Statistic, level: float) -> ConfidenceInterval:
        if self._is_ruled_out(statistic):
            return ConfidenceInterval("share", 0.0, 0.0, 0.0, 0.0, 0.0, "ruled out")
        found = super().interval(total, statistic, level)
        return found if math.isinf(found.half_width) else found.clipped()

    def trials(self, total: Tally) -> int:
        return total.joint[2].n

    def std(self, total: Tally, statistic: Statistic, interval: ConfidenceInterval) -> float:
        """That of the independent steps which would give the same error."""
        return interval.standard_error * math.sqrt(total.n)

    def _is_ruled_out(self, statistic: Statistic) -> bool:
        return isinstance(statistic, Share) and statistic.keys[1] in self.model.impossible

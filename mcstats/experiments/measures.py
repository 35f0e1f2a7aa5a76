"""The performance measures of a study of methods, as statistics of its replications."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mcstats.designs.base import Inspection
from mcstats.designs.independent import Independent
from mcstats.designs.tally import Needs, Tally
from mcstats.naming.keys import Key, Output
from mcstats.naming.statistics import StatisticName
from mcstats.samplers.columns import Draws
from mcstats.samplers.trials import FAILURE, PARTS, SEED, column
from mcstats.statistics.base import MomentCondition, Rows, Statistic, Term
from mcstats.statistics.intervals import ConfidenceInterval
from mcstats.statistics.outputs import Outputs
from mcstats.statistics.pooled import Pooled
from mcstats.statistics.request import Request
from mcstats.statistics.selection import Estimand, Selection
from mcstats.statistics.smooth import Linear, Mean, Means, Smooth, StandardDeviation
from mcstats.summaries.failures import FailureCounts

_MOST_MESSAGES = 3


class RootMeanSquare(Smooth):
    label = "root mean square"
    is_nonnegative = True

    def __init__(self, output: Output) -> None:
        self.terms = (Term(output, "square", np.square),)

    @property
    def conditions(self) -> list[MomentCondition]:
        return [MomentCondition(self.outputs[0], order=4)]

    def linearise(self, means: Means) -> Linear:
        root = math.sqrt(means.values[0])
        return Linear(root, [0.5 / root if root else 0.0])


#: Each measure, as a statistic of one part of a method's answers.
MEASURES: dict[str, tuple[Any, str]] = {
    "bias": (Mean, "error"),
    "empirical_se": (StandardDeviation, "error"),
    "model_se": (RootMeanSquare, "standard error"),
    "rmse": (RootMeanSquare, "error"),
    "coverage": (Mean, "covers"),
    "power": (Mean, "rejects"),
}


@dataclass(frozen=True, kw_only=True)
class Measures(Selection):
    methods: tuple[str, ...]

    @property
    def may_centre(self) -> bool:
        return True

    def estimands(self, outputs: Outputs) -> list[Estimand]:
        found = []
        for method in self.methods:
            for measure, (kind, part) in MEASURES.items():
                statistic = kind(column(method, part))
                statistic = statistic if kind is Mean else Pooled(statistic)
                key = Key(None, method, StatisticName(measure))
                found.append(Estimand(key, str(key), statistic))
        return found


@dataclass(frozen=True, kw_only=True)
class Replications(Independent):
    """Independent draws, beside which each method's failures are counted."""

    methods: tuple[str, ...]

    def selection(self, request: Request) -> Selection:
        return Measures(request, self.model, methods=self.methods)

    def outputs(self, draws: Draws) -> Outputs:
        return Outputs(tuple(column(x, part) for x in self.methods for part in PARTS))

    def summarise(self, rows: Rows, start: int, needs: Needs) -> Tally:
        aside = [SEED, *(column(x, FAILURE) for x in self.methods)]
        found = super().summarise({k: x for k, x in rows.items() if k not in aside}, start, needs)
        return replace(found, raw={key: rows[key] for key in aside})

    def merge(self, total: Tally | None, block: Tally, needs: Needs) -> Tally:
        counts = total.units if total else FailureCounts({})
        for method in self.methods:
            counts = counts.extended(method, block.raw[column(method, FAILURE)], block.raw[SEED])
        return replace(super().merge(total, block, needs), units=counts)

    def inspect(
        self, total: Tally, intervals: Sequence[tuple[Statistic, ConfidenceInterval]]
    ) -> Iterator[Inspection]:
        methods = (x for x in self.methods for _ in MEASURES)
        for method, (warnings, _) in zip(methods, super().inspect(total, intervals), strict=True):
            commonest = total.units.commonest(method, _MOST_MESSAGES)
            yield Inspection(warnings, {"extras": {"failures": commonest}})


def standard_error_of_spread(value: float, found: float, n: int) -> float:
    """That of an empirical standard error: Morris, White and Crowther's, if it may be trusted.

    Theirs is for normal estimates. The delta method's, which was `found`, stands where it is the
    larger by four standard errors, as heavy tails make it.
    """
    if n < 2:
        return found
    normal = value / math.sqrt(2 * (n - 1))
    return found if found > normal * (1 + math.sqrt(24 / n)) else normal

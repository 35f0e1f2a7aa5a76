"""Ratios of totals, such as cost per customer or a label's share of visits, by the delta method."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcstats.games.process import STEPS, VISITS
from mcstats.inference.estimator import Estimator, Tally
from mcstats.inference.means import Means
from mcstats.runtime.text import listing
from mcstats.runtime.warning_codes import Coded
from mcstats.samplers.base import Draws, numbers_of
from mcstats.statistics.intervals import Reading, t_reading, unbounded
from mcstats.summaries.regressions import Regressions

#: Each ratio's name, with the outputs whose totals are its top and its bottom.
Pairs = dict[str, tuple[str, str]]

# The delta method is taken to hold once the bottom is this many standard errors from zero.
LEAST_DENOMINATOR_Z = 5

ZERO_DENOMINATOR = Coded("denominator_near_zero", "the total that it divides by is zero")
SMALL_DENOMINATOR = Coded(
    "denominator_near_zero", "the total that it divides by can hardly be told from zero"
)


def checked_ratios(ratios: object) -> Pairs:
    if not (
        isinstance(ratios, Mapping)
        and ratios
        and all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in ratios.values())
    ):
        raise ValueError(f"ratios must be a dict of name: (top, bottom), got {ratios!r}")
    return {str(name): (str(top), str(bottom)) for name, (top, bottom) in ratios.items()}


def check_names(ratios: Pairs, outputs: list[str], *, more_may_appear: bool = False) -> None:
    for name, pair in ratios.items():
        if name in outputs:
            raise ValueError(f"the ratio {name!r} has the name of an output: give it another")
        if (unknown := [x for x in pair if x not in outputs]) and not more_may_appear:
            raise ValueError(
                f"the ratio {name!r} needs {unknown[0]!r}, which is not among the outputs "
                f"{listing(outputs)}"
            )


def ratios_first(ratios: Pairs, outputs: list[str]) -> list[str]:
    """The default targets: the ratios, and the outputs that are not just their ingredients."""
    used = {name for pair in ratios.values() for name in pair}
    return [*ratios, *(name for name in outputs if name not in used)]


class Ratios(Means):
    """The means of independent draws, and ratios of them."""

    def __init__(self, ratios: Pairs, **settings: Any) -> None:
        super().__init__(**settings)
        self.ratios = ratios

    def summarise(self, draws: Draws, start: int) -> Tally:
        tally = super().summarise(draws, start)
        check_names(self.ratios, super().names(tally), more_may_appear=self.open_labels)
        return replace(tally, joint=_regressions(self.ratios, draws))

    def names(self, total: Tally) -> list[str]:
        return [*self.ratios, *super().names(total)]

    def default_targets(self, total: Tally) -> list[str]:
        return ratios_first(self.ratios, super().default_targets(total))

    def read(self, total: Tally, name: str, level: float) -> Reading:
        if name not in self.ratios:
            return super().read(total, name, level)
        return _ratio_reading("ratio", total.joint, name, level, self.sequential)


class Shares(Estimator):
    """Each label's share of a process's visits, as a ratio over groups of whole cycles."""

    # Four blocks at least: the groups of just one are too few to know their variance.
    first_look = 60_000
    counts_independent_draws = False

    def __init__(
        self, ratios: Pairs, *, sequential: bool, open_labels: bool, impossible: list[str]
    ) -> None:
        self.ratios = ratios
        self.sequential = sequential
        self.open_labels = open_labels
        self.impossible = impossible

    def summarise(self, draws: Draws, start: int) -> Tally:
        check_names(self.ratios, list(draws), more_may_appear=self.open_labels)
        shares: Pairs = {name: (name, VISITS) for name in draws if name not in (STEPS, VISITS)}
        # The first, which is never visited, stands in for the labels that this block lacks.
        joint = _regressions({VISITS: ("\0", VISITS)} | self.ratios | shares, draws)
        return Tally(int(np.sum(np.asarray(draws[STEPS]))), {}, joint)

    def names(self, total: Tally) -> list[str]:
        names: list[str] = total.joint.names[1:]
        if not names:
            raise ValueError(f"the process visited no label in {total.n:,} steps")
        return names

    def default_targets(self, total: Tally) -> list[str]:
        return [name for name in self.names(total) if name not in self.impossible]

    def could_appear(self, total: Tally) -> bool:
        return self.open_labels

    def read(self, total: Tally, name: str, level: float) -> Reading:
        if name in self.impossible:
            return Reading("share", 0.0, 0.0, 0.0, 0.0, 0.0, "ruled out")
        row = name if name in total.joint.rows else VISITS
        statistic = "ratio" if name in self.ratios else "share"
        found = _ratio_reading(statistic, total.joint, row, level, self.sequential)
        found = replace(found, std=found.standard_error * math.sqrt(total.n))
        if statistic == "ratio" or math.isinf(found.half_width):
            return found
        return replace(found, low=max(found.low, 0.0), high=min(found.high, 1.0))


def _regressions(ratios: Pairs, draws: Draws) -> Regressions:
    def column(name: str) -> NDArray[Any]:
        found = numbers_of(draws, name)
        return np.zeros(len(next(iter(draws.values())))) if found is None else found

    return Regressions.of({k: [column(bottom), column(top)] for k, (top, bottom) in ratios.items()})


def _ratio_reading(
    statistic: str, joint: Regressions, name: str, level: float, sequential: bool
) -> Reading:
    row, n = joint.rows[name], joint.n
    bottom, top = joint.mean[row].tolist()
    if not bottom:
        return unbounded(statistic, math.nan, ZERO_DENOMINATOR)
    units = float(joint.scale[row, 1]) / float(joint.scale[row, 0])
    squares, kurtosis = joint.spread(name, np.array([top / bottom]))
    std = math.sqrt(squares / max(n - 1, 1)) / abs(bottom) * units
    found = t_reading(
        statistic, top / bottom * units, std, kurtosis, n, level, sequential=sequential
    )
    found = replace(found, method=f"delta method, {found.method}")
    if abs(bottom) * n < LEAST_DENOMINATOR_Z * math.sqrt(joint.sums[row, 0, 0, 1, 1]):
        return replace(found, doubt=SMALL_DENOMINATOR)
    return found

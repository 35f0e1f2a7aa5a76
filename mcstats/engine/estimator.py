"""A list of statistics under one design."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from mcstats.designs.base import Design
from mcstats.designs.tally import Needs, Tally
from mcstats.engine.source import Order
from mcstats.naming.parser import owner_of
from mcstats.runtime.errors import DrawError
from mcstats.samplers.cells import MOST_CATEGORIES, too_many_categories
from mcstats.samplers.columns import Draws, copied
from mcstats.samplers.weights import weighted
from mcstats.statistics.base import Origins, Rows, column_of
from mcstats.statistics.intervals import ConfidenceInterval
from mcstats.statistics.outputs import Outputs
from mcstats.statistics.selection import Estimand, Selection
from mcstats.stopping.criteria import Criteria
from mcstats.stopping.precision import Intervals

_MOST_LISTS_KEPT = 8


class Summary(NamedTuple):
    """What is known of a block, or of a whole run."""

    tally: Tally
    outputs: Outputs
    #: The early draws from which centred terms are measured.
    origins: Origins
    #: A block's own, if they are to be saved.
    draws: Draws | None = None


class Estimands(NamedTuple):
    all: list[Estimand]
    targets: list[Estimand]
    aside: list[Estimand]
    needs: Needs


@dataclass(frozen=True)
class Estimator:
    """Holds no state of the run. If `joint`, the targets' intervals hold all at once."""

    design: Design
    selection: Selection
    criteria: Criteria
    joint: bool
    _lists: dict[Outputs, Estimands] = field(default_factory=dict, init=False)

    def estimands(self, outputs: Outputs) -> Estimands:
        """What is estimated of a model that has these outputs."""
        if (found := self._lists.get(outputs)) is None:
            of_label = self.selection.of_label if self.design.model.open_labels else None
            every = self.selection.estimands(self._with_named(outputs))
            listed, targets = self.criteria.applied([x for x in every if not x.is_aside], of_label)
            aside = [x for x in every if x.is_aside]
            needs = Needs.of(listed + aside, outputs.observed, self.selection.request.omits)
            if len(self._lists) >= _MOST_LISTS_KEPT:
                self._lists.clear()
            found = self._lists[outputs] = Estimands(listed, targets, aside, needs)
        return found

    def summarise(self, draws: Draws, order: Order, *, with_draws: bool = False) -> Summary:
        given, weights = draws, self.selection.request.weights
        if weights is not None:
            draws = weighted(draws, weights)
        outputs = self.design.outputs(draws)
        needs = self.estimands(outputs).needs
        if outputs.counters:
            named = self._with_named(outputs).numeric
            given = draws = draws | {name: column_of(draws, name) for name in named}
            outputs = outputs._replace(numeric=named)
        origins = needs.origins(draws) if order.origins is None else order.origins
        tally = self.design.summarise(needs.rows(draws, origins), order.block.start, needs)
        return Summary(
            tally.counting(draws), outputs, origins, copied(given) if with_draws else None
        )

    def merge(self, total: Summary | None, block: Summary) -> Summary:
        """Raises `DrawError` if there are now too many categories."""
        outputs = total.outputs.merge(block.outputs) if total else block.outputs
        if outputs.texts and len(outputs.labels) > MOST_CATEGORIES:
            [(name, count)] = Counter(
                owner_of(x, outputs.texts) for x in outputs.labels
            ).most_common(1)
            if count > MOST_CATEGORIES:
                raise DrawError(too_many_categories(str(name)))
        if total and outputs.counters:
            total, block = (
                self._with_zeros(total, outputs, 0),
                self._with_zeros(block, outputs, total.tally.n),
            )
        estimands = self.estimands(outputs)
        tally = self.design.merge(total and total.tally, block.tally, estimands.needs)
        if outputs.labels:
            outputs = outputs._replace(constant=self.design.constant(tally, outputs.numeric))
            estimands = self.estimands(outputs)
        if block.tally.is_ragged or (total and total.tally.is_ragged):
            tally = tally.with_counts_of([total.tally, block.tally] if total else [block.tally])
        is_waiting = outputs.counters and not outputs.numeric and tally.n < self._patience
        if not (estimands.targets or is_waiting):
            raise ValueError(self.selection.why_no_target(tally.n))
        return Summary(tally, outputs, block.origins)

    def _with_named(self, outputs: Outputs) -> Outputs:
        return self.selection.with_named(outputs, self.criteria.queries)

    @property
    def _patience(self) -> int:
        """The draws for which a `Counter` may stay empty: it must have a key by the first look."""
        first_look = min(self.design.guard_from, self.criteria.min_n or self.design.first_look)
        return min(first_look, self.criteria.cap)

    def _with_zeros(self, part: Summary, outputs: Outputs, start: int) -> Summary:
        """With a 0 in every draw for each key of a `Counter` that it has not met."""
        tally = part.tally
        if not (lacking := [x for x in outputs.numeric if x not in part.outputs.numeric]):
            return part
        if any(x.column in lacking and not x.is_mean for x in self.estimands(outputs).all):
            raise DrawError(
                f"returned a Counter that only sometimes has {lacking[0]!r}. For more than its "
                f"mean, name it among the statistics, as in {{{lacking[0]!r}: ['mean', '90%']}}"
            )
        zeros: Rows = dict.fromkeys(lacking, np.zeros(tally.n, np.int64))
        columns = {**tally.columns, **self.design.summarise(zeros, start, Needs()).columns}
        return part._replace(tally=replace(tally, columns=columns))

    def target_level(self, targets: int) -> float:
        """The confidence level of each of so many targets."""
        level = self.criteria.confidence_level
        # Bonferroni's bound holds however the targets depend on one another.
        return 1 - (1 - level) / targets if self.joint and targets > 1 else level

    def checked(self, total: Summary, intervals: Intervals) -> Intervals:
        return {k: self.design.checked(total.tally, k.statistic, x) for k, x in intervals.items()}

    def read(self, total: Summary, estimand: Estimand) -> ConfidenceInterval:
        """The interval of one that is not a target."""
        tally, statistic = total.tally, estimand.statistic
        found = self.design.interval(tally, statistic, self.criteria.confidence_level)
        return self.design.checked(tally, statistic, found)

    def check(self, total: Summary, intervals: Intervals) -> None:
        """Raise `ValueError` if the draws contradict the caller, or a function has no value."""
        self.design.check(total.tally)
        for output, weights in total.tally.weights.items():
            if not (weights.sums.moments.maximum or total.tally.missing):
                name = self.selection.request.weights
                whose = repr(name) if name else f"of {output!r}"
                raise ValueError(f"the weights {whose} are all zero, in {total.tally.n:,} draws")
        if not (derived := self.selection.request.derived):
            return
        for x in self.estimands(total.outputs).needs.estimands:
            failure = x.key.output in derived and (intervals.get(x) or self.read(total, x)).failure
            if failure and not failure.may_mend:
                raise ValueError(f"after {total.tally.n:,} draws, {failure}") from failure.__cause__

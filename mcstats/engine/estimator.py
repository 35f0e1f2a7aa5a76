"""A list of statistics under one design."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from mcstats.designs.base import Design
from mcstats.designs.tally import Needs, Tally
from mcstats.runtime.errors import DrawError
from mcstats.samplers.cells import MOST_CATEGORIES, too_many_categories
from mcstats.samplers.columns import Draws, copied, owner_of
from mcstats.statistics.base import Rows, column_of
from mcstats.statistics.intervals import Reading
from mcstats.statistics.outputs import Outputs
from mcstats.statistics.selection import Estimand, Selection
from mcstats.stopping.criteria import Criteria
from mcstats.stopping.precision import Readings

_MOST_LISTS_KEPT = 8


class Summary(NamedTuple):
    """What is known of a block, or of a whole run."""

    tally: Tally
    outputs: Outputs
    #: The early draws from which centred terms are measured.
    origins: Mapping[str, float]
    #: A block's own, if they are to be saved.
    draws: Draws | None = None


class Estimands(NamedTuple):
    all: list[Estimand]
    targets: list[Estimand]
    needs: Needs


@dataclass(frozen=True)
class Estimator:
    """Holds no state of the run. If `joint`, the targets' intervals hold all at once."""

    design: Design
    selection: Selection
    criteria: Criteria
    joint: bool
    #: A study's own check of the draws, made at the first look.
    on_first_look: Callable[[Summary], None] | None = field(default=None, kw_only=True)
    _lists: dict[Outputs, Estimands] = field(default_factory=dict, init=False)

    def estimands(self, outputs: Outputs) -> Estimands:
        """What is estimated of a model that has these outputs."""
        if (found := self._lists.get(outputs)) is None:
            of_label = self.selection.of_label if self.design.model.open_labels else None
            named = self.selection.with_named(outputs, self.criteria.keys)
            listed, targets = self.criteria.applied(self.selection.estimands(named), of_label)
            needs = Needs.of(listed, outputs.observed, self.selection.request.omits)
            if len(self._lists) >= _MOST_LISTS_KEPT:
                self._lists.clear()
            found = self._lists[outputs] = Estimands(listed, targets, needs)
        return found

    def summarise(
        self, origins: Mapping[str, float] | None, with_draws: bool, draws: Draws, start: int
    ) -> Summary:
        """A block that follows `start` draws. Only the first may lack the run's `origins`."""
        outputs = self.design.outputs(draws)
        needs = self.estimands(outputs).needs
        if outputs.counters:
            named = self.selection.with_named(outputs, self.criteria.keys).numeric
            draws = draws | {name: column_of(draws, name) for name in named}
            outputs = outputs._replace(numeric=named)
        origins = needs.origins(draws) if origins is None else origins
        tally = self.design.summarise(needs.rows(draws, origins), start, needs)
        return Summary(
            tally.counting(draws), outputs, origins, copied(draws) if with_draws else None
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
        if any(x.output in lacking and not x.is_mean for x in self.estimands(outputs).all):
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

    def read_targets(self, total: Summary, *, only_first: bool = False) -> Readings:
        targets = self.estimands(total.outputs).targets
        level = self.target_level(len(targets))
        found: Readings = {}
        for target in targets:
            found[target] = self.design.interval(total.tally, target.statistic, level)
            if only_first and not found[target].constant:
                break
        # The first is the result's headline, so it is one that has varied, or at least had a value.
        return dict(sorted(found.items(), key=lambda x: (x[1].constant, x[1].is_absent)))

    def checked(self, total: Summary, readings: Readings) -> Readings:
        return {k: self.design.checked(total.tally, k.statistic, x) for k, x in readings.items()}

    def read(self, total: Summary, estimand: Estimand) -> Reading:
        """The interval of one that is not a target."""
        tally, statistic = total.tally, estimand.statistic
        found = self.design.interval(tally, statistic, self.criteria.confidence_level)
        return self.design.checked(tally, statistic, found)

    def check(self, total: Summary, readings: Readings) -> None:
        """Raise `ValueError` if the draws contradict the caller, or a function has no value."""
        self.design.check(total.tally)
        if not (derived := self.selection.request.derived):
            return
        for x in self.estimands(total.outputs).all:
            failure = x.output in derived and (readings.get(x) or self.read(total, x)).failure
            if failure and not failure.may_mend:
                raise ValueError(f"after {total.tally.n:,} draws, {failure}") from failure.__cause__

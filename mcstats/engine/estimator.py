"""A list of statistics under one design."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from mcstats.designs.base import Design
from mcstats.designs.tally import Needs, Tally
from mcstats.samplers.base import Draws
from mcstats.statistics.intervals import Reading
from mcstats.statistics.selection import Estimand, Outputs, Selection
from mcstats.stopping.criteria import Criteria
from mcstats.stopping.precision import Readings

_MOST_LISTS_KEPT = 8


class Summary(NamedTuple):
    """What is known of a block, or of a whole run."""

    tally: Tally
    outputs: Outputs
    #: The early draws from which centred terms are measured.
    origins: Mapping[str, float]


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
    _lists: dict[Outputs, Estimands] = field(default_factory=dict, init=False)

    def estimands(self, outputs: Outputs) -> Estimands:
        """What is estimated of a model that has these outputs."""
        if (found := self._lists.get(outputs)) is None:
            of_label = self.selection.of_label if self.design.model.open_labels else None
            listed, targets = self.criteria.applied(self.selection.estimands(outputs), of_label)
            if len(self._lists) >= _MOST_LISTS_KEPT:
                self._lists.clear()
            found = self._lists[outputs] = Estimands(listed, targets, Needs.of(listed))
        return found

    def summarise(self, origins: Mapping[str, float] | None, draws: Draws, start: int) -> Summary:
        """A block that follows `start` draws. Only the first may lack the run's `origins`."""
        outputs = self.design.outputs(draws)
        needs = self.estimands(outputs).needs
        origins = needs.origins(draws) if origins is None else origins
        tally = self.design.summarise(needs.rows(draws, origins), start, needs)
        return Summary(tally, outputs, origins)

    def merge(self, total: Summary | None, block: Summary) -> Summary:
        outputs = block.outputs
        if total and outputs != total.outputs:
            pairs = zip(total.outputs, outputs, strict=True)
            outputs = Outputs(*(tuple(dict.fromkeys(old + new)) for old, new in pairs))
        estimands = self.estimands(outputs)
        tally = self.design.merge(total and total.tally, block.tally, estimands.needs)
        if not estimands.targets:
            raise ValueError(self.selection.why_no_target(tally.n))
        return Summary(tally, outputs, block.origins)

    def target_level(self, targets: int) -> float:
        """The confidence level of each of so many targets."""
        level = self.criteria.confidence_level
        # Bonferroni's bound holds however the targets depend on one another.
        return 1 - (1 - level) / targets if self.joint and targets > 1 else level

    def read_targets(self, total: Summary) -> Readings:
        targets = self.estimands(total.outputs).targets
        level = self.target_level(len(targets))
        return {x: self.design.interval(total.tally, x.statistic, level) for x in targets}

    def read(self, total: Summary, estimand: Estimand) -> Reading:
        """The interval of one that is not a target."""
        return self.design.interval(total.tally, estimand.statistic, self.criteria.confidence_level)

    def check(self, total: Summary, readings: Readings) -> None:
        """Raise `ValueError` if the draws contradict the caller, or a function has no value."""
        self.design.check(total.tally)
        if not (derived := self.selection.request.derived):
            return
        for x in self.estimands(total.outputs).all:
            failure = x.output in derived and (readings.get(x) or self.read(total, x)).failure
            if failure and not failure.may_mend:
                raise ValueError(f"after {total.tally.n:,} draws, {failure}") from failure.__cause__

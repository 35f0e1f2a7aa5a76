"""Several samplers on common random numbers, as one sampler of their differences."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np

from mcstats.runtime.errors import MODEL_ERRORS, DrawError
from mcstats.runtime.streams import Block, Schedule
from mcstats.runtime.text import listing
from mcstats.samplers import outputs
from mcstats.samplers.base import Dependence, Sampler, count_until, distinct_labels
from mcstats.samplers.columns import (
    AnyColumn,
    Categories,
    Curves,
    Draws,
    Labels,
    Observed,
    Ragged,
    copied,
    counters_in,
    form_of,
    is_absent,
    numbers_of,
)
from mcstats.samplers.functions import Scalar, as_sampler
from mcstats.samplers.synchronised import Restarted

#: What follows the name of a rival's own output, as against its difference from the first's.
ALONE = ", alone"


class Paired(Sampler):
    """It gives each rival's `outputs`, or all its numbers and `labels`, and their differences.

    A difference has its rival's name, followed by the output's if several are compared or if
    `qualified`.
    """

    signed = True
    replayed_as = "samplers"

    @classmethod
    def of(cls, samplers: Any, outputs: list[str] | None = None, **more: Any) -> "Paired":
        if not isinstance(samplers, Mapping) or len(samplers) < 2:
            raise ValueError('give a dict of two or more samplers, such as {"old": f, "new": g}')
        names = map(str, distinct_labels(samplers))
        return cls(
            dict(zip(names, map(as_sampler, samplers.values()), strict=True)), outputs, **more
        )

    def __init__(
        self,
        rivals: dict[str, Sampler],
        outputs: list[str] | None,
        labels: Sequence[str] = (),
        qualified: bool = False,
    ) -> None:
        self.rivals, self.outputs, self.labels, self.qualified = rivals, outputs, labels, qualified
        (baseline, first), *others = rivals.items()
        for name, rival in rivals.items():
            if rival.dependence is Dependence.CYCLES:
                raise ValueError(f"{name!r} is an mc.Process, whose steps cannot be paired")
            if rival.dependence is not first.dependence:
                raise ValueError(
                    f"{baseline!r} gives {first.dependence.value}, and {name!r} "
                    f"{rival.dependence.value}: only like can be paired with like"
                )
        self.dependence = first.dependence
        self.is_seeded = any(rival.is_seeded for rival in rivals.values())
        self.unit = first.unit if all(x.unit == first.unit for _, x in others) else "draws"
        self.name = f"{', '.join(name for name, _ in others)} against {baseline}"

    def omitting(self) -> Self:
        made = super().omitting()
        made.rivals = {name: rival.omitting() for name, rival in self.rivals.items()}
        return made

    @property
    def identity(self) -> str:
        rivals = ", ".join(f"{name}={rival.identity}" for name, rival in self.rivals.items())
        more = f", labels={list(self.labels)}" if self.qualified else ""
        return f"compare({rivals}, target={self.outputs}{more})"

    @property
    def is_vectorized(self) -> bool:
        return all(rival.is_vectorized for rival in self.rivals.values())

    @property
    def schedule(self) -> Schedule:
        schedules = (rival.schedule for rival in self.rivals.values())
        return min(schedules, key=lambda schedule: (schedule.largest, schedule.first))

    @property
    def definition(self) -> dict[str, Any]:
        parts = (
            (name, *x) for name, rival in self.rivals.items() for x in rival.definition.items()
        )
        return {f"{part} of {name}": value for name, part, value in parts}

    @property
    def parts(self) -> list[Sampler]:
        return list(self.rivals.values())

    @property
    def models(self) -> list[str]:
        # In the order in which `_draw_each` asks for their generators.
        return [name for name, rival in self.rivals.items() if rival.models]

    def outputs_of(self, model: str, outputs: Iterable[str]) -> list[str]:
        # Each rival's own outputs come together, in the rivals' order.
        own = [name for name in outputs if self.is_auxiliary(name)]
        each, place = len(own) // len(self.rivals), list(self.rivals).index(model)
        return own[place * each : (place + 1) * each]

    @property
    def notes(self) -> list[str]:
        return [f"{name}: {note}" for name, rival in self.rivals.items() for note in rival.notes]

    def usable(self, n: int) -> int:
        return min(rival.usable(n) for rival in self.rivals.values())

    def is_auxiliary(self, name: str) -> bool:
        return name.endswith(ALONE)

    def difference_column(self, rival: str, output: str) -> str:
        return f"{rival} {output}"

    def own_column(self, rival: str, output: str) -> str:
        return f"{rival} {output}{ALONE}"

    def outputs_in(self, columns: Sequence[str]) -> tuple[str, ...]:
        """The outputs that are compared, given the `qualified` names of a block's columns."""
        count = sum(not self.is_auxiliary(name) for name in columns) // (len(self.rivals) - 1)
        first = len(list(self.rivals)[1]) + 1
        return tuple(name[first:] for name in columns[:count])

    def draw_block(
        self, block: Block, seed: int, state: Any, deadline: float | None
    ) -> tuple[Draws, Any]:
        states = dict(zip(self.rivals, state or [None] * len(self.rivals), strict=True))
        drawn = self._draw_each(block, seed, states, deadline)
        own = {name: self._columns(name, drawn[name], block.keep) for name in self.rivals}
        (baseline, first), *others = own.items()
        is_observed = any(isinstance(x, Observed) for each in own.values() for x in each.values())
        is_qualified = self.qualified or is_observed or len(first) > 1

        def named(rival: str, output: str) -> str:
            return self.difference_column(rival, output) if is_qualified else rival

        draws: Draws = {}
        for rival, columns in others:
            if columns.keys() != first.keys():
                raise ValueError(
                    f"the outputs do not match: {baseline!r} gives {listing(first)}, and {rival!r} "
                    f"gives {listing(columns)}. Use target to compare those that they share"
                )
            for output, x in first.items():
                draws[named(rival, output)] = _difference(columns[output], x, output)
        draws |= {named(rival, k) + ALONE: x for rival in own for k, x in own[rival].items()}
        if len(draws) < (2 * len(own) - 1) * len(first):
            raise ValueError("the samplers' and outputs' names run together: rename a sampler")
        return draws, list(states.values())

    def _draw_each(
        self, block: Block, seed: int, states: dict[str, Any], deadline: float | None
    ) -> dict[str, Draws]:
        """Each rival's draws. `states` is brought up to date."""
        drawn: dict[str, Draws] = {}
        scalars = {}
        for name, rival in self.rivals.items():
            if isinstance(rival, Scalar):
                scalars[name] = Restarted(rival, block.rng(seed), block.keep)
                continue
            with _naming(name):
                draws, states[name] = rival.draw_block(block, seed, states[name], deadline)
            drawn[name] = copied(draws)  # rivals may share the array that they fill
        for _ in count_until(block.keep if scalars else 0, deadline):
            spawned = max([x.seeds.n_children_spawned for x in scalars.values()])
            for name, scalar in scalars.items():
                try:
                    scalar.draw(spawned)
                except MODEL_ERRORS as error:
                    with _naming(name):
                        raise scalar.sampler.failure_after(scalar.rows, error)  # noqa: B904
        for name, scalar in scalars.items():
            with _naming(name):
                drawn[name] = outputs.from_rows(scalar.rows, self.omits)
        return drawn

    def _columns(self, name: str, draws: Draws, size: int) -> Draws:
        texts = [output for output, x in draws.items() if isinstance(x, Categories)]
        numeric = [k for k, x in draws.items() if not (isinstance(x, Labels) or counters_in([k]))]
        if counters_in(draws) and not (self.outputs or numeric):
            raise ValueError(
                f"{name!r} returned an empty Counter: name the keys to compare as targets"
            )
        is_open = self.rivals[name].open_labels
        labels = [x for x in self.labels if is_open or numbers_of(draws, x) is not None]
        if (named := [x for x in self.outputs or () if x in texts]) or not (
            self.outputs or numeric or labels
        ):
            output = (named or texts)[0]
            example = draws[output].texts(output)[0]  # type: ignore[union-attr]
            raise ValueError(
                f"{output!r} is text: name a category to compare, as in target={example!r}"
            )
        # Text that is missing from a whole block looks like a number, so it must always be there.
        every = [x for x in draws if x in numeric or (self.omits and x in texts)]
        columns: Draws = {}
        for output in self.outputs or [*every, *labels]:
            found = draws[output] if output in texts else numbers_of(draws, output)
            if found is None and not is_open:
                raise ValueError(f"{name!r} has no output {output!r}; it has {listing(numeric)}")
            columns[output] = np.zeros(size, bool) if found is None else found
        return columns


def _difference(rival: AnyColumn, baseline: AnyColumn, output: str) -> AnyColumn:
    if isinstance(rival, np.ndarray) and isinstance(baseline, np.ndarray):
        return np.subtract(rival, baseline, dtype=float)
    if is_absent(rival) or is_absent(baseline):
        return Ragged.where(np.zeros(len(rival), bool), np.empty(0))
    if not (isinstance(rival, Curves) or isinstance(baseline, Curves)):
        return np.zeros(len(rival))  # never read, as such values do not pair off one by one
    if (forms := (form_of(baseline), form_of(rival)))[0] != forms[1]:
        raise ValueError(f"{output!r} is {forms[0]} in one model, and {forms[1]} in another")
    assert isinstance(rival, Curves)
    assert isinstance(baseline, Curves)
    gaps = np.subtract(rival.values, baseline.values, dtype=float)
    return Curves(rival.x, gaps, int(np.isnan(gaps).all(axis=1).sum()), rival.x_name)


@contextmanager
def _naming(rival: str) -> Iterator[None]:
    try:
        yield
    except DrawError as error:
        raise DrawError(f"{error.problem}, in {rival!r}", error.offset) from error.__cause__

"""Several samplers on common random numbers, as one sampler of their differences."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcstats.runtime.errors import DrawError
from mcstats.runtime.streams import Block, Schedule
from mcstats.runtime.text import listing
from mcstats.samplers.base import Design, Draws, Labels, Sampler, numbers_of
from mcstats.samplers.functions import Scalar, as_sampler
from mcstats.samplers.rules import distinct_labels

#: What follows the name of a rival's own output, as against its difference from the first's.
ALONE = ", alone"


class Paired(Sampler):
    """A difference has its rival's name, followed by the output's if several are compared."""

    signed = True

    @classmethod
    def of(cls, samplers: Any, outputs: list[str] | None = None) -> "Paired":
        if not isinstance(samplers, Mapping) or len(samplers) < 2:
            raise ValueError('give a dict of two or more samplers, such as {"old": f, "new": g}')
        names = map(str, distinct_labels(samplers))
        return cls(dict(zip(names, map(as_sampler, samplers.values()), strict=True)), outputs)

    def __init__(self, rivals: dict[str, Sampler], outputs: list[str] | None) -> None:
        self.rivals, self.outputs = rivals, outputs
        (baseline, first), *others = rivals.items()
        for name, rival in rivals.items():
            if rival.design is Design.TOURS:
                raise ValueError(f"{name!r} is an mc.Process, whose steps cannot be paired")
            if rival.design is not first.design:
                raise ValueError(
                    f"{baseline!r} gives {first.design.value}, and {name!r} {rival.design.value}: "
                    "only like can be paired with like"
                )
        self.design = first.design
        self.unit = first.unit if all(x.unit == first.unit for _, x in others) else "draws"
        self.name = f"{', '.join(name for name, _ in others)} against {baseline}"

    @property
    def identity(self) -> str:
        rivals = ", ".join(f"{name}={rival.identity}" for name, rival in self.rivals.items())
        return f"compare({rivals}, target={self.outputs})"

    @property
    def schedule(self) -> Schedule:
        schedules = (rival.schedule for rival in self.rivals.values())
        return min(schedules, key=lambda schedule: (schedule.largest, schedule.first))

    @property
    def notes(self) -> list[str]:
        return [f"{name}: {note}" for name, rival in self.rivals.items() for note in rival.notes]

    @property
    def state(self) -> Any:
        return [rival.state for rival in self.rivals.values()]

    def restore(self, state: Any) -> None:
        for rival, own in zip(self.rivals.values(), state, strict=True):
            rival.restore(own)

    def begin(self) -> "Paired":
        return Paired({name: rival.begin() for name, rival in self.rivals.items()}, self.outputs)

    def usable(self, n: int) -> int:
        return min(rival.usable(n) for rival in self.rivals.values())

    def is_aside(self, name: str) -> bool:
        return name.endswith(ALONE)

    def draw(
        self, rng: np.random.Generator, size: int, keep: int, deadline: float | None = None
    ) -> Draws:
        raise TypeError("each rival needs the block's stream afresh: call draw_block")

    def draw_block(self, block: Block, seed: int, deadline: float | None = None) -> Draws:
        own = {name: self._columns(name, block, seed, deadline) for name in self.rivals}
        (baseline, first), *others = own.items()

        def named(rival: str, output: str) -> str:
            return rival if len(first) == 1 else f"{rival} {output}"

        draws: Draws = {}
        for rival, columns in others:
            if columns.keys() != first.keys():
                raise ValueError(
                    f"the outputs do not match: {baseline!r} gives {listing(first)}, and {rival!r} "
                    f"gives {listing(columns)}. Use target to compare those that they share"
                )
            for output, x in first.items():
                draws[named(rival, output)] = np.subtract(columns[output], x, dtype=float)
        draws |= {named(rival, k) + ALONE: x for rival in own for k, x in own[rival].items()}
        if len(draws) < (2 * len(own) - 1) * len(first):
            raise ValueError("the samplers' and outputs' names run together: rename a sampler")
        return draws

    def _columns(
        self, name: str, block: Block, seed: int, deadline: float | None
    ) -> dict[str, NDArray[Any]]:
        rival = self.rivals[name]
        try:
            if isinstance(rival, Scalar):
                rng = block.rng(seed)
                in_step = Scalar(_restarting(rival.function, rng, block.keep))
                draws = in_step.draw(rng, block.size, block.keep, deadline)
            else:
                draws = rival.draw_block(block, seed, deadline)
        except DrawError as error:
            raise DrawError(f"{error.problem}, in {name!r}", error.offset) from error.__cause__
        numeric = [output for output, x in draws.items() if not isinstance(x, Labels)]
        columns = {}
        for output in self.outputs or numeric:
            found = numbers_of(draws, output)
            if found is None and not rival.open_labels:
                raise ValueError(f"{name!r} has no output {output!r}; it has {listing(numeric)}")
            # Copied, as rivals may share the array that they fill.
            columns[output] = np.zeros(block.keep, bool) if found is None else found.copy()
        return columns


def _restarting(
    function: Callable[[np.random.Generator], Any], rng: np.random.Generator, draws: int
) -> Callable[[np.random.Generator], Any]:
    """`function`, with each draw starting from a state of its own, whatever the last one used."""
    # Setting a state is some twenty times as quick as seeding a new generator.
    starts = iter(rng.bit_generator.random_raw((draws, 4)))
    state: Any = rng.bit_generator.state

    def draw(rng: np.random.Generator) -> Any:
        state["state"]["state"] = next(starts)
        rng.bit_generator.state = state
        return function(rng)

    return draw

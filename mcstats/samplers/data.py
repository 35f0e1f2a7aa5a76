"""Output that already exists, as a sampler."""

from typing import Any

from numpy.typing import NDArray

from mcstats.runtime.streams import Block, Schedule
from mcstats.samplers.base import Dependence, Sampler
from mcstats.samplers.columns import Draws
from mcstats.samplers.outputs import from_arrays


class Data(Sampler):
    name = "the data"
    unit = "values"
    is_data = True

    def __init__(
        self, columns: dict[str, NDArray[Any]], correlated: bool, schedule: Schedule
    ) -> None:
        self.columns, self._schedule = columns, schedule
        self.dependence = Dependence.CHAIN if correlated else Dependence.INDEPENDENT

    @property
    def schedule(self) -> Schedule:
        return self._schedule

    @property
    def definition(self) -> dict[str, Any]:
        return {}

    def draw_block(
        self, block: Block, seed: int, state: Any, deadline: float | None
    ) -> tuple[Draws, None]:
        rows = slice(block.start, block.start + block.keep)
        draws = {name: column[rows] for name, column in self.columns.items()}
        return from_arrays(draws, block.keep, block.keep, True) if self.omits else {**draws}, None

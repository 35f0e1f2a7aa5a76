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
        self,
        columns: dict[str, NDArray[Any]],
        correlated: bool,
        schedule: Schedule,
        chains: dict[str, int],
    ) -> None:
        """Several `chains`, whose lengths these are, lie end to end in one block."""
        self.columns, self._schedule = columns, schedule
        self.size = len(next(iter(columns.values())))
        self.chain_names, self._lengths = tuple(chains), list(chains.values())
        self.dependence = Dependence.CHAIN if correlated else Dependence.INDEPENDENT

    def chain_lengths(self, n: int) -> list[int]:
        return self._lengths or [n]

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

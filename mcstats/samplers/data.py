"""Output that already exists, as a sampler."""

from dataclasses import replace
from typing import Any

from mcstats.runtime.seeds import Block, Schedule
from mcstats.samplers.base import Sampler
from mcstats.samplers.calls import Calls
from mcstats.samplers.columns import Draws, are_arrays
from mcstats.samplers.info import Dependence, SamplerInfo
from mcstats.samplers.outputs import from_arrays


class Data(Sampler):
    name = "the data"
    unit = "values"

    def __init__(
        self,
        columns: dict[str, Any],
        correlated: bool,
        schedule: Schedule,
        chains: dict[str, int],
    ) -> None:
        """Several `chains`, whose lengths these are, lie end to end in one block."""
        self.columns, self._schedule = columns, schedule
        self._correlated, self._chains = correlated, chains

    @property
    def info(self) -> SamplerInfo:
        return replace(
            super().info,
            is_data=True,
            dependence=Dependence.CHAIN if self._correlated else Dependence.INDEPENDENT,
            chain_names=tuple(self._chains),
            chain_sizes=tuple(self._chains.values()),
        )

    @property
    def schedule(self) -> Schedule:
        return self._schedule

    @property
    def definition(self) -> dict[str, Any]:
        return {}

    def draw_block(self, block: Block, seed: int, state: Any, calls: Calls) -> tuple[Draws, None]:
        if not are_arrays(self.columns):  # runs, which come in one block
            return {**self.columns}, None  # type: ignore[dict-item]
        rows = slice(block.start, block.start + block.keep)
        draws: Draws = {name: column[rows] for name, column in self.columns.items()}
        return from_arrays(draws, block.keep, block.keep, True) if self.omits else draws, None

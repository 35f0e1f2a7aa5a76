"""A run of the game, with all that its report needs to know about it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import mcstats as mc
from studies.wording import decimals, one_run_in, percent


@dataclass(frozen=True)
class Run:
    game: mc.Game
    result: mc.Result
    law: mc.GameLaw | None
    #: The coins, pot and players that were asked for.
    settings: dict[str, Any]
    #: Where the rules came from, if they are the user's own.
    source: str | None = None
    #: Why there is no `law`, if there is none.
    unsolved: str = ""

    @property
    def unit(self) -> str:
        """What a game's length is counted in."""
        return self.game.steps

    @property
    def level(self) -> str:
        return percent(self.result.confidence_level)

    @cached_property
    def lengths(self) -> mc.Description:
        return mc.describe(self.result)

    def shown(self, value: float) -> str:
        """To the digits that the estimate's interval supports."""
        return f"{value:,.{decimals(self.result.half_width)}f}"

    def length(self, count: float) -> str:
        return f"{count:,.10g} {self.unit.removesuffix('s') if count == 1 else self.unit}"

    def headline(self) -> str:
        result = self.result
        if not 0 < result.half_width < float("inf"):
            return result.headline()
        value, reach, low, high = map(
            self.shown, (result.value, result.half_width, result.low, result.high)
        )
        return (
            f"A game lasts {value} ± {reach} {self.unit} on average ({self.level} confidence "
            f"interval {low} to {high}), from {result.n:,} games."
        )

    def beside_exact(self) -> str:
        if self.law is None:
            return self.unsolved
        exact = f"The exact mean is {self.law.mean:.6f}, which is"
        if self.result.low - 1e-12 <= self.law.mean <= self.result.high + 1e-12:
            return f"{exact} inside the interval."
        if abs(self.law.mean - self.result.value) > 5 * self.result.standard_error:
            return f"{exact} far outside the interval: the run has missed some rare kind of game."
        chance = one_run_in(self.result.confidence_level)
        return f"{exact} outside the interval. By chance, {chance} misses it like this."

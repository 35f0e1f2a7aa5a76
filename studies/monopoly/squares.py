"""A run's figures square by square, and what they can say about the ranking."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import mcstats as mc
from studies.monopoly.board import Rules


@dataclass(frozen=True)
class Square:
    square: int
    name: str
    value: float
    low: float
    high: float
    exact: float

    @property
    def covers(self) -> bool:
        return self.low - 1e-12 <= self.exact <= self.high + 1e-12  # allowing for rounding


def squares_of(result: mc.Result, rules: Rules, exact: Mapping[int, float]) -> list[Square]:
    return [
        Square(number, name, x.value, max(x.low, 0.0), min(x.high, 1.0), exact[number])
        for number, name in enumerate(rules.names, 1)
        for x in [result[number]]
    ]


def ranked(squares: list[Square]) -> list[Square]:
    return sorted(squares, key=lambda square: -square.value)


def places(square: Square, squares: list[Square]) -> tuple[int, int]:
    """The best and worst place that it can truly have, if all the intervals hold."""
    surely_above = sum(other.low > square.high for other in squares)
    surely_below = sum(other.high < square.low for other in squares)
    return 1 + surely_above, len(squares) - surely_below

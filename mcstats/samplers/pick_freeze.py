"""The evaluations behind Sobol indices, as a sampler."""

from dataclasses import replace
from typing import Any

import numpy as np

from mcstats.runtime.arrays import Floats
from mcstats.samplers.calls import Calls
from mcstats.samplers.columns import Draws
from mcstats.samplers.functions import LARGEST_BLOCK
from mcstats.samplers.info import SamplerInfo
from mcstats.samplers.integrand import Integrand
from mcstats.samplers.response import Response

INDICES = ("first", "total")
#: The column whose mean is the output's variance. No output's name has such brackets.
VARIANCE = "⟨variance⟩"

_MOST_NUMBERS = 2**18


def part_name(name: str, index: str) -> str:
    """The column whose mean, over the variance, is that index of an input."""
    return f"⟨{name} {index}⟩"


class PickFreeze(Integrand):
    """A row evaluates the model at two points A and B, and at A with each input in turn from B.

    The estimators are Jansen's (1999). They use only differences, so the output's level is lost.
    """

    unit = "pairs of points"

    def __init__(self, response: Response, points: str) -> None:
        self.response, self.vectorized = response, response.model.vectorized
        self._set_up(response.model.name, 2 * response.model.dim, points)
        self.full_name = f"sensitivity({response.model.info.identity}, {response.target}, {points})"

    @property
    def info(self) -> SamplerInfo:
        return replace(super().info, may_have_inputs=False, replayed_as=None)

    @property
    def definition(self) -> dict[str, Any]:
        return self.response.model.definition

    @property
    def calls_per_draw(self) -> int:
        return self.response.model.calls_per_draw * (self.response.model.dim + 2)

    def at_points(self, points: Floats, keep: int, calls: Calls) -> Draws:
        model, evaluated = self.response.model, []
        step = max(min(LARGEST_BLOCK, _MOST_NUMBERS // model.dim) // (model.dim + 2), 1)
        for start in range(0, keep, step):
            name, values = self.response.at_points(_mixed(points[start:keep][:step]), calls)
            evaluated.append(values)
        at_a, at_b, *at_mixed = np.concatenate(evaluated).reshape(keep, -1).T.copy()
        draws: Draws = {name: at_a, VARIANCE: (at_a - at_b) ** 2 / 2}
        for each, values in zip(model.input_names, at_mixed, strict=True):
            change = values - at_a
            draws[part_name(each, "first")] = change * (at_b - at_a - change / 2)
            draws[part_name(each, "total")] = change**2 / 2
        return draws


def _mixed(points: Floats) -> Floats:
    """All the points of one row, and then those of the next, so that no call waits for many."""
    a, b = np.hsplit(points, 2)
    places = np.arange(a.shape[1])
    found = np.repeat(a[:, None], len(places) + 2, axis=1)
    found[:, 1], found[:, places + 2, places] = b, b
    return found.reshape(-1, len(places))

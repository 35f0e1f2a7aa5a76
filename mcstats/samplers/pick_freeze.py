"""The evaluations behind Sobol indices, as a sampler."""

from typing import Any

import numpy as np

from mcstats.runtime.arrays import Floats
from mcstats.samplers.columns import Draws
from mcstats.samplers.integrand import Integrand
from mcstats.samplers.response import Response

INDICES = ("first", "total")
#: The column whose mean is the output's variance. No output's name has such brackets.
VARIANCE = "⟨variance⟩"


def part_name(name: str, index: str) -> str:
    """The column whose mean, over the variance, is that index of an input."""
    return f"⟨{name} {index}⟩"


class PickFreeze(Integrand):
    """A row evaluates the model at two points A and B, and at A with each input in turn from B.

    The estimators are Jansen's (1999). They use only differences, so the output's level is lost.
    """

    unit = "pairs of points"
    is_replayable = False

    def __init__(self, response: Response, points: str) -> None:
        self.response, self.vectorized = response, response.model.vectorized
        self._set_up(response.model.name, 2 * response.model.dim, points)
        self.full_name = f"sensitivity({response.model.identity}, {response.target}, {points})"

    @property
    def definition(self) -> dict[str, Any]:
        return self.response.model.definition

    def at_points(self, points: Floats, keep: int, deadline: float | None = None) -> Draws:
        a, b = np.hsplit(points[:keep], 2)
        name, at_a = self.response.at_points(a, deadline)
        at_b = self.response.at_points(b, deadline)[1]
        draws: Draws = {name: at_a, VARIANCE: (at_a - at_b) ** 2 / 2}
        for place, each in enumerate(self.response.model.input_names):
            mixed = a.copy()
            mixed[:, place] = b[:, place]
            change = self.response.at_points(mixed, deadline)[1] - at_a
            draws[part_name(each, "first")] = change * (at_b - at_a - change / 2)
            draws[part_name(each, "total")] = change**2 / 2
        return draws

"""A formula with uncertain inputs."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from mcstats.runtime.arrays import Floats
from mcstats.runtime.immutable import replaced
from mcstats.runtime.seeds import Block, Schedule
from mcstats.runtime.signatures import parameters_of
from mcstats.runtime.text import listing
from mcstats.samplers.base import name_of
from mcstats.samplers.calls import Calls
from mcstats.samplers.columns import Draws
from mcstats.samplers.copula import Copula
from mcstats.samplers.formula import Formula, Values
from mcstats.samplers.info import Dependence, SamplerInfo
from mcstats.samplers.integrand import Integrand, open_uniforms
from mcstats.samplers.joint import Joint, Sampled, joint_of
from mcstats.samplers.marginals import Marginal, Resampled, Uncertain, marginal_of
from mcstats.samplers.model_inputs import Name, check_separable, checked_inputs, names_in
from mcstats.samplers.tabulated import tabulated

# A block takes as long to start as to work through a few thousand values.
_FIRST_BLOCK = 1024


class Model(Integrand):
    """A function of named inputs, some of them uncertain.

    Parameters
    ----------
    function : callable
        Takes the inputs by keyword, and returns a draw: a number, a dict of them, and so on.
    inputs : dict or DataFrame
        Each is a SciPy distribution, such as `pert` gives; a `Fit`; a dict of chances; a
        distribution function; a list or array of observed values to resample; or a constant.
        Inputs that are drawn together have a tuple of names, and are a multivariate distribution
        or a table, whose rows are resampled whole. A table alone gives all the inputs.
    correlation : dict, DataFrame or matrix, optional
        Rank (Spearman) correlations, as in ``{("cost", "days"): 0.6}``, which a Gaussian copula
        gives the inputs. Other pairs are independent. A matrix has the uncertain inputs in order.
    points : {"iid", "antithetic", "sobol"}
        As for `Integrand`. A run's `n` counts evaluations of the function.
    vectorized : bool
        Whether the function takes an array for each uncertain input, and returns arrays. That is
        far quicker than a number at a time. A constant is passed as it is.

    Examples
    --------
    >>> from scipy import stats
    >>> import mcstats as mc
    >>> def profit(price, units, cost):
    ...     return price * units - cost
    >>> inputs = {"price": stats.norm(10, 2), "units": 120, "cost": mc.pert(900, 1000, 1400)}
    >>> model = mc.Model(profit, inputs, vectorized=True)
    >>> result = mc.estimate(model, statistics=["mean", "< 0"], rtol=0.01, seed=1)
    >>> round(result["mean"].value, -1), round(result["< 0"].value, 2)
    (150.0, 0.28)
    """

    def __init__(
        self,
        function: Callable[..., Any],
        inputs: Any,
        *,
        correlation: Any = None,
        points: str = "iid",
        vectorized: bool = False,
    ) -> None:
        self.inputs = checked_inputs(function, inputs)
        self.function, self.vectorized = function, bool(vectorized)
        each = {k: marginal_of(k, x) for k, x in self.inputs.items() if isinstance(k, str)}
        self.constants = {name: self.inputs[name] for name, x in each.items() if x is None}
        #: A point has a number for each of these, and then those of the joint inputs.
        self.singles: dict[str, Marginal] = {k: x for k, x in each.items() if x}
        self.joints = {k: joint_of(k, x) for k, x in self.inputs.items() if isinstance(k, tuple)}
        if not (self.singles or self.joints):
            raise ValueError("every input is a constant: give at least one a distribution")
        self.copula = Copula.checked(correlation, self.singles)
        check_separable({name: self.inputs[name] for name in self.singles}, self.copula.asked)
        self._rows = self._rows_of_points()
        self._set_up(name_of(function), len(self._rows), points)
        if self.points != "iid":
            self.require_quantiles(f"{points} points")

    def __repr__(self) -> str:
        each = self.definition["its inputs"]
        lines = (f"{name}: {each[name]}" for name in names_in(self.inputs))
        return "\n  ".join([f"Model of {self.name}", *lines])

    def with_inputs(self, **inputs: Any) -> "Model":
        """A copy in which these inputs are replaced, for a comparison or a sweep.

        One that was drawn together with others no longer is, and they stay as they were.
        """
        self.check_inputs(inputs)
        fixed = {name for name, x in inputs.items() if marginal_of(name, x) is None}
        pairs = {pair: x for pair, x in self.copula.asked.items() if not fixed & set(pair)}
        kept: dict[Name, Any] = {}
        for key, given in self.inputs.items():
            if isinstance(key, str):
                kept[key] = given
            elif rest := tuple(name for name in key if name not in inputs):
                kept[rest] = self.joints[key].without(inputs)
        return Model(
            self.function,
            kept | inputs,
            correlation=pairs,
            points=self.points,
            vectorized=self.vectorized,
        )

    def with_parts(self, parts: Mapping[Any, Any]) -> Self:
        """A copy in which some of its `parts` are replaced by their like, under the same copula."""
        made = copy.copy(self)
        made.singles = {key: parts.get(key, x) for key, x in self.singles.items()}
        made.joints = {key: parts.get(key, x) for key, x in self.joints.items()}
        return made

    def check_inputs(self, names: Iterable[str]) -> None:
        own = names_in(self.inputs)
        known = {*own, *(x.name for x in parameters_of(self.function) or ())}
        if unknown := [name for name in names if name not in known]:
            raise ValueError(f"{unknown[0]!r} is not among the inputs {listing(own)}")

    @property
    def has_quantiles(self) -> bool:
        return not any(isinstance(x, Sampled) for x in self.joints.values())

    def require_quantiles(self, purpose: str) -> None:
        for names, joint in self.joints.items():
            if isinstance(joint, Sampled):
                raise ValueError(
                    f"SciPy can only draw {listing(names)} at random, from its {joint.description}"
                    f", which will not do for {purpose}. Make them from independent inputs instead"
                )

    @property
    def parts(self) -> dict[Name, Uncertain]:
        return {**self.singles, **self.joints}  # type: ignore[dict-item]

    @property
    def marginals(self) -> dict[str, Marginal]:
        """Of every uncertain input."""
        of_joints = (pair for x in self.joints.values() for pair in x.named(x.marginals).items())
        return self.singles | dict(of_joints)

    @property
    def descriptions(self) -> dict[str, str]:
        found = {name: x.description for name, x in self.singles.items()}
        for names, joint in self.joints.items():
            for name in names:
                others = listing([x for x in names if x != name], 3)
                found[name] = joint.description + (f", with {others}" if others else "")
        return found

    @property
    def definition(self) -> dict[str, Any]:
        values = {f"the input {name}": x.numbers for name, x in self.parts.items()}
        found = {"the model": self.function, "its inputs": self.descriptions | self.constants}
        return found | values | {"their correlations": self.copula.pairs}

    @property
    def schedule(self) -> Schedule:
        own = super().schedule
        if self.dependence is Dependence.SOBOL:
            return own
        if self.vectorized:
            return replace(own, first=min(_FIRST_BLOCK, own.largest))
        return Schedule(first=2, largest=min(own.largest, 8192), parts=20, multiple=2)

    @property
    def info(self) -> SamplerInfo:
        return replaced(super().info, has_named_inputs=True, notes=tuple(self._notes()))

    def _notes(self) -> Iterator[str]:
        for name, x in self.singles.items():
            if isinstance(x, Resampled) and x.count == 3 == len(set(x.values)):
                yield (
                    f"The input {name!r} takes only its three given values. If those are its low, "
                    "likely and high, give mc.pert(low, mode, high) instead."
                )
        if counts := {key: x.count for key, x in self.parts.items() if x.count}:
            sizes = " to ".join(f"{x:,}" for x in sorted({f(counts.values()) for f in (min, max)}))
            yield (
                f"This leaves out the error of having only {sizes} values behind "
                f"{listing(names_in(counts), 5)}. mc.input_uncertainty includes it."
            )

    @property
    def input_names(self) -> list[str]:
        return names_in(self.parts)

    @property
    def factors(self) -> dict[tuple[str, ...], list[int]]:
        places = {name: place for place, name in enumerate(self.singles)}
        linked = {name: (name,) for name in self.singles}
        for a, b in self.copula.pairs:
            both = tuple(sorted({*linked[a], *linked[b]}, key=places.__getitem__))
            linked |= dict.fromkeys(both, both)  # type: ignore[arg-type]
        found: dict[tuple[str, ...], list[int]] = {
            x: [places[k] for k in x] for x in linked.values()
        }
        return found | {key: list(range(self.dim)[span]) for key, _, span in self.spans()}

    def uniforms(self, rng: np.random.Generator, size: int) -> Floats:
        # An input at a time, with the constants' numbers unused. So a model that fixes an input,
        # or has one more, shares the others' numbers.
        used = self._rows
        numbers = open_uniforms(rng, (max(used) + 1, size))
        points = (numbers if used == list(range(len(numbers))) else numbers[used]).T
        for _, joint, span in self.spans():
            if isinstance(joint, Sampled):
                own = np.random.default_rng(int(points[0, span.start] * 2**52))
                points[:, span] = joint.draw(own, size)
        return points

    def _rows_of_points(self) -> list[int]:
        """For each column of a point, its place among the numbers of all the inputs."""
        rows, start = {}, 0
        for key in self.inputs:
            width = self.joints[key].width if isinstance(key, tuple) else 1
            rows[key] = range(start, start := start + width)
        return [row for key in self.parts for row in rows[key]]

    def at_points(self, points: Floats, keep: int, calls: Calls) -> Draws:
        return self._called(self._values_at(points[:keep]), calls)

    def tabulated(self) -> Self:
        return self.with_parts({name: tabulated(x) for name, x in self.singles.items()})

    def at_scores(self, scores: Floats, calls: Calls) -> Draws:
        own = self._of_singles(scores).T
        values = {k: x.at_scores(z) for (k, x), z in zip(self.singles.items(), own, strict=True)}
        for _, joint, span in self.spans():
            values |= joint.named(joint.at_scores(scores[:, span]))
        return self._called(values, calls)

    def own_scores(self, scores: Floats) -> Floats:
        found = [self._of_singles(scores)]
        for _, joint, span in self.spans():
            found += joint.named(joint.own_scores(scores[:, span]).T).values()
        return np.column_stack(found)

    def input_at(self, place: int, scores: Floats) -> NDArray[Any]:
        return list(self.marginals.values())[place].at_scores(scores)

    @property
    def inputs_kept_every(self) -> int:
        return 2 if self.dependence is Dependence.ANTITHETIC else 1

    def first_inputs(self, blocks: Iterable[Block], seed: int) -> Values:
        """Those of the draws that a design keeps of these blocks: of a pair, only the first."""
        parts = [self.points_of(x, seed)[: x.keep : self.inputs_kept_every] for x in blocks]
        return self._values_at(np.concatenate(parts))

    def as_saved(self, draws: Draws, block: Block, seed: int) -> Draws:
        values = self._values_at(self.points_of(block, seed)[: block.keep])
        values |= {k: np.full(block.keep, x) for k, x in self.constants.items() if x is not None}
        shown = [name for name in names_in(self.inputs) if name in values]
        return {**{f"input {k}" if k in draws else k: values[k] for k in shown}, **draws}

    def _values_at(self, points: Floats) -> Values:
        places, scores = self.copula.places, {}
        if places:
            scores = dict(
                zip(places, self.copula.correlated(ndtri(points[:, places])).T, strict=True)
            )
        values = {
            name: x.at_scores(scores[place]) if place in scores else x.at(points[:, place])
            for place, (name, x) in enumerate(self.singles.items())
        }
        for _, joint, span in self.spans():
            values |= joint.named(joint.at(points[:, span]))
        return values

    def _of_singles(self, scores: Floats) -> Floats:
        found = scores[:, : len(self.singles)]
        if places := self.copula.places:
            found = found.copy()
            found[:, places] = self.copula.correlated(scores[:, places])
        return found

    def spans(self) -> Iterator[tuple[tuple[str, ...], Joint, slice]]:
        """Each joint input, with its names and its columns of a point."""
        start = len(self.singles)
        for names, joint in self.joints.items():
            yield names, joint, slice(start, start := start + joint.width)

    def _called(self, values: Values, calls: Calls) -> Draws:
        return Formula(self.function, self.constants, self.vectorized, self.omits)(values, calls)

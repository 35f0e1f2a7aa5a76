"""From a request and the names of a model's outputs to the list of what is estimated."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from mcstats.results.names import StatisticName, checked_name, parsed, split_key
from mcstats.runtime.text import listing
from mcstats.samplers.base import SOLE_OUTPUT, Model
from mcstats.statistics.base import Statistic
from mcstats.statistics.derived import Derived, Formula, check_smooth
from mcstats.statistics.quantile import Quantile
from mcstats.statistics.ranked import Shortfall
from mcstats.statistics.request import Asked, Request, title
from mcstats.statistics.smooth import Mean, Probability, Ratio, Smooth, StandardDeviation, Variance
from mcstats.statistics.tolerance import Tolerance

_MEAN = StatisticName("mean")


class Outputs(NamedTuple):
    """The names of a model's numbers, and of its labels, such as a game's endings."""

    numeric: tuple[str, ...]
    labels: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Estimand:
    """One row of a result: a statistic, under the names by which users pick it."""

    name: str
    statistic: Statistic
    #: The output that it is of. A ratio or a derived value is its own.
    output: str
    #: None for those too, and for what is reported unasked, which the key "mean" should not pick.
    statistic_name: str | None = None
    rival: str | None = None
    #: Until the criteria are applied, whether it is one by default.
    is_target: bool = True
    tolerance: Tolerance | None = None

    @property
    def is_mean(self) -> bool:
        """Whether it is simply an output's mean, or a label's probability."""
        return type(self.statistic) is Mean


@dataclass(frozen=True)
class Selection:
    """`column` gives the name under which the draws hold an output."""

    request: Request
    model: Model
    column: Callable[[str], str] = str

    def estimands(self, outputs: Outputs) -> list[Estimand]:
        """In the order to report them. Raises `ValueError` for a name that is not known."""
        self._check_names(outputs)
        combined = [*self._ratios(), *(self._derived(x, outputs) for x in self.request.derived)]
        # What only goes into those is not itself a target, unless it was asked for.
        used = {output for x in combined for output in x.statistic.outputs}
        listed = [x for x in self.request.statistics if x is not None]
        keys = (key for formula in self.request.derived.values() for key in formula.keys)
        read = [self._read(key, outputs)[0] for key in keys]
        found, numeric = list(combined), set(outputs.numeric)
        for name in dict.fromkeys([*listed, *outputs.numeric, *outputs.labels, *read]):
            if name in numeric:
                found += self.of_output(name, is_used=self.column(name) in used)
            elif name not in self.request.ratios:
                found.append(self.of_label(name))
        if clashes := [name for name, k in Counter(x.name for x in found).items() if k > 1]:
            raise ValueError(f"two estimates would be named {clashes[0]!r}: rename one")
        return found

    def of_output(self, output: str, *, is_used: bool) -> Iterator[Estimand]:
        request = self.request
        quantiles = [StatisticName("quantile", level) for level in request.quantiles]
        asked = request.statistics.get(output)
        if asked is None and output in request.controls:
            yield Estimand(output, self.mean(output), output, is_target=False)
        elif request.statistics:
            each = [*(asked or request.statistics.get(None, [])), *quantiles]
            for text, one in {title(x): x for x in each}.items():
                name = text if output == SOLE_OUTPUT else f"{output} {text}"
                yield Estimand(name, self._statistic(output, one), output, text)
        elif quantiles:
            for one in quantiles:
                name = f"{output} {one.number}" if len(quantiles) > 1 else output
                yield Estimand(name, self._statistic(output, one), output, str(one))
        else:
            is_target = not (is_used or self.model.is_auxiliary(output))
            yield Estimand(output, self.mean(output), output, "mean", is_target=is_target)

    def of_label(self, label: str) -> Estimand:
        asked = self.request.statistics.get(label, [])
        if others := [title(x) for x in asked if x != _MEAN]:
            raise ValueError(f"{label!r} is a label, not a number, so it has no {others[0]!r}")
        return Estimand(
            label, self.mean(label), label, "mean" if asked else None, is_target=bool(asked)
        )

    def mean(self, output: str) -> Smooth:
        return Mean(self.column(output))

    def why_no_target(self, n: int) -> str:
        return "every output is a control, so there is nothing left to estimate"

    def _statistic(self, output: str, asked: Asked) -> Statistic:
        column = self.column(output)
        if not isinstance(asked, StatisticName):
            return asked(column)  # type: ignore[call-arg]
        match asked.kind:
            case "mean":
                return self.mean(output)
            case "variance":
                return Variance(column)
            case "std":
                return StandardDeviation(column)
            case "quantile":
                return Quantile(column, asked.number)
            case "shortfall":
                return Shortfall(column, asked.number)
        return Probability(column, asked.kind, asked.number)

    def _ratios(self) -> list[Estimand]:
        ratios = self.request.ratios.items()
        return [Estimand(name, Ratio(*map(self.column, pair)), name) for name, pair in ratios]

    def _derived(self, name: str, outputs: Outputs) -> Estimand:
        formula = self.request.derived[name]
        parts = {
            key: self.part(formula, *self._read(key, outputs), outputs) for key in formula.keys
        }
        return Estimand(name, Derived(formula, parts), name)

    def _read(self, key: Hashable, outputs: Outputs) -> tuple[str, StatisticName]:
        """The output, and the statistic of it, that a derived function means by ``s[key]``."""
        if any(str(key) in names for names in (*outputs, self.request.ratios)):
            return str(key), _MEAN
        match split_key(key):
            case [text] if (name := parsed(text)) and len(outputs.numeric) == 1:
                return outputs.numeric[0], name
            case [output, text] if parsed(text) or output in outputs.numeric:
                return output, checked_name(text)
        return str(key), _MEAN

    def part(self, formula: Formula, output: str, name: StatisticName, outputs: Outputs) -> Smooth:
        """One of the values that a derived function reads."""
        if output in self.request.ratios and name == _MEAN:
            return Ratio(*map(self.column, self.request.ratios[output]))
        self._check_known(output, outputs, f"derived {formula.name!r} reads {output!r}, which")
        check_smooth(formula.name, name)
        found = self._statistic(output, name)
        assert isinstance(found, Smooth)
        return found

    def _check_names(self, outputs: Outputs) -> None:
        request = self.request
        for kind, names in (("ratio", request.ratios), ("derived value", request.derived)):
            if taken := [x for x in names if x in outputs.numeric or x in outputs.labels]:
                raise ValueError(
                    f"the {kind} {taken[0]!r} has the name of an output: give it another"
                )
        for name, pair in request.ratios.items():
            for output in pair:
                self._check_known(output, outputs, f"the ratio {name!r} needs {output!r}, which")
        for output in request.controls:
            self._check_known(output, outputs, f"the control {output!r}")
        for listed in filter(None, request.statistics):
            self._check_known(listed, outputs, f"statistics names {listed!r}, which")

    def _check_known(self, name: str, outputs: Outputs, subject: str) -> None:
        known = [*outputs.numeric, *outputs.labels]
        if name not in known and not self.model.open_labels:
            raise ValueError(f"{subject} is not among the outputs {listing(known)}")

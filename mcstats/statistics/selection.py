"""From a request and the names of a model's outputs to the list of what is estimated."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace

from mcstats.results.names import StatisticName, checked_name, key_text, parsed, split_key
from mcstats.runtime.immutable import immutable
from mcstats.runtime.text import listing
from mcstats.samplers.base import SamplerInfo
from mcstats.samplers.columns import SOLE_OUTPUT, owner_of
from mcstats.statistics.base import Statistic, Term
from mcstats.statistics.curves import CurveMean
from mcstats.statistics.derived import Derived, Formula, check_smooth
from mcstats.statistics.outputs import Outputs
from mcstats.statistics.pooled import Pooled, ratio_of_totals
from mcstats.statistics.quantile import Quantile
from mcstats.statistics.ranked import Shortfall
from mcstats.statistics.request import Asked, Request, title
from mcstats.statistics.smooth import (
    Category,
    Mean,
    Probability,
    Ratio,
    Smooth,
    StandardDeviation,
    Variance,
)
from mcstats.statistics.tolerance import Tolerance

_MEAN = StatisticName("mean")


@immutable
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
    #: A name that picks it together with others, as "outcome" does a game's endings.
    group: str | None = None

    def judged_by(self, is_target: bool, tolerance: Tolerance | None) -> "Estimand":
        if is_target == self.is_target and tolerance is self.tolerance:
            return self
        return replace(self, is_target=is_target, tolerance=tolerance)

    @property
    def is_mean(self) -> bool:
        """Whether it is simply an output's mean, or a label's probability."""
        return type(self.statistic) is Mean


@dataclass(frozen=True)
class Selection:
    """`column` gives the name under which the draws hold an output."""

    request: Request
    model: SamplerInfo
    column: Callable[[str], str] = str
    #: Whether a plain mean can be taken of the values that are present, as if they were all.
    closes_gaps: bool = False

    def estimands(self, outputs: Outputs) -> list[Estimand]:
        """In the order to report them. Raises `ValueError` for a name that is not known."""
        self._check_names(outputs)
        request = self.request
        combined = [Estimand(x, self._ratio(x, outputs), x) for x in request.ratios]
        combined += [self._derived(x, outputs) for x in request.derived]
        # What only goes into those is not itself a target, unless it was asked for.
        used = {output for x in combined for output in x.statistic.outputs}
        listed = [x for x in request.statistics if x is not None and x not in outputs.texts]
        keys = (key for formula in request.derived.values() for key in formula.keys)
        read = [self._read(key, outputs)[0] for key in keys]
        # Categories turn up in any order.
        labels = sorted(outputs.labels) if outputs.texts else outputs.labels
        found, numeric = list(combined), set(outputs.numeric)
        for name in dict.fromkeys([*listed, *outputs.numeric, *labels, *read]):
            if name in outputs.curves:
                found.append(self._of_curve(name, outputs))
            elif name in numeric:
                each = self.of_output(name, outputs, is_used=self.column(name) in used)
                is_wanted = name in listed or name not in outputs.bookkeeping
                found += each if is_wanted else (replace(x, is_target=False) for x in each)
            elif owner := owner_of(name, (*outputs.texts, *outputs.absent)):
                found.append(self._of_category(name, owner, outputs))
            elif name not in request.ratios:
                label = self.of_label(name)
                is_target = label.is_target or self._has_only_labels(outputs)
                found.append(replace(label, is_target=is_target, group=self.model.outcome))
        names = [x.name for x in found] + [x for x in labels if outputs.texts and x in numeric]
        if clashes := [name for name, k in Counter(names).items() if k > 1]:
            raise ValueError(f"two estimates would be named {clashes[0]!r}: rename one")
        return found

    def with_named(self, outputs: Outputs, keys: Iterable[Hashable]) -> Outputs:
        """With the categories and counts that the keys or the request name, though unseen."""
        request, textual = self.request, (*outputs.texts, *outputs.absent)
        taken = {*outputs.numeric, *outputs.texts, *request.ratios, *request.derived}
        keys = [*keys, *filter(None, request.statistics)]
        keys += [key for x in request.derived.values() for key in x.keys]
        keys += [key for pair in request.ratios.values() for key in pair]
        named = [
            text
            for key in (keys if textual else ())
            if (text := key_text(key)) not in taken and owner_of(text, textual)
            if not ((last := split_key(key)[-1]) in taken or parsed(last))
        ]
        firsts = (split_key(key)[0] for key in (keys if outputs.counters else ()))
        counted = [
            x for x in firsts if x.startswith(outputs.counters) and not (x in taken or parsed(x))
        ]
        return outputs._replace(
            numeric=tuple(dict.fromkeys([*outputs.numeric, *counted])),
            labels=tuple(dict.fromkeys([*outputs.labels, *named])),
        )

    def of_output(self, output: str, outputs: Outputs, *, is_used: bool) -> Iterator[Estimand]:
        request = self.request
        quantiles = [StatisticName("quantile", level) for level in request.quantiles]
        asked = request.statistics.get(output)
        if asked is None and output in request.controls:
            yield Estimand(output, self.mean(output), output, is_target=False)
        elif request.statistics:
            each = [*(asked or request.statistics.get(None, [])), *quantiles]
            for text, one in {title(x): x for x in each}.items():
                name = text if output == SOLE_OUTPUT else f"{output} {text}"
                yield Estimand(name, self._statistic(output, one, outputs), output, text)
        elif quantiles:
            for one in quantiles:
                name = f"{output} {one.number}" if len(quantiles) > 1 else output
                yield Estimand(name, self._statistic(output, one, outputs), output, str(one))
        else:
            is_target = not (is_used or self.model.is_auxiliary(output))
            mean = self._statistic(output, _MEAN, outputs)
            yield Estimand(output, mean, output, "mean", is_target=is_target)

    def of_label(self, label: str) -> Estimand:
        asked = self._only_mean(label, "a label, not a number")
        return Estimand(label, self.mean(label), label, "mean" if asked else None, is_target=asked)

    def mean(self, output: str) -> Smooth:
        return Mean(self.column(output))

    def why_no_target(self, n: int) -> str:
        if not self.request.controls:
            return f"the Counter was empty in all {n:,} draws: name the key to estimate as a target"
        return "every output is a control, so there is nothing left to estimate"

    def _of_category(self, label: str, output: str, outputs: Outputs) -> Estimand:
        is_sole = not (outputs.numeric or self.request.ratios or self.request.derived)
        asked = [self._only_mean(x, "text", is_sole) for x in (output, label)]
        is_target = is_sole or any(asked) or self._has_only_labels(outputs)
        return Estimand(label, Category(label, output), output, is_target=is_target)

    def _has_only_labels(self, outputs: Outputs) -> bool:
        """Whether no number varies, and nothing else was asked: labels are then the targets."""
        request = self.request
        if request.asked or request.ratios or request.derived:
            return False
        return {*outputs.constant, *outputs.bookkeeping}.issuperset(outputs.numeric)

    def _of_curve(self, output: str, outputs: Outputs) -> Estimand:
        asked = self._only_mean(output, "a curve", outputs.numeric == outputs.curves)
        is_listed = asked or not self.request.statistics or None in self.request.statistics
        is_target = is_listed and not self.model.is_auxiliary(output)
        return Estimand(output, CurveMean(self.column(output)), output, "mean", is_target=is_target)

    def _only_mean(self, name: str, form: str, is_sole: bool = False) -> bool:
        """Whether its mean was asked for by name. Raises `ValueError` if more was asked of it.

        What is asked of every output is meant for the numbers, unless there are none.
        """
        asked = self.request.statistics.get(name, [])
        if others := [title(x) for x in (self.request.asked if is_sole else asked) if x != _MEAN]:
            hint = ". If it lists values such as waits, return mc.Observations(values)"
            hint *= form == "a curve"
            raise ValueError(f"{name!r} is {form}, so it has no {others[0]!r}{hint}")
        return bool(asked)

    def _statistic(self, output: str, asked: Asked, outputs: Outputs) -> Statistic:
        found = self._of_single_values(output, asked)
        # Until an output has had a value, it may yet turn out to be observations.
        is_ragged = output in outputs.observed or output in outputs.absent
        is_ragged |= self.request.omits and not (self.closes_gaps and isinstance(found, Mean))
        return Pooled(found) if is_ragged and isinstance(found, Smooth) else found

    def _of_single_values(self, output: str, asked: Asked) -> Statistic:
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

    def _ratio(self, name: str, outputs: Outputs) -> Ratio:
        pair = self.request.ratios[name]
        numerator, denominator = map(self.column, pair)
        if self.request.omits or set(pair) & set(outputs.observed):
            return ratio_of_totals(numerator, denominator)
        return Ratio(Term(numerator), Term(denominator))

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
        if key_text(key) in outputs.labels:
            return key_text(key), _MEAN
        match split_key(key):
            case [text] if (name := parsed(text)) and len(outputs.numeric) == 1:
                return outputs.numeric[0], name
            case [output, text] if parsed(text) or output in outputs.numeric:
                return output, checked_name(text)
        return str(key), _MEAN

    def part(self, formula: Formula, output: str, name: StatisticName, outputs: Outputs) -> Smooth:
        """One of the values that a derived function reads."""
        if output in self.request.ratios and name == _MEAN:
            return self._ratio(output, outputs)
        self._check_known(output, outputs, f"derived {formula.name!r} reads {output!r}, which")
        check_smooth(formula.name, name)
        found = replace(self, closes_gaps=False)._statistic(output, name, outputs)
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
            if output in outputs.observed:
                raise ValueError(f"the control {output!r} must be one number in each draw")
        for listed in filter(None, request.statistics):
            if listed not in (*outputs.curves, *outputs.texts):
                self._check_known(listed, outputs, f"statistics names {listed!r}, which")

    def _check_known(self, name: str, outputs: Outputs, subject: str) -> None:
        known = [*outputs.numeric, *outputs.labels]
        if name in outputs.curves:
            raise ValueError(
                f"{subject} is a curve: have the model return the number that it needs"
            )
        if name not in known and not self.model.open_labels:
            raise ValueError(f"{subject} is not among the outputs {listing(known)}")

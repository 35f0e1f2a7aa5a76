"""From a request and the names of a model's outputs to the list of what is estimated."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from mcstats.naming.keys import Key, Output, name_in_stream, output_in
from mcstats.naming.parser import SOLE_OUTPUT, Query, checked_statistic, is_count, owner_of
from mcstats.naming.statistics import MEAN, StatisticName
from mcstats.runtime.immutable import immutable
from mcstats.runtime.text import listing
from mcstats.samplers.info import SamplerInfo
from mcstats.statistics.base import Statistic, Term
from mcstats.statistics.curve_quantiles import CurveQuantile
from mcstats.statistics.curves import CurveMean, CurveProbability, CurveSpread
from mcstats.statistics.derived import Formula, derived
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


@immutable
class Estimand:
    """One row of a result: a statistic, with the key and the name by which users pick it."""

    #: It has no statistic for what is reported unasked, which the query "mean" should not pick.
    key: Key
    name: str
    statistic: Statistic
    #: Until the criteria are applied, whether it is one by default.
    is_target: bool = True
    tolerance: Tolerance | None = None
    #: A name that picks it together with others, as "outcome" does a game's endings.
    group: str | None = None
    #: Whether it only stands beside the result, as a rival's own figure does in a comparison.
    is_aside: bool = False

    def judged_by(self, is_target: bool, tolerance: Tolerance | None) -> "Estimand":
        if is_target == self.is_target and tolerance is self.tolerance:
            return self
        what = self.key, self.name, self.statistic
        return Estimand(*what, is_target, tolerance, self.group, self.is_aside)

    @property
    def column(self) -> Output:
        """What a block calls its output."""
        return self.key.output if self.key.stream is None else replace(self.key, statistic=None)

    @property
    def is_mean(self) -> bool:
        """Whether it is simply an output's mean, or a label's probability."""
        return type(self.statistic) is Mean


@dataclass(frozen=True)
class Selection:
    """Lists the estimands of a run; or of one `stream`, given its outputs by its own names."""

    request: Request
    model: SamplerInfo
    stream: str | None = None
    #: Whether a plain mean can be taken of the values that are present, as if they were all.
    closes_gaps: bool = False

    @property
    def may_centre(self) -> bool:
        """Whether any term may be measured from an early draw."""
        kinds = (x.kind if isinstance(x, StatisticName) else "variance" for x in self.request.asked)
        return bool(self.request.derived) or not {"variance", "std"}.isdisjoint(kinds)

    def estimands(self, outputs: Outputs) -> list[Estimand]:
        """In the order to report them. Raises `ValueError` for a name that is not known."""
        self._check_names(outputs)
        request = self.request
        found = [self._estimand(x, self._ratio(x, outputs)) for x in request.ratios]
        found += [self._estimand(x, self._derived(x, outputs)) for x in request.derived]
        # What only goes into those is not itself a target, unless it was asked for.
        used = {name_in_stream(output) for x in found for output in x.statistic.outputs}
        listed = [x for x in request.statistics if x is not None and x not in outputs.texts]
        queries = (query for formula in request.derived.values() for query in formula.reads)
        read = [self._read(query, outputs)[0] for query in queries]
        # Categories turn up in any order.
        labels = sorted(outputs.labels) if outputs.texts else outputs.labels
        numeric = set(outputs.numeric)
        for name in dict.fromkeys([*listed, *map(str, outputs.numeric), *labels, *read]):
            if name in outputs.curves and not self._asked_of(name, outputs):
                mean = self._of_curve(name, MEAN, outputs)
                found.append(self._estimand(name, mean, MEAN, is_target=not request.statistics))
            elif name in numeric:
                each = self.of_output(name, outputs, is_used=name in used)
                is_wanted = name in listed or name not in outputs.bookkeeping
                found += each if is_wanted else (replace(x, is_target=False) for x in each)
            elif (owner := owner_of(name, map(str, outputs.texts + outputs.absent))) is not None:
                found.append(self._of_category(name, owner, outputs))
            elif name not in request.ratios:
                label = self.of_label(name)
                is_target = label.is_target or self._has_only_labels(outputs)
                found.append(replace(label, is_target=is_target, group=self.model.outcome))
        names = [x.name for x in found] + [x for x in labels if outputs.texts and x in numeric]
        if len(set(names)) < len(names):
            [(clash, _)] = Counter(names).most_common(1)
            raise ValueError(f"two estimates would be named {clash!r}: rename one")
        return found

    def with_named(self, outputs: Outputs, queries: Iterable[Query]) -> Outputs:
        """With the categories and counts that the queries or the request name, though unseen."""
        request, textual = self.request, (*outputs.texts, *outputs.absent)
        if not (textual or outputs.counters):
            return outputs
        taken = {*outputs.numeric, *outputs.texts, *request.ratios, *request.derived}
        categories, counts = [], []
        for query in (*queries, *request.queries):
            is_new = query.names and taken.isdisjoint([str(query), query.names[-1]])
            if is_new and not query.statistic and owner_of(str(query), textual) is not None:
                categories.append(str(query))
            counts += [
                x for x in query.names[:1] if is_count(x, outputs.counters) and x not in taken
            ]
        return outputs._replace(
            numeric=tuple(dict.fromkeys([*outputs.numeric, *counts])),
            labels=tuple(dict.fromkeys([*outputs.labels, *categories])),
        )

    def of_output(self, output: str, outputs: Outputs, *, is_used: bool) -> Iterator[Estimand]:
        statistics = self.request.statistics
        if output not in statistics and output in self._controls:
            yield self._estimand(output, self.mean(output), is_target=False)
        elif statistics:
            for text, one in {title(x): x for x in self._asked_of(output, outputs)}.items():
                own = one if isinstance(one, StatisticName) else StatisticName(text)
                name = text if output == SOLE_OUTPUT else f"{output} {text}"
                statistic = self._statistic(output, one, outputs)
                yield Estimand(Key(self.stream, output, own), name, statistic)
        else:
            mean = self._statistic(output, MEAN, outputs)
            yield self._estimand(output, mean, MEAN, is_target=not is_used)

    def _asked_of(self, output: str, outputs: Outputs) -> list[Asked]:
        """Beside numbers, a curve takes only what it can of what is asked of every output."""
        statistics = self.request.statistics
        asked = statistics.get(output) or statistics.get(None, [])
        if (
            output in statistics
            or output not in outputs.curves
            or outputs.numeric == outputs.curves
        ):
            return asked
        return [x for x in asked if not self._why_not_of_curve(x)]

    def of_label(self, label: str) -> Estimand:
        asked = self._only_mean(label, "a label, not a number")
        return self._estimand(label, self.mean(label), MEAN if asked else None, is_target=asked)

    def mean(self, output: str) -> Smooth:
        return Mean(output_in(self.stream, output))

    def why_no_target(self, n: int) -> str:
        if not self.request.controls:
            return f"the Counter was empty in all {n:,} draws: name the key to estimate as a target"
        return "every output is a control, so there is nothing left to estimate"

    @cached_property
    def _controls(self) -> list[str]:
        return list(map(name_in_stream, self.request.control_means(self.model.rivals)))

    def _estimand(
        self,
        output: str,
        statistic: Statistic,
        name: StatisticName | None = None,
        *,
        is_target: bool = True,
    ) -> Estimand:
        """One that goes by the name of its output alone."""
        return Estimand(Key(self.stream, output, name), output, statistic, is_target)

    def _of_category(self, label: str, output: str, outputs: Outputs) -> Estimand:
        is_sole = not (outputs.numeric or self.request.ratios or self.request.derived)
        asked = [self._only_mean(x, "text", is_sole) for x in (output, label)]
        is_target = is_sole or any(asked) or self._has_only_labels(outputs)
        key = Key(self.stream, label)
        return Estimand(key, label, Category(label, output), is_target, group=output)

    def _has_only_labels(self, outputs: Outputs) -> bool:
        """Whether no number varies, and nothing else was asked: labels are then the targets."""
        request = self.request
        if request.asked or request.ratios or request.derived:
            return False
        return {*outputs.constant, *outputs.bookkeeping}.issuperset(outputs.numeric)

    def _why_not_of_curve(self, asked: Asked) -> str | None:
        if not isinstance(asked, StatisticName) or asked.kind == "shortfall":
            return "If it lists values such as waits, return mc.Observations(values)"
        if not (asked == MEAN or asked.is_event or self.model.is_independent):
            return f"That needs independent draws, not {self.model.dependence.value}"
        return None

    def _of_curve(self, output: str, asked: Asked, outputs: Outputs) -> Statistic:
        if reason := self._why_not_of_curve(asked):
            raise ValueError(f"{output!r} is a curve, so it has no {title(asked)!r}. {reason}")
        assert isinstance(asked, StatisticName)
        column = output_in(self.stream, output)
        if asked == MEAN:
            return CurveMean(column)
        if asked.is_event:
            return CurveProbability(Probability(column, asked.kind, asked.number))
        if asked.kind != "quantile":
            return CurveSpread(column, is_variance=asked.kind == "variance")
        kinds = [getattr(x, "kind", None) for x in self._asked_of(output, outputs)]
        return CurveQuantile(column, asked.number, bands=kinds.count("quantile"))

    def _only_mean(self, name: str, form: str, is_sole: bool = False) -> bool:
        """Whether its mean was asked for by name. Raises `ValueError` if more was asked of it.

        What is asked of every output is meant for the numbers, unless there are none.
        """
        asked = self.request.statistics.get(name, [])
        if others := [title(x) for x in (self.request.asked if is_sole else asked) if x != MEAN]:
            raise ValueError(f"{name!r} is {form}, so it has no {others[0]!r}")
        return bool(asked)

    def _statistic(self, output: str, asked: Asked, outputs: Outputs) -> Statistic:
        if output in outputs.curves:
            return self._of_curve(output, asked, outputs)
        found = self._of_single_values(output, asked)
        # Until an output has had a value, it may yet turn out to be observations.
        is_ragged = output in outputs.observed or output in outputs.absent
        is_ragged |= self.request.omits and not (self.closes_gaps and isinstance(found, Mean))
        return Pooled(found) if is_ragged and isinstance(found, Smooth) else found

    def _of_single_values(self, output: str, asked: Asked) -> Statistic:
        column = output_in(self.stream, output)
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
        numerator, denominator = (output_in(self.stream, x) for x in pair)
        if self.request.omits or set(pair) & set(outputs.observed):
            return ratio_of_totals(numerator, denominator)
        return Ratio(Term(numerator), Term(denominator))

    def _derived(self, name: str, outputs: Outputs) -> Statistic:
        formula = self.request.derived[name]
        reads = (self._read(query, outputs) for query in formula.reads)
        found = derived(formula, [self.part(formula, *read, outputs) for read in reads])
        if self.request.controls and not isinstance(found, Smooth):
            raise ValueError(f"derived {name!r} reads a quantile, so it cannot have controls")
        return found

    def _read(self, query: Query, outputs: Outputs) -> tuple[str, StatisticName]:
        """The output, and the statistic of it, that a derived function means by ``s[query]``."""
        if any(query.verbatim in names for names in (*outputs, self.request.ratios)):
            return query.verbatim, MEAN
        if str(query) in outputs.labels:
            return str(query), MEAN
        match query.as_percentile.names, query.as_percentile.statistic:
            case [], StatisticName() as name if len(outputs.numeric) == 1:
                return str(outputs.numeric[0]), name
            case [output], StatisticName() as name:
                return output, name
            case [output, unknown], None if output in outputs.numeric:
                return output, checked_statistic(unknown)
        return query.verbatim, MEAN

    def part(
        self, formula: Formula, output: str, name: StatisticName, outputs: Outputs
    ) -> Statistic:
        """One of the values that a derived function reads."""
        if output in self.request.ratios and name == MEAN:
            return self._ratio(output, outputs)
        self._check_known(output, outputs, f"derived {formula.name!r} reads {output!r}, which")
        return replace(self, closes_gaps=False)._statistic(output, name, outputs)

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
        for output in self._controls:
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

"""What a comparison finds, and how that is put in words."""

import math
from dataclasses import dataclass, field

from mcstats.results.base import as_row, in_words
from mcstats.results.curves import Curve, in_a_band
from mcstats.results.estimates import Estimate, Result, is_itemised
from mcstats.results.tables import Table
from mcstats.runtime.text import listing


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison(Result):
    """A result whose outputs are differences: ``result["new"]`` is that one's less the first's.

    Where several outputs are compared, it is ``result["new", "wait"]``, and with several
    statistics ``result["new", "wait", "95%"]``.

    Attributes
    ----------
    baseline : str
        The first sampler's name.
    means : dict
        Each sampler's own estimate.
    savings : dict
        For each difference, how many times as many draws independent runs would have needed.
    verdicts : dict
        For each difference, "higher", "lower" or "cannot tell". For a curve, whose band must leave
        out zero somewhere, "differs" or "cannot tell".

    Examples
    --------
    >>> import mcstats as mc
    >>> plans = {"old": lambda rng: rng.normal(10), "new": lambda rng: rng.normal(9, 2)}
    >>> found = mc.compare(plans, tol=0.1, seed=1)
    >>> found.verdicts, round(found["new"].value), round(found.means["old"].value)
    ({'new': 'lower'}, -1, 10)
    """

    kind = "comparison"

    baseline: str
    means: dict[str, Estimate]
    savings: dict[str, float | None]
    #: For each difference, whose it is and what it is in, such as "new" and "mean of wait".
    compared: dict[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def verdicts(self) -> dict[str, str]:
        return {name: _verdict(difference) for name, difference in self.outputs.items()}

    def _finding(self) -> str:
        names = next(iter(by_quantity(self).values()))
        return f"{finding(self, names[0])}, {self._extent()}{the_others(self, names[1:])}"

    def to_table(self) -> Table:
        columns = ["name", "value", "low", "high", "standard_error"]
        rows = [
            (
                *(getattr(as_row(x), column) for column in columns),
                self.verdicts[name],
                self.savings[name],
            )
            for name, x in self.outputs.items()
        ]
        if not (is_itemised(self.settings) and any(x.n_needed for x in self.outputs.values())):
            return Table([*columns, "verdict", "saving"], rows)
        longer = [(*row, x.n_needed) for row, x in zip(rows, self.outputs.values(), strict=True)]
        return Table([*columns, "verdict", "saving", "n_needed"], longer)


def rival_of(comparison: Comparison, name: str) -> str:
    return comparison.compared[name][0]


def by_quantity(comparison: Comparison) -> dict[str, list[str]]:
    """The differences in each quantity, largest first. Sizes compare only within a quantity."""
    groups: dict[str, list[str]] = {}
    for name in dict.fromkeys([comparison.name, *comparison.targets, *comparison.outputs]):
        groups.setdefault(comparison.compared[name][1], []).append(name)

    def size(name: str) -> float:
        value = as_row(comparison.outputs[name]).value
        return -1.0 if math.isnan(value) else float(abs(value))

    return {quantity: sorted(x, key=size, reverse=True) for quantity, x in groups.items()}


def finding(comparison: Comparison, name: str) -> str:
    """A sentence on one difference, without its full stop."""
    difference, baseline = comparison.outputs[name], comparison.baseline
    (rival, quantity), verdict = comparison.compared[name], _verdict(difference)
    is_known = verdict != "cannot tell"
    level = comparison.confidence_level
    if isinstance(difference, Curve):
        size = in_a_band(difference, level)
        claim = f"the {quantity} differs between {rival} and {baseline}"
    else:
        size, side = in_words(difference, level), verdict if is_known else "higher or lower"
        claim = f"the {quantity} is {side} for {rival} than for {baseline}"
        if quantity == "mean":
            claim = f"{'on average, ' if is_known else ''}{rival} is {side} than {baseline}"
    opening = claim[0].upper() + claim[1:] if is_known else f"This run cannot tell whether {claim}"
    return f"{opening}: the difference is {size}"


def the_others(comparison: Comparison, names: list[str]) -> str:
    """A sentence on the smaller differences in a quantity, to follow the largest."""
    rivals: dict[str, list[str]] = {}
    for name in names:
        difference = comparison.outputs[name]
        verdict = "unknown" if math.isnan(as_row(difference).value) else _verdict(difference)
        rivals.setdefault(verdict, []).append(rival_of(comparison, name))
    words = {"differs": "different", "cannot tell": "too close to tell"}
    parts = (f"{words.get(verdict, verdict)} for {listing(x, 5)}" for verdict, x in rivals.items())
    return f" That is the largest difference. It is {', and '.join(parts)}." if names else ""


def _verdict(difference: Estimate) -> str:
    if isinstance(difference, Curve):
        return "differs" if ((difference.low > 0) | (difference.high < 0)).any() else "cannot tell"
    if difference.low > 0:
        return "higher"
    return "lower" if difference.high < 0 else "cannot tell"

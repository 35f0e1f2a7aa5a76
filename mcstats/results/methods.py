"""What a study of statistical methods finds."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from mcstats.results.base import FINISHED, Costed
from mcstats.results.tables import Table
from mcstats.runtime.text import percent

if TYPE_CHECKING:
    import pandas as pd

#: The columns that follow those of the conditions.
COLUMNS = ("method", "measure", "value", "standard_error", "low", "high", "replications", "failed")
MESSAGE_COLUMNS = ("method", "count", "message", "replay")

#: Above this share of failures, the data sets that are left may be unrepresentative.
MOST_FAILED = 0.05
_MOST_IN_HEADLINE = 5
# The measures that may speak for a method, in order, with their words and the form of a figure.
_TELLING = {
    "coverage": ("covered", ".1%"),
    "power": ("rejected in", ".1%"),
    "bias": ("had a bias of", ".2g"),
    "model_se": ("had a standard error of", ".2g"),
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MethodStudy(Costed):
    """What `method_study` finds.

    Attributes
    ----------
    table : DataFrame
        A row for each condition, method and measure that the method allows. ``standard_error`` is
        the Monte Carlo one.
        ``replications`` counts the condition's data sets, and ``failed`` those of them on which
        the method failed, which its measures leave out.
    failures : DataFrame
        Each method's three commonest messages in each condition, with their counts, and a call
        that replays the first of each.
    methods : list of str
    stop_reason : str
        "interrupted", "failed" if a whole condition did, or else that of one that fell short.

    Examples
    --------
    >>> import mcstats as mc
    >>> def generate(rng, size):
    ...     return rng.normal(1, 2, size)
    >>> def wald(data):
    ...     return data.mean(), data.std(ddof=1) / len(data) ** 0.5
    >>> study = mc.method_study(generate, {"wald": wald}, {"size": [3, 30]}, truth=1, n=500, seed=1)
    >>> study.table["measure"].unique().tolist()
    ['bias', 'empirical_se', 'model_se', 'rmse', 'coverage', 'power']
    >>> study.failures.empty
    True
    """

    kind = "method-study"

    model: str
    methods: list[str]
    #: The names of the columns that describe a condition.
    conditions: list[str]
    measures: Table
    messages: Table
    nominal_level: float
    stop_reason: str
    seed: int
    settings: dict[str, Any]

    @property
    def table(self) -> "pd.DataFrame":
        return self.to_frame().astype(dict.fromkeys(COLUMNS[2:6], float))

    @property
    def converged(self) -> bool:
        """Whether every condition did what was asked, and nothing casts doubt on a measure."""
        return self.stop_reason in FINISHED and not self._doubts()

    @property
    def failures(self) -> "pd.DataFrame":
        return self.messages.to_frame()

    def conditions_of(self, row: dict[str, Any]) -> str:
        """The condition of one of `rows_of`, in words."""
        return ", ".join(f"{name}={row[name]}" for name in self.conditions)

    def rows_of(self, measure: str) -> list[dict[str, Any]]:
        rows = (dict(zip(self.measures.columns, x, strict=True)) for x in self.measures.rows)
        return [row for row in rows if row["measure"] == measure]

    def _finding(self) -> str:
        if not (rows := self._lead_rows()):
            return "No condition of the study gave a result."
        each = [[x for x in rows if x["method"] == name] for name in self.methods]
        parts = [_in_words(own) for own in each[:_MOST_IN_HEADLINE]]
        first = self.conditions_of(rows[0])
        where = f" at {first}" if first else ""
        if (count := max(map(len, each))) > 1:
            where = f" across {count:,} conditions"
        more = ", among others" if len(self.methods) > _MOST_IN_HEADLINE else ""
        level = percent(self.nominal_level)
        opening = f"With intervals that should cover the truth in {level} of data sets"
        if not any(x["measure"] == "coverage" for x in rows):
            opening = "Over the simulated data sets"
        return f"{opening}{where}: {'; '.join(parts)}{more}."

    def _lead_rows(self) -> list[dict[str, Any]]:
        """Each method's coverage; or if it has none, the next most telling measure."""
        found: list[dict[str, Any]] = []
        for measure in _TELLING:
            told = {x["method"] for x in found}
            found += [x for x in self.rows_of(measure) if x["method"] not in told]
        return found

    def to_table(self) -> Table:
        return self.measures


def _in_words(rows: list[dict[str, Any]]) -> str:
    """From one method's rows of one measure."""
    method, values = rows[0]["method"], sorted(x["value"] for x in rows if x["value"] is not None)
    if not values:
        return f"{method} always failed"
    words, form = _TELLING[rows[0]["measure"]]
    ends = " to ".join(dict.fromkeys(format(x, form) for x in (values[0], values[-1])))
    worst = max(x["failed"] / x["replications"] for x in rows)
    up_to = "up to " if len(rows) > 1 else ""
    failed = f", but failed on {up_to}{worst:.0%}" if worst > MOST_FAILED else ""
    return f"{method} {words} {ends}{failed}"

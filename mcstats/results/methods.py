"""What a study of statistical methods finds."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from mcstats.results.base import FINISHED, BaseResult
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


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MethodStudy(BaseResult):
    """What `method_study` finds.

    Attributes
    ----------
    table : DataFrame
        A row for each condition, method and measure. ``standard_error`` is the Monte Carlo one.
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

    def rows_of(self, measure: str) -> list[dict[str, Any]]:
        rows = (dict(zip(self.measures.columns, x, strict=True)) for x in self.measures.rows)
        return [row for row in rows if row["measure"] == measure]

    def _finding(self) -> str:
        if not (rows := self.rows_of("coverage")):
            return "No condition of the study gave a result."
        count = len(self.methods)
        parts = [_coverage(rows[place::count]) for place in range(min(count, _MOST_IN_HEADLINE))]
        first = ", ".join(f"{name}={rows[0][name]}" for name in self.conditions)
        where = f" at {first}" * bool(first)
        where = f" across {len(rows) // count:,} conditions" if len(rows) > count else where
        more = ", among others" * (len(self.methods) > _MOST_IN_HEADLINE)
        return (
            f"With intervals that should cover the truth in {percent(self.nominal_level)} of data "
            f"sets{where}: {'; '.join(parts)}{more}."
        )

    def to_table(self) -> Table:
        return self.measures


def _coverage(rows: list[dict[str, Any]]) -> str:
    """In words, from one method's rows."""
    method, shares = rows[0]["method"], sorted(x["value"] for x in rows if x["value"] is not None)
    if not shares:
        return f"{method} always failed"
    ends = " to ".join(dict.fromkeys(f"{x:.1%}" for x in (shares[0], shares[-1])))
    worst = max(x["failed"] / x["replications"] for x in rows)
    failed = f", but failed on {'up to ' * (len(rows) > 1)}{worst:.0%}" * (worst > MOST_FAILED)
    return f"{method} covered {ends}{failed}"

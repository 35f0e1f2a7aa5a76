"""The results of tests of fit."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from mcstats.analysis.fit.distances import TESTS
from mcstats.results.base import BaseResult
from mcstats.results.tables import Table
from mcstats.runtime.text import listing, significant


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit(BaseResult):
    """A test of data against a distribution, or against a second sample.

    Attributes
    ----------
    name : str
        What the data were tested against.
    statistic : float
        The test's distance. For "ks", the largest gap between the distribution functions.
    pvalue : float
        From simulation, so never below ``1 / (n_resamples + 1)``.
    params : dict
        The fitted parameters, under SciPy's names; empty if none was fitted.
    failure : str or None
        In a ranking, why the family cannot fit. `statistic` and `pvalue` are then NaN.
    points : list of tuple
        For P-P and Q-Q plots: a value, the data's and the model's shares up to it, and the
        model's quantile at its place in the data.
    """

    kind = "fit"

    name: str
    test: str
    statistic: float
    pvalue: float
    n: int
    n_resamples: int
    seed: int
    params: dict[str, float] = field(default_factory=dict)
    failure: str | None = None
    points: list[tuple[float, ...]] = field(default_factory=list)

    def headline(self) -> str:
        if self.failure:
            return f"{self.name} cannot fit: {self.failure}."
        fitted = f" fitted with {_listed(self.params)}" if self.params else ""
        # Not "≤", which Windows cannot print to a file.
        least = "at most" if self.pvalue * (self.n_resamples + 1) < 1.5 else "="
        return (
            f"Against {self.name}{fitted}, the {TESTS[self.test]} statistic of the {self.n:,} "
            f"values is {significant(self.statistic, 3)}, with p {least} {self.pvalue:.2g}."
        )

    def to_table(self) -> Table:
        return _table([self])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Ranking(BaseResult):
    """Fits, closest first, then those that failed. Index it by place or by name."""

    kind = "ranking"

    name: str
    fits: list[Fit]
    seed: int

    def __len__(self) -> int:
        return len(self.fits)

    def __iter__(self) -> Iterator[Fit]:
        return iter(self.fits)

    def __getitem__(self, key: int | str) -> Fit:
        if not isinstance(key, str):
            return self.fits[key]
        by_name = {fit.name: fit for fit in self.fits}
        if key not in by_name:
            raise KeyError(f"there is no fit {key!r}; there are {listing(by_name)}")
        return by_name[key]

    def headline(self) -> str:
        best = self.fits[0]
        if best.failure:
            return "None of the families can fit these data."
        return f"The closest of {len(self.fits)} is {best.name}. {best.headline()}"

    def to_table(self) -> Table:
        return _table(self.fits)


def _table(fits: list[Fit]) -> Table:
    rows = [
        (
            x.name,
            x.statistic,
            x.pvalue,
            f"cannot fit: {x.failure}" if x.failure else _listed(x.params),
        )
        for x in fits
    ]
    return Table(["family", "statistic", "pvalue", "parameters"], rows)


def _listed(params: dict[str, float]) -> str:
    return ", ".join(f"{name} = {value:.5g}" for name, value in params.items())

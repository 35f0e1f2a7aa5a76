"""What `decide` and `select_best` find."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from mcstats.results.base import Costed, in_words
from mcstats.results.estimates import Estimate, Result, subject
from mcstats.results.tables import Table
from mcstats.runtime.text import listing, percent, significant

#: The statuses of the options that were not ruled out.
CHOSEN, TIED, RUNNING = "chosen", "tied", "in the running"
RULED_OUT = "ruled out"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Decision(Result):
    """A result with a verdict. Its interval holds at every look at once, and so is a wide one.

    Attributes
    ----------
    threshold : float
    verdict : str
        "above", "below" or "cannot tell".
    stop_reason : str
        "decided" if a verdict ended the run, or else as for any run.

    Examples
    --------
    >>> import mcstats as mc
    >>> found = mc.decide(lambda rng: rng.exponential(8), threshold=10, seed=1)
    >>> found.verdict, found.high < found.threshold
    ('below', True)
    """

    kind = "decision"

    threshold: float
    verdict: str

    def _finding(self) -> str:
        what, line = subject(self), significant(self.threshold, 12)
        claim = f"{what} is {self.verdict} {line}"
        if self.verdict == "cannot tell":
            claim = f"This run cannot tell whether t{what[1:]} is above or below {line}"
        return f"{claim}: it is {in_words(self)}, {self._extent()}"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Choice(Costed):
    """What `select_best` finds. ``result[name]`` is one option's estimate.

    Attributes
    ----------
    best : str or None
        The option chosen, or None if the run was cut short.
    parameters : dict
        Its parameters, if the options came from a grid.
    remaining : list of str
        The options that were not ruled out, the leader first: `best` and any that tie with it, or
        else all that are still in the running.
    n : int
        The draws of all the options together.
    table : DataFrame
        Each option's estimate, its own draws `n`, and its `status`; from best to worst.
    stop_reason : str
        "decided", "max_n", "max_time" or "interrupted".
    converged : bool
        Whether a choice was made, and nothing casts doubt on it.

    Examples
    --------
    >>> import mcstats as mc
    >>> def cost(rng, stock):
    ...     return stock + 4 * max(rng.poisson(20) - stock, 0)
    >>> choice = mc.select_best(cost, {"stock": [10, 17, 23]}, best="min", indifference=0.2, seed=1)
    >>> choice.best, choice.parameters
    ('stock=23', {'stock': 23})
    """

    kind = "choice"

    best: str | None
    parameters: dict[str, Any]
    #: What is compared, such as "mean of cost", and whether its "min" or its "max" is best.
    quantity: str
    direction: str
    indifference: float
    confidence_level: float
    estimates: dict[str, Estimate]
    statuses: dict[str, str]
    n: int
    stop_reason: str
    converged: bool
    seed: int
    model: str
    settings: dict[str, Any]

    @property
    def remaining(self) -> list[str]:
        return [name for name, x in self.statuses.items() if x in (CHOSEN, TIED, RUNNING)]

    def __getitem__(self, name: Hashable) -> Estimate:
        if str(name) not in self.estimates:
            raise KeyError(f"there is no option {name!r}; there are {listing(self.estimates)}")
        return self.estimates[str(name)]

    def _finding(self) -> str:
        leader, *others = self.remaining
        aim = f"the {'lowest' if self.direction == 'min' else 'highest'} {self.quantity}"
        if self.best is None:
            return (
                f"No choice was made in {self.n:,} draws. Of the {len(self.statuses):,} options, "
                f"{len(self.remaining):,} may still have {aim}: {listing(self.remaining, 5)}."
            )
        ties = f" It is tied with {listing(others, 5)}." if others else ""
        return (
            f"Choose {leader}. With {percent(self.confidence_level)} confidence it has {aim} of "
            f"the {len(self.statuses):,} options, or is within {significant(self.indifference)} of "
            f"that.{ties} It took {self.n:,} draws in all."
        )

    def to_table(self) -> Table:
        figures = ["value", "low", "high", "standard_error", "n"]
        rows = [
            [name, *(getattr(x, k) for k in figures), self.statuses[name]]
            for name, x in self.estimates.items()
        ]
        return Table(["option", *figures, "status"], rows)

"""Games: rules that run from a start to an end."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mcstats.games.dice import Added, RandomDice, take_added
from mcstats.games.enumeration import ENDED, MAX_WORK, NO_STATE, Moves, Step
from mcstats.games.game_law import GameLaw
from mcstats.games.game_table import GameTable, Played, never_ended
from mcstats.games.rules import MAX_STEPS, Rules
from mcstats.games.totals import amounts, as_outputs
from mcstats.runtime import checks
from mcstats.runtime.errors import MODEL_ERRORS, DrawError, OutOfTime, raised
from mcstats.runtime.seeds import VECTORIZED_FIRST_LOOK, Schedule
from mcstats.samplers import outputs
from mcstats.samplers.base import name_of
from mcstats.samplers.calls import Calls, until
from mcstats.samplers.columns import Draws, Labels
from mcstats.samplers.info import SamplerInfo

OwnEngine = Callable[[np.random.Generator, int], tuple[ArrayLike, ArrayLike]]


@dataclass(frozen=True, slots=True)
class End:
    """What a game's ``step`` returns when the game is over. `label` says how it ended.

    Examples
    --------
    >>> import mcstats as mc
    >>> def toss(state, dice):
    ...     return mc.End(dice.choice(["heads", "tails"]))
    >>> mc.Game(None, toss).exact().outcomes
    {'heads': 0.5, 'tails': 0.5}
    """

    label: Hashable = "end"


class Game(Rules[GameTable]):
    """A game whose rules are written once, then played, solved exactly or compiled to tables.

    The tables are kept, and made again if `step` or a variable that it reads is changed. After
    changing a file or an environment variable that it reads, make a new game.

    Parameters
    ----------
    start : object
        The state before the first step. Use numbers, strings, tuples or frozen dataclasses:
        a state that can change in place can only be played literally.
    step : callable
        ``step(state, dice)`` returns the next state, or an `End`. It gets all its chance from
        ``dice.roll(sides)`` and ``dice.choice(options, p=None)``. With
        ``dice.add(name, amount)`` it adds to a total, such as money, which is one more output.
    steps, outcome : str
        The names of the two outputs: the number of steps, and the label of the ending.
    labels : iterable, optional
        Every ending, in the order to report them. By default those found, sorted.
    totals : list of str, optional
        Every total, in the order to report them. By default those found, sorted. Rules that are
        too large to enumerate need it for a total that 100,000 steps may not meet.
    engine : {"table", "literal"} or callable
        ``"table"`` compiles the rules if they can be enumerated, and else plays them literally.
        A function ``engine(rng, size)`` is your own vectorised player of the same rules: it
        returns each game's steps, and each ending's index in `labels`, and no totals.
    max_work : int
        The budget of calls to `step` for enumerating the rules.
    max_steps : int
        A game is reported as endless after this many steps, or draws from the table.

    Examples
    --------
    >>> import mcstats as mc
    >>> def craps(point, dice):
    ...     total = dice.roll(6) + dice.roll(6)
    ...     if total == point or (point is None and total in (7, 11)):
    ...         return mc.End("win")
    ...     if total == 7 or (point is None and total in (2, 3, 12)):
    ...         return mc.End("lose")
    ...     return point or total
    >>> game = mc.Game(None, craps, steps="rolls")
    >>> round(game.exact().outcomes["win"] * 495, 9)
    244.0
    >>> round(mc.estimate(game, tol=0.005, seed=1).value, 1)
    3.4
    """

    unit = "games"
    outcome: str

    def __init__(
        self,
        start: Any,
        step: Step,
        *,
        steps: str = "steps",
        outcome: str = "outcome",
        labels: Iterable[Hashable] | None = None,
        totals: Iterable[str] | None = None,
        engine: str | OwnEngine = "table",
        max_work: int = MAX_WORK,
        max_steps: int = MAX_STEPS,
    ) -> None:
        super().__init__(
            start,
            step,
            labels=labels,
            totals=totals,
            compiled=engine == "table",
            max_work=max_work,
            max_steps=max_steps,
        )
        if isinstance(start, End):
            raise ValueError("start must be a state, not an End: a game takes at least one step")
        if not (isinstance(steps, str) and isinstance(outcome, str)) or steps == outcome:
            raise ValueError(f"steps and outcome must be two names, got {steps!r} and {outcome!r}")
        if not callable(engine):
            checks.one_of("engine", engine, ("table", "literal"))
        elif labels is None:
            raise ValueError("an engine of your own needs labels, to say what its indices mean")
        self.steps, self.outcome = steps, outcome
        self._own_engine = engine if callable(engine) else None

    def exact(self, max_work: int | None = None) -> GameLaw:
        """Solve the game: the law of its length, each ending's chance and each total's mean.

        Raises `ValueError` if the game may never end, or takes more than `max_work` calls of
        `step` to enumerate (by default, the game's own budget).
        """
        return self._law(self._solvable(max_work))

    def _law(self, moves: Moves) -> GameLaw:
        return GameLaw(moves, self._endings(moves), self._totals_in(moves))

    @property
    def totals(self) -> tuple[str, ...]:
        """The names of the totals that are among its outputs."""
        return () if self._own_engine else super().totals

    @property
    def definition(self) -> dict[str, Any]:
        return super().definition | {"the engine": self._own_engine}

    def exact_values(self) -> dict[str, float]:
        if self._tables() is None:
            return {}
        law = self.exact()
        return {self.steps: law.mean} | law.means | {str(k): p for k, p in law.outcomes.items()}

    @property
    def engine(self) -> str:
        """``"table"``, ``"literal"``, or the name of the game's own engine."""
        return name_of(self._own_engine) if self._own_engine else super().engine

    @property
    def info(self) -> SamplerInfo:
        return replace(super().info, is_vectorized=self.engine != "literal", outcome=self.outcome)

    @property
    def schedule(self) -> Schedule:
        if self._own_engine:
            # Each block waits for its longest game, a cost that only large ones can hide.
            return Schedule(256, 131072, doubling_until=VECTORIZED_FIRST_LOOK)
        if self._tables():
            return Schedule(64, 131072, doubling_until=VECTORIZED_FIRST_LOOK, eventually=393216)
        return Schedule(first=1, largest=4096, parts=40)

    def draw(self, rng: np.random.Generator, size: int, keep: int, calls: Calls) -> Draws:
        if self._own_engine:
            steps, endings, sums = self._play_own(self._own_engine, rng, size)
        elif table := self._tables():
            steps, endings, sums = table.play(rng, size, self._max_steps, calls.deadline)
        else:
            steps, endings, sums = self._play_literally(rng, keep, calls.deadline)
        if self.steps in map(str, endings.names):
            raise ValueError(f"an ending is labelled {self.steps!r}: give steps another name")
        draws: Draws = {self.steps: steps[:keep]}
        if len(sums):
            self._check_total_names(self.totals, self.steps, self.outcome, *endings.names)
            draws |= as_outputs(self.totals, sums[:, :keep])
        return draws | {self.outcome: Labels(endings.codes[:keep], endings.names)}

    def _interpret(self, returned: Any) -> tuple[Any, Hashable]:
        return (NO_STATE, returned.label) if type(returned) is End else (returned, NO_STATE)

    def _endings(self, moves: Moves) -> tuple[Hashable, ...]:
        return self._ordered(moves.events[i] for i in np.unique(moves.event[moves.target == ENDED]))

    def _compile(self, moves: Moves) -> GameTable:
        return GameTable(moves, self._endings(moves), totals=self._totals_in(moves))

    def _play_literally(
        self, rng: np.random.Generator, count: int, deadline: float | None
    ) -> Played:
        step, dice = self.step, RandomDice(rng)
        lengths: list[int] = []
        endings: list[Hashable] = []
        added: list[Added] = []
        for offset in range(count):
            state = self._fresh_start()
            try:
                for taken in until(deadline, range(self._max_steps)):
                    state = step(state, dice)
                    if type(state) is End:
                        hash(state.label)
                        lengths.append(taken + 1)
                        endings.append(state.label)
                        added.append(take_added(dice))
                        break
            except OutOfTime:
                raise
            except MODEL_ERRORS as error:
                raise DrawError(raised(error), offset) from error
            if type(state) is not End:
                raise never_ended(self._max_steps, offset)
        labels = self._ordered(endings)
        code_of = {label: code for code, label in enumerate(labels)}
        codes = np.array([code_of[end] for end in endings])
        return np.array(lengths), Labels(codes, labels), amounts(added, self.totals)

    def _play_own(self, engine: OwnEngine, rng: np.random.Generator, size: int) -> Played:
        try:
            steps, codes = engine(rng, size)
        except MODEL_ERRORS as error:
            raise DrawError(raised(error)) from error
        steps, codes = (outputs.numbers(part, size) for part in (steps, codes))
        labels = self._ordered(())
        if codes.dtype.kind not in "biu" or codes.min() < 0 or codes.max() >= len(labels):
            raise DrawError(f"returned endings that are not indices from 0 to {len(labels) - 1}")
        return steps, Labels(codes.astype(np.int32), labels), np.empty((0, size))

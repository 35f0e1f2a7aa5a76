"""The study: the estimate, and the further simulations that its report draws on."""

from __future__ import annotations

import sys
from argparse import Namespace
from dataclasses import dataclass, replace
from functools import partial

import mcstats as mc
from mcstats import cli
from studies.dicecoin import report

SIZES = (10, 100, 1_000, 10_000, 100_000, 1_000_000)
CROSS_CHECK_GAMES = 250_000

# The default replicate study is cut down to about this many turns: some fifteen seconds' worth.
_MOST_TURNS = 2e9
# While the table is this small it takes 64 cycles for a random number, at the cost of few turns.
_STATES_OF_A_FAST_TABLE = 300
_FAST_TABLE_SAVING = 16

_FAMILIES_FROM_ZERO = ("poisson", "negative-binomial")
_CONTINUOUS_FAMILIES = ("exponential", "gamma", "lognormal", "weibull")
# With millions of games a family is either exact or rejected, and more resamples add nothing.
_FIT_RESAMPLES = 199


def study(args: Namespace) -> cli.Outcome:
    rules = {"coins": args.coins, "pot": args.pot, "players": args.players}
    game = mc.get_sampler("dicecoin", **rules, engine=args.engine)
    notes = []
    if game.engine != args.engine:
        notes.append("These rules are too large to enumerate, so the rolls engine took over.")
        print(notes[0], file=sys.stderr)
    law = _solve(game)
    result = cli.estimate(game, args, keep_for=args.save_games)
    result = replace(result, notes=result.notes + notes).with_extras(
        rules=rules, exact=law and law.mean
    )
    summary = [report.beside_exact(result, law)]
    sections = _Extras(args, game, law, result).sections
    saving = args.save_games and partial(cli.save_draws, game, args.save_games, result, args)
    return cli.Outcome(result, report.TITLE, summary, sections, afterwards=saving)


def _solve(game: mc.Game) -> mc.GameLaw | None:
    try:
        return game.exact()
    except ValueError:  # too large
        return None


@dataclass(frozen=True)
class _Extras:
    """The work that only the report needs."""

    args: Namespace
    game: mc.Game
    law: mc.GameLaw | None
    result: mc.Result

    def sections(self, brief: bool) -> list[mc.Section]:
        result, law = self.result, self.law
        opening = [report.rules(**result.extras["rules"]), report.estimate(result, law)]
        shape, losers = report.distribution(result, law), report.losers(result, law)
        if brief or not result.std > 0:
            return [*opening, shape, losers]
        return [
            *opening,
            self._replicates(),
            self._description(),
            shape,
            self._fits(),
            losers,
            self._cross_check(),
        ]

    @property
    def _seed(self) -> int:
        assert self.result.seed is not None
        return self.result.seed

    def _affordable_games(self, engine: str) -> float:
        turns: float = self.result.value * self.args.players
        fast = engine == "table" and self.law and self.law.n_states <= _STATES_OF_A_FAST_TABLE
        return _MOST_TURNS / turns * (_FAST_TABLE_SAVING if fast else 1)

    def _replicates(self) -> mc.Section:
        args = self.args
        largest = max(self._affordable_games(self.game.engine) / args.replicates, SIZES[0])
        sizes = args.sizes or [size for size in SIZES if size <= largest]
        found = mc.replicate_study(
            self.game,
            sizes,
            args.replicates,
            truth=self.law.mean if self.law else None,
            confidence_level=args.confidence,
            seed=self._seed,
            workers=args.workers,
            checkpoint=args.checkpoint,
            progress=True,
        )
        tol = self.result.settings.get("tol", self.result.half_width)
        return report.replicates(found, tol, cut_down=not args.sizes and len(sizes) < len(SIZES))

    def _description(self) -> mc.Section:
        intervals = [
            mc.bootstrap(self.result, name, confidence_level=self.args.confidence, seed=self._seed)
            for name in report.BOOTSTRAPPED
        ]
        return report.description(mc.describe(self.result), intervals, self.law)

    def _fits(self) -> mc.Section:
        shortest = mc.describe(self.result).minimum
        # Each shift puts the family's own least value on the shortest game.
        shifted = [
            ("geometric", shortest - 1),
            *((name, shortest) for name in _FAMILIES_FROM_ZERO),
            *((name, shortest - 0.5) for name in _CONTINUOUS_FAMILIES),
        ]
        families = ["normal", *(name for name, _ in shifted), *(x for x in shifted if x[1])]
        ranking = mc.rank_fits(
            self.result,
            families,
            n_resamples=_FIT_RESAMPLES,
            seed=self._seed,
            workers=self.args.workers,
        )
        exact = mc.goodness_of_fit(self.result, self.law, seed=self._seed) if self.law else None
        return report.fits(ranking, exact, shortest)

    def _cross_check(self) -> mc.Section:
        # Whichever engine ran, the check comes from one that shares no code with it.
        other = "rolls" if self.game.engine == "table" else "table" if self.law else "literal"
        share = 1 / 4000 if other == "literal" else 1 / 10
        games = int(min(max(share * self._affordable_games(other), 5), CROSS_CHECK_GAMES))
        game = mc.get_sampler("dicecoin", **self.result.extras["rules"], engine=other)
        check = mc.estimate(
            game,
            n=games,
            confidence_level=self.args.confidence,
            seed=self._seed + 1,
            workers=self.args.workers,
            progress=True,
        )
        return report.cross_check(
            self.result, check, mc.two_sample_test(self.result, check, seed=self._seed)
        )

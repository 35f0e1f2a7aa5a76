"""The report's sections. Every conclusion is worked out from the run's own figures."""

from __future__ import annotations

import math
from typing import Any

import mcstats as mc

TITLE = "How long does a game of Dice and Coin last?"

BOOTSTRAPPED = ("mean", "std", "skewness", "kurtosis", "25%", "median", "75%", "90%", "99%")

_ENGINES = {
    "table": "the table engine, which takes many cycles for each random number",
    "rolls": "the rolls engine, which rolls every die",
    "literal": "the rules themselves, played literally",
}


def beside_exact(result: mc.Result, law: mc.GameLaw | None) -> str:
    if law is None:
        return "There is no exact answer for rules this large."
    side = "inside" if result.low <= law.mean <= result.high else "outside"
    return f"The exact mean is {law.mean:.6f}, which is {side} the interval."


def rules(coins: int, pot: int, players: int) -> mc.Section:
    actions = [
        ("1", "does nothing"),
        ("2", "takes the whole pot"),
        ("3", "takes half the pot, rounded down"),
        ("4, 5 or 6", "puts a coin in the pot, or loses if they have none"),
    ]
    return mc.Section(
        "The rules",
        [
            f"There are {players} players. Each starts with {_coins(coins)}, and the pot with "
            f"{_coins(pot)}. They roll one die in turn, A first.",
            mc.Table(["roll", "the player"], actions),
            "The first loss ends the game. Its length is counted in cycles, of one turn for every "
            "player, and the cycle in which it ends counts.",
        ],
    )


def estimate(result: mc.Result, law: mc.GameLaw | None) -> mc.Section:
    how = {
        "tolerance": "were played until the interval was as narrow as asked",
        "n": "were played, a number fixed in advance",
    }.get(result.stop_reason or "", "were played before the run was cut short")
    exact = law and law.mean
    row = ("mean cycles", result.value, result.low, result.high, exact, result.standard_error)
    parts: list[Any] = [
        f"The {result.n:,} games {how}. They came from {_ENGINES[result.engine or '']}.",
        mc.Table(["quantity", "value", "low", "high", "exact", "standard_error"], [row]),
        beside_exact(result, law),
    ]
    if law:
        parts[-1] += (
            f" It comes from solving the game as a Markov chain of {law.n_states:,} states. An "
            f"honest interval misses it in {100 * (1 - result.confidence_level):.3g}% of runs."
        )
    if len(result.history) > 1:
        caption = "The interval narrows as 1/√n: a tenth of the width takes 100 times the games."
        parts.append(mc.Figure("convergence", caption, options={"exact": exact}))
    return mc.Section("The estimate", parts)


def replicates(study: mc.ReplicateStudy, tol: float, cut_down: bool) -> mc.Section:
    table = study.table
    covered, made = int(table["covered"].sum()), int(table["replicates"].sum())
    parts: list[Any] = [
        f"The mean was estimated afresh {made // len(table)} times at each sample size. Theory "
        "says that the variance of those means is σ²/n, where σ² is the variance of one game."
        + (" These games are long, so the larger sizes were left out." if cut_down else ""),
        study,
        mc.Figure("replicate_means", "The replicates' means close in as n grows.", study),
    ]
    if slope := study.slope:
        agrees = "agrees with" if slope.low <= -1 <= slope.high else "misses"
        parts += [
            mc.Figure("replicate_variance", "Their variance, beside σ²/n.", study),
            f"The fitted slope is {slope.value:.3f}, with an interval of {slope.low:.3f} to "
            f"{slope.high:.3f}, which {agrees} the −1 of theory.",
        ]
    parts.append(
        f"Of the {made} replicates' own intervals, {covered} ({covered / made:.1%}) held the mean, "
        f"against a nominal {100 * study.confidence_level:.6g}%. Game lengths are skewed, so "
        "intervals from a few dozen games or fewer can be expected to fall short."
    )
    if study.std:
        parts.append(study.recommend(float(f"{tol:.3g}")).headline())
    return mc.Section("How many games are enough?", parts)


def description(
    found: mc.Description, intervals: list[mc.BootstrapResult], law: mc.GameLaw | None
) -> mc.Section:
    exact: dict[str, Any] = {}
    if law:
        levels = {"25%": 0.25, "median": 0.5, "75%": 0.75, "90%": 0.9, "99%": 0.99}
        exact = {"mean": law.mean, "std": math.sqrt(law.variance)}
        exact |= {name: int(law.ppf(level)) for name, level in levels.items()}
    rows = [
        (x.name, *_whole_if_so(x.value, x.low, x.high), exact.get(name))
        for name, x in zip(BOOTSTRAPPED, intervals, strict=True)
    ]
    shape = "below" if found.median < found.mean else "not below"
    parts: list[Any] = [
        f"The games lasted from {found.minimum:,.0f} to {found.maximum:,.0f} cycles. The median, "
        f"{found.median:g}, is {shape} the mean, and the skewness is {found.skewness:.2f}. "
        f"One game in ten lasted {found.quantiles[0.9]:.0f} cycles or more.",
        found,
        f"These are BCa bootstrap intervals, each from {intervals[0].n_resamples:,} resamples.",
        mc.Table(["statistic", "value", "low", "high", "exact"], rows),
    ]
    if any(x.low == x.high for x in intervals):
        parts.append(
            "A quantile of whole numbers moves in steps. Where its interval is a single number, "
            "nearly every resample gave that number."
        )
    warnings = (w for x in intervals if x.low < x.high for w in x.warnings)
    return mc.Section("Descriptive statistics", [*parts, *dict.fromkeys(warnings)])


def distribution(result: mc.Result, law: mc.GameLaw | None) -> mc.Section:
    options = {"law": law}
    beside = ", beside the exact law" if law else ""
    parts: list[Any] = [
        mc.Figure("histogram", f"The share of games of each length{beside}.", options=options),
        mc.Figure("ecdf", f"The empirical distribution function{beside}.", options=options),
    ]
    if law:
        seen = mc.ecdf(result)
        gap = float(abs(seen.cdf - law.cdf(seen.x)).max())
        side = "inside" if gap <= seen.half_width else "outside"
        parts += [
            mc.Figure("ecdf_gap", "The gap between those two curves, magnified.", options=options),
            f"The largest gap is {gap:.2g}, {side} the 95% band of ±{seen.half_width:.2g}.",
        ]
    parts.append(mc.Figure("tail", "The tail, on a log scale.", options=options))
    if law:
        far = law.ppf(1 - 1e-9)
        parts.append(
            "A straight line means a geometric tail: once a game has lasted long, it survives each "
            f"further cycle with the same chance, here {law.sf(far + 1) / law.sf(far):.4f}. The "
            "last points each rest on a handful of games, and so scatter."
        )
    return mc.Section("The distribution", parts)


def fits(ranking: mc.Ranking, exact: mc.Fit | None, shortest: float) -> mc.Section:
    fitted = [fit for fit in ranking if not fit.failure]
    parts: list[Any] = [
        "Each family was fitted by maximum likelihood, both as it is and shifted to start at the "
        f"shortest game seen, of {shortest:g} cycles. Continuous ones were rounded to match. "
        "The statistic is the Kolmogorov–Smirnov distance: the largest error in any cumulative "
        f"probability. Each p-value is from {ranking[0].n_resamples} simulated samples, fitted "
        f"afresh, so none can be below {1 / (ranking[0].n_resamples + 1):g}.",
        ranking,
    ]
    if not fitted:
        return mc.Section("Does a standard distribution fit?", parts)
    best, rejected = fitted[0], sum(fit.pvalue <= 0.05 for fit in fitted)
    verdict = (
        f"All {len(fitted)} are rejected at the 5% level. With {best.n:,} games a test sees even a "
        "slight misfit, so the distance matters more than the p-value."
        if rejected == len(fitted)
        else f"Of the {len(fitted)}, {rejected} are rejected at the 5% level. That the others pass "
        f"shows only that {best.n:,} games cannot tell them from the truth."
    )
    parts.append(
        f"{verdict} The closest is the {best.name}: its cumulative probabilities are all within "
        f"{best.statistic:.2g} of the games', against {fitted[-1].statistic:.2g} for the worst."
    )
    if exact:
        passes = (
            "is not rejected" if exact.pvalue > 0.05 else "is rejected, as 1 run in 20 will find"
        )
        parts.append(
            f"The exact law, at a distance of {exact.statistic:.2g}, {passes} "
            f"(p = {exact.pvalue:.2g})."
        )
    parts += [
        mc.Figure("pp", "P–P plot of the closest families, as gaps from the data.", ranking),
        mc.Figure("qq", "Q–Q plot of the same. Points on the line match the data.", ranking),
    ]
    return mc.Section("Does a standard distribution fit?", parts)


def losers(result: mc.Result, law: mc.GameLaw | None) -> mc.Section:
    players = [result[name] for name in result if name != result.name]
    exact = law.outcomes if law else {}
    rows = [(x.name, x.value, x.low, x.high, exact.get(x.name)) for x in players]
    *others, most = sorted(players, key=lambda x: x.value)
    verdict = (
        f"{most.name} loses most often, and the intervals are narrow enough to show it."
        if most.low > max(x.high for x in others)
        else "The intervals overlap, so this run does not show who loses most often."
    )
    options = {"names": [x.name for x in players], "exact": exact, "label": "chance of losing"}
    height = 1.6 + 0.3 * len(players)
    return mc.Section(
        "Who loses?",
        [
            verdict,
            mc.Table(["player", "value", "low", "high", "exact"], rows),
            mc.Figure(
                "intervals", "Each player's chance of losing.", options=options, height=height
            ),
        ],
    )


def cross_check(result: mc.Result, check: mc.Result, test: mc.Fit) -> mc.Section:
    rows = [(x.engine, x.n, x.value, x.low, x.high) for x in (result, check)]
    verdict = (
        "finds no difference between them"
        if test.pvalue > 0.05
        else "finds a difference, as chance does in 1 run in 20: repeat it with another seed"
    )
    return mc.Section(
        "The roll-by-roll cross-check",
        [
            "The table engine and the exact answer are both derived from one statement of the "
            "rules, and would share any mistake in deriving them. The rolls engine was written "
            f"apart. As a check, {check.n:,} more games came from {_ENGINES[check.engine or '']}.",
            mc.Table(["engine", "games", "value", "low", "high"], rows),
            f"A two-sample Kolmogorov–Smirnov test of the lengths {verdict} (distance "
            f"{test.statistic:.2g}, p = {test.pvalue:.2g}).",
        ],
    )


def _coins(count: int) -> str:
    return f"{count:,} coin" + "s" * (count != 1)


def _whole_if_so(*values: float) -> tuple[float, ...]:
    return tuple(map(int, values)) if all(x.is_integer() for x in values) else values

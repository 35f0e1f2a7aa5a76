"""Every kind of run that can be stored. As a module, it writes what this version stores of each.

Run ``python -m tests.formats.make_samples FOLDER`` on a release that has a new format. Never edit a
stored sample, nor a model here: a checkpoint knows its model by its code and its first draws.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import mcstats as mc
from studies.dicecoin.__main__ import main as dicecoin
from studies.monopoly.__main__ import main as monopoly

HERE = Path(__file__).parent


# These models use only raw random bits, whose stream NumPy promises never to change, and only
# arithmetic, as exp and log differ in their last bit from one processor to another.
def uniform(rng, size):
    return (rng.bit_generator.random_raw(size) >> 11) / 2**53


@mc.vectorized
def pair(rng, size):
    u = uniform(rng, size)
    return {"u": u, "y": u * u + uniform(rng, size), "hit": u < 0.3}


@mc.vectorized
def jackpot(rng, size):
    """A rare, large payout, whose variance is known long after the interval looks narrow."""
    return uniform(rng, size) + 20 * (uniform(rng, size) < 0.01)


def drift(rng, last, size):
    u = uniform(rng, size)
    return u[-1], u + np.append(last, u[:-1]) / 2


def scaled(by):
    return mc.vectorized(lambda rng, size: by * uniform(rng, size))


def roll(by):
    return lambda rng: {"pips": by * uniform(rng, None)}


def pairs():
    def doubled(rng, size):
        return {name: x if name == "hit" else 2 * x * x for name, x in pair(rng, size).items()}

    return {"a": pair, "b c": mc.vectorized(doubled)}


def longer_day(rng):
    return day(rng) | {"curve": uniform(rng, 5)}


def day(rng):
    u = uniform(rng, 5)
    waits = mc.Observations(u[: int(4 * u[4])])
    return {
        "waits": waits,
        "gap": u[0] if u[1] < 0.7 else None,
        "curve": u,
        "end": "a" if u[2] < 0.5 else "b",
    }


def bet(_, dice):
    dice.add("money", dice.roll(2) - 1.5)
    return mc.End() if dice.roll(3) == 1 else 0


def weather(today, dice):
    tomorrow = dice.choice(["dry", "wet"], [0.9, 0.1] if today == "dry" else [0.5, 0.5])
    return tomorrow, [tomorrow]


def total_of(a, b):
    return a + b


def integrand(points):
    def f(u):
        return {"y": 3 / (3 - u[:, 0] - u[:, 1]), "u": u[:, 0] * u[:, 0]}

    return mc.Integrand(f, 2, points)


def formula(vectorized=True):
    return mc.Model(total_of, {"a": range(50), "b": range(0, 150, 3)}, vectorized=vectorized)


def chain():
    return mc.Chain(lambda rng: 0.0, drift)


def chosen(n, **more):
    options = {"a": scaled(1), "b": mc.vectorized(lambda *x: 1 - uniform(*x)), "c": scaled(3)}
    return mc.select_best(options, best="min", indifference=0.001, max_n=3 * n, **more)


def chosen_with_gaps(n, **more):
    def option(sign):
        return lambda rng: sign * (u[0] - 0.5) if (u := uniform(rng, 2))[1] < 0.8 else None

    asked = {"best": "min", "indifference": 0.001, "missing": "omit"}
    return mc.select_best({"a": option(1), "b": option(-1)}, **asked, max_n=2 * n, **more)


def studied(n, **more):
    methods = {"a": lambda x: (x[0], x[1]) if x[0] < 0.9 else None}
    return mc.method_study(uniform, methods, {"size": [2]}, truth=0.5, n=n, **more)


def estimated(make, scale=1, **what):
    return lambda n, **more: mc.estimate(make(), n=scale * n, **what, **more)


MANY = ["mean", "std", "> 0.5", "median", "shortfall 60%"]
#: Each kind of run that can be saved, as a function of its size and the shared keywords.
RUNS = {
    "scalar": estimated(lambda: lambda rng: uniform(rng, None)),
    "means": estimated(lambda: pair),
    "held": lambda n, **more: mc.estimate(jackpot, tol=0.01, max_n=4 * n, **more),
    "quantile": estimated(lambda: scaled(1), quantile=[0.5, 0.9]),
    "bounds": lambda n, **more: mc.estimate(
        scaled(1), tol=0.03, bounds=(0, 1), min_n=n, max_n=10**4, **more
    ),
    "ratios": estimated(lambda: pair, ratios={"r": ("y", "u")}),
    "controls": estimated(lambda: pair, controls={"u": 0.5}),
    "chain": estimated(chain),
    "chain-to-tolerance": lambda n, **more: mc.estimate(chain(), tol=0.02, max_n=3 * n, **more),
    "iid": estimated(lambda: integrand("iid")),
    "antithetic": estimated(lambda: integrand("antithetic")),
    "antithetic-controls": estimated(lambda: integrand("antithetic"), controls={"u": 1 / 3}),
    "sobol": estimated(lambda: integrand("sobol"), 2, ratios={"r": ("y", "u")}),
    "game": estimated(lambda: mc.get_sampler("dicecoin")),
    "game-rolls": estimated(lambda: mc.get_sampler("dicecoin", engine="rolls"), 3),
    "process": estimated(lambda: mc.get_sampler("monopoly"), 200),
    "process-literal": estimated(lambda: mc.Process("dry", weather, engine="literal"), 50),
    "replicates": lambda n, **more: mc.replicate_study(scaled(1), [10, 40], n // 50, **more),
    "compare": lambda n, **more: mc.compare({"a": scaled(1), "b": scaled(2)}, n=n, **more),
    "compare-chains": lambda n, **more: mc.compare(
        {"a": chain(), "b": mc.Chain(lambda rng: 9.0, drift)}, tol=0.02, max_n=n, **more
    ),
    "compare-in-turn": lambda n, **more: mc.compare({"a": roll(1), "b": roll(2)}, n=n, **more),
    "compare-target": lambda n, **more: mc.compare(pairs(), target="y", tol=1e-4, max_n=n, **more),
    "compare-statistics": lambda n, **more: mc.compare(
        pairs(), statistics={"y": MANY}, ratios={"r": ("y", "u")}, n=n, **more
    ),
    "compare-forms": lambda n, **more: mc.compare(
        {"a": day, "b": longer_day}, missing="omit", n=n, **more
    ),
    "compare-several-chains": lambda n, **more: mc.compare(
        {"a": chain(), "b": mc.Chain(lambda rng: 9.0, drift)}, chains=2, n=2 * n, **more
    ),
    "sweep-in-step": lambda n, **more: mc.sweep(
        roll, {"by": [1, 2]}, common_random_numbers=True, n=n, **more
    ),
    "spawning": estimated(lambda: lambda rng: uniform(rng.spawn(2)[1], None)),
    "sweep": lambda n, **more: mc.sweep(scaled, {"by": [1, 2]}, n=n, **more),
    "statistics": estimated(lambda: pair, statistics=MANY),
    "chain-statistics": estimated(chain, statistics=MANY),
    "chains": estimated(chain, 2, chains=2, statistics=MANY),
    "forms": estimated(lambda: day, statistics=MANY, missing="omit"),
    "wide": estimated(lambda: lambda rng: dict(enumerate(uniform(rng, 8)))),
    "curve": estimated(lambda: lambda rng: uniform(rng, 12)),
    "curve-statistics": estimated(
        lambda: mc.vectorized(lambda rng, size: uniform(rng, 3 * size).reshape(size, 3)),
        statistics=["median", "> 0.5", "std"],
    ),
    "weights": estimated(lambda: pair, weights="u", statistics=MANY),
    "seeded": estimated(lambda: mc.seeded(lambda seed: seed / 7)),
    "program": lambda n, **more: mc.estimate(
        mc.Program(["sh", "-c", "echo $(($0 % 100))", "{seed}"]), n=n // 4, **more
    ),
    "game-literal": estimated(lambda: mc.Game(0, bet, engine="literal")),
    "model": estimated(formula, 8),
    "model-in-turn": estimated(lambda: formula(vectorized=False)),
    "sensitivity": lambda n, **more: mc.sensitivity(formula(), n=8 * n, **more),
    "rare-event": lambda n, **more: mc.rare_event(formula(), above=190, n=300 * n, **more),
    "choice": chosen,
    "choice-of-ratios": lambda n, **more: mc.select_best(
        {"a": pair, "b": pair, "c": mc.vectorized(lambda rng, n: pair(rng.spawn(1)[0], n))},
        **{"best": "max", "indifference": 1e-4, "ratios": {"r": ("y", "u")}, "target": "r"},
        max_n=3 * n,
        **more,
    ),
    "choice-with-gaps": chosen_with_gaps,
    "method-study": studied,
    "decision": lambda n, **more: mc.decide(scaled(1), threshold=0.5, max_n=n, **more),
}
#: The draws in the checkpoints of each format. A vectorised model's block ends at the last.
SAVED_IN = {"checkpoint-1": 400, "checkpoint-2": 400, "checkpoint-3": 512}
SAVED_AT = 400


def results():
    data = mc.sample(scaled(1), 30, seed=1)
    yield from ((name, run(SAVED_AT // 4, seed=1)) for name, run in RUNS.items())
    yield "warm-up", mc.warm_up(RUNS["curve"](SAVED_AT, seed=1))
    yield "analysis", mc.analyze(data, tol=0.01)
    yield "bootstrap", mc.bootstrap(data, seed=1)
    yield "description", mc.describe(data)
    yield "ecdf", mc.ecdf(data)
    yield "ranking", mc.rank_fits(data, ["normal", "poisson"], seed=1)
    yield "calibration", mc.calibrate(scaled(1), 0.5, 5, n=10, seed=1)
    yield "sample-size", mc.find_sample_size(lambda rng, n: n > 9, seed=1)


def report_own_parts(out):
    """With exact answers, a user's figure and frame, and a fit with its errors."""
    result = mc.estimate(mc.Game(0, bet), n=50, seed=1)
    fit = mc.goodness_of_fit(mc.sample(scaled(1), 9, seed=1), "uniform", n_resamples=9, seed=1)
    figure = Figure(figsize=(1, 1))
    figure.add_subplot()
    mc.report(result, out, sections=[..., mc.Section("Mine", [figure, result.to_frame(), fit])])


def write_checkpoints(folder):
    for name, run in RUNS.items():
        run(max(SAVED_IN.values()), seed=1, checkpoint=folder / name)


def write_results(folder):
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as out:

        def keep(name):
            (folder / f"{name}.json").write_bytes(Path(out, "results.json").read_bytes())

        for name, result in results():
            mc.report(result, out)
            keep(name)
        report_own_parts(out)
        keep("own-parts")
        for name, study, line in (
            ("dicecoin", dicecoin, "--n 300 --sizes 10 20 --replicates 3"),
            ("monopoly", monopoly, "--n 1000"),
        ):
            study([*line.split(), "--seed", "1", "--out", out])
            keep(name)


if __name__ == "__main__":
    write_checkpoints(Path(sys.argv[1], "checkpoints"))
    write_results(Path(sys.argv[1], "results"))

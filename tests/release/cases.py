"""Programs written against a release, through public names only. `record` stores their results."""

import contextlib
import io
import itertools
import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from scipy import stats

import mcstats as mc
from mcstats.cli.main import main
from studies.dicecoin.__main__ import main as dicecoin
from studies.monopoly.__main__ import main as monopoly
from tests.formats.make_samples import drift, pair, scaled, uniform
from tests.support import craps

HERE = Path(__file__).parent


# A checkpoint knows its model by the exact bits of its first draws. So the models that are stored
# use only arithmetic, as exp and log differ in their last bit from one processor to another.
def one(rng):
    return uniform(rng, None)


def wait(rng):
    return 4 * one(rng) * one(rng)


@mc.vectorized
def jackpot(rng, size):
    """A rare, large payout, whose variance is known long after the interval looks narrow."""
    return uniform(rng, size) + 20 * (uniform(rng, size) < 0.002)


def spawning(by):
    return lambda rng: sum(by * one(child) for child in rng.spawn(2))


def takings(rng, last, size):
    last, sales = drift(rng, last, size)
    return last, {"sales": sales, "hours": 1 + uniform(rng, size)}


def day(today, dice):
    tomorrow = dice.choice(["dry", "wet"], [0.9, 0.1] if today == "dry" else [0.5, 0.5])
    return tomorrow, [tomorrow]


def integrand(points):
    def f(u):
        return {"y": 6 / (6 - u[:, 0] - u[:, 1] - u[:, 2]) + u[:, 1] / 2, "u": u[:, 0] * u[:, 0]}

    return mc.Integrand(f, 3, points)


#: Each kind of estimate, as its sampler and keywords. All take more than `LOOKS_SAVED` looks.
ESTIMATES = {
    "scalar": (wait, {"tol": 0.04}),
    "slow": (wait, {"tol": 0.08, "min_n": 300}),
    "means": (pair, {"tol": 0.02}),
    "event": (pair, {"rtol": 0.05, "target": "hit", "confidence_level": 0.99}),
    "fixed": (pair, {"n": 3001}),
    "held": (jackpot, {"tol": 0.1}),
    "quantile": (scaled(1), {"tol": 0.02, "quantile": [0.5, 0.9]}),
    "bounds": (scaled(1), {"tol": 0.02, "bounds": (0, 1), "min_n": 300}),
    "ratios": (pair, {"tol": 0.03, "ratios": {"r": ("y", "u")}}),
    "controls": (pair, {"tol": 0.012, "controls": {"u": 0.5}}),
    "chain": (mc.Chain(lambda rng: 5.0, drift), {"tol": 0.03}),
    "chain-ratio": (
        mc.Chain(lambda rng: 0.0, takings),
        {"tol": 0.015, "ratios": {"rate": ("sales", "hours")}},
    ),
    "iid": (integrand("iid"), {"tol": 0.01}),
    "antithetic": (integrand("antithetic"), {"tol": 0.003}),
    "antithetic-controls": (integrand("antithetic"), {"tol": 0.0008, "controls": {"u": 1 / 3}}),
    "sobol": (integrand("sobol"), {"tol": 2e-6}),
    "sobol-ratio": (integrand("sobol"), {"tol": 2e-5, "ratios": {"r": ("y", "u")}}),
    "game": (mc.get_sampler("dicecoin"), {"tol": 0.5, "target": ["cycles", "A"]}),
    "game-quantile": (mc.get_sampler("dicecoin"), {"tol": 0.5, "quantile": 0.9}),
    "game-rolls": (mc.get_sampler("dicecoin", engine="rolls"), {"tol": 0.4}),
    "game-literal": (mc.Game(None, craps, engine="literal"), {"tol": 0.1}),
    "process": (mc.get_sampler("monopoly"), {"tol": 0.001}),
    "process-literal": (mc.Process("dry", day, engine="literal"), {"tol": 0.004}),
}
LOOKS_SAVED = 4

#: Each experiment that can be saved, as a function of its effort. It was saved at an effort of 1.
EXPERIMENTS = {
    "compare": lambda k, **more: mc.compare({"a": one, "b": wait}, tol=0.04 / k, **more),
    "sweep": lambda k, **more: mc.sweep(scaled, {"by": [1, 1.2]}, tol=0.015 / k, **more),
    "replicates": lambda k, **more: mc.replicate_study(scaled(1), [10, 400], 20 * k, **more),
}


def resumable(name, **more):
    if name in EXPERIMENTS:
        return EXPERIMENTS[name](2, **more)
    sampler, keywords = ESTIMATES[name]
    return mc.estimate(sampler, **keywords, **more)


def until_saved(name, **more):
    """The part of `resumable` that its stored checkpoint holds."""
    if name in EXPERIMENTS:
        return EXPERIMENTS[name](1, seed=1, **more)
    sampler, keywords = ESTIMATES[name]
    with contextlib.closing(mc.iter_estimates(sampler, **keywords, seed=1, **more)) as looks:
        return list(itertools.islice(looks, LOOKS_SAVED))[-1]


_rng = np.random.Generator(np.random.SFC64(1))
X = -np.log1p(-uniform(_rng, 200))
Y = X + uniform(_rng, 200)
WHOLE = np.floor(3 * X).astype(int)
SERIES = np.convolve(uniform(_rng, 5000), np.ones(5), "valid")


def _bootstraps():
    for method in ("percentile", "basic", "bca", "studentized"):
        run = partial(mc.bootstrap, method=method, n_resamples=199, seed=1)
        for name in ("mean", "median", "variance", "std", "skewness", "kurtosis", "90%"):
            yield f"{method} {name}", partial(run, X, name)
        yield f"{method} whole mean", partial(run, WHOLE)
        yield f"{method} whole median", partial(run, WHOLE, "median")
        yield f"{method} difference", partial(run, (X, Y))
        yield f"{method} paired", partial(run, (X, Y), paired=True)
        yield f"{method} correlation", partial(run, (X, Y), "correlation")
        yield f"{method} blocks", partial(run, SERIES[:600], block_size=20)
        yield f"{method} function", partial(run, Y, lambda x: np.log(x).mean())


def _fits():
    for test in ("ks", "ad", "cvm", "chi2"):
        shared = {"test": test, "n_resamples": 49, "seed": 1}
        run = partial(mc.goodness_of_fit, **shared)
        for name in ("normal", "exponential", "gamma", "lognormal", "weibull"):
            yield f"{test} {name}", partial(run, Y, name)
        for name in ("poisson", "geometric", "negative-binomial", "gamma", "lognormal"):
            yield f"{test} whole {name}", partial(run, WHOLE, name)
        yield f"{test} fixed", partial(run, X, stats.expon())
        yield f"{test} whole fixed", partial(run, WHOLE, stats.geom(0.28, -1))
        yield f"{test} two samples", partial(mc.two_sample_test, X[:100], X[100:], **shared)
    yield "ranking", partial(mc.rank_fits, WHOLE, n_resamples=49, seed=1)


def _command(main, line):
    """What the command prints under ``--json``."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        rows = (f"{'ab'[i % 2]},{x!r}\n" for i, x in enumerate(X.tolist()))
        Path("runs.csv").write_text("plan,wait\n" + "".join(rows))
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            code = main([*line.split(), "--seed", "1", "--json", "--no-report"])
    return json.loads(printed.getvalue()) | {"exit code": code}


COMMANDS = {
    "dicecoin": (dicecoin, "--tol 0.2 --coins 3 --players 3"),
    "monopoly": (monopoly, "--n 100000 --rules collins"),
    "run": (main, "run dicecoin --set pot=3 --tol 0.5 --fit geometric"),
    "run short": (main, "run dicecoin --tol 0.01 --max-n 5000"),
    "replicates": (main, "replicates dicecoin --sizes 10 100 --replicates 5 --tol 1"),
    "compare": (main, "compare dicecoin --vary pot=2,4 --tol 0.5"),
    "sweep": (main, "sweep dicecoin --grid coins=1..2 --rtol 0.05"),
    "analyze": (main, "analyze runs.csv --by plan --tol 0.1"),
}

#: Everything whose seeded figures are pinned, as a call that takes no arguments.
FIGURES = {
    **{name: partial(resumable, name, seed=1) for name in (*ESTIMATES, *EXPERIMENTS)},
    "compare spawning": lambda: mc.compare({"a": spawning(1), "b": spawning(2)}, n=300, seed=1),
    "compare chains": lambda: mc.compare(
        {k: mc.Chain(lambda rng, k=k: k, drift) for k in (0.0, 9.0)}, n=2000, seed=1
    ),
    "compare sobol": lambda: mc.compare(
        {"a": mc.Integrand(np.exp, 1, "sobol"), "b": mc.Integrand(np.sin, 1, "sobol")},
        n=4096,
        seed=1,
    ),
    "sweep of a law": lambda: (
        mc.sweep(lambda law: mc.Integrand(law.ppf, 1), {"law": [stats.norm()]}, n=100, seed=1)
        .points[0]
        .result
    ),
    "calibrate": lambda: mc.calibrate(scaled(1), 0.5, 20, tol=0.02, seed=1),
    "sample size": lambda: mc.find_sample_size(
        lambda rng, n: one(rng) < n / 50, max_trials=3000, seed=1
    ),
    "sample": lambda: mc.sample(pair, 20, seed=1).to_dict("list"),
    "replay": lambda: mc.replay(mc.get_sampler("dicecoin"), seed=1, draw=700),
    "analyze": lambda: mc.analyze({"x": X, "y": Y}, tol=0.05),
    "analyze quantile": lambda: mc.analyze(X, quantile=[0.1, 0.5]),
    "analyze ratio": lambda: mc.analyze({"x": X, "y": Y}, ratios={"r": ("x", "y")}),
    "analyze correlated": lambda: mc.analyze(SERIES, correlated=True),
    "describe": lambda: mc.describe(X),
    "ecdf": lambda: mc.ecdf(WHOLE),
    **{f"bootstrap {name}": call for name, call in _bootstraps()},
    **{f"fit {name}": call for name, call in _fits()},
    **{f"command {name}": partial(_command, *line) for name, line in COMMANDS.items()},
}


def figures_of(found):
    """A result as it is pinned: without its bulk, or sentences, whose wording may improve."""
    if hasattr(found, "to_dict"):
        return figures_of(found.to_dict())
    if isinstance(found, list):
        return [figures_of(item) for item in found]
    if not isinstance(found, dict):
        return found
    keys_only = {"draws", "trace", "notes", "format"}
    if found.get("kind") == "fit":
        keys_only.add("points")
    pinned = {k: None if k in keys_only else figures_of(x) for k, x in found.items()}
    return pinned | ({"warnings": len(found["warnings"])} if "warnings" in found else {})

"""Run as a module, this adds the samples of a new format. Old ones stay as they are."""

import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import mcstats as mc
from mcstats.runtime.version import CHECKPOINT_FORMAT, RESULTS_FORMAT
from studies.dicecoin.__main__ import main as dicecoin
from studies.monopoly.__main__ import main as monopoly

HERE = Path(__file__).parent


# These models use only raw random bits, whose stream NumPy promises never to change.
def uniform(rng, size):
    return (rng.bit_generator.random_raw(size) >> 11) / 2**53


@mc.vectorized
def pair(rng, size):
    u = uniform(rng, size)
    return {"u": u, "y": u * u + uniform(rng, size), "hit": u < 0.3}


def drift(rng, last, size):
    values = uniform(rng, size) + last / 2
    return values[-1], values


def scaled(by):
    return mc.vectorized(lambda rng, size: by * uniform(rng, size))


def day(rng):
    u = uniform(rng, 5)
    waits = mc.Observations(u[: int(4 * u[4])])
    return {
        "waits": waits,
        "gap": u[0] if u[1] < 0.7 else None,
        "curve": u,
        "end": "a" if u[2] < 0.5 else "b",
    }


MANY = ["mean", "std", "> 0.5", "median", "shortfall 60%"]
#: Each kind of run that can be saved, as a function of its size and the shared keywords.
RUNS = {
    "means": lambda n, **more: mc.estimate(pair, n=n, **more),
    "quantile": lambda n, **more: mc.estimate(scaled(1), n=n, quantile=0.5, **more),
    "bounds": lambda n, **more: mc.estimate(scaled(1), tol=8 / n, bounds=(0, 1), **more),
    "ratios": lambda n, **more: mc.estimate(pair, n=n, ratios={"r": ("y", "u")}, **more),
    "chain": lambda n, **more: mc.estimate(mc.Chain(lambda rng: 0.0, drift), n=n, **more),
    "antithetic": lambda n, **more: mc.estimate(
        mc.Integrand(np.square, 1, "antithetic"), n=n, **more
    ),
    "statistics": lambda n, **more: mc.estimate(pair, n=n, statistics=MANY, **more),
    "chain-statistics": lambda n, **more: mc.estimate(
        mc.Chain(lambda rng: 0.0, drift), n=n, statistics=MANY, **more
    ),
    "chains": lambda n, **more: mc.estimate(
        mc.Chain(lambda rng: 0.0, drift), n=2 * n, chains=2, statistics=MANY, **more
    ),
    "forms": lambda n, **more: mc.estimate(day, n=n, statistics=MANY, missing="omit", **more),
    "wide": lambda n, **more: mc.estimate(
        lambda rng: dict(enumerate(uniform(rng, 8))), n=n, **more
    ),
    "curve": lambda n, **more: mc.estimate(lambda rng: uniform(rng, 12), n=n, **more),
    "seeded": lambda n, **more: mc.estimate(mc.seeded(lambda seed: seed / 7), n=n, **more),
    "game": lambda n, **more: mc.estimate(mc.get_sampler("dicecoin"), n=n, **more),
    "process": lambda n, **more: mc.estimate(mc.get_sampler("monopoly"), n=200 * n, **more),
    "replicates": lambda n, **more: mc.replicate_study(scaled(1), [10, 40], n // 50, **more),
    "compare": lambda n, **more: mc.compare({"a": scaled(1), "b": scaled(2)}, n=n, **more),
    "sweep": lambda n, **more: mc.sweep(scaled, {"by": [1, 2]}, n=n, **more),
}
SAVED_AT = 100


def of_inputs():
    model = mc.Model(lambda a, b: a + b, {"a": mc.pert(0, 1, 3), "b": [1, 2]}, vectorized=True)
    yield "model", mc.estimate(model, n=20, seed=1)
    yield "sensitivity", mc.sensitivity(model, n=512, seed=1)
    yield "rare-event", mc.rare_event(model, above=4.5, n=20_000, seed=1)


def chosen(n, **more):
    options = {"a": scaled(1), "b": mc.vectorized(lambda *x: 1 - uniform(*x)), "c": scaled(3)}
    return mc.select_best(options, best="min", indifference=0.001, max_n=3 * n, **more)


def studied(n, **more):
    methods = {"a": lambda x: (x[0], x[1]) if x[0] < 0.9 else None}
    return mc.method_study(uniform, methods, {"size": [2]}, truth=0.5, n=n, **more)


RUNS |= {
    "choice": chosen,
    "method-study": studied,
    "decision": lambda n, **more: mc.decide(scaled(1), threshold=0.5, max_n=2 * n, **more),
}


def results():
    data = mc.sample(scaled(1), 30, seed=1)
    yield from ((name, run(SAVED_AT, seed=1)) for name, run in RUNS.items() if name != "process")
    yield "warm-up", mc.warm_up(RUNS["curve"](SAVED_AT, seed=1))
    yield from of_inputs()
    yield "bootstrap", mc.bootstrap(data, seed=1)
    yield "description", mc.describe(data)
    yield "ecdf", mc.ecdf(data)
    yield "ranking", mc.rank_fits(data, ["normal", "poisson"], seed=1)
    yield "calibration", mc.calibrate(scaled(1), 0.5, 5, n=10, seed=1)
    yield "sample-size", mc.find_sample_size(lambda rng, n: n > 9, seed=1)


def bet(_, dice):
    dice.add("money", dice.roll(2) - 1.5)
    return mc.End() if dice.roll(3) == 1 else 0


def write_own_parts(folder):
    """With exact answers, a user's figure and frame, and a fit with its errors."""
    result = mc.estimate(mc.Game(0, bet), n=50, seed=1)
    fit = mc.goodness_of_fit(mc.sample(scaled(1), 9, seed=1), "uniform", n_resamples=9, seed=1)
    figure = Figure(figsize=(1, 1))
    figure.add_subplot()
    own = mc.Section("Mine", [figure, result.to_frame(), fit])
    with tempfile.TemporaryDirectory() as out:
        mc.report(result, out, sections=[..., own])
        (folder / "own-parts.json").write_bytes((Path(out) / "results.json").read_bytes())


def main():
    if not (folder := HERE / f"checkpoint-{CHECKPOINT_FORMAT}").exists():
        for name, run in RUNS.items():
            run(SAVED_AT, seed=1, checkpoint=folder / name)
    if not (folder := HERE / f"results-{RESULTS_FORMAT}").exists():
        folder.mkdir()
        write_own_parts(folder)
        with tempfile.TemporaryDirectory() as out:
            stored = Path(out) / "results.json"
            for name, result in results():
                mc.report(result, out)
                (folder / f"{name}.json").write_bytes(stored.read_bytes())
            for name, study, line in (
                ("dicecoin", dicecoin, "--n 300 --sizes 10 20 --replicates 3"),
                ("monopoly", monopoly, "--n 1000"),
            ):
                study([*line.split(), "--seed", "1", "--out", out])
                (folder / f"{name}.json").write_bytes(stored.read_bytes())


if __name__ == "__main__":
    main()

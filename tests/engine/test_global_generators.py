"""Models that draw from `random` or `np.random`."""

# ruff: noqa: NPY002

import random
from concurrent.futures import ThreadPoolExecutor
from random import gauss

import numpy as np
import pytest
from scipy import stats
from scipy.signal import lfilter

import mcstats as mc
from mcstats.runtime import global_generators
from mcstats.runtime.workers import open_pool
from tests.support import assert_near, assert_resumes, python


@pytest.fixture(scope="module")
def two():
    with open_pool(2) as pool:
        yield pool


def series(noise):
    def advance(rng, last, size):
        values = lfilter([1], [1, -0.5], noise(size), zi=[0.5 * last])[0]
        return values[-1], values

    return mc.Chain(lambda rng: rng.normal(), advance)


def users():
    law, bound = stats.expon(), gauss
    return {
        "beside rng": lambda rng: rng.normal() + stats.expon.rvs(),
        "alone": lambda rng: random.expovariate(1),
        "a held distribution": lambda rng: law.rvs(),
        "an imported function": lambda rng: bound(1, 1),
        "vectorised": mc.vectorized(lambda rng, size: np.random.exponential(size=size)),
        "chain": series(lambda size: np.random.normal(0.5, size=size)),
        "model": mc.Model(lambda x: x + random.gauss(0, 1), {"x": stats.expon()}),
        "sobol": mc.Integrand(lambda u: 2 * u[:, 0] + np.random.normal(size=len(u)), 1, "sobol"),
    }


@pytest.mark.parametrize("name", users())
def test_it_works_and_repeats_on_any_workers(name, two):
    asked = {"n": 10_000 if name == "chain" else 512, "seed": 1}
    alone = mc.estimate(users()[name], **asked)
    assert (alone.converged, alone.warnings) == (True, [])
    assert_near(alone, 1)
    with ThreadPoolExecutor(3) as threads:
        for workers in (None, two, threads):
            assert mc.estimate(users()[name], workers=workers, **asked) == alone
    assert mc.estimate(users()[name], **asked | {"seed": 2}).value != alone.value


def test_so_does_one_that_uses_them_only_in_a_rare_branch(two):
    def model(rng):
        return np.random.exponential() + random.random() if rng.random() < 0.003 else 0.0

    first, *others = (mc.estimate(model, n=5000, seed=1, workers=x) for x in (None, None, two))
    assert others == [first, first]
    assert first.value > 0


def test_it_resumes_and_can_be_compared_ranked_and_split(tmp_path):
    model = users()["alone"]
    assert_resumes(model, tmp_path / "run")
    options = {"a": model, "b": lambda rng: 2 + random.random()}
    noisy = mc.Integrand(lambda u: u[:, 0] + np.random.random(len(u)) / 1e3, 1)
    for run in (
        lambda: mc.compare(options, n=100, seed=1),
        lambda: mc.select_best(options, best="min", indifference=1, min_n=20, seed=1),
        lambda: mc.rare_event(noisy, below=0.01, rtol=0.5, seed=1),
    ):
        assert (found := run()) == run()
        assert not found.warnings


@pytest.mark.parametrize("name", ["alone", "vectorised", "neither"])
def test_the_callers_own_streams_are_left_where_they_were(name):
    before = random.getstate(), np.random.get_state()[1].tolist()
    mc.estimate(users().get(name, lambda rng: rng.random()), n=100, seed=1)
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before


@pytest.mark.parametrize("made_before", [0, 1, 2])
def test_so_is_the_spare_one_of_a_pair_of_normal_values(made_before):
    np.random.seed(3)
    expected = np.random.normal(size=5)
    np.random.seed(3)
    first = np.random.normal(size=made_before)
    mc.estimate(lambda rng: np.random.normal(), n=101, seed=1)
    assert [*first, *np.random.normal(size=5 - made_before)] == list(expected)


@pytest.mark.parametrize("move", [random.random, np.random.random, random.seed, np.random.seed])
def test_any_use_of_either_is_seen(move):
    watch = global_generators.Watch()
    with global_generators.lent(None):
        before = watch.position()
        assert watch.position() == before
        move()
        assert watch.position() != before


def test_they_are_not_the_stream_of_a_seeded_models_own_generator():
    def model(seed):
        return np.random.RandomState(seed).normal(100, 20) > np.random.normal(120, 10)

    assert_near(mc.estimate(mc.seeded(model), n=2000, seed=1), stats.norm.sf(20 / 500**0.5))


def seeds_numpy(rng):
    np.random.seed(42)
    return rng.normal() + np.random.exponential(5, rng.integers(1, 3000))[0]


def seeds_python_afterwards(rng):
    found = rng.normal() + random.random()
    random.seed(42)
    return found


@pytest.mark.parametrize(
    "model",
    [
        seeds_numpy,
        seeds_python_afterwards,
        mc.seeded(lambda seed: seeds_numpy(np.random.default_rng(seed))),
    ],
)
def test_one_that_seeds_them_with_a_constant_is_refused(model, two):
    for workers in (None, two):
        with pytest.raises(mc.SamplerError, match=r"seeds (np\.)?random with the same number"):
            mc.estimate(model, n=200, seed=1, workers=workers)


def test_one_that_seeds_them_with_its_own_seed_gets_its_own_numbers():
    def model(seed):
        np.random.seed(seed)
        return {"x": np.random.random(), "own": np.random.RandomState(seed).random()}

    draws = mc.sample(mc.seeded(model), 20, seed=1)
    assert draws["x"].equals(draws["own"])


@pytest.mark.parametrize("chains", [1, 8])
@pytest.mark.parametrize(
    "own",
    [lambda seed: np.random.default_rng(seed), lambda seed: np.random.seed(seed) or np.random],
)
def test_a_chain_that_makes_a_generator_from_a_constant_is_refused(chains, own):
    chain = series(lambda size: own(7).normal(size=size))
    with pytest.raises(mc.SamplerError, match="repeats itself"):
        mc.estimate(chain, tol=0.1, chains=chains, seed=1)


def test_one_that_carries_its_generator_in_its_state_is_not():
    chain = mc.Chain(
        lambda rng: np.random.default_rng(rng.integers(2**63)),
        lambda rng, own, size: (own, own.random(size)),
    )
    assert_near(mc.estimate(chain, tol=0.1, seed=1), 0.5)


@pytest.mark.parametrize("inner", ["run(workers=threads)", "threads.submit(run).result()", "run()"])
def test_a_seeded_model_may_run_another_on_threads(inner):
    script = f"""
import faulthandler, random, mcstats as mc
from concurrent.futures import ThreadPoolExecutor
faulthandler.dump_traceback_later(100, exit=True)
def outer(seed):
    run = lambda **how: mc.estimate(mc.seeded(lambda: random.random()), n=5, seed=seed, **how)
    with ThreadPoolExecutor(2) as threads:
        return {inner}.value + random.random()
print(mc.estimate(mc.seeded(outer), n=5, seed=1).warnings)
"""
    assert python("-c", script).stdout == "[]\n"

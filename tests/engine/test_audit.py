"""Models that take their chance from somewhere other than `rng`."""

import copy
import random

import numpy as np
import pytest
from scipy import stats
from scipy.stats import qmc

import mcstats as mc
from mcstats.runtime.workers import open_pool
from tests.support import warned


@pytest.fixture(scope="module")
def two():
    with open_pool(2) as pool:
        yield pool


def own_generators():
    generator, gauss, law = np.random.default_rng(7), random.Random(7).gauss, stats.norm()
    law.random_state = 7
    return [
        lambda rng: generator.normal(),
        lambda rng: gauss(0, 1),
        lambda rng: law.rvs(),
        lambda rng: generator.random() < 0.5,
        mc.vectorized(lambda rng, size: {"x": generator.integers(6, size=size)}),
    ]


@pytest.mark.parametrize("index", range(5))
def test_a_model_with_its_own_generator_is_warned_about(index):
    assert warned(mc.estimate(own_generators()[index], n=3000, seed=1), "never used rng")


@pytest.mark.parametrize("index", range(5))
def test_on_workers_it_is_refused_even_if_one_of_them_makes_every_draw(index, two):
    with pytest.raises(mc.SamplerError, match=r"repeats itself.*from rng"):
        mc.estimate(own_generators()[index], n=1, seed=1, workers=two)


def test_one_that_does_not_repeat_on_workers_is_still_warned_about(two):
    found = mc.estimate(lambda rng: np.random.default_rng().random(), n=3000, workers=two)
    assert warned(found, "never used rng")


def test_a_second_generator_beside_rng_is_refused_on_workers(two):
    other = np.random.default_rng(7)
    with pytest.raises(mc.SamplerError, match="repeats itself"):
        mc.estimate(lambda rng: rng.normal() + other.normal(), n=500, seed=1, workers=two)


@pytest.mark.parametrize("draw", ["normal", "random"])
@pytest.mark.parametrize("goal", [{"tol": 0.1}, {"n": 600}, {"tol": 1e-5}])
def test_a_generator_seeded_inside_a_vectorised_model_is_an_error(draw, goal):
    model = mc.vectorized(lambda rng, size: getattr(np.random.default_rng(1), draw)(size=size))
    with pytest.raises(mc.SamplerError, match="repeats itself"):
        mc.estimate(model, seed=1, **goal)


def test_an_event_from_a_fixed_seed_is_warned_about():
    found = mc.estimate(lambda rng: np.random.default_rng(42).random() < 0.5, tol=0.01, seed=1)
    assert warned(found, "never used rng")


def test_the_warning_survives_a_resume_that_draws_nothing(tmp_path):
    for _ in range(2):
        found = mc.estimate(own_generators()[3], n=80, seed=1, checkpoint=tmp_path / "run")
        assert warned(found, "never used rng")


def test_every_study_of_such_a_model_is_warned_about():
    model, *_ = own_generators()
    for found in (
        mc.sweep(lambda k: model, {"k": [1]}, n=200),
        mc.replicate_study(model, [10, 100], 5),
        mc.calibrate(model, 0, 3, n=200),
        mc.find_sample_size(lambda rng, n: model(rng) < n / 20, max_trials=1000),
    ):
        assert warned(found, "never used rng")
    with pytest.warns(UserWarning, match="never used rng"):
        mc.sample(model, 100)


@pytest.mark.parametrize("index", [0, 4])
def test_a_comparison_names_only_the_rival_at_fault(index):
    rivals = {"fixed": lambda rng: 2.0, "good": lambda rng: rng.normal()}
    if index == 4:
        rivals = {k: lambda rng, f=f: {"x": f(rng)} for k, f in rivals.items()}
    found = mc.compare(rivals | {"bad": own_generators()[index]}, n=500, seed=1)
    assert [x.split()[0] for x in found.warnings if "rng" in x] == ["'bad'"]


def from_seed_sequence(rng, size):
    return np.random.default_rng(rng.bit_generator.seed_seq).random(size)


def through_the_global_one(rng):
    random.seed(int(rng.integers(2**32)))
    return random.random()


def reseeding(held):
    return lambda rng: held.seed(int(rng.integers(2**32))) or held.random()


INNOCENT = {
    "seeds one that it holds": reseeding(random.Random()),
    "holds a distribution": lambda rng, law=stats.norm(): law.rvs(random_state=rng),  # noqa: B008
    "spawn": lambda rng: rng.spawn(1)[0].random(),
    "seeds another": lambda rng: np.random.default_rng(rng.integers(2**63)).random(),
    "seeds the global one": through_the_global_one,
    "reads the seed": mc.vectorized(from_seed_sequence),
    "copies": mc.vectorized(lambda rng, size: copy.deepcopy(rng).random(size)),
    "through SciPy": mc.vectorized(lambda rng, size: qmc.Halton(1, seed=rng).random(size)[:, 0]),
    "half a word": lambda rng: rng.integers(2, dtype=np.uint8),
    "constant": lambda rng: 3.0,
    "rare": lambda rng: rng.random() < 1e-9,
    "chain": mc.Chain(lambda rng: rng.random(), lambda _, x, n: (x + n, np.sin(x + np.arange(n)))),
    "integrand": mc.Integrand(np.exp, 1),
    "sobol": mc.Integrand(np.exp, 1, "sobol"),
    "certain game": mc.Game(0, lambda state, dice: mc.End(), engine="literal"),
}


@pytest.mark.parametrize("on_workers", [False, True])
@pytest.mark.parametrize("name", INNOCENT)
def test_a_model_that_is_right_is_never_accused(name, on_workers, two):
    found = mc.estimate(INNOCENT[name], n=256, seed=1, workers=two if on_workers else None)
    assert not warned(found, "rng")


@pytest.mark.parametrize(
    "draw",
    [
        lambda g, size: g.random(size) < 0.5,
        lambda g, size: g.random(size) < 0.003,
        lambda g, size: g.choice([0.1, 0.25, 7.3], size),
        lambda g, size: g.normal(size=size).round(1),
        lambda g, size: np.maximum(g.normal(-1, 1, size), 0),
    ],
)
def test_values_that_recur_by_chance_are_no_repeat(draw):
    generator = np.random.default_rng(1)
    assert mc.estimate(mc.vectorized(lambda _, size: draw(generator, size)), n=120_000).n == 120_000


def test_a_second_generator_in_a_rare_branch_is_refused_on_workers(two):
    sizes = np.random.default_rng(1)
    with pytest.raises(mc.SamplerError, match="repeats itself"):
        mc.estimate(
            lambda rng: sizes.exponential() if rng.random() < 0.003 else 0.0,
            n=20_000,
            seed=1,
            workers=two,
        )


def test_a_constant_model_is_told_that_it_may_have_seeded_itself():
    found = mc.estimate(lambda rng: np.random.RandomState(42).normal(10), n=1500, seed=1)
    assert found.warning_codes == ["constant"]
    assert "never used rng" in found.notes[-1]

import random
import statistics
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count

import numpy as np
import pytest
from scipy import stats

import mcstats as mc
from tests.support import FALSE_ALARM, assert_near, assert_resumes, noted, warned


def globally():
    return {"python": random.random(), "numpy": np.random.random()}  # noqa: NPY002


def test_every_draw_has_a_positive_seed_of_its_own():
    seeds = mc.sample(mc.seeded(lambda seed: seed), 150_000, seed=1)["value"]
    assert seeds.is_unique  # so many taken at random would hold about twelve pairs
    assert 1 <= seeds.min() <= seeds.max() <= 900_000_000


@pytest.mark.parametrize("bits", [slice(20, 24), slice(0, 4)], ids=["high", "low"])
def test_successive_seeds_are_unrelated(bits):
    seeds = mc.sample(mc.seeded(lambda seed: seed), 20_000, seed=1)["value"].to_numpy()
    digits = (seeds >> bits.start) % 16
    pairs = np.bincount(16 * digits[::2] + digits[1::2], minlength=256)
    assert stats.chisquare(pairs).pvalue > FALSE_ALARM


def test_other_runs_and_replicates_get_other_seeds():
    seen = []
    model = mc.seeded(lambda seed: seen.append(seed) or seed / 7)
    mc.replicate_study(model, [10], 5, seed=1)
    assert len(set(seen)) == 50
    one, other = (set(mc.sample(model, 50, seed=seed)["value"]) for seed in (1, 2))
    assert not one & other


def test_the_global_generators_are_seeded_apart_and_put_back():
    random.seed(5)
    np.random.seed(5)  # noqa: NPY002
    expected = globally()
    random.seed(5)
    np.random.seed(5)  # noqa: NPY002
    draws = mc.sample(mc.seeded(globally), 2000, seed=1)
    with pytest.raises(mc.SamplerError):
        mc.estimate(mc.seeded(lambda: random.random() / 0), n=5)
    assert globally() == expected
    assert stats.pearsonr(draws["python"], draws["numpy"]).pvalue > FALSE_ALARM
    assert mc.sample(mc.seeded(globally), 2000, seed=1).equals(draws)


def test_threads_and_processes_give_the_result_of_one_worker():
    def slowly():
        return sum(random.random() for _ in range(3000))

    alone = mc.estimate(mc.seeded(slowly), n=400, seed=1)
    with ThreadPoolExecutor(4) as threads:
        assert mc.estimate(mc.seeded(slowly), n=400, seed=1, workers=threads) == alone
    assert mc.estimate(mc.seeded(slowly), n=400, seed=1, workers=2) == alone
    assert not alone.warnings


def test_it_resumes(tmp_path):
    assert_resumes(mc.seeded(globally), tmp_path / "run")


@pytest.mark.parametrize(
    ("function", "gets_seed"),
    [
        (lambda s: s, True),
        (lambda seed=0: seed, True),
        (lambda days=0, random_seed=0: days + random_seed, True),
        (lambda *, seed: seed, True),
        (lambda random_state=0: random_state, True),
        (lambda days=0, randomSeed=0: randomSeed, True),
        (partial(lambda seed_cases=5, seed_value=0: seed_value, seed_cases=2), True),
        (lambda days=0: days, False),
        (lambda use_seed=False: use_seed, False),
        (lambda seedlings=0: seedlings, False),
    ],
)
def test_the_seed_goes_only_to_a_parameter_that_wants_it(function, gets_seed):
    assert (mc.replay(mc.seeded(function), seed=1, draw=1) > 0) == gets_seed


@pytest.mark.parametrize(
    "function",
    [
        lambda days=30, seed_cases=5: 1,
        lambda arrival_seed=1, service_seed=2: 1,
        lambda price, seed=0: 1,
    ],
)
def test_a_parameter_that_may_or_may_not_be_the_seed_is_refused(function):
    with pytest.raises(ValueError, match="it is not clear whether"):
        mc.estimate(mc.seeded(function), n=5)


def test_a_failure_names_its_seed_and_can_be_replayed():
    model = mc.seeded(lambda seed: 1 / (seed % 300))
    with pytest.raises(mc.SamplerError, match=r"its seed was \d+") as caught:
        mc.estimate(model, n=10_000, seed=1)
    draw = int(str(caught.value).split()[2].rstrip(","))
    with pytest.raises(mc.SamplerError) as again:
        mc.replay(model, seed=1, draw=draw)
    assert str(again.value) == str(caught.value)
    assert isinstance(again.value.__cause__, ZeroDivisionError)


def test_a_comparison_is_paired_even_beside_another_kind_of_model():
    models = {
        "old": mc.seeded(lambda: random.expovariate(1)),
        "new": mc.seeded(lambda: 0.9 * random.expovariate(1)),
        "plain": lambda rng: rng.exponential(2),
    }
    found = mc.compare(models, n=2000, seed=1)
    assert found.savings["new"] == pytest.approx(181)
    assert_near(found["plain"], 1)
    assert not found.warnings


@pytest.mark.parametrize("as_event", [False, True])
def test_two_answers_for_one_seed_are_warned_about(as_event):
    own = np.random.default_rng(0)
    model = mc.seeded(lambda seed: own.random() < 0.5 if as_event else own.random())
    result = mc.estimate(model, n=200, seed=1)
    assert "not_repeatable" in result.warning_codes
    assert warned(result, "two answers for the same seed")


def test_so_is_a_list_that_is_never_cleared():
    waits = []

    def day():
        waits.extend(random.random() for _ in range(4))
        return statistics.fmean(waits)

    assert "not_repeatable" in mc.estimate(mc.seeded(day), n=30, seed=1).warning_codes


def test_a_parameter_that_may_not_be_a_seed_is_named():
    assert "as 'nurses'" in mc.estimate(mc.seeded(lambda nurses: 1 / nurses), n=5).notes[0]
    assert not noted(mc.estimate(mc.seeded(lambda s: 1 / s), n=5), "was passed")


def test_a_sweep_gives_it_its_other_parameters():
    model = mc.seeded(lambda seed, mean: mean + random.random())
    assert (mc.sweep(model, {"mean": [1, 5]}, n=9).table["value"] // 1).tolist() == [1, 5]


def test_checking_that_costs_three_draws():
    calls = count()
    mc.estimate(mc.seeded(lambda: next(calls) * 0 + random.random()), n=30, seed=1)
    assert next(calls) == 33


@pytest.mark.parametrize(
    "model",
    [
        lambda s: random.seed(s),
        lambda s: np.random.seed(s),  # noqa: NPY002
        lambda s: np.random.SeedSequence(s),
        lambda s: np.random.RandomState(s),
        lambda s: s + 1,
        lambda s: int(s),
        lambda: 1.0,
    ],
)
def test_a_model_that_wanted_an_integer_is_told_of_seeded(model):
    with pytest.raises(ValueError, match=r"mc\.seeded"):
        mc.estimate(model, n=10)


def test_but_not_one_that_fails_otherwise():
    with pytest.raises(mc.SamplerError) as caught:
        mc.estimate(lambda rng: rng.normal(scale=-1), n=10)
    assert "seeded" not in str(caught.value)


@pytest.mark.parametrize("function", [lambda scenario, seed: 0, 3, mc.Integrand(abs, 1)])
def test_what_cannot_take_a_seed_is_refused(function):
    with pytest.raises(ValueError, match=r"f\(seed\) or f\(\)"):
        mc.estimate(mc.seeded(function), n=5)


def test_a_published_simpy_model_runs_as_it_is():
    model = pytest.importorskip("treat_sim.model", reason="treat-sim is not installed")
    run = mc.seeded(lambda seed: model.single_run(model.Scenario(), random_no_set=seed))
    targets = ["02a_registration_wait", "03a_examination_wait", "09_throughput"]
    one, two = (
        mc.estimate(run, rtol=0.1, target=targets, min_n=20, seed=1, workers=workers)
        for workers in (1, 2)
    )
    assert one.converged
    assert one == two

import numpy as np
import pytest

import mcstats as mc
from tests.support import (
    Z,
    assert_near,
    assert_rate_at_least,
    covers,
    exponential,
    never_called,
    queue,
    warned,
)


@pytest.fixture(scope="module")
def study():
    return mc.replicate_study(mc.get_sampler("dicecoin"), [10, 100, 1000, 10_000], seed=1)


def test_the_variance_falls_as_one_over_n(study):
    table = study.table
    assert list(table["n"]) == [10, 100, 1000, 10_000]
    assert list(table["variance"]) == pytest.approx(
        [np.var(x, ddof=1) for x in study.means.values()]
    )
    assert list(table["theory"] * table["n"]) == pytest.approx([163.127] * 4, rel=Z * 0.0043)
    assert_near(study.slope, -1)
    assert study.truth == pytest.approx(17.540922306905)
    assert_rate_at_least(table["covered"][2:].sum(), 80, 0.95)


def test_the_recommendation_names_a_size_or_says_that_none_will_do(study):
    assert study.recommend(0.5).size == 10_000
    assert study.recommend(0.01).n == pytest.approx(6_266_451, rel=Z * 0.0043)
    assert "more than any size tried" in str(study.recommend(0.01))


def test_a_replicate_does_not_depend_on_the_others(study):
    fewer = mc.replicate_study(mc.get_sampler("dicecoin"), [100], 5, seed=1)
    assert fewer.means[100] == study.means[100][:5]
    assert fewer.slope is None


def test_the_intervals_for_the_variance_and_the_slope_cover():
    studies = [mc.replicate_study(exponential, [5, 200], 15, seed=seed) for seed in range(150)]
    first = [study.levels[0] for study in studies]
    assert_rate_at_least(sum(x.variance_low <= 1 / 5 <= x.variance_high for x in first), 150, 0.95)
    assert_rate_at_least(sum(covers(study.slope, -1) for study in studies), 150, 0.95)


def test_a_wrong_truth_is_not_covered():
    assert mc.replicate_study(exponential, [1000], 10, truth=2, seed=1).levels[0].covered == 0


def test_constant_output_is_warned_about():
    assert warned(mc.replicate_study(lambda rng: 1.0, [5, 10], 3), "did not vary")


@pytest.mark.parametrize(
    "keywords", [{"sizes": []}, {"sizes": [1]}, {"sizes": 5}, {"replicates": 1}]
)
def test_a_bad_design_is_refused(keywords):
    with pytest.raises(ValueError, match=next(iter(keywords))):
        mc.replicate_study(never_called, **keywords)


@pytest.mark.parametrize("model", [queue(0.5), mc.get_sampler("monopoly")])
def test_replicates_of_correlated_runs_use_the_long_run_variance(model):
    study = mc.replicate_study(model, [5000, 20_000], 20, confidence_level=1 - 1e-4, seed=1)
    level = study.levels[-1]
    assert level.variance_low < study.std**2 / level.n < level.variance_high

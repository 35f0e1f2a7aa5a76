import numpy as np
import pandas as pd
import pytest

import mcstats as mc
from mcstats.summaries.windows import windows_for
from tests.support import exponential


def test_every_function_gives_the_median_that_numpy_gives():
    data = np.arange(1, 11)
    assert mc.analyze(data, statistics="median").value == 5.5
    assert mc.analyze(data, quantile=0.5).value == 5.5
    assert mc.bootstrap(data, "median", seed=1).value == 5.5
    assert mc.describe(data).median == 5.5


@pytest.mark.parametrize("level", [0.001, 0.3, 0.999])
@pytest.mark.parametrize("n", [1, 2, 10, 101])
def test_a_quantile_is_that_of_pandas_and_lies_within_its_interval(level, n):
    data = pd.Series(np.random.default_rng(n).normal(size=n))
    found = mc.analyze(data, quantile=level, correlated=False)
    assert found.value == pytest.approx(data.quantile(level), rel=1e-12)
    assert found.low <= found.value <= found.high


def test_quantiles_that_share_their_draws_are_each_what_they_would_be_alone():
    levels, asked = np.arange(1, 20) / 20, {"n": 200_000, "seed": 1}
    together = mc.estimate(exponential, quantile=levels, **asked)
    draws = mc.sample(exponential, **asked)["value"]
    assert [together[x].value for x in levels] == pytest.approx(list(draws.quantile(levels)))
    for level in levels[[0, 9, 18]]:
        alone, shared = mc.estimate(exponential, quantile=level, **asked), together[level]
        assert (shared.low, shared.high) == (alone.low, alone.high)


def test_a_shared_window_parts_so_that_it_keeps_no_draws_between_its_levels():
    rng, windows, counts = np.random.default_rng(1), windows_for({0.1: 0, 0.11: 0, 0.9: 0}), []
    for size in (100, 10_000, 1_000_000, 4_000_000):
        values = rng.random(size)
        windows = [part for x in windows for part in x.add(values).narrowed().parted()]
        counts.append(len(windows))
    assert counts == [1, 2, 3, 3]
    assert sum(len(x.inside.values) for x in windows) < 0.02 * windows[0].n

import numpy as np
import pytest
from scipy import stats

import mcstats as mc
from mcstats.samplers.marginals import marginal_of
from mcstats.samplers.tabulated import tabulated

# Some lie beyond the table, as those of correlated inputs may.
SCORES = np.random.default_rng(1).uniform(-9.5, 9.5, 4000)
WITH_A_GAP = stats.rv_histogram(([3, 0, 1], [0, 1, 5, 6]), density=False)


def both(given):
    exact = marginal_of("x", given)
    return exact, tabulated(exact)


@pytest.mark.parametrize(
    "given",
    [
        stats.weibull_min(0.7),
        stats.gumbel_r(10, 2),
        stats.t(3),
        stats.pareto(1.1),
        stats.laplace(),
        stats.triang(0.3),
        stats.uniform(2, 3),
        mc.pert(1, 2, 7),
        WITH_A_GAP,
    ],
)
def test_a_value_from_the_table_is_that_of_a_very_near_score(given):
    exact, table = both(given)
    assert table is not exact
    found = table.at_scores(SCORES)
    rounding = 8 * np.spacing(np.abs(found))
    assert np.all(exact.at_scores(SCORES - 2e-5) - rounding <= found)
    assert np.all(found <= exact.at_scores(SCORES + 2e-5) + rounding)
    low, high = given.support()
    assert low <= found.min()
    assert found.max() <= high


@pytest.mark.parametrize(
    "given", [stats.poisson(4), stats.binom(500, 0.2), stats.bernoulli(1e-4), stats.randint(-3, 4)]
)
def test_whole_numbers_from_the_table_are_exact(given):
    exact, table = both(given)
    assert table is not exact
    found = table.at_scores(SCORES)
    assert found.dtype == np.int64
    np.testing.assert_array_equal(found, exact.at_scores(SCORES))


def test_a_search_for_failures_seldom_calls_the_quantile_function():
    asked = []

    class Counted(type(stats.gumbel_r)):
        def _ppf(self, q):
            asked.append(np.size(q))
            return super()._ppf(q)

    model = mc.Model(lambda x: x, {"x": Counted(name="counted")()}, vectorized=True)
    found = mc.rare_event(model, above=12, n=20_000, seed=1)
    assert found.low < stats.gumbel_r.sf(12) < found.high
    assert sum(asked) < found.n / 4

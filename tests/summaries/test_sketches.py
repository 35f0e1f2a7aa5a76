import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from mcstats.summaries.sketches import Sketch
from mcstats.summaries.windows import Excess, Window
from tests.support import FALSE_ALARM, Z


def sketched(values, parts):
    sketch = Sketch.empty()
    for part in np.array_split(values, parts):
        sketch = sketch.add(part)
    return sketch


@pytest.fixture(scope="module")
def long():
    values = np.random.default_rng(1).exponential(size=3_000_001)
    return values, sketched(values, 50)


def test_a_sketch_does_not_depend_on_how_the_series_was_cut(long):
    values, sketch = long
    assert np.array_equal(sketched(values, 1).values, sketch.values)
    assert sketch.values.size < 256 * np.sqrt(len(values))
    assert sketch.window().n == len(values)


@pytest.mark.parametrize("level", [0.001, 0.5, 0.999])
@pytest.mark.parametrize("sign_only", [True, False])
def test_thinning_is_unbiased_and_small_beside_the_sampling_error(long, level, sign_only):
    values, sketch = long
    excess = Excess(stats.expon.ppf(level), 1 if level >= 0.5 else -1, sign_only)
    batches = len(sketch.values)
    exact = excess(values[: batches * sketch.size]).reshape(batches, -1).mean(axis=1)
    noise = sketch.means(excess)[0] - exact
    assert abs(noise.mean()) <= Z * noise.std() / np.sqrt(batches) + 1e-18
    # Four thinnings, of 2.6% each at most.
    assert noise.var() / exact.var() < 4 * 0.026 * stats.f.isf(FALSE_ALARM, batches, batches)


@given(seed=st.integers(0, 99), level=st.floats(0.01, 0.99), ties=st.booleans())
def test_a_window_knows_the_moments_of_the_tail_that_it_has_let_go(seed, level, ties):
    values = np.random.default_rng(seed).normal(size=20_000).round(1 if ties else 15)
    side = 1 if level > 0.5 else -1
    window = Window.around(level, side)
    for part in np.array_split(values, 20):
        window = window.add(part)
    excess = Excess(np.quantile(values, level, method="inverted_cdf"), side)
    found, exact = window.narrowed().moments(excess), excess(values)
    expected = exact.mean(), exact.var(ddof=1), stats.kurtosis(exact, fisher=False)
    assert (found.mean, found.variance, found.kurtosis) == pytest.approx(expected, rel=1e-9)

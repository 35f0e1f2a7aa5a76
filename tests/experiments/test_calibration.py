import pytest

import mcstats as mc
from tests.support import exponential, never_called, warned


def test_a_rule_that_falls_short_is_shown_up():
    @mc.vectorized
    def jump(rng, size):
        return rng.normal(size=size) + 1000 * (rng.random(size) < 1e-4)

    found = mc.calibrate(jump, 0.1, 60, n=2000, seed=1)
    assert found.low < found.coverage < found.high < 0.6
    assert (found.cost, found.mean_n, warned(found, "clearly below")) == (None, 2000, True)
    assert 0.4 < found.share_misled <= 1 - found.coverage


def test_a_run_covers_only_if_every_truth_is_inside():
    keywords = {"quantile": [0.5, 0.9], "n": 1000, "seed": 1}
    assert mc.calibrate(exponential, [0.693, 9.0], 5, **keywords).coverage == 0
    assert mc.calibrate(exponential, {0.5: 0.693}, 5, **keywords).coverage > 0


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="say when to stop"):
        mc.calibrate(never_called, 1)
    with pytest.raises(ValueError, match="truth must be"):
        mc.calibrate(never_called, "one", n=5)
    with pytest.raises(ValueError, match="truth names 'wait'"):
        mc.calibrate(exponential, {"wait": 1}, n=5)

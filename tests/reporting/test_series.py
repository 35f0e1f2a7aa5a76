import numpy as np
import pytest
from matplotlib.figure import Figure

import mcstats as mc


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_the_autocorrelation_is_drawn_to_half_as_far_again_as_its_first_zero(scale):
    x = np.convolve(np.random.default_rng(1).normal(size=500), np.ones(40), "valid")
    products = np.correlate(x - x.mean(), x - x.mean(), "full")[len(x) - 1 :]
    expected = products[: int(1.5 * np.argmax(products <= 0)) + 1] / products[0]
    ax = mc.plots.autocorrelation(scale * x, ax=Figure().subplots())
    assert ax.lines[-1].get_ydata() == pytest.approx(expected)

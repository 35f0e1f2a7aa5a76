"""A model that makes many observations in each draw, and its exact figures."""

import numpy as np
from scipy import optimize

import mcstats as mc


def clinic_day(rng):
    """A busy day has both more patients and longer waits. `CLINIC` has the patients' figures."""
    is_busy = rng.random() < 0.25
    return mc.Observations(rng.exponential(3 if is_busy else 1, rng.poisson(30 if is_busy else 10)))


def _waiting_over(hours):
    return (np.exp(-hours) + np.exp(-hours / 3)) / 2  # half of all patients come on busy days


_TOP = optimize.brentq(lambda x: _waiting_over(x) - 0.05, 0, 50)
CLINIC = {
    "mean": 2.0,
    "std": np.sqrt(6),
    "> 4": _waiting_over(4),
    "95%": _TOP,
    "shortfall 95%": _TOP + (np.exp(-_TOP) + 3 * np.exp(-_TOP / 3)) / 2 / 0.05,
}

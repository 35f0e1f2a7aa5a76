import time
from itertools import count

import numpy as np
import pytest

import mcstats as mc
from mcstats.runtime import progress
from tests.support import assert_rate_at_least, exponential


@pytest.fixture
def taking(monkeypatch):
    """Makes models whose draws take so many seconds, by a clock that only they move."""

    class Clock:
        now = 0.0
        time = staticmethod(time.time)

        @classmethod
        def monotonic(cls):
            return cls.now

    def model(seconds, first=None):
        def draw(rng):
            Clock.now += first if first and not Clock.now else seconds
            return rng.normal()

        return draw

    monkeypatch.setattr(progress, "time", Clock)
    return model


def test_a_long_wait_for_the_first_look_is_announced_at_once_and_only_once(taking, capsys):
    slow, said_by = taking(2), []

    def model(rng):
        said_by.append(capsys.readouterr().err)
        return slow(rng)

    mc.estimate(model, tol=0.5, seed=1)
    assert [place for place, text in enumerate(said_by) if text] == [2]
    assert "1,024 draws, about 34 minutes from now" in said_by[2]
    assert "min_n=20" in said_by[2]
    mc.sweep(lambda x: taking(0.1), {"x": [1, 2]}, tol=0.5, seed=1)
    assert capsys.readouterr().err.count("min_n=300") == 1


@pytest.mark.parametrize(
    ("seconds", "first", "keywords"),
    [(0.01, 5, {"tol": 0.5}), (2, None, {"n": 50}), (2, None, {"tol": 0.5, "min_n": 20})],
    ids=["a slow start", "a fixed n", "a low min_n"],
)
def test_nothing_is_said_where_a_lower_min_n_would_not_help(
    taking, seconds, first, keywords, capsys
):
    mc.estimate(taking(seconds, first), seed=1, **keywords)
    assert not capsys.readouterr().err


def test_a_slow_start_up_is_not_taken_for_a_slow_model(taking, capsys):
    start_up, quick, calls = taking(11), taking(1e-6), count()
    mc.estimate(lambda rng: (quick if next(calls) else start_up)(rng), tol=0.5, seed=1)
    assert capsys.readouterr().err == ""


def test_few_draws_of_a_skewed_output_cover():
    found = mc.calibrate(exponential, 1, 600, tol=1.96 / np.sqrt(30), min_n=20, seed=1)
    assert_rate_at_least(round(found.coverage * 600), 600, 0.94)

import functools

import pytest

from mcstats.samplers import in_turn


@pytest.fixture
def slowed(monkeypatch):
    """Makes a model's calls take so many seconds, by a clock that only they move."""

    class Clock:
        now = 0.0

        @classmethod
        def perf_counter(cls):
            return cls.now

    def slow(model, seconds):
        @functools.wraps(model)
        def call(*args, **keywords):
            Clock.now += seconds
            return model(*args, **keywords)

        return call

    monkeypatch.setattr(in_turn, "time", Clock)
    return slow

"""A slow model's blocks are drawn in slices, which must change nothing."""

import random
from collections import Counter

import numpy as np
import pytest

import mcstats as mc
from tests.support import draws_counted


def sometimes(rng, value):
    return value if rng.random() < 0.3 else None


MODELS = {
    "whole numbers, then fractions": lambda rng: 1 if (u := rng.random()) < 0.9 else u,
    "gaps": lambda rng: {"x": sometimes(rng, rng.random()), "hit": sometimes(rng, True)},
    "text": lambda rng: {"x": rng.random(), "end": sometimes(rng, str(rng.choice(list("abcde"))))},
    "curves": lambda rng: {"x": rng.random(), "path": sometimes(rng, rng.random(4))},
    "observations": lambda rng: sometimes(rng, mc.Observations(rng.random(rng.integers(3)))),
    "a Counter": lambda rng: {"x": rng.random(), "k": Counter(rng.poisson(2, 2).tolist())},
    "children": lambda rng: rng.spawn(2)[1].random() + rng.spawn(1)[0].random(),
    "a global generator": lambda rng: random.random(),
    "a global generator, now and then": lambda rng: random.random() if rng.random() < 0.02 else 0,
}


@pytest.mark.parametrize("name", MODELS)
def test_a_run_is_the_same_however_its_blocks_are_sliced(slowed, name):
    def run(seconds):
        with draws_counted() as sizes:
            found = mc.estimate(slowed(MODELS[name], seconds), n=256, missing="omit", seed=1)
        # The largest may be of a slice that was made twice, on finding a global generator in use.
        return found.to_dict(), sorted(sizes)[-2]

    (whole, largest), (in_threes, three), (singly, one) = map(run, (0, 0.03, 1))
    assert (largest, three, one) == (64, 3, 1)
    assert whole == in_threes == singly


def test_so_is_a_comparison(slowed):
    def run(seconds):
        rivals = {name: slowed(MODELS["curves"], seconds) for name in "ab"}
        rivals["c"] = lambda rng: MODELS["curves"](rng) | {"x": 0.5}
        return mc.compare(rivals, n=256, missing="omit", seed=1).to_dict()

    assert run(0) == run(0.01) == run(1)


def test_an_output_that_changes_within_a_block_is_refused_at_its_own_draw(slowed):
    calls = iter(range(1, 1000))
    model = slowed(lambda rng: {"a" if next(calls) < 100 else "b": rng.random()}, 1)
    with pytest.raises(mc.SamplerError, match=r"on draw 100, .* the keys 'b' where"):
        mc.estimate(model, n=256, seed=1)


class Stopping:
    """Counts its calls, and is interrupted at one of them."""

    at, calls = None, 0

    @classmethod
    def draw(cls, rng):
        cls.calls += 1
        if cls.calls == cls.at:
            raise KeyboardInterrupt
        return MODELS["text"](rng)


def test_an_interrupt_keeps_the_finished_draws_of_its_block(slowed, monkeypatch):
    model, asked = slowed(Stopping.draw, 1), {"missing": "omit", "seed": 1}
    expected = mc.estimate(model, n=899, **asked)
    monkeypatch.setattr(Stopping, "at", Stopping.calls + 900)
    with pytest.raises(mc.Interrupted) as caught:
        mc.estimate(model, n=1000, **asked)
    assert (caught.value.result.n, caught.value.result.value) == (899, expected.value)


@pytest.mark.parametrize("name", MODELS)
def test_a_checkpoint_keeps_the_finished_draws_of_its_block(name, tmp_path):
    def run(n, **more):
        return mc.estimate(MODELS[name], n=n, missing="omit", seed=1, **more).to_dict()

    saved = run(900, checkpoint=tmp_path / "run")
    assert run(900, checkpoint=tmp_path / "run") == saved
    assert run(899, checkpoint=tmp_path / "run") == run(899)
    with draws_counted() as made:
        resumed = run(1000, checkpoint=tmp_path / "run")
    assert resumed == run(1000)
    # Besides the new draws, it makes the first ones again, and perhaps the most extreme.
    assert sum(made) < 512 - 100


def test_the_draws_do_not_depend_on_the_first_look():
    def model(rng):
        return rng.normal() + random.random()

    draws = mc.sample(model, 10_000, seed=1)["value"]
    for min_n in (None, 30):
        found = mc.estimate(model, n=10_000, min_n=min_n, seed=1)
        assert found.value == pytest.approx(draws.mean(), rel=1e-12)
    assert draws.is_unique
    assert [mc.replay(model, seed=1, draw=x) for x in (700, 9000)] == [draws[699], draws[8999]]


def test_no_two_draws_spawn_the_same_child():
    draws = mc.sample(lambda rng: rng.spawn(1)[0].random(), 10_000, seed=1)
    assert len(np.unique(draws)) == 10_000

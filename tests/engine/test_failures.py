import math
import re
import sys
from collections import UserDict
from functools import partial
from itertools import count

import numpy as np
import pytest

import mcstats as mc


def failure_of(sampler, **keywords):
    with pytest.raises(mc.SamplerError) as caught:
        mc.estimate(sampler, **({"n": 50_000, "seed": 5} | keywords))
    return caught.value


def assert_replays(error, sampler):
    call = re.search(r"mc\.replay\(.*\)$", str(error)).group()
    with pytest.raises(mc.SamplerError) as again:
        eval(call, {"mc": mc, "sampler": sampler})
    assert str(again.value) == str(error)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (math.nan, "returned NaN"),
        (-math.inf, "returned infinity"),
        ("1.5", "the text '1.5'"),
        (None, "returned None"),
        ([1, 2], "returned a curve of 2 points, where a number"),
        ((1, 2), r"the keys 'value\[0\]', 'value\[1\]' where earlier draws had 'value'"),
        (1j, "returned 1j"),
        (10**400, "too large"),
        ({"x": 1}, "the keys 'x' where earlier draws had 'value'"),
    ],
)
def test_a_bad_draw_is_named_and_can_be_replayed(bad, message):
    def model(rng):
        return bad if (u := rng.random()) < 0.001 else u

    clean = mc.sample(lambda rng: rng.random(), 50_000, seed=5)["value"]
    error = failure_of(model)
    assert re.search(f"^on draw {(clean < 0.001).argmax() + 1}, model .*{message}", str(error))
    assert_replays(error, model)


def test_an_exception_is_kept_as_the_cause():
    def model(rng):
        return 1 / int(rng.integers(3000))

    error = failure_of(model)
    assert isinstance(error.__cause__, ZeroDivisionError)
    assert_replays(error, model)


def test_stop_iteration_in_a_model_is_an_error_not_the_end_of_the_run():
    values = iter(range(100))
    assert "on draw 101" in str(failure_of(lambda rng: next(values)))


@pytest.mark.parametrize("at", [1, 30, 1000])
def test_keys_that_change_are_refused_wherever_in_a_block_they_do(at):
    calls = count()
    error = failure_of(lambda rng: {"a" if next(calls) < at else "b": 1.0})
    assert f"on draw {at + 1}," in str(error)
    assert "keys 'b' where earlier draws had 'a'" in str(error)


def test_keys_may_change_their_order():
    calls = count()
    result = mc.estimate(
        lambda rng: {"a": 1, "b": 2} if next(calls) % 3 else {"b": 2, "a": 1}, n=500
    )
    assert (result["a"].value, result["b"].value) == (1, 2)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda rng, size: rng.random(size - 1), r"shape \(7,\).*length 8"),
        (lambda rng, size: rng.random((2, size)), r"shape \(2, 8\)"),
        (lambda rng, size: rng.random((size, 1)), r"shape \(8, 1\)"),
        (lambda rng, size: 0.5, "returned 0.5 when asked for an array"),
        (lambda rng, size: {"a": rng.random(size), "b": [1]}, "for 'b'"),
        (lambda rng, size: {}, "empty dict"),
        (lambda rng, size: np.full(size, b"x"), "b'x'"),
        (lambda rng, size: np.ma.masked_less(rng.random(size), 0.001), "NaN"),
        (lambda rng, size: np.where(rng.random(size) < 0.001, np.inf, 1), "infinity"),
        (lambda rng, size: {"a" if size < 100 else "b": rng.random(size)}, "keys 'b'"),
        (lambda rng, size: rng.random(size) if size < 100 else [][0], "IndexError"),
    ],
)
def test_a_bad_block_is_named_and_can_be_replayed(function, message):
    model = mc.vectorized(function)
    error = failure_of(model)
    assert re.search(message, str(error))
    assert_replays(error, model)


def test_a_bad_draw_past_the_end_of_the_run_does_not_count():
    model = mc.vectorized(lambda rng, size: np.append(rng.random(size - 1), np.nan))
    assert mc.estimate(model, n=7, seed=1).n == 7


def test_a_failure_in_a_replicate_can_be_replayed():
    model = mc.vectorized(lambda rng, size: np.where(rng.random(size) < 1e-3, np.nan, 1))
    with pytest.raises(mc.SamplerError) as caught:
        mc.replicate_study(model, [10, 100], seed=1)
    assert_replays(caught.value, model)


def test_replaying_a_good_draw_returns_it():
    game = mc.get_sampler("dicecoin")
    assert mc.replay(game, seed=1, draw=300) == mc.sample(game, 300, seed=1).iloc[-1].to_dict()


def leave(*_):
    sys.exit()


@pytest.mark.parametrize(
    "sampler",
    [
        leave,
        mc.vectorized(leave),
        mc.Chain(leave, leave),
        mc.Chain(lambda rng: 0, leave),
        mc.Integrand(leave, 1),
        mc.Game(0, leave),
        mc.Game(0, leave, engine="literal"),
        mc.Game(0, leave, engine=leave, labels=["end"]),
        mc.Process(0, leave, engine="literal"),
    ],
)
def test_a_model_that_exits_has_failed(sampler):
    with pytest.raises(BaseException, match=r"called sys.exit\(\)") as caught:
        mc.estimate(sampler, n=10)
    assert caught.type is mc.SamplerError


@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: {"x": x}, lambda x: UserDict(x=x)])
def test_a_draw_that_is_refilled_in_place_is_kept_each_time(wrap):
    cell = np.empty(())
    row = wrap(cell)

    def model(rng):
        cell[...] = rng.random()
        return row

    kept, right = (mc.sample(f, 500, seed=1) for f in (model, lambda rng: rng.random()))
    assert (kept.to_numpy() == right.to_numpy()).all()


def test_a_model_that_runs_out_of_memory_is_told_of_max_size():
    def hungry(rng, size):
        if size > 100:
            raise MemoryError
        return rng.random(size)

    assert "max_size=" in str(failure_of(mc.vectorized(hungry)))
    for limited in (mc.vectorized(hungry, max_size=100), mc.vectorized(max_size=3)(hungry)):
        assert mc.estimate(limited, n=5000, seed=1).n == 5000
        assert mc.replicate_study(limited, [500], 2, seed=1).stop_reason == "n"
    with pytest.raises(ValueError, match="max_size must be at least 1"):
        mc.vectorized(hungry, max_size=0)


@pytest.mark.parametrize(
    "call",
    [
        partial(mc.iter_estimates, leave),
        partial(mc.sweep, lambda k: leave, {"k": [1]}),
        partial(mc.calibrate, leave, 0),
    ],
)
@pytest.mark.parametrize(("typed", "meant"), [("toll", "tol"), ("confidence", "confidence_level")])
def test_a_misspelt_keyword_is_told_the_right_one(call, typed, meant):
    with pytest.raises(TypeError, match=f"no keyword '{typed}'. Did you mean '{meant}'"):
        call(**{typed: 0.1})

from itertools import pairwise

import numpy as np
import pytest

import mcstats as mc
from mcstats.runtime.seeds import Schedule, resolve_seed, stream


def test_blocks_tile_the_run_and_do_not_depend_on_its_length():
    schedule = Schedule(first=8, largest=500)
    short, long = list(schedule.blocks(1234)), list(schedule.blocks(50_000))
    assert all(a.start + a.size == b.start for a, b in pairwise(long))
    assert sum(block.keep for block in short) == 1234
    assert [(b.start, b.size) for b in short] == [(b.start, b.size) for b in long[: len(short)]]
    assert (long[0].size, long[-1].size) == (8, 500)


def test_each_place_has_its_own_stream():
    places = [(1, 0, 0), (1, 0, 1), (1, 1, 0), (2, 0, 0), (1, 1, 10, 0, 0), (1, 1, 10, 1, 0)]
    firsts = np.concatenate([stream(*place).random(100) for place in places])
    assert len(set(firsts)) == len(firsts)


def test_fresh_seeds_differ_and_survive_json(monkeypatch):
    monkeypatch.undo()  # the real source of seeds, which the other tests do without
    seeds = {resolve_seed(None) for _ in range(50)}
    assert len(seeds) == 50
    assert max(seeds) < 2**53


def test_a_vectorised_model_takes_a_few_blocks_to_its_first_look_and_then_adds_an_eighth():
    sizes = []

    def model(rng, size):
        sizes.append(size)
        return rng.random(size)

    looks = [x.n for x in mc.iter_estimates(mc.vectorized(model), tol=0.005, seed=1)]
    assert np.cumsum(sizes)[:7].tolist() == [8, 64, 512, 1024, 2048, 4096, 8192]
    assert looks[:3] == [8192, 9216, 10368]


@pytest.mark.parametrize(
    ("seed", "key"), [(0, (0,)), (2**53, (7, 3, 1)), (2**70, (1,)), (5, (2**40,))]
)
def test_a_stream_is_numpys_own_at_that_key(seed, key):
    ours = stream(seed, *key)
    numpys = np.random.Generator(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=key)))
    assert ours.random() == numpys.random()
    assert ours.spawn(1)[0].random() == numpys.spawn(1)[0].random()

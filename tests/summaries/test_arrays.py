from functools import reduce

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mcstats as mc
from mcstats.designs import independent
from mcstats.summaries.arrays import MomentArrays
from tests.support import assert_resumes, differences


def in_pieces(rows):
    return reduce(MomentArrays.merge, map(MomentArrays.of, np.split(rows, [1, 2, 30, 31, 200])))


@pytest.mark.parametrize("offset", [0, 1e9])
def test_merged_moments_are_those_of_all_the_rows(offset):
    rows = np.random.default_rng(1).exponential(size=(500, 4)).cumsum(axis=1) + offset
    found, rows = in_pieces(rows), rows - offset
    std, skewness, kurtosis, correlation = found.shape
    assert found.mean - offset == pytest.approx(rows.mean(axis=0))
    assert std == pytest.approx(rows.std(axis=0, ddof=1))
    assert skewness == pytest.approx(stats.skew(rows))
    assert kurtosis == pytest.approx(stats.kurtosis(rows, fisher=False))
    assert correlation == pytest.approx(np.corrcoef(rows.T).diagonal(1))


def test_gaps_are_left_out_and_void_only_their_neighbours_correlations():
    rows = np.random.default_rng(1).normal(5, size=(500, 4))
    rows[:40, 3] = rows[::3, 3] = np.nan
    found = in_pieces(rows)
    assert found.shape[0] == pytest.approx(pd.DataFrame(rows).std())
    assert np.isnan(found.shape[3]).tolist() == [False, False, True]


def wide(rng):
    x = rng.normal(size=4)
    return {
        **dict(zip("abcd", x, strict=True)),
        "count": rng.poisson(3),
        "event": x[0] > 1,
        "never": False,
        "zero or one": int(x[1] > 0),
        "constant": 0.1,
        "tiny": 1e-200 * x[2],
        "heavy": rng.pareto(1.2),
        "sometimes whole": 1 if x[3] < 2.5 else x[3],
    }


@pytest.mark.parametrize("keywords", [{}, {"statistics": ["mean", "> 1"]}, {"controls": {"a": 0}}])
def test_a_wide_model_gets_the_figures_of_its_columns_taken_one_by_one(keywords, monkeypatch):
    together = mc.estimate(wide, n=5000, seed=1, **keywords).to_dict()
    monkeypatch.setattr(independent, "_LEAST_STACKED", 1000)
    assert (
        list(differences(together, mc.estimate(wide, n=5000, seed=1, **keywords).to_dict())) == []
    )


def test_so_does_one_whose_blocks_grow_too_large_to_stack(monkeypatch):
    model = mc.vectorized(lambda rng, size: dict(enumerate(rng.poisson(3, (9, size)))))
    together = mc.estimate(model, n=60_000, seed=1).to_dict()
    monkeypatch.setattr(independent, "_LEAST_STACKED", 1000)
    assert list(differences(together, mc.estimate(model, n=60_000, seed=1).to_dict())) == []


def test_a_wide_model_resumes(tmp_path):
    assert_resumes(wide, tmp_path / "run")

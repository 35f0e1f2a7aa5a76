import numpy as np
import pandas as pd
import pytest

import mcstats as mc


def mixed_table(rows):
    rng = np.random.default_rng(1)
    kinds = (
        lambda: np.full(rows, 0.5),
        lambda: rng.normal(size=rows),
        lambda: rng.lognormal(0, 2, rows),
        lambda: rng.poisson(3, rows).astype(float),
        lambda: rng.random(rows) < 0.3,
        lambda: 1e14 + rng.random(rows),
        lambda: 1e-200 * rng.random(rows),
    )
    columns = {f"x{place}": kinds[place % len(kinds)]() for place in range(1100)}
    return pd.DataFrame(columns | {"run": range(rows)})


def assert_alike(found, expected):
    if isinstance(expected, dict):
        assert list(found) == list(expected)
        found, expected = list(found.values()), list(expected.values())
    if isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_alike(*pair)
    elif found != expected:
        assert found == pytest.approx(expected, rel=1e-11, abs=0)


@pytest.mark.parametrize("rows", [1, 4, 30])
def test_the_columns_of_a_very_wide_table_come_out_as_they_do_one_by_one(rows):
    table = mixed_table(rows)
    found = mc.analyze(table, confidence_level=0.9)
    # Any further keyword has each column estimated by itself.
    expected = mc.analyze(table, confidence_level=0.9, joint=False)
    assert_alike(found.to_dict() | {"settings": {}}, expected.to_dict() | {"settings": {}})


def test_a_wide_result_shares_nothing_with_its_table():
    table = mixed_table(30)
    found = mc.analyze(table)
    assert not np.shares_memory(found["x1093"].draws.values, table["x1093"].to_numpy())
    assert found["x1093"].notes is not found["x1"].notes

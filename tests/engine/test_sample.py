import pandas as pd
import pytest

import mcstats as mc
from tests.support import normal


@pytest.mark.parametrize("name", ["games.csv", "games.csv.gz", "games.parquet"])
def test_saved_draws_are_the_sample(tmp_path, name):
    game, n = mc.get_sampler("dicecoin"), 270_001
    mc.save_draws(game, tmp_path / name, n, seed=1)
    read = pd.read_parquet if name.endswith("parquet") else pd.read_csv
    pd.testing.assert_frame_equal(read(tmp_path / name), mc.sample(game, n, seed=1))


def test_a_failed_save_leaves_the_old_file(tmp_path):
    path = tmp_path / "draws.csv"
    path.write_text("old")
    with pytest.raises(mc.SamplerError):
        mc.save_draws(lambda rng: 1 / int(rng.integers(100)), path, 10_000, seed=1)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_names_and_labels_are_not_saved_as_formulas(tmp_path):
    game = mc.Game(0, lambda *_: mc.End("=1+1"), steps="@steps")
    mc.save_draws(game, tmp_path / "x.csv", 1, seed=1)
    assert (tmp_path / "x.csv").read_text().split() == ["'@steps,outcome", "1,'=1+1"]


def test_an_unknown_kind_of_file_and_a_huge_sample_are_refused(tmp_path):
    with pytest.raises(ValueError, match=r"\.csv, \.csv\.gz or \.parquet"):
        mc.save_draws(normal, tmp_path / "x.xls", 10, seed=1)
    with pytest.raises(ValueError, match="save_draws"):
        mc.sample(normal, 10**12)

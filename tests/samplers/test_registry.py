import pytest

import mcstats as mc
from tests.support import python


def test_a_program_that_never_imports_the_studies_finds_the_game(tmp_path):
    code = "import mcstats as mc; print(mc.get_sampler('dicecoin', coins=1, pot=0).exact().mean)"
    assert float(python("-c", code, cwd=tmp_path).stdout) == pytest.approx(3.203313131604816)


def test_a_factory_gets_its_parameters():
    mc.register("shifted")(lambda by=0.0, name="": lambda rng: by + rng.random())
    result = mc.estimate(mc.get_sampler("shifted", by=10, name="x"), n=10, seed=1)
    assert 10 < result.value < 11


def test_unknown_names_list_the_known_ones():
    with pytest.raises(ValueError, match=r"'dicecon'.*'dicecoin'"):
        mc.get_sampler("dicecon")
    with pytest.raises(ValueError, match=r"'coins', 'pot'.*'coin'"):
        mc.get_sampler("dicecoin", coin=3)


def test_a_name_cannot_be_taken_by_another_factory():
    def first():
        pass

    def second():
        pass

    mc.register("taken")(first)
    mc.register("taken")(first)
    with pytest.raises(ValueError, match="already taken"):
        mc.register("taken")(second)

import ast
from pathlib import Path

import mcstats as mc
from tests.support import python

HEAVY = ("pandas", "matplotlib", "statsmodels", "scipy.stats")


def loaded_after(code, modules):
    done = python("-c", f"import sys\n{code}\nprint([m for m in {modules} if m in sys.modules])")
    assert done.returncode == 0, done.stderr
    return ast.literal_eval(done.stdout.splitlines()[-1])


def test_an_estimate_loads_no_heavy_library():
    code = "from studies.dicecoin.__main__ import main; main(['--tol', '1', '--no-report'])"
    assert loaded_after(code, (*HEAVY, "filelock")) == []


def test_statsmodels_loads_only_when_it_is_used():
    code = "import mcstats as mc; mc.find_sample_size, mc.report, mc.plots.autocorrelation"
    assert loaded_after(code, ("statsmodels",)) == []


def test_importing_loads_no_scientific_library():
    assert loaded_after("import mcstats, mcstats.cli", (*HEAVY, "numpy", "scipy")) == []


def test_type_checkers_see_the_names_that_load_lazily():
    nodes = ast.walk(ast.parse(Path(mc.__file__).with_suffix(".pyi").read_text()))
    typed = {node.asname for node in nodes if isinstance(node, ast.alias) and node.asname}
    assert typed == {*mc.__all__, "plots"}
    assert all(getattr(mc, name).__doc__ for name in typed)
    assert set(dir(mc)) == {*typed, "__version__"}

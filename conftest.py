import gc
import os
import random
import sys
from types import SimpleNamespace

import pytest
from hypothesis import settings

os.environ.setdefault("MPLBACKEND", "agg")
# The tests already have a process on every core, so BLAS's threads would only spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Spare each later search for garbage the libraries and the thousands of tests."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True)
def _seeded(request, monkeypatch):
    """Runs with no `seed` still differ from one another, but not from one test run to the next."""
    secrets = SimpleNamespace(randbits=random.Random(request.node.nodeid).getrandbits)
    monkeypatch.setattr("mcstats.runtime.seeds.secrets", secrets)


@pytest.fixture(autouse=True)
def _figures_closed():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")

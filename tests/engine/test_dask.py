import json
import os
import signal
import socket
import time
from contextlib import ExitStack, closing, contextmanager

import pytest

import mcstats as mc
from mcstats.cli.main import main
from mcstats.runtime import backends, optional
from mcstats.runtime.workers import open_pool
from tests.processes import runs_of_every_kind, started, wait_until
from tests.support import strict_json

distributed = pytest.importorskip("distributed", reason="Dask is not installed")

pytestmark = pytest.mark.xdist_group("dask")

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with real_cluster(tmp_path_factory.mktemp("dask"), 2) as found:
        yield found


@contextmanager
def real_cluster(folder, count):
    """A client, its address, and the processes of its workers and scheduler, on the loopback."""
    file, dask = folder / "scheduler.json", ("-m", "dask")
    with ExitStack() as stack:
        scheduler = stack.enter_context(
            started(*dask, "scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", file)
        )
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        own = ("--nthreads", 1, "--no-nanny", "--local-directory", folder)
        workers = [
            stack.enter_context(started(*dask, "worker", address, *LOOPBACK, *own))
            for _ in range(count)
        ]
        client = stack.enter_context(distributed.Client(address, timeout=10, set_as_default=False))
        client.wait_for_workers(count, timeout=90)
        yield client, address, [*workers, scheduler]


def test_a_cluster_changes_nothing(cluster):
    assert runs_of_every_kind(cluster[0]) == runs_of_every_kind(None)


def test_a_command_sends_its_model_file_to_the_scheduler(cluster, tmp_path, capfd):
    (tmp_path / "model.py").write_text("def f(rng):\n    return rng.random()\n")
    line = f"run {tmp_path}/model.py:f --n 3000 --seed 1 --json --no-report".split()
    assert main([*line, "--scheduler", cluster[1]]) == 0
    remote = strict_json(capfd.readouterr().out)
    assert main(line) == 0
    assert remote == strict_json(capfd.readouterr().out)


def test_a_worker_killed_in_the_middle_changes_nothing(cluster):
    client, _, (victim, *_) = cluster
    doomed = victim.pid

    @mc.vectorized
    def model(rng, size):
        if os.getpid() == doomed and size > 300:
            os.kill(doomed, signal.SIGKILL)
        time.sleep(0.01)
        return rng.random(size)

    assert mc.estimate(model, n=200_000, seed=1, workers=client) == mc.estimate(
        model, n=200_000, seed=1
    )
    assert victim.poll() == -signal.SIGKILL


def test_a_scheduler_that_does_not_answer_gets_a_message(capsys, monkeypatch):
    monkeypatch.setattr(backends, "_CONNECT_SECONDS", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert main(["run", "dicecoin", "--n", "5", "--no-report", "--scheduler", address]) == 2
    assert f"no Dask scheduler answered at {address}" in capsys.readouterr().err


def test_a_missing_dask_names_the_command_that_installs_it(capsys, monkeypatch):
    monkeypatch.setattr(optional, "find_spec", lambda name: None)
    assert main(["run", "dicecoin", "--n", "5", "--no-report", "--scheduler", "unused"]) == 2
    assert "pip install '.[dask]'" in capsys.readouterr().err


def sleepy(rng):
    time.sleep(0.02)
    return rng.random()


def test_an_adaptive_cluster_grows(tmp_path):
    own = {"processes": False, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=1, threads_per_worker=1, protocol="tcp", local_directory=tmp_path, **own
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        cluster.adapt(minimum=1, maximum=4)
        looks = mc.iter_estimates(sleepy, n=10**6, min_n=2, max_time=40, seed=1, workers=client)
        with closing(looks):
            assert any(len(client.nthreads()) == 4 for _ in looks)


def test_a_scheduler_that_dies_is_named_and_the_checkpoint_is_good(tmp_path):
    with real_cluster(tmp_path, 1) as (client, _, (_, scheduler)):
        keywords = {"n": 300, "min_n": 2, "seed": 1, "checkpoint": tmp_path / "run"}
        looks = mc.iter_estimates(
            lambda rng: time.sleep(0.01) or rng.random(), workers=client, **keywords
        )
        next(looks)
        scheduler.kill()
        with pytest.raises(mc.SamplerError, match="connection to the Dask scheduler") as caught:
            list(looks)
    assert "model" not in str(caught.value)
    assert mc.estimate(lambda rng: time.sleep(0.01) or rng.random(), **keywords).n == 300


def test_a_batch_that_outlives_dasks_patience_names_the_setting(tmp_path, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "1")
    with (
        real_cluster(tmp_path, 2) as (client, *_),
        pytest.raises(mc.SamplerError, match=r"workers in a row died.*allowed-failures"),
    ):
        mc.estimate(lambda rng: os.kill(os.getpid(), signal.SIGKILL), n=1, workers=client)


def test_answers_do_not_pile_up_behind_a_slow_coordinator(tmp_path):
    taken = []
    items = (taken.append(k) or k for k in range(10**6))
    with real_cluster(tmp_path, 1) as (client, *_), open_pool(client) as pool:
        for count, _ in zip(range(60), pool.map(lambda k: time.sleep(0.06), items), strict=False):
            time.sleep(0.15)
            assert len(taken) - count < 25

import asyncio
import itertools
import random
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest

import mcstats as mc
from mcstats.cli.main import main
from mcstats.runtime import outside
from tests.support import python

# No test waits this long unless it is going to fail.
PATIENCE = 60


@pytest.fixture
def waits(monkeypatch):
    """Lists the pauses before retries, and skips them."""
    found = []
    monkeypatch.setattr(outside, "pause", lambda seconds, _: found.append(seconds))
    return found


def uniform(seed):
    return random.Random(seed).random()


async def uniform_later(seed):
    await asyncio.sleep(0)
    return uniform(seed)


class Asker:
    async def __call__(self, seed):
        return uniform(seed)


@pytest.mark.parametrize("concurrency", [1, 8])
@pytest.mark.parametrize("ask", [uniform, uniform_later, Asker(), lambda seed: uniform_later(seed)])
def test_plain_or_async_it_is_called_once_for_each_draw(ask, concurrency):
    found = mc.estimate(mc.external(ask, concurrency=concurrency), n=100, seed=1)
    expected = mc.estimate(mc.seeded(uniform), n=100, seed=1)
    assert (found.value, found.calls, found.converged) == (expected.value, 100, True)


def test_a_bare_async_function_is_external():
    async def of_rng(rng, by=0):
        return rng.random() + by

    assert mc.estimate(uniform_later, n=20).calls == mc.estimate(of_rng, n=20).calls == 20
    swept = mc.sweep(of_rng, {"by": [0, 5]}, n=20, seed=1)
    assert (swept.table["value"].round().tolist()[1] >= 5, swept.calls) == (True, 40)


def test_it_works_inside_a_running_loop_and_keeps_one_loop_of_its_own():
    loops = set()

    async def ask():
        loops.add(asyncio.get_running_loop())
        return random.random()

    async def cell():
        return [mc.estimate(mc.external(ask, concurrency=4), n=30).n for _ in range(2)]

    assert (asyncio.run(cell()), len(loops)) == ([30, 30], 1)


@pytest.mark.parametrize("is_external", [True, False])
def test_so_many_calls_are_in_flight_at_once_and_no_more(is_external):
    together, counts, lock = threading.Barrier(16), Counter(), threading.Lock()

    def wrapped(function):
        return mc.external(function, concurrency=16) if is_external else function

    def ask(rng):
        with lock:
            counts["running"] += 1
            counts["most"] = max(counts["most"], counts["running"])
        time.sleep(0.002)
        if (u := rng.random()) in meeting:
            together.wait(PATIENCE)
        with lock:
            counts["running"] -= 1
        return u

    meeting = set(mc.sample(wrapped(lambda rng: rng.random()), 80, seed=1)["value"][64:])
    with ThreadPoolExecutor(16) as threads:
        mc.estimate(wrapped(ask), n=200, seed=1, workers=None if is_external else threads)
    assert counts["most"] == 16


def test_few_calls_are_made_beyond_the_stop():
    calls = itertools.count()
    model = mc.external(lambda seed: (next(calls), uniform(seed))[1], concurrency=8)
    found = mc.estimate(model, tol=0.03, min_n=50, seed=1)
    assert found.n <= found.calls == next(calls) <= found.n + 2 * 8


def test_draws_count_in_the_order_in_which_they_were_started():
    async def passes(seed):
        is_pass = uniform(seed) < 0.5
        await asyncio.sleep(0 if is_pass else 0.02)
        return is_pass

    asked = {"tol": 0.12, "min_n": 20, "seed": 1}
    found = mc.estimate(mc.external(passes, concurrency=32), **asked)
    expected = mc.estimate(mc.seeded(lambda seed: uniform(seed) < 0.5), **asked)
    assert (found.n, found.value) == (expected.n, expected.value)


def test_a_checkpoint_keeps_answers_that_came_early_but_does_not_read_past_a_gap(tmp_path):
    seeds = mc.sample(mc.external(lambda seed: seed), 40, seed=1)["value"].tolist()
    answered, failing, all_later = [], {seeds[32]}, threading.Event()

    def ask(seed):
        if seed in failing:
            failing.clear()
            all_later.wait(PATIENCE)
            raise TimeoutError
        answered.append(seed)
        if len(answered) == 39:
            all_later.set()
        return uniform(seed)

    how = {"n": 40, "seed": 1, "checkpoint": tmp_path / "run"}
    with pytest.raises(mc.SamplerError, match=r"on draw 33, ask raised TimeoutError$") as caught:
        mc.estimate(mc.external(ask, concurrency=8), **how)
    assert caught.value.result.n == len(mc.read(tmp_path / "run")) == 32
    assert mc.estimate(mc.external(ask), **how).calls == 41
    assert sorted(answered) == sorted(seeds)


def test_a_call_that_fails_is_tried_again_after_longer_and_longer_waits(waits):
    tries = Counter()

    def ask(seed):
        tries[seed] += 1
        if tries[seed] <= 3:
            raise ConnectionError("busy")
        return uniform(seed)

    found = mc.estimate(mc.external(ask, retries=3), n=10, seed=1)
    assert (found.calls, found.converged) == (40, True)
    assert "There were 40 calls" in str(found)
    assert 0.05 <= waits[0] < waits[1] < waits[2] <= 0.9
    with pytest.raises(mc.SamplerError, match="busy, at the last of 3 tries") as caught:
        mc.estimate(mc.external(ask, retries=2), n=10, seed=2)
    assert isinstance(caught.value.__cause__, ConnectionError)


@pytest.mark.parametrize("is_async", [False, True])
def test_a_call_that_hangs_is_given_up(is_async):
    ended = threading.Event()

    async def awaited():
        try:
            await asyncio.sleep(PATIENCE)
        finally:
            ended.set()

    ask = awaited if is_async else lambda: ended.wait(PATIENCE)
    with pytest.raises(mc.SamplerError, match=r"no answer in 0\.01 s"):
        mc.estimate(mc.external(ask, timeout=0.01), n=5)
    assert not is_async or ended.wait(PATIENCE)
    ended.set()


HANGING = """
import itertools, os, random, signal, threading, mcstats as mc
calls = itertools.count(1)
def ask():
    if (number := next(calls)) == 24:
        os.kill(os.getpid(), signal.SIGINT)
    if number > 20:
        threading.Event().wait()
    return random.random()
try:
    mc.estimate(mc.external(ask, concurrency=4), n=100)
except mc.Interrupted as interrupt:
    print(interrupt.result.stop_reason)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it needs signals")
def test_ctrl_c_ends_the_program_though_its_calls_hang():
    done = python("-c", HANGING)
    assert (done.stdout, done.stderr) == ("interrupted\n", "")


def failing_below(share):
    def ask(seed):
        if (u := uniform(seed)) < share:
            raise ConnectionError("too hard")
        return {"score": u, "passed": u > 0.5}

    return mc.external(ask, retries=1)


def test_failed_draws_are_left_out_and_counted_and_many_cast_doubt(waits):
    draws = mc.sample(mc.seeded(uniform), 200, seed=1)["value"]
    for share, is_doubted in ((sorted(draws)[3], False), (0.3, True), (0.7, True)):
        found = mc.estimate(failing_below(share), n=200, missing="omit", seed=1)
        lost = int((draws < share).sum())
        assert (found["score"].n_missing, found.calls) == (lost, 200 + lost)
        assert found["score"].value == pytest.approx(draws[draws >= share].mean())
        assert found.converged is not is_doubted
        assert is_doubted == any("raised ConnectionError: too hard" in x for x in found.warnings)


def test_failed_draws_stay_left_out_unless_a_run_will_not_omit_them(tmp_path):
    down = threading.Event()

    def ask(seed):
        if down.is_set() and uniform(seed) < 0.3:
            raise ConnectionError
        return uniform(seed)

    how = {"n": 100, "seed": 1, "checkpoint": tmp_path / "run", "allow_edits": True}
    down.set()
    first = mc.estimate(mc.external(ask), missing="omit", **how)
    down.clear()
    again = mc.estimate(mc.external(ask), missing="omit", **how)
    assert (again.value, again.calls, again.warning_codes) == (first.value, 100, ["calls_failed"])
    mended = mc.estimate(mc.external(ask), **how)
    assert (mended.calls, mended.converged) == (100 + first.n_missing, True)
    assert mc.estimate(mc.external(ask), missing="omit", **how).converged


def test_a_service_that_is_down_ends_the_run_even_if_failures_are_omitted(waits):
    with pytest.raises(mc.SamplerError, match=r"each of its first 8 draws.*too hard"):
        mc.estimate(failing_below(2), n=200, missing="omit")


def test_an_edited_prompt_is_refused_but_other_limits_are_not(tmp_path):
    def asking(prompt):
        return lambda: len(prompt) + random.random()

    how = {"checkpoint": tmp_path / "run"}
    mc.estimate(mc.external(asking("Say yes.")), n=10, **how)
    assert mc.estimate(mc.external(asking("Say yes."), retries=1, concurrency=3), n=20, **how).n
    with pytest.raises(ValueError, match=r"edited \('prompt'\)"):
        mc.estimate(mc.external(asking("Say no.")), n=30, **how)


def test_options_and_rivals_share_the_least_concurrency():
    def ask(seed, by):
        return uniform(seed + by) + by

    model = mc.external(ask, concurrency=4)
    best = mc.select_best(model, {"by": [0, 1]}, best="max", indifference=0.1, min_n=20, max_n=60)
    assert (best.parameters, best.calls) == ({"by": 1}, best.n)
    rivals = {"asked": mc.external(uniform, concurrency=4)}
    rivals["plain"] = mc.vectorized(lambda rng, size: rng.random(size))
    assert mc.compare(rivals, n=50, seed=1).calls == 50


def test_a_generator_that_workers_would_copy_is_refused():
    rng = np.random.default_rng()
    with pytest.raises(mc.SamplerError, match="Each worker has a copy"):
        mc.estimate(mc.external(lambda: rng.random()), n=20, workers=2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mc.external(uniform, retries=-1), "retries"),
        (lambda: mc.external(uniform, timeout=0), "timeout"),
        (lambda: mc.external(uniform, concurrency=2000), "concurrency"),
        (lambda: mc.external(7), "needs a function"),
        (lambda: mc.external(mc.vectorized(lambda rng, size: 0)), "needs a function"),
        (lambda: mc.estimate(mc.external(lambda a, b: 0), n=5), "fix any other arguments"),
        (lambda: mc.estimate(mc.external(uniform, concurrency=2), n=5, workers=2), "not both"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a shell")
def test_a_program_needs_no_seed_and_resumes(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ask.sh").write_text("echo called >> calls; echo $(($$ % 97))")
    line = ["run", "--exec", "sh ask.sh", "--checkpoint", "run", "--no-report", "--n"]
    assert main([*line, "10"]) == 2
    assert "--external" in capsys.readouterr().err
    for n in ("10", "25"):
        assert main([*line, n, "--external", "--concurrency", "3"]) in (0, 3)
    assert len((tmp_path / "calls").read_text().split()) == len(mc.read("run")) == 25


@pytest.fixture
def service():
    """It passes four answers in five, and turns away every tenth request."""
    rng, requests = random.Random(1), itertools.count(1)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if next(requests) % 10 else 503)
            self.end_headers()
            self.wfile.write(b"pass" if rng.random() < 0.8 else b"fail")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()


def test_a_service_is_asked_exactly_as_often_as_the_result_says(service, waits, tmp_path):
    address, requests = service

    def passes():
        try:
            with build_opener(ProxyHandler({})).open(address) as reply:
                return reply.read() == b"pass"
        except OSError as error:
            getattr(error, "close", bool)()
            raise

    model, how = mc.external(passes, retries=9, concurrency=4), {"checkpoint": tmp_path / "run"}
    mc.estimate(model, tol=0.1, min_n=50, max_n=300, **how)
    found = mc.estimate(model, n=300, **how)
    assert found.calls == next(requests) - 1 == 333
    assert found.value == mc.read(tmp_path / "run")["value"].mean()


def test_an_outage_ends_the_run_and_its_draws_are_tried_again(tmp_path):
    calls = itertools.count(1)

    @mc.external(retries=0)
    def ask(seed):
        if 40 < next(calls) <= 70:
            raise ConnectionError("out of credit")
        return uniform(seed)

    how = {"n": 200, "missing": "omit", "seed": 1, "checkpoint": tmp_path / "run"}
    with pytest.raises(mc.SamplerError, match=r"30 draws in a row.*out of credit"):
        mc.estimate(ask, **how)
    for _ in range(2):
        found = mc.estimate(ask, **how)
        assert (found.n_missing, found.calls, found.converged) == (0, 230, True)


def test_finished_calls_are_saved_while_another_hangs(tmp_path):
    calls, path, seen = itertools.count(1), tmp_path / "run", []

    def ask(seed):
        if next(calls) == 10:
            for _ in range(10 * PATIENCE):
                if len(mc.read(path)) == 9:
                    seen.append(True)
                    break
                time.sleep(0.1)
        return uniform(seed)

    mc.estimate(mc.external(ask), n=10, checkpoint=path)
    assert seen

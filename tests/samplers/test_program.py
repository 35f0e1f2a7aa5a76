import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import mcstats as mc
from mcstats.cli.main import main
from mcstats.samplers.printed import draw_from
from tests.processes import started, wait_until
from tests.support import assert_near, strict_json

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the programs here need Linux")

QUEUE = r"""
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
    srand48(atol(argv[1]));
    double total = 0, mean = atof(argv[2]);
    for (int i = 0; i < 10; i++) total -= mean * log(1 - drand48());
    printf("starting\nwait=%.17g late=%s\n", total / 10, total > 12 ? "true" : "false");
}
"""


@pytest.fixture(scope="module")
def queue(tmp_path_factory):
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    folder = tmp_path_factory.mktemp("a folder")
    (folder / "queue.c").write_text(QUEUE)
    subprocess.run(["cc", "queue.c", "-o", "queue", "-lm"], cwd=folder, check=True)
    return f"{shlex.quote(str(folder / 'queue'))} {{seed}} {{mean}}"


def shell(script, **keywords):
    return mc.Program(["sh", "-c", script, "sh", "{seed}"], **keywords)


def is_running(path):
    try:
        stat = Path(f"/proc/{int(path.read_text())}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False
    return stat.rpartition(")")[2].split()[0] != "Z"


def test_the_command_runs_a_c_program_to_a_tolerance(queue, capsys):
    options = "--set mean=2 --rtol 0.03 --target wait --min-n 50 --seed 1 --json --no-report"
    assert main(["run", "--exec", queue, *options.split()]) == 0
    found = strict_json(capsys.readouterr().out)
    result = mc.estimate(
        mc.Program(queue, mean=2), rtol=0.03, target="wait", min_n=50, seed=1, workers=2
    )
    assert (found["value"], found["model"]) == (result.value, "queue(mean=2)")
    assert result["late"].statistic == "probability"
    assert_near(result, 2)


def test_it_is_paired_swept_and_resumed(queue, tmp_path):
    program = mc.Program(queue)
    found = mc.compare({"a": program(mean=1), "b": program(mean=2)}, n=40, target="wait", seed=1)
    assert found["b"].value == pytest.approx(found.means["a"].value)
    swept = mc.sweep(program, {"mean": [1, 10]}, n=40, seed=1)
    assert [round(x.result["wait"].value / x.parameters["mean"]) for x in swept] == [1, 1]
    mc.estimate(program(mean=1), n=20, seed=1, checkpoint=tmp_path / "run")
    resumed = mc.estimate(
        program(
            mean=1,
        ),
        n=40,
        checkpoint=tmp_path / "run",
    )
    assert resumed == mc.estimate(program(mean=1), n=40, seed=1)
    with pytest.raises(ValueError, match="is from the model"):
        mc.estimate(program(mean=2), n=40, checkpoint=tmp_path / "run")


@pytest.mark.parametrize(
    "options",
    [
        ["compare", "--vary", "mean=1,2", "--exec", "{queue}"],
        ["compare", "--set", "mean=1", "--exec", "a={queue}", "--exec", "b={queue}0"],
        ["sweep", "--grid", "mean=1..2", "--exec", "{queue}"],
        ["replicates", "--set", "mean=1", "--replicates", "2", "--exec", "{queue}"],
    ],
)
def test_every_command_takes_a_program(queue, options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main([*(x.replace("{queue}", queue) for x in options), "--n", "10"]) == 0
    assert list(tmp_path.glob("reports/*/report.html"))


@pytest.mark.parametrize("value", ["two words", "$(echo no); `id` > x", "{seed}", "", "'", "1.10"])
def test_a_value_arrives_as_one_argument_as_it_was_typed(value, capsys):
    code = "import json, sys; print(json.dumps({'got': repr(sys.argv[2:])}))"
    command = shlex.join([sys.executable, "-c", code, "{seed}", "{x}", "{{x}}"])
    main(["run", "--exec", command, "--set", f"x={value}", "--n", "1", "--json", "--no-report"])
    assert list(strict_json(capsys.readouterr().out)["outputs"]) == [f"got {[value, '{x}']}"]


@pytest.mark.parametrize(
    ("printed", "draw"),
    [
        ("3.5\n", 3.5),
        ("  1.5D+02\r\n", 150),
        ("Starting up\nday 1 done\n7\n", 7),
        ("TRUE", True),
        ("wait=1\nmean delay=2\nserved=3", {"wait": 1, "mean delay": 2, "served": 3}),
        ("average wait ..... = 3.77 min", {"average wait (min)": 3.77}),
        ("busy=71% cost=$1.5\n12:00:01 INFO done", {"busy (%)": 71, "cost ($)": 1.5}),
        ("heat=3.5 °C\n3 files written", {"heat (°C)": 3.5}),
        ("a=1\nElapsed time: 0.02 s", {"a": 1}),
        ("3.5\n-----\nall done", 3.5),
        ('{"a": 1}\n[info] done', {"a": 1}),
        ("a,b\n1,2\nWrote 2 files", {"a": 1, "b": 2}),
        pytest.param(
            "9" * 200_000 + " x\n7", 7, id="a line that would take a quadratic search hours"
        ),
        ("a=1 b=2.5", {"a": 1, "b": 2.5}),
        (
            'model 2.0\na = 1\nb = NA, c=win; d="two words"\n',
            {"a": 1, "b": None, "c": "win", "d": "two words"},
        ),
        ('log [1]\n{"a": 1, "b": {"c": null}}', {"a": 1, "b": {"c": None}}),
        ('[info] go\n{\n  "a": [\n1,\n2]\n}\n', {"a": [1, 2]}),
        ("[1, 2, 3]", [1, 2, 3]),
        ("a,b\n1,2.5\n", {"a": 1, "b": 2.5}),
        ('log\n"","a","b c"\n"1",3,\n', {"a": 3, "b c": None}),
        ("a\tb\n1\t2", {"a": 1, "b": 2}),
        ("a;b\r\n1;x\r\n", {"a": 1, "b": "x"}),
        ("wait\n3.5", {"wait": 3.5}),
    ],
)
def test_what_is_printed_is_read(printed, draw):
    assert draw_from(printed) == draw


@pytest.mark.parametrize(
    ("printed", "problem"),
    [
        (" \n", "printed nothing"),
        ("all done", "should print a number"),
        ("n=9\nrunning\nwait=3 or so, then", "should print a number"),
        ("n=9\nrunning\n3.5 minutes", "should print a number"),
        ("1\n2\n", "several results"),
        ("a=1\na=2", "several results"),
        ('{"a": 1}\n{"a": 2}', "several results"),
        ("a,b\n1,2\n3,4", "several results"),
        ("Hello, world\nDone, bye", "should print"),
        ("a,a\n1,2", "a name twice"),
        ("a;b\n1,5;2,5", "no commas"),
        ("3,5", "no commas"),
        ("a=1,5\nb=2", "only partly"),
        ('{"a": 1', "should print"),
    ],
)
def test_what_is_in_doubt_is_refused(printed, problem):
    with pytest.raises(ValueError, match=problem):
        draw_from(printed)


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        ("echo out of beds >&2; exit 3", "exited with code 3.*out of beds"),
        ("kill -SEGV $$", "signal 11"),
        ("true", "printed nothing"),
        ("yes", "over 32 MB on standard output"),
        ("echo nan", "returned NaN"),
    ],
)
def test_a_failure_gives_its_cause_and_the_command_that_repeats_it(script, problem):
    with pytest.raises(mc.SamplerError, match=problem) as caught:
        mc.estimate(shell(script), n=5, seed=1)
    words = shlex.split(re.search(r"the command was: (.*)\)\. Replay", str(caught.value))[1])
    assert words[:-1] == ["sh", "-c", script, "sh"]
    assert int(words[-1]) == mc.replay(mc.seeded(lambda seed: seed), seed=1, draw=1)


def test_a_missing_program_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(mc.SamplerError, match=r"could not be started: No such file.*\./sim \d+"):
        mc.estimate(mc.Program("./sim {seed}"), n=5)
    (tmp_path / "sim").touch()
    with pytest.raises(mc.SamplerError, match=r"write \./sim"):
        mc.estimate(mc.Program("sim {seed}"), n=5)


@pytest.mark.parametrize(
    ("command", "keywords", "problem"),
    [
        ("./sim", {}, "must pass {seed}"),
        ("./sim {seed} {load}", {}, "no value for {load}"),
        ("./sim {seed}", {"load": 1}, "has no {load}"),
        ("./sim {seed} | tail", {}, "not run by a shell"),
        ("./sim {seed} <p.txt", {}, "not run by a shell"),
        ("./sim {seed}>out", {}, "not run by a shell"),
        ("./sim '{seed}", {}, "cannot be split"),
        ("", {}, "text or a list"),
        ("./sim {seed}", {"timeout": 0}, "above 0"),
        ("./sim {seed}", {"retries": -1}, "at least 0"),
    ],
)
def test_a_bad_command_is_refused_before_it_is_run(command, keywords, problem):
    with pytest.raises(ValueError, match=re.escape(problem)):
        mc.estimate(mc.Program(command, **keywords), n=5)


def test_a_parameter_may_have_any_name():
    program = mc.Program("sh -c 'echo $2' sh {seed} {lambda}")
    assert mc.sweep(program, {"lambda": [3]}, n=2).table["value"][0] == 3


def test_an_echoed_seed_is_no_output_and_printfs_nan_is_a_gap():
    program = shell("""echo '{"seed": '$1', "a": -nan, "b": [nan, 1]}'""")
    assert list(mc.estimate(program, n=2, missing="omit")) == ["a", "b"]


def test_a_retry_has_the_same_seed(tmp_path):
    script = f'cd "{tmp_path}"; if [ -e $1 ]; then echo $1; else touch $1; exit 1; fi'
    seeds = mc.sample(mc.seeded(lambda seed: seed), 5, seed=1)
    assert mc.sample(shell(script, retries=1), 5, seed=1).equals(seeds)
    with pytest.raises(mc.SamplerError, match="the last of 3 tries"):
        mc.estimate(shell("exit 1", retries=2), n=5)


def test_a_program_that_hangs_is_stopped_with_its_children_and_the_checkpoint_stays_good(tmp_path):
    child, hangs, saved = (tmp_path / name for name in ("child", "hangs", "run"))
    late = mc.replay(mc.seeded(lambda seed: seed), seed=1, draw=90)
    hang = f"sleep 99 & echo $! > {child}.$1; wait"
    script = f"if [ $1 = {late} ] && [ -e {hangs} ]; then {hang}; fi; echo $1"
    hangs.touch()
    with pytest.raises(mc.SamplerError, match=r"on draw 90.*timeout of 2 s"):
        mc.estimate(shell(script, timeout=2), n=100, seed=1, checkpoint=saved)
    wait_until(lambda: not is_running(Path(f"{child}.{late}")))
    hangs.unlink()
    assert mc.estimate(shell(script), n=100, checkpoint=saved) == mc.estimate(
        shell(script), n=100, seed=1
    )


def test_what_a_program_leaves_running_is_ended(tmp_path):
    mc.estimate(shell(f"sleep 99 & echo $! > {tmp_path}/child; echo 0.5"), n=1)
    wait_until(lambda: not is_running(tmp_path / "child"))
    assert (tmp_path / "child").read_text()


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["interrupt", "kill"])
def test_no_program_outlives_the_command(tmp_path, workers, number):
    script = f"sleep 99 & echo $! > {tmp_path}/$1.tmp; mv {tmp_path}/$1.tmp {tmp_path}/$1.pid; wait"
    command = shlex.join(["sh", "-c", script, "sh", "{seed}"])
    options = f"--n 9 --no-report --workers {workers}".split()
    with started("-m", "mcstats", "run", "--exec", command, *options) as process:
        wait_until(lambda: len(list(tmp_path.glob("*.pid"))) == workers)
        assert all(map(is_running, tmp_path.glob("*.pid")))
        os.kill(process.pid, number)
        wait_until(lambda: not any(map(is_running, tmp_path.glob("*.pid"))), 30)


def test_an_edited_program_is_refused_on_a_resume(tmp_path):
    script = tmp_path / "sim.sh"
    script.write_text("echo $1.5")
    program = mc.Program(["sh", script, "{seed}"])
    mc.estimate(program, n=5, seed=1, checkpoint=tmp_path / "run")
    script.write_text("echo $1.5 # faster")
    with pytest.raises(ValueError, match=r"sim\.sh.*allow_edits"):
        mc.estimate(program, n=9, checkpoint=tmp_path / "run")


def test_output_that_is_written_to_dev_stdout_is_all_kept():
    program = mc.Program("sh -c 'echo a=$1 > /dev/stdout; echo b=2 > /dev/stdout' sh {seed}")
    assert list(mc.sample(program, 2, seed=1)) == ["a", "b"]


def test_no_child_outlives_a_run_on_workers_that_fails(tmp_path, monkeypatch):
    # Loky's own way of killing races with the watchers, so it must never be left any worker.
    left_to_loky = []
    monkeypatch.setattr("loky.process_executor.kill_process_tree", left_to_loky.append)
    first = mc.replay(mc.seeded(lambda seed: seed), seed=1, draw=1)
    fails = f"until [ -e {tmp_path}/child ]; do sleep 0.01; done; exit 1"
    # Its parent has gone, so only its process group can lead to it.
    leaves = f"(sleep 99 & echo $! > {tmp_path}/$1; mv -n {tmp_path}/$1 {tmp_path}/child); sleep 99"
    with pytest.raises(mc.SamplerError, match="exited with code 1"):
        mc.estimate(
            shell(f"if [ $1 = {first} ]; then {fails}; fi; {leaves}"), n=2, seed=1, workers=2
        )
    wait_until(lambda: not is_running(tmp_path / "child"), 30)
    assert not left_to_loky

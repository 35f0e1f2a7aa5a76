import math
import re

import nbformat
import pytest
from nbclient import NotebookClient

from mcstats.runtime.progress import ProgressBar


def shown(totals, seconds=1):
    """The last text of a bar that gains 100 draws between refreshes so many seconds apart."""
    with ProgressBar(True, "draws") as bar:
        bar.show(0, None)
        for step, total in enumerate(totals, 1):
            bar._bar.get_time = lambda step=step: step * seconds
            bar.show(100 * step, total)
        return bar._bar.tasks[0].description


@pytest.mark.parametrize("totals", [[900, 1100, 1300], [None, None, 1300], [900, 200, 1300]])
def test_the_time_left_follows_a_total_that_changes(totals):
    assert shown(totals) == "300 draws  0:00:10 left"


def test_a_slow_model_gets_a_time_too():
    assert shown([1300] * 3, seconds=360) == "300 draws  1:00:00 left"


@pytest.mark.parametrize("totals", [[900], [900, 900, None]])
def test_no_time_is_shown_without_a_speed_and_a_total(totals):
    assert shown(totals).endswith("draws")


@pytest.mark.parametrize("total", [1e308, 10**400, math.inf], ids=["float", "int", "infinite"])
def test_a_huge_total_does_not_overflow(total):
    assert "days" in shown([total] * 2, seconds=1000)


def test_a_notebook_gets_a_bar_that_goes_when_the_run_ends(tmp_path):
    code = (
        "import time, mcstats as mc\n"
        "mc.estimate(lambda rng: time.sleep(0.05) or rng.random(), n=30, progress=True);"
    )
    updates = []

    class Watching(NotebookClient):
        def process_message(self, message, *rest):
            if message["msg_type"].endswith("display_data"):
                updates.append(message["content"]["data"]["text/html"])
            return super().process_message(message, *rest)

    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    Watching(notebook, timeout=200, resources={"metadata": {"path": tmp_path}}).execute()
    assert re.match(r'<progress value="[\d.]+"></progress> \d+ draws', updates[0])
    assert updates[-1] == ""
    assert [x.output_type for x in notebook.cells[0].outputs] == ["display_data"]

"""Users' own figures and DataFrames in a report."""

import base64
import io
import json
import warnings
from decimal import Decimal

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from PIL import Image, PngImagePlugin

import mcstats as mc
from mcstats.cli.main import main
from mcstats.reporting.fonts import saved
from tests.reporting.test_report import HOSTILE, contents

RESULT = mc.describe([1, 2, 4])


def drawn(label="x"):
    figure, ax = plt.subplots()
    ax.plot([1, 2])
    ax.set(title="Costs", xlabel=label)
    return figure


def reported(folder, *parts):
    mc.report(RESULT, folder, sections=[mc.Section("Mine", list(parts))])
    return (folder / "report.html").read_text()


def test_figures_and_frames_are_drawn_again_from_the_file_alone(tmp_path):
    figure, frame = drawn(), pd.DataFrame({"plan": ["A", HOSTILE], "cost": [1.5, np.nan]})
    page = reported(tmp_path / "a", figure, figure.axes[0], mc.Figure(figure, HOSTILE), frame)
    assert page.count("<img") == 3
    assert "Figure 1.</strong> Costs" in page
    assert "<script" not in page
    stored = (tmp_path / "a/results.json").rename(tmp_path / "alone.json")
    assert main(["report", str(stored), "--out", str(tmp_path / "b")]) == 0
    assert contents(tmp_path / "b") == contents(tmp_path / "a") | {
        "results.json": stored.read_bytes()
    }


def test_a_figure_is_taken_as_it_was_when_its_section_was_made(tmp_path):
    first = mc.Section("First", [figure := drawn()])
    figure.clear()
    assert first.parts[0].data == mc.Figure(drawn(), "").data != mc.Figure(figure, "").data


@pytest.mark.parametrize(
    ("frame", "columns", "rows"),
    [
        (pd.DataFrame({"a": [1], "b": [0.5]}), ["a", "b"], [[1, 0.5]]),
        (pl.DataFrame({"a": [1], "b": ["x"]}), ["a", "b"], [[1, "x"]]),
        (pd.Series({"x": True}, name="ok"), ["", "ok"], [["x", True]]),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), ["a", "a"], [[1, 2]]),
        (pd.DataFrame({"a": []}), ["a"], []),
        (
            pd.DataFrame({"g": [1], "h": ["u"], "x": [3]}).groupby(["g", "h"]).agg(["min"]),
            ["g", "h", "x min"],
            [[1, "u", 3]],
        ),
        (
            pd.DataFrame(
                [[pd.Timestamp("2026-01-02"), pd.NA, pd.NaT, np.inf, Decimal("0.5"), [1]]]
            ),
            list("012345"),
            [["2026-01-02", None, None, "inf", 0.5, "[1]"]],
        ),
    ],
)
def test_any_frame_becomes_a_table(frame, columns, rows, tmp_path):
    assert mc.Section("Mine", [frame]).parts == [mc.Table(columns, rows)]
    assert "Table 1.</strong> Costs" in reported(tmp_path, mc.Table.from_frame(frame, "Costs"))


def doctored(folder, data):
    reported(folder, drawn())
    stored = json.loads((folder / "results.json").read_text())
    stored["report"]["sections"][0]["parts"][0]["data"] = data
    (folder / "results.json").write_text(json.dumps(stored))
    return main(["report", str(folder), "--out", str(folder / "again")])


def encoded(size=(9, 9), kind="PNG", after=b"", **settings):
    Image.new("1", size).save(image := io.BytesIO(), kind, **settings)
    return base64.b64encode(image.getvalue() + after).decode()


@pytest.mark.parametrize(
    "data",
    [
        '"><script>alert(1)</script>',
        base64.b64encode(b"<svg onload='alert(1)'/>").decode(),
        encoded(kind="GIF"),
        encoded()[:60],
        encoded((9000, 9000)),
        None,
        [1],
    ],
    ids=["markup", "svg", "gif", "cut short", "huge", "null", "list"],
)
def test_a_stored_figure_that_is_no_png_is_refused(data, tmp_path, capsys):
    assert doctored(tmp_path, data) == 2
    assert "figure" in capsys.readouterr().err
    assert not (tmp_path / "again/report.html").exists()


def test_only_a_stored_figure_s_pixels_reach_the_report(tmp_path):
    text = PngImagePlugin.PngInfo()
    text.add_text("Comment", "<script>")
    assert doctored(tmp_path, encoded(after=b"<script>", pnginfo=text)) == 0
    assert b"script" not in (tmp_path / "again/figures/image.png").read_bytes()


def test_a_label_that_the_font_lacks_takes_one_that_has_it():
    # Matplotlib's own STIX fonts have this script letter, and its default font does not.
    figure = drawn("\N{MATHEMATICAL SCRIPT CAPITAL A}")
    png, note = saved(figure, figure.savefig)
    assert note == ""
    assert figure.axes[0].xaxis.label.get_fontfamily() == ["sans-serif"]
    with warnings.catch_warnings(action="ignore"):
        figure.savefig(boxes := io.BytesIO())
    assert not np.array_equal(*(np.array(Image.open(x)) for x in (io.BytesIO(png), boxes)))


def test_a_label_that_no_font_has_gets_a_note(tmp_path):
    label = "wait \U000e01f0"  # not assigned to any character
    found = mc.analyze({label: [1.0, 2.0, 4.0]})
    assert "No installed font can draw" in mc.report(found, tmp_path).read_text()
    assert "No installed font can draw" in mc.Figure(drawn(label), "Mine.").caption


def test_a_part_added_to_a_section_s_list_afterwards_is_shown(tmp_path):
    section = mc.Section("Mine", parts := ["First."])
    parts += ["Second.", drawn()]
    page = mc.report(RESULT, tmp_path, sections=[section]).read_text()
    assert ("Second." in page, page.count("<img")) == (True, 1)


def test_another_result_brings_its_headline(tmp_path):
    other = mc.bootstrap([1, 2, 4, 8], seed=1)
    mc.report(mc.describe([1, 2]), tmp_path, sections=[mc.Section("More", [other])])
    assert other.headline() in (tmp_path / "report.md").read_text()

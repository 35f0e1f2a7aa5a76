"""Files that could be misread: each is read right, or refused with the option that settles it."""

import pytest

import mcstats as mc
from mcstats.cli.main import main
from tests.reading.test_simulators import LOOP, read  # noqa: F401
from tests.support import strict_json

# ruff: noqa: F811

PATIENTS = [75, 97, 94, 68, 83, 98, 90, 64]
ROWS = [f"{k},{x}\n" for k, x in enumerate(PATIENTS, 1)]


@pytest.mark.parametrize("place", [4, 8])
def test_the_header_settles_the_separator_despite_a_short_row(read, place):
    frame = read("run,patients\n" + "".join([*ROWS[:place], "9\n", *ROWS[place:]]))
    assert frame["patients"].dropna().tolist() == PATIENTS


@pytest.mark.parametrize(
    "data",
    [
        "10,20,50\n0.09,0.2,0.5\n0.1,0.3,0.4\n",
        "2020 2021\n15 25\n35 19\n",
        "name,10,20\na,1.5,2.5\nb,3.5,1.5\n",
    ],
)
def test_a_first_row_that_may_be_names_is_refused(read, data):
    with pytest.raises(ValueError, match=r"header_line=1 if.*header_line=0 if"):
        read(data)
    assert (len(read(data, header_line=1)), len(read(data, header_line=0))) == (2, 3)


@pytest.mark.parametrize(
    "data",
    [
        "cost\n46\n54\n49\n51\n58\n42\n\n50\n5.69\n",
        "case\trun\tx\t\n1\t1\t20.0\t\n1\t2\t31.0\t\n1\t3\t24.0\t\n1\t4\t37.0\t\n1\t\t28.0\t9.1\n",
        "plan,wait,runs\nlow,1.5,9\nmid,2.5,9\nmax,4.5,9\n",
        "plan,x\nA,1.5\nA,2.5\nA Total,4\nB,7.5\nB,1\n",
        "plan,x\nTotal,9\nA,1.5\nB,7.5\n",
        "x\n1\n1\n2\n4\n8\n16\n32\n",
    ],
)
def test_last_rows_that_may_be_a_summary_are_refused(read, data):
    with pytest.raises(ValueError, match=r"a summary may start.*keep_totals"):
        read(data)
    assert len(read(data, keep_totals=True)) == len(data.split("\n")) - 2 - ("\n\n" in data)


@pytest.mark.parametrize(
    "data", ["x\n0\n1\n0\n2\n3\n", "servers,x\n" + "1,9.5\n2,4.5\n3,1.25\n" * 4]
)
def test_small_counts_and_settings_in_turn_are_data(read, data):
    assert read(data).attrs == {"notes": []}


def table(title, sep, values):
    rows = [("step", "v"), *enumerate(values, 1)]
    return f"{title}\n" + "".join(f" {k}{sep}{x}\n" for k, x in rows)


TWO = {
    "tabs": table("Measurement: a", "\t", [1.5, 2.5])
    + "\n"
    + table("Measurement: b", "\t", [7.5, 6]),
    "spaces": table("TABLE NO.  1", " ", [1.5, 2.5]) + table("TABLE NO.  2", " ", [7.5, 6]),
}


@pytest.mark.parametrize("form", TWO)
def test_tables_with_one_header_are_numbered_and_never_pooled_in_silence(read, form):
    with pytest.warns(UserWarning, match="several tables"):
        frame = read(TWO[form])
    assert (frame["v"].tolist(), frame["table"].tolist()) == ([1.5, 2.5, 7.5, 6], [1, 1, 2, 2])
    with pytest.raises(ValueError, match="correlated=False to pool"):
        mc.analyze(frame)
    assert mc.analyze(frame[frame["table"] == 2])["v"].value == 6.75
    assert read(TWO[form], header_line=2)["v"].tolist() == [1.5, 2.5]
    assert read(TWO[form], header_line=6 + (form == "tabs"))["v"].tolist() == [7.5, 6]


@pytest.mark.parametrize("label", ["table", "plan"])
def test_a_count_that_starts_again_is_refused_with_the_options_that_settle_it(
    label, tmp_path, capsys
):
    rows = [f"{k},{mean + k % 2},{mean}p" for mean in (10, 20) for k in range(1, 9)]
    lines = ["run,cost,plan", *rows] if label == "plan" else ["run,cost", *(x[:-4] for x in rows)]
    (path := tmp_path / "runs.csv").write_text("\n".join(lines) + "\n")
    command = ["analyze", str(path), "--column", "cost", "--no-report", "--json"]
    assert main(command) == 2
    assert f"--by {label}" in capsys.readouterr().err
    assert main([*command, "--by", label]) == 0
    assert [x["value"] for x in strict_json(capsys.readouterr().out)["groups"]] == [10.5, 20.5]
    assert main([*command, "--independent"]) == 0


STAN = "# method\n#   save_warmup = 1\nlp__,x\n-1,99.5\n-3,98.5\n"
SAMPLES = "# Adaptation terminated\n# 0.9\n-2,1.5\n-1,2.5\n# 0.1 s\n"


def test_each_of_stans_warm_ups_is_cut(read):
    assert read((STAN + SAMPLES) * 4)["x"].tolist() == [1.5, 2.5] * 4
    for data in (STAN, STAN + SAMPLES + STAN):
        with pytest.raises(ValueError, match="a chain ends before"):
            read(data)


def test_a_short_logs_timings_are_not_its_data_and_every_table_is_listed(read):
    parts = "Pair", "Neigh", "Comm", "Output", "Modify", "Other"
    timings = "Section | min time | avg time | max time | %total\n" + "-" * 40 + "\n"
    timings += "".join(f"{x} | 0.{k} | 0.{k}5 | 0.{k}9 | 1{k}.5\n" for k, x in enumerate(parts))
    log = "run 3\nStep Temp Press\n0 1.5 2\n1 2.5 3\n2 0.5 1\n3 4.5 5\n" + LOOP + timings
    with pytest.raises(ValueError, match="tables start on lines 2, "):
        read(log)
    assert read(log, header_line=2)["Temp"].tolist() == [1.5, 2.5, 0.5, 4.5]
    names = ["Step a", "Step b c", "Step d", "Step e f"]
    tables = (
        f"{x}\n" + f"{'1.5 ' * len(x.split())}\n" * 12 + "Loop time of 1 on 4\n" for x in names
    )
    with pytest.raises(ValueError, match="lines 1, 15, 29, 43: choose"):
        read("".join(tables))


def test_a_copy_of_a_file_is_refused(tmp_path, capsys):
    for name in "ab":
        (tmp_path / name).write_text("x\n1.5\n4.5\n2.5\n")
        (tmp_path / f"{name}1").write_text("wins\n1\n")
    assert main(["analyze", str(tmp_path / "a"), str(tmp_path / "b"), "--no-report"]) == 2
    assert "would count twice" in capsys.readouterr().err
    assert main(["analyze", str(tmp_path / "a1"), str(tmp_path / "b1"), "--no-report"]) != 2


def test_small_mistakes_are_placed_and_small_files_are_read(read):
    with pytest.raises(ValueError, match=r"not JSON.*line [34] column"):
        read('[\n{"x": 1},\n{"x": 2},\n]\n')
    with pytest.raises(ValueError, match="limit of 20,000 columns"):
        read(("1.5," * 20_000 + "1\n") * 2)
    for name in ("Größe", "Größen"):
        assert read(f"{name};x\n1;2\n3;4\n".encode("cp1252"))[name].tolist() == [1, 3]


@pytest.mark.parametrize("first", ["```json", "// the waits"])
def test_json_under_a_line_of_text_is_refused_as_json(first, tmp_path):
    (path := tmp_path / "runs.json").write_text(f'{first}\n[{{"wait": 1}}, {{"wait": 2}}]')
    with pytest.raises(ValueError, match=r"not JSON.*line 1 "):
        mc.read(path)

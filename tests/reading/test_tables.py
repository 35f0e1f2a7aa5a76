import bz2
import gzip
import io
import json
import pickle
import sys
from types import SimpleNamespace

import numpy as np
import openpyxl
import pandas as pd
import pytest

from mcstats.reading import content
from mcstats.reading.read import read_data
from mcstats.reading.sheet import Options
from mcstats.runtime.keywords import as_options

WAITS = [1234.5, 0.25, 987.0, 12001.125, 3.5, 48.0, 7.75]
CLEAN = "run,wait\n" + "".join(f"{k},{x}\n" for k, x in enumerate(WAITS, 1))
BARE = "".join(f"{x}\n" for x in WAITS)
FRAME = pd.read_csv(io.StringIO(CLEAN))


def rows(form, header="run,wait"):
    return header + "\n" + "".join(form(k, x) + "\n" for k, x in enumerate(WAITS, 1))


def european(x):
    return f"{x:,}".translate(str.maketrans(",.", ".,"))


def written(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, lines in sheets.items():
        sheet = book.create_sheet(title)
        for line in lines:
            sheet.append(line)
    return written(book.save)


def briefly(parameter):
    return parameter[:20] if isinstance(parameter, str) else type(parameter).__name__


@pytest.fixture(params=["a file", "a pipe"])
def load(tmp_path, request, monkeypatch):

    def load(data, column=None, by=None, **options):
        path = tmp_path / "data"  # no suffix: a format is told by its content
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        if request.param == "a pipe":
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
            path = "-"
        with as_options(["sep", "decimal", "header_line", "sheet", "encoding", "keep_totals"]):
            found = read_data(
                str(path), Options([column] * bool(column), [by] * bool(by), **options)
            )
        columns = {name: found.frame[name].to_numpy() for name in found.numeric}
        groups = found.frame[found.labels[0]] if by else None
        return SimpleNamespace(**vars(found), columns=columns, groups=groups)

    return load


TABLE = [["run", "wait"], *FRAME.to_numpy().tolist()]
SAME = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned with spaces": FRAME.to_string(index=False),
    "stray spaces": CLEAN.replace(",", "  ,  ").replace("\n", " \n "),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "semicolons and points": CLEAN.replace(",", ";"),
    "quoted decimal commas": rows(lambda k, x: f'{k},"{str(x).replace(".", ",")}"'),
    "thousands": rows(lambda k, x: f'{k},"{x:,}"'),
    "European thousands": rows(lambda k, x: f"{k};{european(x)}", "run;wait"),
    "spaced thousands": rows(lambda k, x: f"{k};{european(x).replace('.', chr(0xA0))}", "run;wait"),
    "currency": rows(lambda k, x: f"{k},${x}"),
    "one column with decimal commas": "wait\n" + BARE.replace(".", ","),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 with no mark": CLEAN.encode("utf-16-be"),
    "Windows-1252": ("Café – €\n" + CLEAN).encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "titles": "Queue model, version 2\nSeed,42\n\n" + CLEAN,
    "padded titles": "Queue model,\n,\n" + CLEAN,
    "a title over one column": "Results\nwait\n" + BARE,
    "Excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "comments": "# a, b\n" + CLEAN.replace("\n3,", "\n# 9,9\n3,").replace("48.0", "48.0 # x") + "#",
    "the header as a comment": "# made today\n# " + CLEAN,
    "savetxt": written(lambda f: np.savetxt(f, FRAME, header="run wait")),
    "blank rows": CLEAN.replace("\n3,", "\n\n  \n,\n3,") + "\n\n",
    "trailing separators": rows(lambda k, x: f"{k},{x},"),
    "another letter case": CLEAN.replace("wait", " WAIT "),
    "a row of units": CLEAN.replace("wait\n", "wait\nno.,min\n"),
    "the header again": CLEAN.replace("\n4,", "\nrun,wait\n4,"),
    "a footnote": CLEAN + "\nMade by the queue model\n",
    "labels with hashes": rows(lambda k, x: f"run #{k},{x}"),
    "numbered labels with hashes": rows(lambda k, x: f"plan 2 #{k},{x}"),
    "quoted labels that start with a hash": rows(lambda k, x: f'"#{k}",{x}'),
    "a spreadsheet's quoted comment": CLEAN.replace("\n3,", '\n"# late, sorry",\n3,'),
    "R's row names": rows(lambda k, x: f'"{k}" {k} {x}', '"run" "wait"'),
    "pandas' index": FRAME.to_csv(),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "JSON Lines": FRAME.to_json(orient="records", lines=True),
    "a JSON list": FRAME.to_json(orient="records", indent=1),
    "Parquet": written(FRAME.to_parquet),
    "a structured array": written(lambda f: np.save(f, FRAME.to_records(index=False))),
    "xlsx": workbook(notes=[["By hand"]], data=[["Queue model"], [], *TABLE]),
}


@pytest.mark.parametrize("form", SAME)
@pytest.mark.parametrize("column", ["wait", None])
def test_every_way_of_saving_reads_as_the_clean_file(load, form, column):
    data = load(SAME[form], column=column)
    found = {name.lower(): values for name, values in data.columns.items()}
    assert found["wait"].tolist() == WAITS
    assert data.warnings == []


@pytest.mark.parametrize(
    "bare",
    [
        BARE,
        "# a long remark about the run\n" + BARE,
        ",".join(map(str, WAITS)),
        json.dumps(WAITS),
        written(lambda f: np.save(f, np.array(WAITS, ">f8"))),
    ],
    ids=briefly,
)
def test_bare_numbers_lose_none_to_a_header(load, bare):
    assert load(bare).columns["value"].tolist() == WAITS


@pytest.mark.parametrize("words", [("TRUE", "FALSE"), ("true", "false"), (" True", "False ")])
def test_true_and_false_are_events(load, words):
    values = load("late\n" + "\n".join([*words, words[0]])).columns["late"]
    assert (values.dtype, values.tolist()) == (bool, [True, False, True])


def test_missing_cells_are_kept_count_of(load):
    data = load("a,b\n1,\n2,NA\n3,#N/A\n4,5\n6,-\n7\n")
    assert (np.isnan(data.columns["b"]).sum(), len(data.columns["a"])) == (5, 6)


def test_a_group_may_be_called_none(load):
    assert load("g,x\nNone,1\nNA,2\n", by="G").groups.tolist() == ["None", "NA"]


@pytest.mark.parametrize(
    "foot", ["Total,14282.125", "Sum,14282.125\nMean,2040.3", ",14282.125", "Gesamt:,14282"]
)
def test_a_totals_row_is_left_out_with_a_note(load, foot):
    data = load(CLEAN + foot, column="wait")
    assert data.columns["wait"].tolist() == WAITS
    assert any(note.startswith("Left out") for note in data.notes)


def test_a_last_row_that_only_might_be_a_total_is_refused_unless_it_is_to_be_kept(load):
    with pytest.raises(ValueError, match=r"is the sum.*--keep-totals"):
        load("x\n10\n20\n40\n70\n")
    kept = load(BARE + "14282.125", keep_totals=True)
    assert (len(kept.columns["value"]), kept.warnings) == (8, [])


@pytest.mark.parametrize(
    ("data", "words", "option", "first"),
    [
        ("a;b\nx;1.234\ny;987\n", "line 2: '1.234' could be.*--decimal", {"decimal": ","}, 1234),
        ('b\n"1,234"\n"2,345"\n', "could be 1234 or 1.234", {"decimal": "."}, 1234),
        ("1,5\n2,25\n", "one number.*--sep", {"decimal": ","}, 1.5),
        ("1,5\n2,25\n", "one number.*--sep", {"sep": ","}, 1),
        (workbook(a=[["x"], [1]], b=[["x"], [2]]), "'a', 'b'.*--sheet", {"sheet": "B"}, 2),
    ],
    ids=briefly,
)
def test_an_ambiguous_file_names_the_option_that_settles_it(load, data, words, option, first):
    with pytest.raises(ValueError, match=words):
        load(data)
    assert next(iter(load(data, **option).columns.values()))[0] == first


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-le", "utf-32"])
def test_a_column_that_is_mostly_signs_is_still_text(load, encoding):
    data = load(("coût\n" + "£1\n£2\n" * 300).encode(encoding))
    assert data.columns["coût"].tolist() == [1, 2] * 300


@pytest.mark.parametrize("name", ["£", "°C", "€", "µs"])
@pytest.mark.parametrize("rows", [1, 2, 5])
def test_the_shortest_file_in_utf_8_is_not_taken_for_another_encoding(load, name, rows):
    assert list(load((name + "\n1" * rows + "\n").encode()).columns) == [name]


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("čekání", "cp1250"), ("время", "KOI8-R"), ("待ち", "shift_jis"), ("待ち", "iso2022_jp")],
)
def test_any_other_encoding_can_be_named(load, name, encoding):
    data = load(CLEAN.replace("wait", name).encode(encoding), encoding=encoding)
    assert data.columns[name].tolist() == WAITS


@pytest.mark.parametrize(
    ("data", "encoding", "words"),
    [
        (CLEAN, "klingon", "--encoding must name a text encoding.*'klingon'"),
        (CLEAN, "hex", "--encoding must name a text encoding"),
        (CLEAN, "", "--encoding must name a text encoding"),
        (SAME["Windows-1252"], "utf-8", "does not fit --encoding utf-8.*position 3"),
        (SAME["UTF-16"], "cp1252", "--encoding"),
        (CLEAN.replace("wait", "待ち、").encode("shift_jis"), None, "--encoding"),
        (CLEAN.replace("wait", "待ち、 ").encode("shift_jis"), None, "--encoding"),
        (SAME["UTF-16"][:-1], None, "cut short"),
    ],
    ids=briefly,
)
def test_text_that_cannot_be_decoded_is_refused_with_its_cause(load, data, encoding, words):
    with pytest.raises(ValueError, match=words):
        load(data, encoding=encoding)


def test_a_header_of_numbers_can_be_pointed_out(load):
    assert list(load("2020,2021\n1.5,2.5\n", header_line=1).columns) == ["2020", "2021"]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ("", "it is empty"),
        ("run,wait\n", "no numbers"),
        (bytes(range(256)) * 9, "binary"),
        (pickle.dumps(WAITS), "binary"),
        (written(lambda f: np.save(f, np.array([{}], object))), "cannot be read as an array"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
        (written(FRAME.to_parquet)[:-20], "cannot be read as Parquet"),
        ("# x\n\n" + CLEAN.replace("3.5", "oops"), "line 8: 'wait' holds 'oops'"),
        ('name,wait\n"a\nb",1\nc,2\nd,oops\n', "line 5: 'wait' holds 'oops'"),
        ("wait\n#DIV/0!\n1\n2\n", "line 2: 'wait' holds '#DIV/0!'"),
        (workbook(a=[["wait"], [1], [2], ["oops"]]), "row 4: 'wait' holds 'oops'"),
        ('{"wait": 1}\n\n{"wait": "oops"}\n', "line 3: 'wait' holds 'oops'"),
        ('{"wait": 1}\n{"wait": \n', "line 2 is not JSON"),
        (CLEAN.replace("3.5", "inf"), "line 6: 'wait' is infinite"),
        (CLEAN.replace("12001.125", "12,001.125"), "line 5 has 3 cells"),
        (CLEAN.replace("1234.5", "1,234.5"), "line 2 has 3 cells"),
        ("run x wait\n1 2 3\n4 5\n6 7 8\n", "line 3 has 2 cells, and the table 3.*write NA"),
        ("1," * 30_000 + "1\n", "limit of 20,000 columns"),
    ],
    ids=briefly,
)
def test_a_bad_file_is_refused_with_its_cause(load, data, words):
    with pytest.raises(ValueError, match=words):
        load(data)


def test_an_unknown_column_lists_those_there_are(load):
    with pytest.raises(ValueError, match="no column 'wiat'; there are 'run', 'wait'"):
        load(CLEAN, column="wiat")


def test_a_file_that_unpacks_past_the_limit_is_refused(load, monkeypatch):
    monkeypatch.setattr(content, "MOST_BYTES", 10**6)
    with pytest.raises(ValueError, match="unpacks to more than"):
        load(gzip.compress(b"1\n" * 10**6))


def test_a_surprise_far_below_the_sampled_lines_is_still_read(load):
    data = load("x;y\n" + "1;2\n" * 5000 + "# late\n1;2,5\n")
    assert data.columns["y"][-2:].tolist() == [2, 2.5]

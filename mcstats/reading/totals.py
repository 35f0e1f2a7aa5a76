"""Rows at the foot of a table that sum it up, and must not be averaged in."""

import re
from typing import Any

import numpy as np
import pandas as pd

from mcstats.reading.numerals import is_number, value_of
from mcstats.reading.sheet import Sheet
from mcstats.runtime.keywords import option

# Each group is named for the pandas method that such a row should equal.
_LABEL = re.compile(
    r"\W*(grand |sub|overall )?((?P<sum>total[se]?|totaal|sums?|summe|gesamt\w*|somme|suma)"
    r"|(?P<mean>means?|averages?|avg|overall|all|mittelwert|moyenne|media|promedio)"
    r"|(?P<std>std|st\.? ?dev|sd|standard deviation)|(?P<var>variance)|(?P<count>count|n)"
    r"|(?P<median>median)|(?P<min>min(imum)?)|(?P<max>max(imum)?))\b(?P<rest>.{0,30})",
    re.IGNORECASE,
)
_SUBTOTAL = re.compile(r"(.* |sub-?)?total", re.IGNORECASE)
_MOST_ROWS = 10
# With fewer values than this, the last may well equal their sum by chance.
_FEWEST_TO_BE_SURE = 5
# And so may a count below this.
_SMALL_COUNT = 20


def without_labelled(sheet: Sheet) -> pd.DataFrame:
    """Less the last rows that are marked "Total", "Mean" or the like, and are no scenario."""
    frame, foot = sheet.frame, list[tuple[re.Match[str], bool]]()
    texts = frame.loc[:, [dtype.kind == "O" for dtype in frame.dtypes]]
    for _, row in list(texts.iloc[1:].tail(_MOST_ROWS).iterrows())[::-1]:
        filled = row[[isinstance(x, str) and bool(x.strip()) for x in row]]
        if filled.empty or not (match := _LABEL.fullmatch(filled.iloc[0].strip())):
            break
        first = str((column := texts[filled.index[0]]).iloc[0]).strip()
        if (column == filled.iloc[0]).sum() > 1 or _LABEL.fullmatch(first):
            break  # a label that the data use too is a group's name
        # Among names, one such as "max load" may be another. A bare "Total" is not.
        is_bare = (match["sum"] or match["mean"]) and not re.match(r"\W*\w", match["rest"])
        foot.insert(0, (match, bool(is_bare) or is_number(first)))
    above = frame.iloc[: len(frame) - len(foot)]
    for _, column in texts.iloc[: len(above), :1].items():
        for label in filter(_SUBTOTAL.fullmatch, map(str, column.unique())):
            if len(rows := column.index[column == label]) == 1 or "sub" in label.lower():
                raise _in_doubt(f"{sheet.place(rows[0])}, labelled {label!r}")
    for index, (match, is_sure) in enumerate(foot, len(above)):
        where = f"{sheet.place(frame.index[index])}, labelled {match[0]!r}"
        if is_sure or _agrees(frame.iloc[index], above, match):
            _left_out(sheet, f"Left out the summary that starts at {where}.")
            return frame.iloc[:index]
        if not re.match(r"\W*\w", match["rest"]):
            raise _in_doubt(where)
    return frame


def _agrees(row: "pd.Series[Any]", above: pd.DataFrame, label: re.Match[str]) -> bool:
    """Whether each of its numbers is what its `label` says, to within rounding."""
    mark = "," if any("," in str(cell) for cell in row) else "."
    values = pd.concat([above, row.to_frame().T]).map(lambda x: value_of(str(x).strip(), mark))
    others, last = values.iloc[:-1].astype(float), values.iloc[-1].astype(float)
    method = next(name for name, word in label.groupdict().items() if word)
    slack = 0 if method in ("min", "max") else 0.01 * (others.max() - others.min())
    return bool(((last - others.agg(method)).abs() <= slack)[last.notna()].all())


def without_unlabelled(frame: pd.DataFrame, names: list[str], sheet: Sheet) -> pd.DataFrame:
    """Less a last row whose every cell is the sum or the mean of those above, or is blank."""
    columns = {x: frame[x].to_numpy() for x in names if frame[x].dtype.kind != "b"}
    apart = _set_apart(sheet.frame.iloc[: len(frame)])
    end = apart + 1 if apart else len(frame)
    summing = {k: kind for k, x in columns.items() if (kind := _sums_up(x[:end], bool(apart)))}
    # A summary has one in every column that it fills, but for a first that may count the rows.
    others = frame[names].iloc[-1].drop(list(summing))
    if not summing or not (
        apart or others.drop(sheet.frame.columns[0], errors="ignore").isna().all()
    ):
        return frame
    name, kind = next(iter(summing.items()))
    remark = f"{sheet.place(frame.index[end - 1])}, whose {name!r} is the {kind} of those above it"
    # A series that doubles has each value equal to the sum of those before.
    is_sure = others.isna().all() and all(
        np.count_nonzero(columns[x]) > _FEWEST_TO_BE_SURE
        and _sums_up(columns[x], False)
        and not _sums_up(columns[x][:-1], False)
        for x in summing
    )
    last = columns[name][-1]
    if not (is_sure or apart) and last % 1 == 0 and abs(last) < _SMALL_COUNT:
        return frame
    if not is_sure:
        raise _in_doubt(remark)
    _left_out(sheet, f"Left out {remark}.")
    return frame.iloc[:-1]


def _set_apart(raw: pd.DataFrame) -> int | None:
    """The first of a few last rows after a blank line; or a last row that fills other cells."""
    last = raw.tail(_MOST_ROWS)
    if len(after_gap := np.flatnonzero(np.diff(last.index) > 1)) == 1:
        return len(raw) - len(last) + int(after_gap[0]) + 1
    gaps = last.isna().to_numpy()
    is_odd = len(last) > 2 and (gaps[:-1] == gaps[0]).all() and (gaps[-1] != gaps[0]).any()
    return len(raw) - 1 if is_odd else None


def _sums_up(values: Any, is_apart: bool) -> str | None:
    """What the last value is of the others, if their "sum" or "mean", unless as in 1, 2, 3."""
    last, others = float(values[-1]), values[:-1]
    if np.isnan(total := others.sum(dtype=float)):
        total = (others := others[~np.isnan(others)]).sum()
    if len(others) < 2 or not abs(last) > 0 or (len(values) < 5 and not np.diff(values, 2).any()):
        return None
    # Cells are often rounded after they were summed, which matters only if the last stands out.
    if np.isclose(last, total, rtol=5e-3, atol=0):
        is_exact = np.isclose(last, total, rtol=1e-9, atol=0) and np.count_nonzero(others) > 1
        if is_exact or abs(last) > 2 * np.abs(others).max():
            return "sum"
    # Among the rest, a whole number may well be their mean by chance.
    slack = 1e-3 * np.ptp(others) if is_apart else 1e-12 * abs(last)
    is_mean = (is_apart or last % 1) and abs(last - total / len(others)) <= slack
    return "mean" if is_mean and np.ptp(others) > 1e-6 * abs(last) else None


def _left_out(sheet: Sheet, text: str) -> None:
    sheet.notes.append(f"{text} {option('keep_totals', True)} would count it as data.")


def _in_doubt(where: str) -> ValueError:
    keep = option("keep_totals", True)
    return ValueError(f"a summary may start at {where}: remove that, or count it with {keep}")

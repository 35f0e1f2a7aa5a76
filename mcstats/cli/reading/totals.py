"""Rows at the foot of a table that sum it up, and must not be averaged in."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_LABEL = re.compile(
    r"\W*(grand |sub|overall )?(totals?|sums?|means?|averages?|avg|overall|all|median|std"
    r"|st\.? ?dev|sd|standard deviation|variance|count|n|min(imum)?|max(imum)?"
    r"|summe|gesamt\w*|mittelwert|moyenne|somme|totale|totaal|suma|media|promedio)\b.{0,30}",
    re.IGNORECASE,
)
_MOST_ROWS = 10
# With fewer values than this, the last may well equal their sum by chance.
_FEWEST_TO_BE_SURE = 5


def labelled(frame: pd.DataFrame) -> list[tuple[int, str]]:
    """The index and label of each last row that is marked "Total", "Mean" or the like."""
    found = []
    texts = frame.loc[:, [dtype.kind == "O" for dtype in frame.dtypes]]
    for index, row in list(texts.iloc[1:].tail(_MOST_ROWS).iterrows())[::-1]:
        name, label = next(
            ((k, x) for k, x in row.items() if isinstance(x, str) and x.strip()), (0, "")
        )
        # A label that the data use too is a group's name.
        if not _LABEL.fullmatch(label.strip()) or _is_ordinary(texts[name], label):
            break
        found.append((int(index), label.strip()))  # type: ignore[call-overload]
    return found[::-1]


def _is_ordinary(column: "pd.Series[Any]", label: str) -> bool:
    first = str(column.iloc[0]).strip()
    return bool((column == label).sum() > 1 or _LABEL.fullmatch(first))


def sums_up(values: NDArray[Any]) -> str | None:
    """What the last value is of the others, if it is their "sum" or their "mean"."""
    last, others = float(values[-1]), values[:-1]
    if len(others) < 2 or not last or np.isnan(last) or values.dtype == bool:
        return None
    total = float(others.sum(dtype=float))
    if np.isnan(total):
        others = others[~np.isnan(others)]
        total = float(others.sum())
    if len(others) < 2:
        return None
    # Cells are often rounded after they were summed, which matters only if the last stands out.
    if np.isclose(last, total, rtol=5e-3, atol=0):
        stands_out = abs(last) > 2 * np.abs(others).max()
        is_exact = np.isclose(last, total, rtol=1e-9, atol=0) and np.count_nonzero(others) > 1
        if is_exact or stands_out:
            return "sum"
    is_mean = last % 1 and np.isclose(last, total / len(others), rtol=1e-12, atol=0)
    return "mean" if is_mean and np.ptp(others) > 1e-6 * abs(last) else None


def is_surely_a_total(columns: dict[str, NDArray[Any]], summing: dict[str, str]) -> bool:
    """Whether every cell of an unlabelled last row is a sum or a mean, or else blank."""
    rest = (values[-1] for name, values in columns.items() if name not in summing)
    counts = (np.count_nonzero(columns[name]) for name in summing)
    return all(np.isnan(x) for x in rest) and int(min(counts)) > _FEWEST_TO_BE_SURE

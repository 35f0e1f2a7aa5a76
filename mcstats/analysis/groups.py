"""The rows of a table that share their values in some columns."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

MOST_GROUPS = 10_000


def rows_by_group(columns: Sequence[Any]) -> dict[tuple[Any, ...], NDArray[np.intp]]:
    """Numbers go in their order, and other labels as they came."""
    import pandas as pd

    codes, labels = zip(*map(_ranked, columns), strict=True)
    found: Any = pd.Series(codes[0]).groupby(list(codes)).indices
    if len(found) > MOST_GROUPS:
        raise ValueError(f"the rows make {len(found):,} groups, and the limit is {MOST_GROUPS:,}")
    return {
        tuple(own[code] for own, code in zip(labels, np.atleast_1d(key), strict=True)): found[key]
        for key in sorted(found)
    }


def _ranked(column: Any) -> tuple[NDArray[np.intp], list[Any]]:
    """Each row's place among the labels; and those, as a result can store them."""
    codes, distinct = column.factorize(use_na_sentinel=False)
    pairs = zip(distinct.tolist(), distinct.isna(), strict=True)
    labels = ["(blank)" if is_gap or x == "" else _plain(x) for x, is_gap in pairs]
    order = list(range(len(labels)))
    with suppress(ValueError):
        order = sorted(order, key=lambda place: float(labels[place]))
    return np.argsort(order)[codes], [labels[place] for place in order]


def _plain(label: object) -> Any:
    return label if isinstance(label, int | float | str) else str(label)

"""Keeping the distribution of each batch of draws, for the statistics that rest on a quantile."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mcstats.designs.tally import Needs, Tally
from mcstats.samplers.columns import Curves, copied
from mcstats.statistics.base import ColumnKey, Rows, column_of


def unshared(rows: Rows, outputs: Sequence[ColumnKey]) -> dict[ColumnKey, Any]:
    """These outputs' columns, safe from a model that fills the same array again."""
    return {**copied({x: column_of(rows, x) for x in outputs})}  # type: ignore[dict-item, misc]


def sketched(
    total: Tally | None, block: Tally, outputs: Sequence[ColumnKey], needs: Needs, size: int = 1
) -> dict[ColumnKey, Any]:
    """Each of these outputs' sketch with the block added. Its batches are at least `size`."""
    if not outputs:
        return {}
    from mcstats.summaries.ragged_sketches import RaggedSketch
    from mcstats.summaries.sketches import Sketch

    def before(output: ColumnKey) -> Any:
        if total and output in total.sketches:
            return total.sketches[output]
        if needs.omits or output in needs.observed:
            return RaggedSketch.empty(size, total.n if total else 0)
        return Sketch.empty(size)

    return {x: before(x).add(block.raw[x], size) for x in outputs}


def curve_windows(total: Tally | None, block: Tally, needs: Needs) -> dict[Any, Any]:
    """The window of each quantile of a curve, with the block added."""
    found = dict(total.curve_windows) if total else {}
    for output, levels in needs.curve_levels.items():
        from mcstats.summaries.curve_windows import CurveWindow

        if not isinstance(curves := block.raw[output], Curves):  # no draw of the block had it
            continue
        rows = np.array(curves.values.T, float, order="C")
        rows.sort(axis=1)
        for level in levels:
            before = found.get((output, level)) or CurveWindow.around(level, len(rows))
            found[output, level] = before.add(rows)
    return found

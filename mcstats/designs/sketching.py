"""Keeping the distribution of each batch of draws, for the statistics that rest on a quantile."""

from collections.abc import Sequence
from typing import Any

from mcstats.designs.tally import Needs, Tally
from mcstats.naming.keys import Output
from mcstats.samplers.columns import copied
from mcstats.statistics.base import ColumnKey, Rows, column_of


def unshared(rows: Rows, outputs: Sequence[Output]) -> dict[ColumnKey, Any]:
    """These outputs' columns, safe from a model that fills the same array again."""
    return {**copied({x: column_of(rows, x) for x in outputs})}  # type: ignore[dict-item]


def sketched(
    total: Tally | None, block: Tally, outputs: Sequence[Output], needs: Needs, size: int = 1
) -> dict[Output, Any]:
    """Each of these outputs' sketch with the block added. Its batches are at least `size`."""
    if not outputs:
        return {}
    from mcstats.summaries.ragged_sketches import RaggedSketch
    from mcstats.summaries.sketches import Sketch

    def before(output: Output) -> Any:
        if total and output in total.sketches:
            return total.sketches[output]
        if needs.omits or output in needs.observed:
            return RaggedSketch.empty(size, total.n if total else 0)
        return Sketch.empty(size)

    return {x: before(x).add(block.raw[x], size) for x in outputs}

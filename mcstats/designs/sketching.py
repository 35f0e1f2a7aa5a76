"""Keeping the distribution of each batch of draws, for the statistics that rest on a quantile."""

from collections.abc import Sequence
from typing import Any

from mcstats.designs.tally import Needs, Tally
from mcstats.samplers.columns import copied
from mcstats.statistics.base import Key, Rows, column_of


def unshared(rows: Rows, outputs: Sequence[str]) -> dict[Key, Any]:
    """These outputs' columns, safe from a model that fills the same array again."""
    return {**copied({x: column_of(rows, x) for x in outputs})}  # type: ignore[dict-item]


def sketched(
    total: Tally | None, block: Tally, outputs: Sequence[str], needs: Needs, size: int = 1
) -> dict[str, Any]:
    """Each of these outputs' sketch with the block added. Its batches are at least `size`."""
    if not outputs:
        return {}
    from mcstats.summaries.ragged_sketches import RaggedSketch
    from mcstats.summaries.sketches import Sketch

    def before(output: str) -> Any:
        if total and output in total.sketches:
            return total.sketches[output]
        if needs.omits or output in needs.observed:
            return RaggedSketch.empty(size, total.n if total else 0)
        return Sketch.empty(size)

    return {x: before(x).add(block.raw[x], size) for x in outputs}

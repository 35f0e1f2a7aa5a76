"""Numbers on a grid, as colours."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from mcstats.reporting.plots import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def heat_map(
    values: Sequence[Sequence[float | None]],
    *,
    label: str = "value",
    texts: Sequence[Sequence[str | None]] | None = None,
    rows: Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
    along: str = "",
    centred: bool = False,
    ax: "Axes | None" = None,
) -> "Axes":
    """Rows of `values`, with None for a blank cell, and `texts` to write in the cells.

    `rows` and `columns` name the cells, and `along` the axis of columns. If `centred`, the colours
    diverge from zero.
    """
    grid = np.array(values, float)
    reach = np.nanmax(np.abs(grid)) or 1.0
    ax = style.axes(ax, along, "")
    ax.grid(False)
    ax.spines[:].set_visible(False)
    low, high = (-reach, reach) if centred else (None, None)
    colours = "RdBu_r" if centred else "viridis"
    mesh = ax.pcolormesh(grid, cmap=colours, vmin=low, vmax=high, ec="white", lw=0.5)
    ax.figure.colorbar(mesh, ax=ax, label=style.literal(label), shrink=0.8)
    for axis, names in ((ax.xaxis, columns or []), (ax.yaxis, rows or [])):
        every = max(-(-len(names) // 20), 1)
        axis.set_ticks(
            np.arange(len(names))[::every] + 0.5, list(map(style.literal, names[::every]))
        )
    ax.tick_params(length=0, labelsize="small")
    ax.set_ylim(len(grid), 0)
    for y, line in enumerate(texts or []):
        for x, text in enumerate(line):
            if text:
                is_dark = not np.isnan(grid[y, x]) and _is_dark(mesh.to_rgba(grid[y, x]))
                shown = "\n".join(map(style.literal, text.split("\n")))
                ink = "white" if is_dark else "black"
                ax.text(x + 0.5, y + 0.5, shown, ha="center", va="center", size=7, color=ink)
    return ax


def _is_dark(colour: object) -> bool:
    return bool(np.asarray(colour)[:3] @ (0.299, 0.587, 0.114) < 0.5)

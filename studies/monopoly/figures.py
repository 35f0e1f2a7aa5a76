"""The board, and the map of what each rule changes. Neither colours what may be only noise."""

from __future__ import annotations

import textwrap
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import mcstats as mc
from studies.monopoly.board import Rules
from studies.monopoly.squares import Square, clear_change

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# How deep a square is, where it is 1 wide.
_DEPTH = 2.7
_BAND = 0.22
_UNCLEAR, _OFF_SCALE = "white", "#ffd966"
_PAINTS = {
    "brown": "#8b5a2b",
    "light blue": "#8fd3f4",
    "pink": "#e0459b",
    "orange": "#f7941d",
    "red": "#ed1b24",
    "yellow": "#fede00",
    "green": "#1fa84f",
    "dark blue": "#1b3f9e",
}


def board(rules: Rules, squares: list[Square]) -> mc.Figure:
    import matplotlib.style
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import Normalize
    from matplotlib.figure import Figure

    even = 1 / len(squares)
    clear = [x for x in squares if not x.low <= even <= x.high]
    usual = [x for x in clear if x.square != rules.jail and x.exact]
    reach = max((abs(x.value - even) for x in usual), default=even / 5)
    # Purple and green, since the groups' own colours are mostly reds and blues.
    colours = matplotlib.colormaps["PRGn"].with_extremes(over=_OFF_SCALE)
    reach *= 1.1  # so that no other square is taken as over
    scale = ScalarMappable(Normalize(100 * (even - reach), 100 * (even + reach)), colours)
    is_off_scale = squares[rules.jail - 1] in clear and squares[rules.jail - 1].value > even + reach
    caption = (
        "The board, from Go at the bottom right, with each square's share of the landings. Green "
        f"is more than an even share of {even:.1%}, and purple is less. A square is left white if "
        "it cannot be told from even. The stripes are the colour groups."
    ) + (" Jail, in gold, is off the scale." if is_off_scale else "")
    with matplotlib.style.context("default"):
        figure = Figure(figsize=(7, 7))
        ax = figure.add_axes((0, 0, 1, 1))
        width = len(squares) // 4 - 1 + 2 * _DEPTH
        ax.set(xlim=(-0.05, width + 0.05), ylim=(-0.05, width + 0.05))
        ax.set_axis_off()
        stripes = {k: _PAINTS.get(name) for name, each in rules.groups.items() for k in each}
        for x in squares:
            fill = scale.to_rgba(100 * x.value) if x in clear else _UNCLEAR  # type: ignore[arg-type]
            _draw_square(ax, x, len(squares) // 4, fill, stripes.get(x.square))
        if clear:
            figure.colorbar(
                scale,
                ax.inset_axes((0.28, 0.5, 0.44, 0.03)),
                orientation="horizontal",
                extend="max" if is_off_scale else "neither",
                label="share of all landings, %",
            )
        return mc.Figure(figure, caption)


def _draw_square(ax: Axes, square: Square, side: int, fill: Any, stripe: str | None) -> None:
    from matplotlib.colors import to_rgb
    from matplotlib.patches import Rectangle
    from matplotlib.transforms import Affine2D

    # It is laid out on the bottom edge, and then turned clockwise to its own.
    edge, along = divmod(square.square - 1, side)
    centre = (side - 1) / 2 + _DEPTH
    turn = Affine2D().rotate_deg_around(centre, centre, -90 * edge)
    left, width = _DEPTH + side - 1 - along, 1 if along else _DEPTH
    shared: dict[str, Any] = {"transform": turn + ax.transData, "ec": "#555555", "lw": 0.6}
    ax.add_patch(Rectangle((left, 0), width, _DEPTH, fc=fill, **shared))
    if stripe:
        ax.add_patch(Rectangle((left, _DEPTH), width, _BAND, fc=stripe, **shared))
    name = textwrap.fill(f"{square.square} {square.name}", 18)
    x, y = turn.transform((left + width / 2, _DEPTH / 2))
    ax.text(
        x,
        y,
        f"{name}\n{square.value:.2%}",
        ha="center",
        va="center",
        size=7.5 if along else 10,
        linespacing=1.05,
        rotation=90 if along > 0 and edge % 2 == 0 else 0,
        color="white" if sum(to_rgb(fill)) < 1.45 else "black",
    )


def changes(stages: dict[str, list[Square]], jail: int) -> list[mc.Figure]:
    pairs = list(pairwise(stages.values()))
    squares = pairs[0][0]
    rows = [[clear_change(a[k], b[k]) for a, b in pairs] for k in range(len(squares))]
    others = [abs(x) for k, row in enumerate(rows, 1) if k != jail for x in row if x]
    if not any(map(any, rows)):
        return []
    options = {
        "texts": [[x and f"{x:+.2f}" for x in row] for row in rows],
        "rows": [f"{x.square} {x.name}" for x in squares],
        "columns": list(stages)[1:],
        "label": "change in share, in percentage points",
        "centred": True,
        "limit": max(others, default=None),
    }
    caption = (
        "How each rule changes each square's share, in percentage points. A cell is blank where "
        "the change cannot be told from chance. The colour scale is set without Jail."
    )
    return [mc.Figure("heat_map", caption, rows, options, height=8.5)]

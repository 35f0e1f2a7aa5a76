"""Users' own Matplotlib figures, which are stored as pictures."""

import base64
import io
import sys
from functools import partial
from typing import TYPE_CHECKING, Any

from mcstats.reporting.fonts import saved

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DOTS_PER_INCH = 150

# A larger figure is drawn more coarsely. What hangs over its edges may make it larger again.
_LONGEST_SIDE = 4000
_MOST_PIXELS = 4 * _LONGEST_SIDE**2


def figure_of(part: object) -> "Figure | None":
    """A Matplotlib figure, or the one that some axes or a seaborn grid are on."""
    module = sys.modules.get("matplotlib.figure")
    for _ in range(3):  # axes, subfigure, figure
        if module and isinstance(part, module.Figure):
            return part  # type: ignore[no-any-return]
        part = getattr(part, "figure", None)
    return None


def title_of(figure: "Figure") -> str:
    titles = [title for ax in figure.axes if (title := ax.get_title())]
    return figure.get_suptitle() or "; ".join(titles)


def snapshot(figure: "Figure") -> tuple[str, str]:
    """The figure as it is now, as a PNG in base 64; and any note on its labels."""
    dpi = min(DOTS_PER_INCH, _LONGEST_SIDE / max(figure.get_size_inches()))
    png, note = saved(figure, partial(figure.savefig, format="png", dpi=dpi, bbox_inches="tight"))
    return base64.b64encode(png).decode(), note


def pixels_only(stored: Any) -> bytes:
    """A stored picture as a new PNG, so that nothing else that was in it reaches a report."""
    from PIL import Image

    clean = io.BytesIO()
    try:
        with Image.open(io.BytesIO(base64.b64decode(stored, validate=True)), formats=["PNG"]) as x:
            if x.width * x.height > _MOST_PIXELS:
                raise Image.DecompressionBombError
            pixels = x.convert("RGBA")
        pixels.info.clear()
        pixels.save(clean, "PNG")
    except Image.DecompressionBombError:
        raise ValueError(f"a figure has more than {_MOST_PIXELS:,} pixels") from None
    except (OSError, SyntaxError, TypeError, ValueError):
        raise ValueError("a stored figure is not a PNG image") from None
    return clean.getvalue()

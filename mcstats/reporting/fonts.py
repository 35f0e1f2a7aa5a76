"""Saving a figure whose labels may be in a script that its font lacks."""

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import TYPE_CHECKING

from mcstats.runtime.text import listing

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from matplotlib.text import Text


def saved(figure: "Figure", write_png: Callable[..., object]) -> tuple[bytes, str]:
    """The figure as a PNG, and a sentence on any labels that no installed font can draw."""
    from matplotlib.text import Text

    png = _png(write_png)  # first, as drawing is what gives the ticks their labels
    texts = [x for x in figure.findobj(Text) if x.get_visible() and _missing(x)]
    families = _families_with(frozenset().union(*map(_missing, texts)))
    with _falling_back(texts, families):
        png = _png(write_png) if families else png
        labels = dict.fromkeys(x.get_text() for x in texts if _missing(x))
    note = f"No installed font can draw these labels, so they show as boxes: {listing(labels, 50)}."
    return png, note if labels else ""


def _png(write_png: Callable[..., object]) -> bytes:
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        write_png(image, metadata={"Software": None})
    return image.getvalue()


def _missing(text: "Text") -> set[str]:
    """The characters that none of its fonts has."""
    from matplotlib.font_manager import findfont, get_font

    missing = {x for x in text.get_text() if not x.isascii()}
    for family in text.get_fontfamily() if missing else ():
        font = text.get_fontproperties().copy()
        font.set_family(family)
        face = get_font(findfont(font))
        missing = {x for x in missing if not face.get_char_index(ord(x))}
    return missing


@cache
def _families_with(characters: frozenset[str]) -> list[str]:
    """Enough of the installed fonts to draw all of these that any can."""
    from matplotlib import font_manager

    families, wanted = [], set(characters)
    for font in sorted(font_manager.fontManager.ttflist, key=lambda x: (x.name, x.fname)):
        # The Last Resort font has a box for everything, and TeX's fonts have codes of their own.
        if not wanted or font.style != "normal" or font.name.startswith(("Last Resort", "cm")):
            continue
        with suppress(OSError, RuntimeError):  # removed since it was listed, or not scalable
            face = font_manager.get_font(font.fname)
            if found := {x for x in wanted if face.get_char_index(ord(x))}:
                families.append(font.name)
                wanted -= found
    return families


@contextmanager
def _falling_back(texts: list["Text"], families: list[str]) -> Iterator[None]:
    """The figure may be the user's, so its fonts are put back."""
    before = [list(text.get_fontfamily()) for text in texts]
    try:
        for text, own in zip(texts, before, strict=True):
            text.set_fontfamily([*own, *families])
        yield
    finally:
        for text, own in zip(texts, before, strict=True):
            text.set_fontfamily(own)

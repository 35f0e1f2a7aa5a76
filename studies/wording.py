"""Phrases that both studies' reports use."""

from __future__ import annotations

import math
from collections.abc import Sequence


def decimals(half_width: float) -> int:
    """How many places reach the second digit of `half_width`: all that an interval supports."""
    return max(1 - int(f"{half_width:.1e}".partition("e")[2]), 0) if half_width < math.inf else 2


def percent(confidence_level: float) -> str:
    return f"{100 * confidence_level:.6g}%"


def one_run_in(confidence_level: float) -> str:
    """How often an interval at this level misses."""
    runs = f"{float(f'{1 / (1 - confidence_level):.3g}'):,.10g}"
    return "one run in " + ("twenty" if runs == "20" else runs)


def joined(names: Sequence[str], word: str = "and") -> str:
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if len(names) > 1 else names[0]

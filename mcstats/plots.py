"""The figures of the reports, as functions.

Each draws on the `ax` given, or on a new pyplot figure, and returns the axes. None changes
Matplotlib's settings.
"""

from mcstats.reporting.plots import *  # noqa: F403
from mcstats.reporting.plots import __all__ as __all__

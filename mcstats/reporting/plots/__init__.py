"""Every figure. A stored report can name only those listed here."""

from mcstats.reporting.plots.distributions import ecdf, ecdf_gap, histogram, tail
from mcstats.reporting.plots.estimates import convergence, intervals
from mcstats.reporting.plots.fits import pp, qq
from mcstats.reporting.plots.replicates import replicate_means, replicate_variance

__all__ = [
    "convergence",
    "ecdf",
    "ecdf_gap",
    "histogram",
    "intervals",
    "pp",
    "qq",
    "replicate_means",
    "replicate_variance",
    "tail",
]

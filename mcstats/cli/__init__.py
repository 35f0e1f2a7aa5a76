"""What a study's command shares with every other: options, output and exit codes.

A study builds its `parser`, adds its own options, and hands `run` a function from the parsed
arguments to an `Outcome`. Within that function, `estimate` applies the shared options. To save the
draws once the result is out, give the `Outcome` an ``afterwards`` that calls `save_draws`.
``studies/monopoly/`` is a short example. Importing this loads no scientific library.
"""

from mcstats.cli.command import Outcome, run
from mcstats.cli.estimating import estimate, load_sampler, save_draws
from mcstats.cli.options import add_replicate_options, count, draws_file, parser

__all__ = [
    "Outcome",
    "add_replicate_options",
    "count",
    "draws_file",
    "estimate",
    "load_sampler",
    "parser",
    "run",
    "save_draws",
]

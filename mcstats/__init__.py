"""Run a simulation until its confidence interval is as narrow as you asked.

Start with `estimate`. The public interface is the names listed here, `mcstats.plots` and
`mcstats.cli`; everything else may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from mcstats.runtime.version import VERSION

__version__ = VERSION

# Names load when first used, so that a command's --help does not wait for NumPy.
_PUBLIC = {
    "engine.replay": ["replay"],
    "engine.estimate": ["estimate", "iter_estimates"],
    "engine.sample": ["sample", "save_draws"],
    "experiments.calibration": ["Calibration", "calibrate"],
    "experiments.comparison": ["Comparison", "compare"],
    "experiments.replicate_results": ["ReplicateStudy"],
    "experiments.replicates": ["replicate_study"],
    "experiments.sample_size": ["SampleSize", "find_sample_size"],
    "experiments.sweeps": ["Sweep", "sweep"],
    "engine.analyze": ["analyze"],
    "analysis.bootstrap.intervals": ["BootstrapResult", "bootstrap"],
    "analysis.describe": ["Description", "describe"],
    "analysis.ecdf": ["Ecdf", "ecdf"],
    "analysis.fit.goodness": ["goodness_of_fit", "rank_fits"],
    "analysis.fit.results": ["Fit", "Ranking"],
    "analysis.fit.two_sample": ["two_sample_test"],
    "results.estimates": ["Estimate", "Result"],
    "results.tables": ["Table"],
    "reporting.document": ["Figure", "Section"],
    "reporting.folder": ["report"],
    "reporting.stored": ["load"],
    "runtime.errors": ["Interrupted", "SamplerError"],
    "samplers.chain": ["Chain"],
    "games.dice": ["Dice"],
    "samplers.functions": ["vectorized"],
    "games.game": ["End", "Game"],
    "games.game_law": ["GameLaw"],
    "samplers.integrand": ["Integrand"],
    "games.process": ["Process"],
    "games.process_law": ["ProcessLaw"],
    "samplers.registry": ["get_sampler", "register"],
}

if TYPE_CHECKING:
    from mcstats import plots as plots
    from mcstats.analysis.bootstrap.intervals import BootstrapResult as BootstrapResult
    from mcstats.analysis.bootstrap.intervals import bootstrap as bootstrap
    from mcstats.analysis.describe import Description as Description
    from mcstats.analysis.describe import describe as describe
    from mcstats.analysis.ecdf import Ecdf as Ecdf
    from mcstats.analysis.ecdf import ecdf as ecdf
    from mcstats.analysis.fit.goodness import goodness_of_fit as goodness_of_fit
    from mcstats.analysis.fit.goodness import rank_fits as rank_fits
    from mcstats.analysis.fit.results import Fit as Fit
    from mcstats.analysis.fit.results import Ranking as Ranking
    from mcstats.analysis.fit.two_sample import two_sample_test as two_sample_test
    from mcstats.engine.analyze import analyze as analyze
    from mcstats.engine.estimate import estimate as estimate
    from mcstats.engine.estimate import iter_estimates as iter_estimates
    from mcstats.engine.replay import replay as replay
    from mcstats.engine.sample import sample as sample
    from mcstats.engine.sample import save_draws as save_draws
    from mcstats.experiments.calibration import Calibration as Calibration
    from mcstats.experiments.calibration import calibrate as calibrate
    from mcstats.experiments.comparison import Comparison as Comparison
    from mcstats.experiments.comparison import compare as compare
    from mcstats.experiments.replicate_results import ReplicateStudy as ReplicateStudy
    from mcstats.experiments.replicates import replicate_study as replicate_study
    from mcstats.experiments.sample_size import SampleSize as SampleSize
    from mcstats.experiments.sample_size import find_sample_size as find_sample_size
    from mcstats.experiments.sweeps import Sweep as Sweep
    from mcstats.experiments.sweeps import sweep as sweep
    from mcstats.games.dice import Dice as Dice
    from mcstats.games.game import End as End
    from mcstats.games.game import Game as Game
    from mcstats.games.game_law import GameLaw as GameLaw
    from mcstats.games.process import Process as Process
    from mcstats.games.process_law import ProcessLaw as ProcessLaw
    from mcstats.reporting.document import Figure as Figure
    from mcstats.reporting.document import Section as Section
    from mcstats.reporting.folder import report as report
    from mcstats.reporting.stored import load as load
    from mcstats.results.estimates import Estimate as Estimate
    from mcstats.results.estimates import Result as Result
    from mcstats.results.tables import Table as Table
    from mcstats.runtime.errors import Interrupted as Interrupted
    from mcstats.runtime.errors import SamplerError as SamplerError
    from mcstats.samplers.chain import Chain as Chain
    from mcstats.samplers.functions import vectorized as vectorized
    from mcstats.samplers.integrand import Integrand as Integrand
    from mcstats.samplers.registry import get_sampler as get_sampler
    from mcstats.samplers.registry import register as register
else:
    __all__ = sorted(name for names in _PUBLIC.values() for name in names)

    def __getattr__(name: str) -> object:
        if name == "plots":
            return import_module("mcstats.plots")
        for module, names in _PUBLIC.items():
            if name in names:
                globals()[name] = found = getattr(import_module(f"mcstats.{module}"), name)
                return found
        raise AttributeError(f"module 'mcstats' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__", "plots"]

"""The design that suits a model."""

from collections.abc import Mapping

from mcstats.designs.base import Design
from mcstats.designs.independent import Independent
from mcstats.naming.keys import Output
from mcstats.samplers.info import Dependence, SamplerInfo
from mcstats.summaries.column import FIRST_DRAWS


def design_for(
    model: SamplerInfo,
    sequential: bool,
    *,
    controls: Mapping[Output, float] | None = None,
    named: tuple[str, ...] = (),
    retains_draws: bool = True,
) -> Design:
    """`named` are the keys of the run's tolerances. Only the design that is chosen is loaded."""
    if controls and model.dependence is not Dependence.ANTITHETIC:
        model.require_independent("controls", "it can also take antithetic pairs")
    match model.dependence:
        case Dependence.SOBOL:
            from mcstats.designs.sobol import Sobol

            return Sobol(model, sequential)
        case Dependence.CYCLES:
            from mcstats.designs.regenerative import Regenerative

            return Regenerative(model, sequential)
        case Dependence.CHAIN if model.is_data or not sequential:
            from mcstats.designs.chains import ExistingChains

            return ExistingChains(model, sequential)
        case Dependence.CHAIN if model.n_chains > 1:
            from mcstats.designs.chains import SeveralChains

            return SeveralChains(model, sequential)
        case Dependence.CHAIN:
            from mcstats.designs.batch_means import BatchMeans

            return BatchMeans(model, sequential)
    first_draws = FIRST_DRAWS if retains_draws else 0
    units = Independent(model, sequential, first_draws)
    if controls:
        from mcstats.designs.controls import Controlled

        units = Controlled(model, sequential, first_draws, dict(controls), named)
    if model.dependence is Dependence.ANTITHETIC:
        from mcstats.designs.antithetic import Antithetic

        return Antithetic(model, sequential, units)
    return units

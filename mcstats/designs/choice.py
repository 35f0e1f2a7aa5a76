"""The design that suits a model."""

from collections.abc import Mapping

from mcstats.designs.antithetic import Antithetic
from mcstats.designs.base import Design
from mcstats.designs.batch_means import BatchMeans
from mcstats.designs.controls import Controlled
from mcstats.designs.independent import Independent
from mcstats.designs.regenerative import Regenerative
from mcstats.designs.sobol import Sobol
from mcstats.samplers.base import Dependence, Model
from mcstats.summaries.column import FIRST_DRAWS

_OTHERS = {Dependence.SOBOL: Sobol, Dependence.CYCLES: Regenerative, Dependence.CHAIN: BatchMeans}


def design_for(
    model: Model,
    sequential: bool,
    *,
    controls: Mapping[str, float] | None = None,
    named: tuple[str, ...] = (),
    retains_draws: bool = True,
) -> Design:
    """`named` are the keys of the run's tolerances."""
    if model.dependence in _OTHERS:
        if controls:
            require_independent(model, "controls", "its regression takes them to be so")
        return _OTHERS[model.dependence](model, sequential)  # type: ignore[abstract]
    first_draws = FIRST_DRAWS if retains_draws else 0
    units = Independent(model, sequential, first_draws)
    if controls:
        units = Controlled(model, sequential, first_draws, dict(controls), named)
    is_paired = model.dependence is Dependence.ANTITHETIC
    return Antithetic(model, sequential, units) if is_paired else units


def require_independent(model: Model, what: str, because: str) -> None:
    if model.dependence is not Dependence.INDEPENDENT:
        raise ValueError(f"{what} needs independent draws, not {model.dependence.value}: {because}")

"""A `Model`'s inputs, for its result."""

from collections.abc import Iterable
from typing import Any

from mcstats.engine.run import Run
from mcstats.results.estimates import Estimate
from mcstats.results.inputs import Inputs
from mcstats.results.tables import Table
from mcstats.runtime.seeds import MAIN_SERIES
from mcstats.samplers.model import Model
from mcstats.samplers.model_inputs import names_in
from mcstats.summaries.column import Column

# Enough to give a tornado's bars to about 0.01, without swelling results.json.
_MOST_ROWS, _MOST_NUMBERS = 4096, 100_000
_MOST_OUTPUTS = 8


def described(model: Model) -> Inputs:
    return Inputs(_table(model), _correlations(model))


def _table(model: Model) -> Table:
    rows: list[list[Any]] = []
    marginals, descriptions = model.marginals, model.descriptions
    for name in names_in(model.inputs):
        if name in marginals:
            rows.append([name, descriptions[name], *marginals[name].percentiles])
        else:
            rows.append([name, f"constant ({model.constants[name]})", None, None, None])
    return Table(["input", "distribution", "5%", "median", "95%"], rows)


def _correlations(model: Model) -> list[tuple[Any, ...]]:
    return [(*pair, x) for pair, x in model.copula.pairs.items()]


def with_first_draws(run: Run, estimates: Iterable[Estimate]) -> Inputs:
    """The inputs are made again if they are read, which is cheaper than keeping them."""
    source, model = run.source, run.source.streams.first
    assert isinstance(model, Model)
    total, width = run.total.tally, run.position.width
    names = dict.fromkeys(x.key.output for x in estimates)
    whole = [x for x in names if x not in total.missing and x not in total.observations]
    columns = {name: x for name in whole if isinstance(x := total.columns.get(name), Column)}
    kept = [(name, x.first_draws) for name, x in columns.items() if x.first][:_MOST_OUTPUTS]
    n = min(total.n, _MOST_ROWS, _MOST_NUMBERS // len(model.input_names))
    if not (kept and n):
        return described(model)
    count = min(n // model.inputs_kept_every, *(len(x) for _, x in kept))

    def values() -> Any:
        found = model.first_inputs(source.schedule(width, MAIN_SERIES).blocks(n), source.seed)
        return {name: x[:count] for name, x in found.items()}

    outputs = {name: x[:count] for name, x in kept}
    return Inputs(lambda: _table(model), _correlations(model), values, outputs)  # type: ignore[arg-type]

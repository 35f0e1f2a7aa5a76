"""A `Model`'s inputs, for its result."""

from dataclasses import replace

import numpy as np

from mcstats.engine.source import Source
from mcstats.engine.state import RunState
from mcstats.results.estimates import Result, output_of
from mcstats.results.inputs import Inputs
from mcstats.results.tables import Table
from mcstats.runtime.streams import MAIN_SERIES
from mcstats.samplers.model import Model

# Enough to give a tornado's bars to about 0.01, without swelling results.json.
_MOST_ROWS, _MOST_NUMBERS = 4096, 100_000
_MOST_OUTPUTS = 8


def described(model: Model) -> Inputs:
    shares, rows = np.array([0.05, 0.5, 0.95]), []
    for name, given in model.inputs.items():
        if marginal := model.marginals.get(name):
            rows.append([name, marginal.description, *marginal.at(shares).tolist()])
        else:
            rows.append([name, f"constant ({given})", None, None, None])
    table = Table(["input", "distribution", "5%", "median", "95%"], rows)
    return Inputs(table, [(*pair, x) for pair, x in model.copula.pairs.items()])


def with_first_draws(source: Source, state: RunState, result: Result) -> Inputs:
    """The inputs are made again, which is cheaper than keeping them through the run."""
    model = source.sampler
    assert isinstance(model, Model)
    assert state.total is not None
    total, width = state.total.tally, state.position.width
    outputs = dict.fromkeys(output_of(result.outputs[name]) for name in (*result.targets, *result))
    whole = [x for x in outputs if x not in total.missing and x not in total.observations]
    first = {x: getattr(total.columns.get(x), "first", None) for x in whole}
    kept = [(name, np.concatenate(parts)) for name, parts in first.items() if parts][:_MOST_OUTPUTS]
    n = min(total.n, _MOST_ROWS, _MOST_NUMBERS // model.dim)
    if not (kept and n):
        return described(model)
    values = model.first_inputs(source.schedule(width, MAIN_SERIES).blocks(n), source.seed)
    rows = slice(min(len(x) for _, x in [*kept, *values.items()]))
    return replace(
        described(model),
        values={name: x[rows] for name, x in values.items()},
        outputs={name: x[rows] for name, x in kept},
    )

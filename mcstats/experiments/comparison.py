"""`compare`: is B better than A?"""

import dataclasses
import math
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from itertools import product
from typing import Any

from mcstats.engine.blocks import Job, draw_blocks, unsummarised
from mcstats.engine.counts import note_on_gaps
from mcstats.engine.estimator import Summary
from mcstats.engine.execution import final_result
from mcstats.engine.source import Source
from mcstats.engine.specification import Specification
from mcstats.experiments.comparison_results import Comparison
from mcstats.experiments.differences import Differences, paired_for
from mcstats.experiments.labels import refuse_unknown_labels
from mcstats.results.base import as_row
from mcstats.results.estimates import Estimate, Result, subject
from mcstats.runtime.errors import Interrupted, SamplerError
from mcstats.runtime.streams import Seed
from mcstats.runtime.text import about, significant
from mcstats.runtime.workers import Pool, Workers, open_pool
from mcstats.samplers.columns import SOLE_OUTPUT
from mcstats.samplers.functions import SamplerLike
from mcstats.samplers.paired import ALONE, Paired
from mcstats.statistics.request import Statistics, omits
from mcstats.stopping.criteria import Tol, target_keys
from mcstats.storage.checkpoints import PathLike
from mcstats.summaries.column import Column


def compare(
    samplers: Mapping[str, SamplerLike],
    *,
    tol: Tol = None,
    rtol: Tol = None,
    n: int | None = None,
    statistics: Statistics = None,
    derived: Mapping[str, Callable[[Any], float]] | None = None,
    quantile: float | Iterable[float] | None = None,
    ratios: Mapping[str, tuple[Hashable, Hashable]] | None = None,
    target: Hashable | Iterable[Hashable] | None = None,
    confidence_level: float = 0.95,
    joint: bool | None = None,
    missing: str = "raise",
    chains: int | None = None,
    min_n: int | None = None,
    max_n: int | None = None,
    max_time: float | None = None,
    seed: Seed = None,
    workers: Workers = None,
    checkpoint: PathLike | None = None,
    allow_edits: bool = False,
    progress: bool = False,
) -> Comparison:
    """Estimate how each sampler differs from the first's, on common random numbers.

    Every sampler gets the same random numbers for the same draw, so luck largely cancels. The
    intervals for the differences hold all at once.

    Parameters
    ----------
    samplers : dict
        Two or more, by name. They must have the same outputs.
    tol, rtol : float or dict, optional
        The half-width to reach for each difference: absolute, or as a share of the difference. A
        dict's keys may name a sampler, an output, a statistic, or several of those in that order.
    statistics, derived, quantile, ratios
        What to compare, as for `estimate`; by default the means. Each is found for every sampler,
        and the first's is subtracted.
    target : str or list of str, optional
        The outputs to compare. By default all that are numbers.
    n, confidence_level, joint, missing, chains, min_n, max_n, max_time
        As for `estimate`.
    seed, workers, checkpoint, allow_edits, progress
        As for `estimate`.

    Examples
    --------
    >>> import mcstats as mc
    >>> samplers = {"old": lambda rng: rng.exponential(1), "new": lambda rng: rng.exponential(0.9)}
    >>> found = mc.compare(samplers, tol=0.005, seed=1)
    >>> round(found["new"].value, 1), found.verdicts["new"], round(found.savings["new"])
    (-0.1, 'lower', 181)
    """
    is_plain = all(x is None for x in (statistics, derived, quantile, ratios))
    is_plain &= not omits(missing)
    is_plain &= not any(isinstance(x, Mapping) for x in (tol, rtol))
    specification = Specification.checked(
        tol=tol,
        rtol=rtol,
        n=n,
        statistics=statistics,
        derived=derived,
        quantile=quantile,
        ratios=ratios,
        target=None if is_plain else target,
        confidence_level=confidence_level,
        joint=joint,
        missing=missing,
        chains=chains,
        min_n=min_n,
        max_n=max_n,
        max_time=max_time,
    )
    if is_plain:  # the differences are then the sampler's own outputs
        paired = Paired.of(samplers, None if target is None else [*map(str, target_keys(target))])
    else:
        paired = paired_for(samplers, specification)
    selection = Differences(specification.request, paired)
    model = specification.sampler(paired, checkpoint)
    estimator = dataclasses.replace(
        specification.estimator(model),
        selection=selection,
        on_first_look=partial(_check_labels, paired),
    )
    how = {"seed": seed, "checkpoint": checkpoint, "allow_edits": allow_edits, "progress": progress}
    try:
        with open_pool(workers) as pool:
            result = final_result(model, specification, estimator=estimator, workers=pool, **how)
            sole = _sole_output(result, paired, pool)
    except Interrupted as interrupt:
        so_far = interrupt.result
        raise Interrupted(None if so_far is None else _comparison(so_far, paired)) from None
    return _comparison(result, paired, sole)


def _check_labels(paired: Paired, total: Summary) -> None:
    """A misspelt category would look like an event on which the rivals agree."""
    columns = total.tally.columns
    named = [*(paired.outputs or ()), *paired.labels]

    def is_unseen(rival: str, name: str) -> bool:
        column = columns.get(paired.own_column(rival, name)) or columns.get(rival + ALONE)
        return isinstance(column, Column) and column.is_boolean and not column.successes

    if unseen := [x for x in named if all(is_unseen(rival, x) for rival in paired.rivals)]:
        refuse_unknown_labels(unseen, next(iter(paired.rivals.values())), total.tally.n)


def _sole_output(result: Result, paired: Paired, pool: Pool) -> str | None:
    """Where one output is compared, the differences go by their rivals' names alone.

    Checkpoints hold those names, so the output's own is found from the baseline's first draw.
    """
    baseline, first = next(iter(paired.rivals.items()))
    if paired.outputs or result.rival is not None or result.name not in paired.rivals:
        return None
    if result.stop_reason == "max_time":
        return None
    assert result.seed is not None
    job = Job(Source(Paired({baseline: first}, None, qualified=True), result.seed), unsummarised)
    with suppress(SamplerError, KeyboardInterrupt):  # a name is not worth losing the result for
        [(_, (column,), _)] = draw_blocks(job, pool, first.usable(first.fewest))
        return column.removeprefix(f"{baseline} ").removesuffix(ALONE)
    return None


def _comparison(result: Result, paired: Paired, sole: str | None = None) -> Comparison:
    means = {
        name.removesuffix(ALONE): dataclasses.replace(
            x, name=name.removesuffix(ALONE), output=None, draws=None, trace=None
        )
        for name, x in result.outputs.items()
        if paired.is_auxiliary(name)
    }
    differences = {
        name: dataclasses.replace(x, statistic="difference")
        for name, x in result.outputs.items()
        if not paired.is_auxiliary(name)
    }
    # The baseline's own means come first, in the order in which each rival's outputs come.
    baselines = [x for name, x in means.items() if name not in differences]
    sole = sole or (paired.outputs or [SOLE_OUTPUT])[0]
    rivals = [rival for rival in list(paired.rivals)[1:] for _ in baselines]
    compared: dict[str, tuple[str, ...]] = {
        name: (rival, _quantity(x, means[name], rival, sole))
        for rival, (name, x) in zip(rivals, differences.items(), strict=True)
    }
    if result.rival is not None:
        means = _described_as(means, list(differences.values())[: len(baselines)], paired)
    savings = {
        name: _saving(x, means[name], baselines[index % len(baselines)])
        for index, (name, x) in enumerate(differences.items())
    }
    is_selected = paired.outputs and not paired.qualified
    row = as_row(result)
    on_gaps = note_on_gaps({name: x.n_missing for name, x in means.items() if x.n_missing})
    fields: dict[str, Any] = {k: x for k, x in vars(result).items() if k not in ("x", "x_name")} | {
        **{k: getattr(row, k) for k in ("value", "low", "high", "standard_error", "std")},
        "statistic": "difference",
        "outputs": differences,
        "settings": result.settings | ({"target": paired.outputs} if is_selected else {}),
        "notes": result.notes + on_gaps + _on_pairing(savings[result.name], result),
    }
    return Comparison(
        **fields,
        baseline=next(iter(paired.rivals)),
        means=means,
        savings=savings,
        compared=compared,
    )


def _quantity(difference: Estimate, own: Estimate, rival: str, sole: str) -> str:
    """What a difference is in, such as "mean of wait". `own` is the rival's own estimate of it."""
    output = difference.output
    if difference.rival is None:
        output = sole if difference.name == rival else difference.name.removeprefix(f"{rival} ")
    named: dict[str, Any] = {"name": output, "statistic_name": difference.statistic_name}
    return subject(dataclasses.replace(own, output=output, **named)).removeprefix("The ")


def _described_as(
    means: dict[str, Estimate], kinds: list[Estimate], paired: Paired
) -> dict[str, Estimate]:
    """Each sampler's own estimates, which are of these `kinds` in turn, with what they are of."""
    return {
        name: dataclasses.replace(
            x,
            output=rival if kind.output == SOLE_OUTPUT else f"{rival} {kind.output}",
            statistic_name=kind.statistic_name,
        )
        for (name, x), (rival, kind) in zip(
            means.items(), product(paired.rivals, kinds), strict=True
        )
    }


def _saving(difference: Estimate, one: Estimate, other: Estimate) -> float | None:
    difference, one, other = map(as_row, (difference, one, other))
    if not difference.standard_error > 0:
        return None
    ratio = math.hypot(one.standard_error, other.standard_error) / difference.standard_error
    return ratio * ratio if math.isfinite(ratio * ratio) else None


def _on_pairing(saving: float | None, result: Result) -> list[str]:
    if saving is None:
        return []
    which = f" for {result.name!r}" if len(result.targets) > 1 else ""
    if saving < 1.2:
        cause = "the models use their random numbers too unalike"
        return [f"Sharing random numbers saved little or nothing{which}: {cause}."]
    return [
        f"Independent runs would have needed about {about(saving * result.n)} {result.unit} each"
        f"{which}, {significant(saving, 3)} times as many as sharing random numbers did."
    ]

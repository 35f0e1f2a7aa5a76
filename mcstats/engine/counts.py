"""What a result says of the values that were missing, and of observations."""

from collections.abc import Mapping
from typing import Any

from mcstats.designs.tally import Tally
from mcstats.naming.keys import Output
from mcstats.naming.parser import SOLE_OUTPUT
from mcstats.runtime.text import about, listing
from mcstats.samplers.columns import of_name
from mcstats.samplers.info import SamplerInfo
from mcstats.statistics.selection import Estimand

_MOST_NOTED = 5


def counts_of(estimand: Estimand, tally: Tally) -> dict[str, Any]:
    """An estimate's fields. One of several outputs has those of the output with most gaps."""
    if not tally.is_ragged:
        return {"n": tally.n}
    outputs = estimand.statistic.outputs
    return {
        "n": min(tally.n if x in tally.observations else tally.values(x) for x in outputs),
        "n_missing": max(tally.missing.get(x, 0) for x in outputs),
        "n_observations": _observations(tally, outputs[0]) if len(outputs) == 1 else None,
    }


def _observations(tally: Tally, output: Output) -> int | None:
    """None for an output whose draws are single values, though they are weighted."""
    count = tally.observations.get(output)
    return None if output in tally.weights and (count or 0) <= tally.n else count


def notes_on_counts(tally: Tally, model: SamplerInfo, estimands: list[Estimand]) -> list[str]:
    if model.rivals:  # each one's own estimates say that
        return []
    shown = [x for x in tally.observations if any(x in k.statistic.outputs for k in estimands)]
    alike: dict[tuple[int | None, bool], list[Output]] = {}
    for output in shown:
        alike.setdefault((_observations(tally, output), output in tally.weights), []).append(output)
    notes = [_on_observations(tally, model, x) for x in list(alike.values())[:_MOST_NOTED]]
    gaps = {name: count for name, count in tally.missing.items() if tally.values(name)}
    return notes + note_on_gaps(gaps)


def _on_observations(tally: Tally, model: SamplerInfo, outputs: list[Output]) -> str:
    """Of outputs that have as many, and are all weighted or not."""
    weights, units = tally.weights.get(outputs[0]), f"the {tally.n:,} {model.unit}"
    whose = of_name(outputs[0], quoted=True) if len(outputs) == 1 else f" of {listing(outputs, 5)}"
    if (count := _observations(tally, outputs[0])) is not None:
        how = ", each by its weight" if weights else ""
        return (
            f"The figures{whose} are for all {count:,} observations together{how}. Their errors "
            f"come from {units}."
        )
    if weights and model.is_independent and not model.is_data:
        worth = about(round(weights.effective_n))
        return f"The figures{whose} are weighted, and {units} are worth about {worth} equal ones."
    return f"The figures{whose} are weighted."


def note_on_gaps(gaps: Mapping[Output, int]) -> list[str]:
    """From the number of missing values of each output that has any."""
    if not gaps:
        return []
    counts = [f"{count:,} of {name!r}" for name, count in gaps.items()]
    counts = [f"{gaps[SOLE_OUTPUT]:,}"] if list(gaps) == [SOLE_OUTPUT] else counts
    more = ", and others" if len(counts) > _MOST_NOTED else ""
    return [
        f"Missing values were left out: {', '.join(counts[:_MOST_NOTED])}{more}. Such an estimate "
        "is conditional on the value being present."
    ]

"""`sensitivity`: which input drives the output?"""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mcstats.engine.driver import Execution, concluded
from mcstats.engine.run import Run
from mcstats.engine.specification import Specification
from mcstats.experiments.evaluations import about, in_draws, in_evaluations
from mcstats.results.drivers import Sensitivity
from mcstats.results.estimates import Estimate, Result, gathered, run_warnings
from mcstats.runtime.errors import DrawError
from mcstats.runtime.fingerprints import may_draw
from mcstats.runtime.keywords import keyword
from mcstats.runtime.seeds import Purpose, Seed, stream
from mcstats.runtime.text import listing, percent
from mcstats.runtime.warning_codes import Coded, code_of
from mcstats.runtime.workers import Workers
from mcstats.samplers.calls import Calls
from mcstats.samplers.integrand import Integrand
from mcstats.samplers.model import Model
from mcstats.samplers.pick_freeze import INDICES, VARIANCE, PickFreeze, part_name
from mcstats.samplers.response import Response
from mcstats.samplers.streams import Streams
from mcstats.statistics.intervals import clopper_pearson
from mcstats.stopping.criteria import DEFAULT_MAX_N, Criteria
from mcstats.stopping.explanations import on_early_look
from mcstats.stopping.precision import Look, RuleState, StoppingRule
from mcstats.storage.checkpoints import PathLike

MOST_INPUTS = 1000
_POINTS_REPEATED = 16


def sensitivity(
    model: Integrand | str,
    *,
    tol: float | None = None,
    n: int | None = None,
    target: str | None = None,
    points: str = "sobol",
    confidence_level: float = 0.95,
    joint: bool = True,
    min_n: int | None = None,
    max_n: int | None = None,
    max_time: float | None = None,
    seed: Seed = None,
    workers: Workers = None,
    checkpoint: PathLike | None = None,
    allow_edits: bool = False,
    progress: bool = False,
) -> Sensitivity:
    """Estimate each input's first-order and total Sobol index.

    Parameters
    ----------
    model : Model or Integrand
        Its inputs must be independent, and its function must have no chance of its own. An
        `Integrand`'s inputs are called ``u[0]``, ``u[1]`` and so on.
    tol : float, optional
        The half-width to reach for every index; 0.01 unless `n` is given.
    n, min_n, max_n : int, optional
        As for `estimate`, in evaluations. With k inputs, each pair of points takes k + 2.
    target : str, optional
        The output, if the model has several.
    points : {"sobol", "iid", "antithetic"}
        These are used in place of the model's own.
    confidence_level, joint, max_time, seed, workers, checkpoint, allow_edits, progress
        As for `estimate`. By default all the intervals hold at once.

    References
    ----------
    Jansen's (1999) estimators, as in OpenTURNS' ``JansenSensitivityAlgorithm``.

    Examples
    --------
    >>> from scipy import stats
    >>> import mcstats as mc
    >>> inputs = {"a": stats.norm(), "b": stats.norm()}
    >>> model = mc.Model(lambda a, b: 2 * a + b, inputs, vectorized=True)
    >>> found = mc.sensitivity(model, tol=0.01, seed=1)
    >>> found.ranking, round(found["a", "first"].value, 1)
    (['a', 'b'], 0.8)
    """
    response = Response.checked(model, target, "sensitivity")
    names = _independent_inputs(response.model)
    tol = 0.01 if tol is None and n is None else tol
    limits: dict[str, Any] = {"n": n, "min_n": min_n, "max_n": max_n}
    shared: dict[str, Any] = {
        "tol": tol,
        "confidence_level": confidence_level,
        "max_time": max_time,
    }
    Criteria.checked(**limits, **shared)
    sampler, cost = PickFreeze(response, points), len(names) + 2
    checks = _check_deterministic(response)
    ratios = {f"{x} {index}": (part_name(x, index), VARIANCE) for x in names for index in INDICES}
    draws = in_draws(
        limits | {"max_n": max_n or (None if n else DEFAULT_MAX_N)}, cost, sampler.fewest
    )
    specification = Specification.checked(
        ratios=ratios, target=list(ratios), joint=joint, **draws, **shared
    )
    plan = specification.plan(Streams.of(sampler))
    plan = replace(plan, rule=_OfVariance(**vars(plan.rule)))
    fields = about(response, **limits, **shared, points=points, joint=joint)
    execution = Execution(seed, workers, checkpoint, allow_edits, progress)
    return concluded(plan, execution, partial(_indices, names=names, checks=checks, fields=fields))


class _OfVariance(StoppingRule):
    def look(self, state: RuleState, look: Look) -> tuple[RuleState, str | None]:
        if look.n >= self.first_look and not look.tally.columns[VARIANCE].moments.maximum > 0:
            raise ValueError(
                f"the output was the same at all of {2 * look.n:,} points, so it has no "
                f"variance to share out. If it varies only rarely, raise {keyword('min_n')}"
            )
        return super().look(state, look)


def _independent_inputs(model: Integrand) -> list[str]:
    if isinstance(model, Model) and (pairs := model.copula.pairs):
        one, other = next(iter(pairs))
        raise ValueError(
            f"Sobol indices need independent inputs, but {one!r} and {other!r} are correlated, so "
            "the variance does not split into a share for each. Leave out the correlation, give "
            "their common cause an input of its own, or read a run's tornado chart"
        )
    if model.dim > MOST_INPUTS:
        raise ValueError(f"the model has {model.dim:,} inputs, and the limit is {MOST_INPUTS:,}")
    return model.input_names


def _check_deterministic(response: Response) -> int:
    """Returns the calls that it took, which are few if they are slow."""
    model, calls = response.model, Calls()
    if not may_draw(model.definition):
        return 0
    points = stream(0, Purpose.PILOT).random((_POINTS_REPEATED, model.dim))
    with suppress(DrawError):  # the run says more of that
        for some in [points] if model.vectorized else np.split(points, [1]):
            one, other = (response.at_points(some.copy(), calls)[1] for _ in range(2))
            if (one != other).any():
                raise ValueError(
                    f"{model.name} gave two answers for the same inputs, and that noise would "
                    "count towards every input's index. Make each of its random numbers an input"
                )
            if calls.spent.is_slow:
                break
    return calls.spent.calls


def _indices(
    result: Result, run: Run, names: list[str], checks: int, fields: dict[str, Any]
) -> Sensitivity:
    cost, outputs, rule = len(names) + 2, {}, run.rule
    inert = [x for x in names if result[f"{x} total"].value == 0]
    for name in names:
        for index in INDICES:
            found = result[f"{name} {index}"]
            if found.standard_error == 0:  # it may yet matter at a share of points too small to see
                unseen = clopper_pearson(0, result.n, found.confidence_level)[1]
                found = replace(found, low=found.value - unseen, high=found.value + unseen)
            found = in_evaluations(found, cost)
            outputs[found.name] = _as_index(found, name, index)
    lead = max((outputs[f"{x} total"] for x in names), key=lambda x: x.value)
    notes = [f"Changing {listing(inert)} never changed the output."] if inert else []
    if result.joint:
        notes.append(f"All the intervals hold at once, at {percent(result.confidence_level)}.")
    if rule.criteria.tolerances:
        notes += on_early_look(rule.first_look, rule.usual, result.n, result.unit)
    stopping = run_warnings(result)
    if "heavy_tail" in result[VARIANCE].warning_codes:
        text = (
            "The output's tail is too heavy to trust the intervals: a few extreme values make up "
            "its variance. Its logarithm may be a better output."
        )
        stopping.append(Coded("heavy_tail", text))
    figures = {k: getattr(lead, k) for k in ("name", "value", "low", "high", "standard_error")}
    figures |= {"output": lead.output, "statistic_name": "total", "statistic": lead.statistic}
    figures |= {
        "outputs": outputs,
        "history": [],
        "calls": result.calls and result.calls + checks,
        "notes": notes,
        "warnings": stopping + gathered(outputs),
    }
    quantity = next(x for x in result.outputs if x not in outputs)
    figures = vars(in_evaluations(result, cost)) | figures | fields
    return Sensitivity(**figures, quantity=quantity)._judged()


def _as_index(found: Estimate, name: str, index: str) -> Estimate:
    """A share lies from 0 to 1, though its estimate need not."""
    ends: dict[str, Any] = {
        k: min(max(getattr(found, k), 0.0), 1.0) for k in ("value", "low", "high")
    }
    statistic = {"first": "first-order index", "total": "total index"}[index]
    # An input that seldom changes looks heavy-tailed, so that is judged of the output alone.
    warnings = [x for x in found.warnings if code_of(x) not in ("constant", "heavy_tail")]
    return replace(
        found, output=name, statistic_name=index, statistic=statistic, warnings=warnings, **ends
    )

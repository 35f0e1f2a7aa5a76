"""One estimate, with the workers and the checkpoint that it holds while it lasts."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

from mcstats.engine.estimator import Estimator
from mcstats.engine.run import Run
from mcstats.engine.source import Source
from mcstats.engine.specification import Specification, precision_rule
from mcstats.results.estimates import Result
from mcstats.runtime.backends import Cluster
from mcstats.runtime.errors import Interrupted
from mcstats.runtime.keywords import can_set, keyword, option
from mcstats.runtime.progress import SlowNotice
from mcstats.runtime.streams import Seed, checked_seed
from mcstats.runtime.workers import Pool, Workers, check_workers, open_pool
from mcstats.samplers.base import Sampler
from mcstats.samplers.columns import Draws
from mcstats.stopping.precision import StoppingRule
from mcstats.storage.checkpoints import Checkpoint, PathLike, opened
from mcstats.storage.records import Transient

T = TypeVar("T")


def final_result(sampler: Sampler, specification: Specification, **how: Any) -> Result:
    """The last of `results`, without the cost of building the others."""
    (result,) = results(sampler, specification, at_each_look=False, **how)
    return result


def concluded(
    conclude: Callable[[Result], T], sampler: Sampler, specification: Specification, **how: Any
) -> T:
    """What a study makes of the `final_result`. On Ctrl-C, the interrupt carries the same."""
    try:
        return conclude(final_result(sampler, specification, **how))
    except Interrupted as interrupt:
        so_far = interrupt.result
        raise Interrupted(None if so_far is None else conclude(so_far)) from None


def results(
    sampler: Sampler,
    specification: Specification,
    *,
    at_each_look: bool,
    seed: Seed = None,
    workers: Workers = None,
    checkpoint: PathLike | Checkpoint | None = None,
    allow_edits: bool = False,
    progress: bool = False,
    name: str = "estimate",
    estimator: Estimator | None = None,
    rule: StoppingRule | None = None,
    notice: SlowNotice | None = None,
    sink: Callable[[int, Draws], None] | None = None,
) -> Iterator[Result]:
    """Given an open `checkpoint`, the run is kept there under `name`, with a seed of its own.

    Runs that share a `notice` say only once between them that they are slow.

    Bad arguments are refused at once, and not when the first result is asked for.
    """
    given = checked_seed(seed)
    check_workers(workers)
    chosen = estimator or specification.estimator(sampler)

    def looks() -> Iterator[Result]:
        max_time, notes = chosen.criteria.max_time, specification.notes(sampler)
        with (
            open_pool(workers) as pool,
            opened(checkpoint, sampler.identity, given, allow_edits) as saved,
        ):
            source = Source(sampler.spread_over(pool), saved.seed if given is None else given)
            is_one_chain = sampler.is_stateful and not sampler.shares_out
            if is_one_chain and "chains" not in specification.settings and can_set("chains"):
                notes.append(
                    "This is a single chain, which cannot show that it is stuck in one of several "
                    f"modes. A run with {option('chains', 8)} can."
                )
            if is_one_chain and pool.backend is not None:
                several = f" Several {keyword('chains')} would share them." * can_set("chains")
                notes.append(
                    f"A chain is one run, step after step, so the workers were not used.{several}"
                )
            notes += _on_dask(sampler, pool)
            entry, chains = None, {"chains": sampler.n_chains} if sampler.n_chains > 1 else {}
            if saved.path:
                from mcstats.engine.resuming import CheckpointEntry

                question = specification.fixed | chains
                entry = CheckpointEntry(saved, name, source, question, pool, max_time)
            run = Run(source, chosen, rule or precision_rule(chosen), pool, entry, sink=sink)
            run.notice = (notice or SlowNotice()).begun() if chosen.criteria.tolerances else None
            run.deadline = max_time and time.time() + max_time
            settings = specification.settings | chains
            about = {"seed": source.seed, "settings": settings, "notes": notes}
            for result in run.results(at_each_look, progress, **about):
                if not result.stop_reason:
                    yield result
        if solver := sampler.solver():
            result = replace(result, solver=Transient(solver))
        # Whoever has the last result may never ask for another, so all is put away first.
        yield saved.with_save_warning(result)

    return looks()


def _on_dask(sampler: Sampler, pool: Pool) -> list[str]:
    if not isinstance(pool.backend, Cluster):
        return []
    from mcstats.runtime.fingerprints import uses_random

    text = (
        "Dask's own threads draw from the global generator of Python's random. If the model does "
        "too, its interval holds, but its seed will not repeat this run."
    )
    return [text] if uses_random(sampler.definition) else []

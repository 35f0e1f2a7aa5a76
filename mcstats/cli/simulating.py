"""The subcommands that draw from a model."""

import functools
import inspect
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from mcstats.cli import command, targets
from mcstats.cli.command import Outcome
from mcstats.cli.fitting import check_families, with_fits
from mcstats.engine.sample import save_draws
from mcstats.experiments import comparison, sweeps
from mcstats.experiments.replicates import SIZES, replicate_study
from mcstats.reporting.document import Section
from mcstats.reporting.standard import standard_sections
from mcstats.runtime import checks
from mcstats.samplers import registry
from mcstats.samplers.base import Design, stable_text


def run(args: Namespace) -> Outcome:
    sampler = targets.sampler_for(args.model, dict(args.set))
    check_families(args.fit, independent=sampler.design is Design.INDEPENDENT)
    result = command.estimate(sampler, args, **_question(args))
    if result.stop_reason == "interrupted":
        return Outcome(result)
    if args.save_draws:
        assert result.seed is not None
        save_draws(
            sampler,
            args.save_draws,
            result.n,
            seed=result.seed,
            workers=args.workers,
            progress=True,
        )
    return with_fits(Outcome(result), args, result.seed)


def replicates(args: Namespace) -> Outcome:
    tol = None if args.tol is None else checks.positive("tol", args.tol)
    sampler = targets.sampler_for(args.model, dict(args.set))
    usual = [size for size in SIZES if size >= 1000 or sampler.design is not Design.SOBOL]
    study = command.so_far(
        replicate_study,
        sampler,
        args.sizes or usual,
        args.replicates,
        target=args.target,
        truth=args.truth,
        confidence_level=args.confidence,
        max_time=args.max_time,
        **command.shared_keywords(args),
    )
    if tol is None or not study.std:
        return Outcome(study)
    advice = study.recommend(tol)

    def sections(brief: bool) -> Sequence[Section]:
        return [*standard_sections(study), Section("How many are enough?", [advice.headline()])]

    study = study.with_extras(recommendation={"tol": tol, "n": advice.n, "size": advice.size})
    return Outcome(study, summary=[study.to_table(), advice.headline()], sections=sections)


def compare(args: Namespace) -> Outcome:
    variants: dict[str, dict[str, Any]] = {"": {}}
    if args.vary:
        name, values = args.vary
        variants = {
            f"{name}={x if isinstance(x, str) else stable_text(x)}": {name: x} for x in values
        }
    labelled = [
        x.partition("=")[::2] if "=" in x else (x.rpartition(":")[2], x) for x in args.models
    ]
    if len({label for label, _ in labelled}) < len(labelled):
        labelled = [
            (x.partition("=")[0], model)
            for x, (_, model) in zip(args.models, labelled, strict=True)
        ]
    samplers = {
        (f"{label} {variant}".strip() if len(labelled) > 1 else variant): targets.sampler_for(
            model, dict(args.set) | varied
        )
        for label, model in labelled
        for variant, varied in variants.items()
    }
    if len(samplers) < max(len(labelled) * len(variants), 2):
        raise ValueError(
            "compare needs two or more models that differ in name: give LABEL=TARGET for each, or "
            "one TARGET with --vary NAME=A,B"
        )
    keywords = command.run_keywords(args) | {"target": args.target, "min_n": args.min_n}
    result = command.so_far(comparison.compare, samplers, **keywords)
    return Outcome(result, f"A comparison of {result.model}", [result.to_table()])


def sweep(args: Namespace) -> Outcome:
    name, make = targets.factory_for(args.model)
    fixed, grid = dict(args.set), dict(args.grid)
    if both := fixed.keys() & grid.keys():
        raise ValueError(f"{both.pop()} is given by both --set and --grid")
    if len(grid) < len(args.grid):
        raise ValueError("a parameter is given by --grid twice: list all its values in one")
    registry.checked_arguments(name, make, fixed | dict.fromkeys(grid))
    factory: Any = functools.wraps(make)(lambda **parameters: make(**parameters))
    factory.__name__, factory.__signature__ = name, inspect.signature(make)
    factory = functools.partial(factory, **fixed) if fixed else factory
    result = command.so_far(
        sweeps.sweep, factory, grid, **command.run_keywords(args), **_question(args)
    )
    return Outcome(result, summary=[result.to_table()])


def _question(args: Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in ("quantile", "target", "bounds", "min_n")}

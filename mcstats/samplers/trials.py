"""The replications of a study of statistical methods: one data set, and each method's answer."""

import copy
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any

import numpy as np

from mcstats.runtime.errors import MODEL_ERRORS, raised
from mcstats.runtime.signatures import parameters_of
from mcstats.samplers.answers import Answer, answer_of
from mcstats.samplers.base import call_text, name_of, stable_text
from mcstats.samplers.calls import Calls
from mcstats.samplers.columns import AnyColumn, Draws, Labels, Ragged
from mcstats.samplers.info import SamplerInfo
from mcstats.samplers.seeded import SeedSampler

#: What a replication holds for each method that did not fail.
PARTS = ("error", "standard error", "covers", "rejects")
#: For each method, how it failed, or "". And the column of the data sets' seeds.
FAILURE, SEED = "failure", "seed"

_LONGEST_MESSAGE = 200


def column(method: str, part: str) -> str:
    return f"{method}: {part}"


@dataclass(frozen=True)
class Methods:
    """What every condition shares."""

    generate: Callable[..., Any]
    functions: Mapping[str, Callable[..., Any]]
    #: The value that a test rejects, and the level that the methods claim.
    null: float
    level: float
    #: The standard errors that an interval reaches, unless the method gives one.
    multiplier: float

    def takes_rng(self, method: str) -> bool:
        return any(x.name == "rng" for x in parameters_of(self.functions[method]) or ())

    def replaying(self, method: str, seed: int, condition: Mapping[str, Any]) -> str:
        """A call that repeats one replication of one method."""
        rest = "".join(f", {name}={stable_text(x)}" for name, x in condition.items())
        data = f"{self.generator_name}(np.random.default_rng({seed}){rest})"
        own = f", rng=np.random.default_rng([{seed}, 1])" if self.takes_rng(method) else ""
        return f"methods[{method!r}]({data}{own})"

    @property
    def generator_name(self) -> str:
        return name if re.fullmatch(r"\w+", name := name_of(self.generate)) else "generate"


class Trials(SeedSampler):
    """A data set has a seed of its own, so that it can be made again without us."""

    unit = "replications"
    omits = True
    as_row = staticmethod(copy.copy)

    def __init__(self, methods: Methods, condition: dict[str, Any], truth: float) -> None:
        self.methods, self.condition, self.truth = methods, condition, truth
        self.name = call_text(methods.generator_name, condition)
        self._takes_rng = {name: methods.takes_rng(name) for name in methods.functions}
        parts = FAILURE, *Answer._fields
        self._keys = {name: [column(name, x) for x in parts] for name in methods.functions}

    @property
    def definition(self) -> dict[str, Any]:
        own = {f"the method {name}": x for name, x in self.methods.functions.items()}
        return {"the generator": self.methods.generate, **own}

    @property
    def info(self) -> SamplerInfo:
        asked = {
            "truth": self.truth,
            "null": self.methods.null,
            "nominal_level": self.methods.level,
        }
        return replace(super().info, question=asked, replayed_as=None)

    def draw_one(self, seed: int, calls: Calls) -> dict[str, Any]:
        data = self.methods.generate(np.random.default_rng(seed), **self.condition)
        *others, last = self.methods.functions
        # Each gets a copy, since a method may well sort or centre its data in place.
        answers = [self._answer(name, copy.deepcopy(data), seed) for name in others]
        answers.append(self._answer(last, data, seed))
        row: dict[str, Any] = {SEED: seed}
        for keys, x in zip(self._keys.values(), answers, strict=True):
            row.update(zip(keys, (x, *Answer()) if isinstance(x, str) else ("", *x), strict=True))
        return row

    def as_columns(self, calls: Calls, rows: list[Any]) -> Draws:
        draws: Draws = {SEED: np.array([row[SEED] for row in rows])}
        for name, (failure, *figures) in self._keys.items():
            messages, table = [row[failure] for row in rows], list(map(itemgetter(*figures), rows))
            draws |= {column(name, part): x for part, x in self._columns(messages, table).items()}
        return draws

    def on(self, seed: int) -> str:
        return f" (its rng was np.random.default_rng({seed}))"

    def _answer(self, name: str, data: Any, seed: int) -> Answer | str:
        own = {"rng": np.random.default_rng([seed, 1])} if self._takes_rng[name] else {}
        try:
            return answer_of(self.methods.functions[name](data, **own))
        except MODEL_ERRORS as error:
            return " ".join(raised(error).split())[:_LONGEST_MESSAGE]

    def _columns(self, messages: list[str], figures: list[Any]) -> dict[str, AnyColumn]:
        """Each part has a gap where the method failed, or did not give what it takes."""
        codes = {text: code for code, text in enumerate(dict.fromkeys(["", *messages]))}
        failures = Labels(np.array([codes[text] for text in messages]), tuple(codes))
        estimate, spread, low, high, pvalue = np.array(figures).T
        reach = self.methods.multiplier * spread
        low = np.where(np.isnan(low), estimate - reach, low)
        high = np.where(np.isnan(high), estimate + reach, high)
        has_interval, has_test = ~np.isnan(low), ~np.isnan(pvalue)
        leaves_out_null = (low > self.methods.null) | (high < self.methods.null)
        rejects = np.where(has_test, pvalue <= round(1 - self.methods.level, 12), leaves_out_null)
        parts = (
            (estimate - self.truth, ~np.isnan(estimate)),
            (spread, ~np.isnan(spread)),
            ((low <= self.truth) & (self.truth <= high), has_interval),
            (rejects, has_interval | has_test),
        )
        columns = (x if has.all() else Ragged.where(has, x[has]) for x, has in parts)
        return {**dict(zip(PARTS, columns, strict=True)), FAILURE: failures}

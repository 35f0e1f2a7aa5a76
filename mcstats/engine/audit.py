"""Whether a model's chance comes from its `rng`, as repeatable, independent draws require."""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mcstats.designs.order import repeated_stretch
from mcstats.engine.digests import comparable
from mcstats.engine.source import Source
from mcstats.runtime.errors import SamplerError
from mcstats.runtime.streams import MAIN_SERIES, Block
from mcstats.runtime.warning_codes import Coded, code_of
from mcstats.runtime.watching import WatchedBlock
from mcstats.samplers.base import Sampler
from mcstats.samplers.columns import AnyColumn, Draws, copied, of_name
from mcstats.summaries.column import Column
from mcstats.summaries.counts import LabelCounts

#: The blocks that start within this many draws are audited. A model that is a function of its
#: `rng` alone uses it in every block or in none.
AUDITED_DRAWS = 8

# A worker makes an audited block twice, unless it took longer than this.
_MOST_SECONDS_REDRAWN = 1.0

_REMEDY = "Take every random number from rng, as in rng.normal() or dist.rvs(random_state=rng)."


@dataclass(frozen=True)
class Audit:
    """What was seen of a run's first draws. `unused` names the models that ignored their `rng`."""

    unused: tuple[str, ...] = ()
    #: The outputs that came out differently when a draw was made again.
    changed: tuple[str, ...] = ()

    def is_repeatable(self, parts: Mapping[str, Any]) -> bool:
        """In the outputs that are estimated, which a counter is not."""
        return not any(name in parts for name in self.changed)

    def warnings(self, sampler: Sampler, parts: Mapping[str, Any]) -> list[str]:
        """`parts` are the summaries of the outputs, which say whether they varied."""
        found: list[str] = []
        for name in self.unused:
            own = [parts[output] for output in sampler.outputs_of(name, parts)]
            if any(map(_varies, own)):
                found.append(unused_rng(name))
            elif any(isinstance(x, Column) and x.is_boolean for x in own):
                # A constant number has a warning of its own, but a constant event looks settled.
                text = (
                    f"{name} never used rng, and gave the same every time. If it is meant to be "
                    "random, it may be making a generator of its own from a fixed seed."
                )
                found.append(Coded("not_repeatable", text))
        if not (self.is_repeatable(parts) or found) and sampler.is_seeded:
            text = (
                "The model gave two answers for the same seed, so this run cannot be repeated, and "
                "its draws may not be independent. Look for a generator that is not seeded, such "
                "as default_rng() with no argument, for state that is kept from one draw to the "
                "next, and for an output that reads the clock."
            )
            found.append(Coded("not_repeatable", text))
        elif not (self.is_repeatable(parts) or found):
            text = (
                "The model gave two answers for the same rng, so the seed will not repeat this "
                f"run. {_REMEDY} Keep no state from one draw to the next."
            )
            found.append(Coded("not_repeatable", text))
        return found

    def notes(self, sampler: Sampler, parts: Mapping[str, Any]) -> list[str]:
        """For a constant model, which may be meant, or may set a seed of its own in every draw."""
        if self.unused != (sampler.name,) or self.warnings(sampler, parts):
            return []
        return ["The model never used rng. If it is meant to be random, does it set its own seed?"]

    def check_for_repeats(self, sampler: Sampler, parts: Mapping[str, Any]) -> None:
        """Raise `SamplerError` if a model that is in doubt made the same draws twice."""
        for name in self.unused if self.is_repeatable(parts) else sampler.models:
            for output in sampler.outputs_of(name, parts):
                column = parts[output]
                is_kept = isinstance(column, Column) and column.first
                if is_kept and (places := repeated_stretch(np.concatenate(column.first))):
                    which = of_name(output, quoted=True)
                    raise SamplerError(
                        f"{name} repeats itself: its draws{which} from number {places[1] + 1:,} "
                        f"on are those from number {places[0] + 1:,} again. It has a generator of "
                        f"its own, which starts afresh in each call or on a resume. {_REMEDY}"
                    )


def audited_draw(
    source: Source, block: Block, state: Any, deadline: float | None
) -> tuple[Draws, Any, Audit | None]:
    """A block, the state after it, and what it shows of where the model's chance comes from."""
    sampler = source.sampler
    if not (block.start < AUDITED_DRAWS and sampler.is_audited):
        return *source.draw(block, state, deadline), None
    watched, began = WatchedBlock(**vars(block)), time.monotonic()
    draws, after = source.draw(watched, state, deadline)
    # A block that was drawn twice has handed out its generators twice.
    generators = zip(sampler.models, watched.generators, strict=False)
    unused = tuple(name for name, rng in generators if not rng.used)
    audit = Audit(() if source.chance.uses_globals else unused)
    is_quick = time.monotonic() - began < _MOST_SECONDS_REDRAWN
    # State that a model keeps does most harm on workers, which each have their own.
    is_in_doubt = source.is_copy and is_quick and block.series == MAIN_SERIES
    if sampler.is_seeded and block.series == MAIN_SERIES:
        # A seed's use cannot be watched. Drawing again tells, unless two could agree by chance.
        is_whole = all((comparable(x) % 1 == 0).all() for x in draws.values())
        is_in_doubt = block.index == 0 or (is_quick and is_whole)
    if is_in_doubt:
        draws = copied(draws)
        if sampler.is_seeded and block.index == 0:
            # A mean over a list that is never cleared is the same if the same draw is added again.
            with suppress(SamplerError):
                source.draw(replace(block, start=1), state, deadline)
        again = source.draw(block, state, deadline)[0]
        changed = [k for k, x in draws.items() if k not in again or _differ(x, again[k])]
        audit = replace(audit, changed=tuple(changed))
    return draws, after, audit


def among(warnings: list[str]) -> list[str]:
    """Those of a run's `warnings` that came from its audit, and so hold for a study of it too."""
    return [x for x in warnings if code_of(x) == "not_repeatable"]


def merged(one: Audit | None, other: Audit | None) -> Audit | None:
    """The audit of two stretches of a run. None is for a stretch that was not audited."""
    if one is None or other is None:
        return one or other
    unused = tuple(name for name in one.unused if name in other.unused)
    return Audit(unused, tuple(dict.fromkeys(one.changed + other.changed)))


def unused_rng(name: str) -> Coded:
    text = (
        f"{name} never used rng, yet its draws vary. The seed will not repeat this run, and the "
        f"draws may repeat one another. {_REMEDY}"
    )
    return Coded("not_repeatable", text)


def _differ(one: AnyColumn, other: AnyColumn) -> bool:
    return not np.array_equal(comparable(one), comparable(other))


def _varies(part: Any) -> bool:
    if isinstance(part, LabelCounts):
        return sum(count > 0 for count in part.counts.values()) > 1
    return bool(np.any(part.moments.minimum < part.moments.maximum))

"""Whether a model's chance comes from its `rng`, as repeatable, independent draws require."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mcstats.designs.order import repeated_stretch
from mcstats.engine.digests import comparable
from mcstats.engine.source import Source
from mcstats.naming.keys import Output, name_in_stream, output_in, stream_of
from mcstats.runtime.errors import SamplerError
from mcstats.runtime.seeds import MAIN_SERIES, Block
from mcstats.runtime.warning_codes import Coded, code_of
from mcstats.runtime.watching import WatchedBlock
from mcstats.samplers.calls import Calls
from mcstats.samplers.columns import AnyColumn, Draws, copied, of_name
from mcstats.samplers.streams import Stream, Streams
from mcstats.statistics.base import is_difference
from mcstats.summaries.column import Column
from mcstats.summaries.counts import LabelCounts

#: The blocks that start within this many draws are audited. A model that is a function of its
#: `rng` alone uses it in every block or in none.
AUDITED_DRAWS = 8

# A worker makes an audited block twice, unless it took longer than this.
_MOST_SECONDS_REDRAWN = 1.0
# Of a slow model, only so many first draws are made twice.
_SLOW_DRAWS_REDRAWN = 3

_REMEDY = "Take every random number from rng, as in rng.normal() or dist.rvs(random_state=rng)."


@dataclass(frozen=True)
class Audit:
    """What was seen of a run's first draws. `unused` names the streams that ignored their `rng`."""

    unused: tuple[str | None, ...] = ()
    #: The outputs that came out differently when a draw was made again.
    changed: tuple[Output, ...] = ()

    def is_repeatable(self, summaries: Mapping[Output, Any]) -> bool:
        """In the outputs that are estimated, which a counter is not."""
        return not any(output in summaries for output in self.changed)

    def warnings(self, streams: Streams, summaries: Mapping[Output, Any]) -> list[str]:
        """The `summaries` of the outputs say whether they varied."""
        found: list[str] = []
        for stream in self.unused:
            name, own = streams.infos[stream].name, _own(stream, summaries).values()
            if any(map(_varies, own)):
                found.append(unused_rng(name))
            elif any(isinstance(x, Column) and x.is_boolean for x in own):
                # A constant number has a warning of its own, but a constant event looks settled.
                text = (
                    f"{name} never used rng, and gave the same every time. If it is meant to be "
                    "random, it may be making a generator of its own from a fixed seed."
                )
                found.append(Coded("not_repeatable", text))
        if found or self.is_repeatable(summaries):
            return found
        if streams.info.is_seeded:
            text = (
                "The model gave two answers for the same seed, so this run cannot be repeated, and "
                "its draws may not be independent. Look for a generator that is not seeded, such "
                "as default_rng() with no argument, for state that is kept from one draw to the "
                "next, and for an output that reads the clock."
            )
        else:
            text = (
                "The model gave two answers for the same rng, so the seed will not repeat this "
                f"run. {_REMEDY} Keep no state from one draw to the next."
            )
        return [Coded("not_repeatable", text)]

    def notes(self, streams: Streams, summaries: Mapping[Output, Any]) -> list[str]:
        """For a constant model, which may be meant, or may set a seed of its own in every draw."""
        if self.unused != (None,) or self.warnings(streams, summaries):
            return []
        return ["The model never used rng. If it is meant to be random, does it set its own seed?"]

    def check_for_repeats(self, streams: Streams, summaries: Mapping[Output, Any]) -> None:
        """Raise `SamplerError` if a model that is in doubt made the same draws twice."""
        in_doubt = self.unused
        if not self.is_repeatable(summaries):
            in_doubt = tuple(name for name, x in streams.infos.items() if not x.is_seeded)
        for stream in in_doubt:
            for output, column in _own(stream, summaries).items():
                is_kept = isinstance(column, Column) and column.first
                if is_kept and (places := repeated_stretch(column.first_draws)):
                    name, which = streams.infos[stream].name, of_name(output, quoted=True)
                    raise SamplerError(
                        f"{name} repeats itself: its draws{which} from number {places[1] + 1:,} "
                        f"on are those from number {places[0] + 1:,} again. It has a generator of "
                        f"its own, which starts afresh in each call or on a resume. {_REMEDY}"
                    )


def audited_draw(
    source: Source, stream: Stream, share: Block, state: Any, calls: Calls
) -> tuple[Draws, Any, Audit | None]:
    """A stream's share of a block, the state after it, and where it seems to take its chance."""
    info = source.streams.infos[stream.name]
    if info.is_data or info.is_external or not info.is_independent:
        return *source.draw(stream, share, state, calls), None
    watched, began = WatchedBlock(**vars(share)), time.monotonic()
    draws, after = source.draw(stream, watched, state, calls)
    is_unused = bool(watched.generators) and not watched.generators[0].used
    audit = Audit()
    if is_unused and not source.chances[stream.name].uses_globals:
        audit = Audit(unused=(stream.name,))
    if share.series != MAIN_SERIES or not draws:
        return draws, after, audit
    is_quick = time.monotonic() - began < _MOST_SECONDS_REDRAWN
    is_quick &= share.start < _SLOW_DRAWS_REDRAWN or not calls.spent.is_slow
    # State that a model keeps does most harm on workers, which each have their own.
    is_in_doubt = source.is_copy and is_quick
    if info.is_seeded:
        # A seed's use cannot be watched. Drawing again tells, unless two could agree by chance.
        is_whole = all((comparable(x) % 1 == 0).all() for x in draws.values())
        is_in_doubt = share.index == 0 or (is_quick and is_whole)
    if is_in_doubt:
        draws = copied(draws)
        if info.is_seeded and share.index == 0:
            # A mean over a list that is never cleared is the same if the same draw is added again.
            with suppress(SamplerError):
                source.draw(stream, replace(share, start=1), state, calls.apart())
        again = source.draw(stream, share, state, calls.apart())[0]
        changed = (k for k, x in draws.items() if k not in again or _differ(x, again[k]))
        audit = replace(audit, changed=tuple(output_in(stream.name, str(x)) for x in changed))
    return draws, after, audit


def side_by_side(audits: Sequence[Audit]) -> Audit:
    """That of a block, from those of its streams."""
    unused = tuple(stream for x in audits for stream in x.unused)
    return Audit(unused, tuple(output for x in audits for output in x.changed))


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


def _own(stream: str | None, summaries: Mapping[Output, Any]) -> dict[str, Any]:
    own = (k for k in summaries if stream_of(k) == stream and not is_difference(k))
    return {name_in_stream(output): summaries[output] for output in own}


def _differ(one: AnyColumn, other: AnyColumn) -> bool:
    return not np.array_equal(comparable(one), comparable(other))


def _varies(part: Any) -> bool:
    if isinstance(part, LabelCounts):
        return sum(count > 0 for count in part.counts.values()) > 1
    return bool(np.any(part.moments.minimum < part.moments.maximum))

"""Several samplers as the streams of one run, on common random numbers."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mcstats.naming.keys import Key, Output, name_in_stream, stream_of
from mcstats.naming.parser import counters_in, is_count, is_counter
from mcstats.runtime.keywords import keyword
from mcstats.runtime.seeds import Block, Purpose, Schedule
from mcstats.runtime.text import listing
from mcstats.samplers.base import distinct_labels
from mcstats.samplers.columns import (
    AnyColumn,
    Categories,
    Curves,
    Draws,
    Labels,
    Ragged,
    form_of,
    is_absent,
    length_of,
    numbers_of,
)
from mcstats.samplers.functions import SamplerLike
from mcstats.samplers.info import Dependence, SamplerInfo
from mcstats.samplers.registry import as_sampler
from mcstats.samplers.streams import Stream, Streams

#: The fewest draws of each option in a block.
LEAST_BLOCK = 10


@dataclass(frozen=True, kw_only=True)
class Rivals(Streams):
    """Of each, the run takes these `outputs`; or else all its numbers, and any of these `labels`.

    A label, or a category of text, becomes a column that says whether each draw had it.
    """

    outputs: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()

    def picked(self, stream: Stream, draws: Draws) -> tuple[Draws, Collection[str]]:
        name, is_open = stream.name, self.infos[stream.name].open_labels
        texts = {str(k): x for k, x in draws.items() if isinstance(x, Categories)}
        numeric = [str(k) for k, x in draws.items() if not (isinstance(x, Labels) or is_counter(k))]
        labels = [x for x in self.labels if is_open or numbers_of(draws, x) is not None]
        if counters_in(draws) and not (self.outputs or numeric):
            raise ValueError(
                f"{name!r} returned an empty Counter: name the keys to compare as targets"
            )
        whole_texts = [x for x in self.outputs if x in texts]
        if whole_texts or not (self.outputs or numeric or labels):
            output = (whole_texts or list(texts))[0]
            example = texts[output].texts(output)[0]
            raise ValueError(
                f"{output!r} is text: name a category to compare, as in target={example!r}"
            )
        if self.samplers[name].omits:
            # Text that is missing from a whole block looks like a number, so it must stay.
            numeric = [str(x) for x in draws if x in numeric or x in texts]
        columns: Draws = {}
        for output in self.outputs or [*numeric, *labels]:
            found = texts[output] if output in texts else numbers_of(draws, output)
            if found is None and not is_open:
                raise ValueError(f"{name!r} has no output {output!r}; it has {listing(numeric)}")
            columns[Key(name, output)] = (
                np.zeros(length_of(draws), bool) if found is None else found
            )
        return columns, self._seen_in(draws)

    def check(self, labels: Collection[str], n: int) -> None:
        """A misspelt category would look like an event on which the rivals agree."""
        if unseen := [x for x in self.outputs if x not in labels]:
            categories = sorted(set(labels).difference(self.outputs))
            raise ValueError(
                f"no option gave {unseen[0]!r} in {n:,} draws, so it cannot tell them apart. The "
                f"categories seen are {listing(categories)}. If it is spelled right and merely "
                f"rare, make more draws with {keyword('min_n')} or {keyword('n')}"
            )

    def _seen_in(self, draws: Draws) -> list[str]:
        """Its labels, and those of the named outputs that are numbers."""
        if not self.outputs:
            return []
        counters = counters_in(draws)
        seen = [x for x in self.outputs if x in draws or is_count(x, counters)]
        for output, column in draws.items():
            if isinstance(column, Labels):
                seen += column.texts(output)
        return seen

    def _shared_info(self, call: str, **own: Any) -> SamplerInfo:
        each = self.infos.values()
        units = {x.unit for x in each}
        return SamplerInfo(
            identity=f"{call}({', '.join(f'{k}={x.identity}' for k, x in self.infos.items())})",
            unit=units.pop() if len(units) == 1 else "draws",
            dependence=next(iter(each)).dependence,
            is_vectorized=all(x.is_vectorized for x in each),
            is_data=all(x.is_data for x in each),
            is_seeded=any(x.is_seeded for x in each),
            fewest=max(x.fewest for x in each),
            calls_per_draw=max(x.calls_per_draw for x in each),
            is_external=any(x.is_external for x in each),
            concurrency=min(x.concurrency for x in each),
            rivals=tuple(self.samplers),
            **own,
        )


@dataclass(frozen=True, kw_only=True)
class Paired(Rivals):
    """A block has each rival's differences from the first, and then every one's own columns."""

    @classmethod
    def named(cls, samplers: object, omits: bool) -> Self:
        if not isinstance(samplers, Mapping) or len(samplers) < 2:
            raise ValueError('give a dict of two or more samplers, such as {"old": f, "new": g}')
        rivals = {}
        for label in distinct_labels(samplers):
            rival = rivals[str(label)] = as_sampler(samplers[label], omits).synchronised()
            rival.name, rival.full_name = repr(str(label)), rival.info.identity
        return cls(rivals)

    def __post_init__(self) -> None:
        baseline, first = next(iter(self.infos.items()))
        for name, rival in self.infos.items():
            if rival.dependence is Dependence.CYCLES:
                raise ValueError(f"{name!r} is an mc.Process, whose steps cannot be paired")
            if rival.dependence is not first.dependence:
                raise ValueError(
                    f"{baseline!r} gives {first.dependence.value}, and {name!r} "
                    f"{rival.dependence.value}: only like can be paired with like"
                )

    def joined(self, parts: Mapping[Stream, Draws]) -> Draws:
        own = super().joined(parts)
        (baseline, first), *others = by_stream(own).items()
        differences: Draws = {}
        for rival, columns in others:
            if columns.keys() != first.keys():
                raise ValueError(
                    f"the outputs do not match: {baseline!r} gives {listing(first)}, and {rival!r} "
                    f"gives {listing(columns)}. Use target to compare those that they share"
                )
            for output, column in first.items():
                key = Key(rival, output, baseline=baseline)
                differences[key] = _difference(columns[output], column, output)
        return differences | own

    def _info_of_one_chain(self) -> SamplerInfo:
        baseline, *others = self.samplers
        return self._shared_info(
            "compare",
            name=f"{', '.join(others)} against {baseline}",
            notes=tuple(f"{name}: {note}" for name, x in self.infos.items() for note in x.notes),
            replayed_as="samplers",
            is_numbered=all(x.is_numbered for x in self.infos.values()),
        )

    def _schedule_of_one_chain(self) -> Schedule:
        schedules = (rival.schedule for rival in self.samplers.values())
        return min(schedules, key=lambda schedule: (schedule.largest, schedule.first))


@dataclass(frozen=True, kw_only=True)
class Options(Rivals):
    """Only those that are still running draw, and `n` counts the draws of them all."""

    name: str

    @classmethod
    def named(
        cls, samplers: Mapping[str, SamplerLike], omits: bool = False, name: str = "the options"
    ) -> Self:
        return cls({k: as_sampler(x, omits).synchronised() for k, x in samplers.items()}, name=name)

    def __post_init__(self) -> None:
        for name, option in self.infos.items():
            option.require_independent(f"ranking {name!r}", "the guarantee holds only for those")

    def share(self, block: Block, stream: Stream) -> Block:
        # A series of its own, so that it can be replayed without the other options' schedule.
        series = int(Purpose.REPLICATE), block.size, block.index, 0
        return Block(series, 0, 0, block.size, block.size)

    def length(self, draws: Draws) -> int:
        return length_of(draws) * len(set(map(stream_of, draws)))

    def _info_of_one_chain(self) -> SamplerInfo:
        return self._shared_info("select_best", name=self.name, replayed_as="option", is_race=True)

    def _schedule_of_one_chain(self) -> Schedule:
        own = (option.schedule.largest for option in self.samplers.values())
        largest = min(2**22 // len(self.samplers), 8192, *own)
        until = self.first_look if self.info.is_vectorized else 0
        return Schedule(min(LEAST_BLOCK, largest), largest, parts=20, doubling_until=until)


def by_stream(columns: Mapping[Output, AnyColumn]) -> dict[str | None, dict[str, AnyColumn]]:
    found: dict[str | None, dict[str, AnyColumn]] = {}
    for output, column in columns.items():
        found.setdefault(stream_of(output), {})[name_in_stream(output)] = column
    return found


def _difference(rival: AnyColumn, baseline: AnyColumn, output: str) -> AnyColumn:
    if isinstance(rival, np.ndarray) and isinstance(baseline, np.ndarray):
        return np.subtract(rival, baseline, dtype=float)
    if is_absent(rival) or is_absent(baseline):
        return Ragged.where(np.zeros(len(rival), bool), np.empty(0))
    if not (isinstance(rival, Curves) or isinstance(baseline, Curves)):
        return np.zeros(len(rival))  # never read, as such values do not pair off one by one
    if (forms := (form_of(baseline), form_of(rival)))[0] != forms[1]:
        raise ValueError(f"{output!r} is {forms[0]} in one model, and {forms[1]} in another")
    assert isinstance(rival, Curves)
    assert isinstance(baseline, Curves)
    gaps = np.subtract(rival.values, baseline.values, dtype=float)
    return Curves(rival.x, gaps, int(np.isnan(gaps).all(axis=1).sum()), rival.x_name)

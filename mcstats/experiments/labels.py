"""Refusing to compare options on a category that none of them gives."""

from collections.abc import Iterable

from mcstats.engine.blocks import Job, draw_blocks, unsummarised
from mcstats.engine.source import Source
from mcstats.runtime.keywords import keyword
from mcstats.runtime.text import listing
from mcstats.runtime.workers import ALONE
from mcstats.samplers.base import Sampler
from mcstats.statistics.outputs import Outputs

# A run keeps no categories but its targets, so this many draws are made to list the others.
_MOST_DRAWS = 256


def refuse_unknown_labels(names: Iterable[str], sampler: Sampler, n: int) -> None:
    """Raise `ValueError` unless the sampler knows these, which no option gave in `n` draws."""
    unknown, seen = set(names), set[str]()
    job = Job(Source(sampler, 0), unsummarised)
    for _, draws, _ in draw_blocks(job, ALONE, sampler.usable(min(n, _MOST_DRAWS))):
        outputs = Outputs.of(draws)
        seen.update(outputs.labels)
        unknown -= {*outputs.numeric, *seen}
        if not unknown:
            return
    raise ValueError(
        f"no option gave {min(unknown)!r} in {n:,} draws, so it cannot tell them apart. The "
        f"categories seen are {listing(sorted(seen))}. If it is spelled right and merely rare, "
        f"make more draws with {keyword('min_n')} or {keyword('n')}"
    )

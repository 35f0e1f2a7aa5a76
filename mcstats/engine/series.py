"""Many runs of a fixed size, each on streams of its own."""

from collections.abc import Iterator, Sequence

from mcstats.engine.blocks import Job
from mcstats.inference.estimator import Tally
from mcstats.runtime.progress import ProgressBar


def run_series(job: Job, series: Sequence[tuple[int, ...]], *, progress: bool) -> Iterator[Tally]:
    """The tally of each series, in order. A series' key is its purpose, its size and its number."""
    sampler = job.source.sampler
    blocks = (block for key in series for block in sampler.schedule.blocks(key[1], key))
    total: Tally | None = None
    expected: list[str] = []
    done, in_all = 0, sum(key[1] for key in series)
    with ProgressBar(progress, sampler.unit) as bar:
        for block in blocks:
            keys, tally = job(block)
            expected = expected or keys
            job.source.check_keys(block, keys, expected)
            total = job.estimator.fold(total, tally)
            done += tally.n
            if bar.due():
                bar.show(done, in_all)
            if total.n == block.series[1]:
                yield total
                total = None

"""One run's place in a checkpoint, and making sure that it is the same run."""

import json
import math
import sys
import time
from contextlib import closing, suppress
from importlib import import_module
from typing import Any

from mcstats.designs.tally import Tally
from mcstats.engine.audit import Audit, merged
from mcstats.engine.blocks import Job, draw_blocks, nothing_drawn, unsummarised
from mcstats.engine.digests import comparable, digest
from mcstats.engine.extremes import Extreme, most_extreme
from mcstats.engine.source import ENDLESS, Source
from mcstats.runtime.errors import OutOfTime, SamplerError
from mcstats.runtime.fingerprints import changed, fingerprint
from mcstats.runtime.keywords import option
from mcstats.runtime.streams import Block
from mcstats.runtime.text import listing
from mcstats.runtime.warning_codes import Coded
from mcstats.runtime.workers import Pool
from mcstats.samplers.seeded import Seeded
from mcstats.storage.checkpoints import Checkpoint, Refused
from mcstats.storage.packing import Classes, pack, unpack

# A model is known by this many first draws; by more while they are all alike, as those of a rare
# event are; and by fewer, though at least one block, if they take longer than this.
_FIRST_DRAWS = 64
_MOST_FIRST_DRAWS = 200_000
_FIRST_DRAWS_SECONDS = 0.5
# Its most extreme draw is made again if that lies so many standard deviations out, and if the
# block that holds it is a small share of the run, and quick to draw.
_OUTLYING, _MOST_SHARE_REDRAWN, _MOST_SECONDS_REDRAWN = 4, 0.25, 5
# The same code compiles differently under another version of Python.
_BYTECODE = sys.implementation.cache_tag
# These load only when needed, but a record can be read only once its class is defined.
_MODULES_OF_RECORDS = (
    "stopping.betting",
    "summaries.failures",
    "summaries.ragged_sketches",
    "summaries.replicates",
    "summaries.stacks",
    "summaries.standings",
    "summaries.thinned",
)


class CheckpointEntry:
    """`saved` is what the run last kept here, or None. `question` holds what must not change."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        name: str,
        source: Source,
        question: dict[str, Any],
        pool: Pool,
        max_time: float | None,
    ) -> None:
        self.checkpoint, self.name = checkpoint, name
        self.saved: Any = None
        #: Of the first draws, which a resumed run does not make again.
        self.audit: Audit | None = None
        #: The parts of the model that were edited on the way, and whether its draws changed too.
        self._edited: list[str] = []
        self._is_mixed = False
        self._extreme: Extreme | None = None
        self._source, self._seconds_a_draw = source, math.inf
        self._classes: Classes = {}
        if not self.active:
            return
        for module in _MODULES_OF_RECORDS:
            import_module(f"mcstats.{module}")
        code = fingerprint(source.sampler.definition)
        self._question = question | source.sampler.question
        self._digests = self._first_draws(source, pool, max_time and time.time() + max_time)
        # What drawing changes is the model's own scratch space, such as a counter or a cache.
        after = fingerprint(source.sampler.definition)  # which has the modules that it imported
        self._code = after | code | dict.fromkeys(changed(code, after))
        if name in checkpoint.runs:
            try:
                run = unpack(checkpoint.runs[name], {})
                self.saved = run["state"]
                self._check_question(dict(run["question"]), run["is_migrated"])
                edits, draws_differ = self._edits_since(run), self._draws_differ(run, pool)
                self._edited = list(dict.fromkeys([*run["edited"], *edits]))
                self._is_mixed = bool(run["is_mixed"]) or draws_differ
            except (Refused, SamplerError):
                raise
            except (ValueError, KeyError, TypeError, RecursionError):
                raise checkpoint.refusal("is damaged") from None
            if (edits or draws_differ) and not checkpoint.allows_edits:
                raise checkpoint.refusal(_on_change(edits, draws_differ))

    @property
    def active(self) -> bool:
        return self.checkpoint.path is not None

    @property
    def warnings(self) -> list[str]:
        text = (
            "The model has changed since the checkpoint was begun, so this result mixes two "
            "models. Delete the checkpoint, and run it afresh."
        )
        return [Coded("model_changed", text)] if self._is_mixed else []

    @property
    def notes(self) -> list[str]:
        if self._is_mixed or not self._edited:
            return []
        return [
            f"The model ({listing(self._edited, 5)}) was edited after the checkpoint was begun. "
            "The draws that were made again came out the same, so the earlier draws were kept."
        ]

    def watch(self, block: Block, own: Tally, total: Tally) -> None:
        """Call it after each block, to keep track of the most extreme draw."""
        sampler = self._source.sampler
        if self.active and sampler.is_independent and not sampler.shares_out:
            self._extreme = most_extreme(self._extreme, block, own.columns, total.columns)

    def keep(self, state: Any) -> None:
        if not self.active:
            return
        run = {
            "question": self._question,
            "first_draws": self._digests,
            "extreme": self._extreme and list(self._extreme),
            "state": state,
            "python": _BYTECODE,
            "code": self._code,
            "edited": self._edited,
            "is_mixed": self._is_mixed,
            "is_migrated": False,
        }
        self.checkpoint.put(self.name, run)

    def discard(self) -> None:
        """Start afresh, so that no draw is from an earlier form of the model."""
        self.saved, self._edited, self._is_mixed, self._extreme = None, [], False, None

    def _edits_since(self, run: dict[str, Any]) -> list[str]:
        before = dict(run["code"]) if run.get("python") == _BYTECODE else {}
        # Scratch space stays so, even where a warm cache no longer shows it.
        self._code |= {name: None for name, value in before.items() if value is None}
        return changed(before, self._code)

    def _draws_differ(self, run: dict[str, Any], pool: Pool) -> bool:
        parts = self._source.sampler.parts
        if run["is_migrated"] and any(x.is_seeded for x in parts):
            # Its draws had other seeds, so only its name and its code can be checked.
            if any(isinstance(x, Seeded) and x.mixes_seed_and_globals() for x in parts):
                raise self.checkpoint.refusal(
                    "is from a version that gave the global generators the model's own seed. This "
                    "model uses both, so the stored draws may be wrong. Run it afresh"
                )
            return False
        digests = [self._exact_digest] if run["is_migrated"] else self._digests
        if any(a != b for a, b in zip(run["first_draws"], digests, strict=False)):
            return True
        if not run["extreme"]:
            return False
        self._extreme = extreme = Extreme(*run["extreme"])
        block = Block(**extreme.block)
        is_small = block.keep <= _MOST_SHARE_REDRAWN * run["state"]["tally"].n
        is_quick = block.keep * self._seconds_a_draw < _MOST_SECONDS_REDRAWN
        if not (extreme.distance > _OUTLYING and is_small and is_quick):
            return False
        [(_, (_, draws, _))] = pool.map(Job(self._source, unsummarised), [block])
        self._extreme = extreme if extreme.is_among(draws) else None
        return self._extreme is None

    def freeze(self, state: Any, *, is_first: bool = False) -> str:
        """A chain's state as text, which the chain's later steps cannot change."""
        classes: Classes = {}
        try:
            packed = pack(state, classes)
            if not is_first and (late := classes.keys() - self._classes.keys()):
                raise TypeError(f"it holds a {late.pop()}, which its first state did not")
        except (TypeError, RecursionError) as error:
            raise ValueError(
                f"the chain's state cannot be stored in a checkpoint, as {error}: use numbers, "
                "text, arrays, lists, tuples, dicts, deques and dataclasses"
            ) from None
        self._classes |= classes
        return json.dumps(packed)

    def thaw(self, text: str) -> Any:
        try:
            return unpack(json.loads(text), self._classes)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise self.checkpoint.refusal("holds a state that this chain does not use") from None

    def _first_draws(self, source: Source, pool: Pool, deadline: float | None) -> list[str]:
        digests: list[str] = []
        values: set[tuple[str, float]] = set()
        # A draw that is made on a worker can be abandoned, and its crash is not ours.
        drawn = draw_blocks(Job(source, unsummarised, deadline), pool, ENDLESS)
        began, untimed = time.monotonic(), 0
        with closing(drawn), suppress(OutOfTime):
            for position, draws, audit in drawn:
                if not digests:
                    self._exact_digest = digest(draws, is_exact=True)  # as formats 1 and 2 have it
                    self.freeze(position.sampler_state, is_first=True)
                    if pool.backend:  # workers take time to start, which is not the model's
                        began, untimed = time.monotonic(), position.n
                elapsed = time.monotonic() - began
                if position.n > untimed:
                    self._seconds_a_draw = elapsed / (position.n - untimed)
                digests.append(digest(draws))
                self.audit = merged(self.audit, audit)
                columns = {name: comparable(x) for name, x in draws.items()}
                values |= {(name, end) for name, x in columns.items() for end in (x.min(), x.max())}
                enough = _FIRST_DRAWS if len(values) > len(columns) else _MOST_FIRST_DRAWS
                if position.n >= enough or elapsed > _FIRST_DRAWS_SECONDS:
                    break
        if not digests:
            raise nothing_drawn()
        return digests

    def _check_question(self, asked: dict[str, Any], is_migrated: bool) -> None:
        question = self._question
        if is_migrated:  # it did not record the sampler's part
            asked = self._source.sampler.question | asked
        for key in asked | question:
            if asked.get(key) != question.get(key):
                problem = f"was made with {key}={asked.get(key)!r}, not {question.get(key)!r}"
                raise self.checkpoint.refusal(problem)


def _on_change(edits: list[str], draws_differ: bool) -> str:
    allow = option("allow_edits", True)
    if not draws_differ:
        return (
            f"was begun before the model was edited ({listing(edits, 5)}). If that may change any "
            f"draw, start a new checkpoint. If it cannot, {allow} goes on"
        )
    cause = f"the model was edited ({listing(edits, 5)})"
    if not edits:
        cause = (
            "its code, a file that it reads or NumPy has changed, or it takes chance from outside "
            "its rng, or loops over a set of strings"
        )
    return (
        f"is from another model: some of its draws now come out differently, as {cause}. Start a "
        f"new checkpoint. {allow} would go on, but would mix the two models"
    )

"""One run's place in a checkpoint, and making sure that it is the same run."""

import json
import math
import sys
import time
from contextlib import closing, suppress
from importlib import import_module
from typing import Any

from mcstats.engine.audit import Audit, merged
from mcstats.engine.blocks import Job, draw_blocks, nothing_drawn, unsummarised
from mcstats.engine.digests import comparable, digest
from mcstats.engine.source import ENDLESS, Source
from mcstats.runtime.errors import OutOfTime
from mcstats.runtime.fingerprints import changed, fingerprint
from mcstats.runtime.text import listing
from mcstats.runtime.warning_codes import Coded
from mcstats.runtime.workers import ALONE, Pool
from mcstats.storage.checkpoints import Checkpoint
from mcstats.storage.packing import Classes, pack, unpack

# A model is known by this many first draws; by more while they are all alike, as those of a rare
# event are; and by fewer, though at least one block, if they take longer than this.
_FIRST_DRAWS = 64
_MOST_FIRST_DRAWS = 200_000
_FIRST_DRAWS_SECONDS = 0.5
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
        self._edited: list[str] = []
        self._classes: Classes = {}
        if not self.active:
            return
        for module in _MODULES_OF_RECORDS:
            import_module(f"mcstats.{module}")
        code = fingerprint(source.sampler.definition)
        self._question = question
        self._digests = self._first_draws(source, pool, max_time and time.time() + max_time)
        # What drawing changes is the model's own scratch space, such as a counter or a cache.
        scratch = changed(code, fingerprint(source.sampler.definition))
        self._code = code | dict.fromkeys(scratch)
        if name in checkpoint.runs:
            try:
                run = unpack(checkpoint.runs[name], {})
                asked, digests, self.saved = dict(run["question"]), run["first_draws"], run["state"]
                self._edited = self._edits_since(run)
            except (ValueError, KeyError, TypeError, RecursionError):
                raise checkpoint.refusal("is damaged") from None
            self._check(asked, digests)

    @property
    def active(self) -> bool:
        return self.checkpoint.path is not None

    @property
    def warnings(self) -> list[str]:
        if not self._edited:
            return []
        text = (
            f"The model's code or data ({listing(self._edited, 5)}) has changed since the "
            "checkpoint was begun. If that changes its draws, this result mixes two models: delete "
            "the checkpoint, and run it afresh."
        )
        return [Coded("model_changed", text)]

    def keep(self, state: Any) -> None:
        if self.active:
            run = {"question": self._question, "first_draws": self._digests, "state": state}
            code = {"python": _BYTECODE, "code": self._code, "edited": self._edited}
            self.checkpoint.put(self.name, run | code)

    def discard(self) -> None:
        """Start afresh, so that no draw is from an earlier form of the model."""
        self.saved, self._edited = None, []

    def _edits_since(self, run: dict[str, Any]) -> list[str]:
        before = dict(run["code"]) if run.get("python") == _BYTECODE else {}
        # Scratch space stays so, even where a warm cache no longer shows it.
        self._code |= {name: None for name, value in before.items() if value is None}
        return list(dict.fromkeys([*run.get("edited", []), *changed(before, self._code)]))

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
        values, until = set(), math.inf
        # Only a draw that is made elsewhere can be abandoned at a deadline.
        drawn = draw_blocks(
            Job(source, unsummarised, deadline), pool if deadline else ALONE, ENDLESS
        )
        began = time.monotonic()
        with closing(drawn), suppress(OutOfTime):
            for position, draws, audit in drawn:
                if not digests:
                    self.freeze(position.sampler_state, is_first=True)
                    # Workers take time to start, which is not the model's.
                    until = (time.monotonic() if deadline else began) + _FIRST_DRAWS_SECONDS
                digests.append(digest(draws))
                self.audit = merged(self.audit, audit)
                columns = {name: comparable(x) for name, x in draws.items()}
                values |= {(name, end) for name, x in columns.items() for end in (x.min(), x.max())}
                enough = _FIRST_DRAWS if len(values) > len(columns) else _MOST_FIRST_DRAWS
                if position.n >= enough or time.monotonic() > until:
                    break
        if not digests:
            raise nothing_drawn()
        return digests

    def _check(self, asked: dict[str, Any], digests: list[str]) -> None:
        question = self._question
        for key in asked | question:
            if asked.get(key) != question.get(key):
                problem = f"was made with {key}={asked.get(key)!r}, not {question.get(key)!r}"
                raise self.checkpoint.refusal(problem)
        if any(a != b for a, b in zip(digests, self._digests, strict=False)):
            raise self.checkpoint.refusal(
                "is from another model: its first draws came out differently, so the code, a "
                "parameter or NumPy has changed, or the model takes chance from outside its rng, "
                "or loops over a set of strings"
            )

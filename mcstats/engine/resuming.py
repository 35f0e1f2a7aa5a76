"""One run's place in a checkpoint, and making sure that it is the same run."""

import hashlib
import json
import time
from typing import Any

import numpy as np

from mcstats.engine.blocks import ENDLESS, Source
from mcstats.engine.checkpoints import Checkpoint
from mcstats.runtime.packing import Classes, pack, unpack
from mcstats.samplers.base import Draws, Labels

# A model is known by this many first draws; by more while they are all alike, as those of a rare
# event are; and by fewer, though at least one block, if they take longer than this.
_FIRST_DRAWS = 64
_MOST_FIRST_DRAWS = 200_000
_FIRST_DRAWS_SECONDS = 0.5


class Slot:
    """`saved` is what the run last kept here, or None. `question` holds what must not change."""

    def __init__(
        self, checkpoint: Checkpoint, name: str, source: Source, question: dict[str, Any]
    ) -> None:
        self.checkpoint, self.name = checkpoint, name
        self.saved: Any = None
        self._classes: Classes = {}
        if not self.active:
            return
        self._question, self._digests = question, self._first_draws(source)
        if name in checkpoint.runs:
            try:
                run = unpack(checkpoint.runs[name], {})
                asked, digests, self.saved = dict(run["question"]), run["first_draws"], run["state"]
            except (ValueError, KeyError, TypeError, RecursionError):
                raise checkpoint.refusal("is damaged") from None
            self._check(asked, digests)

    @property
    def active(self) -> bool:
        return self.checkpoint.path is not None

    def keep(self, state: Any) -> None:
        if self.active:
            run = {"question": self._question, "first_draws": self._digests, "state": state}
            self.checkpoint.put(self.name, run)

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

    def _first_draws(self, source: Source) -> list[str]:
        source = Source(source.sampler.begin(), source.seed)
        digests, values = [], set()
        deadline = time.monotonic() + _FIRST_DRAWS_SECONDS
        for block in source.blocks(ENDLESS, lambda: 0):
            columns = _comparable(source.draw(block))
            if block.index == 0:
                self.freeze(source.sampler.state, is_first=True)
            digests.append(hashlib.sha256(json.dumps(pack(columns, {})).encode()).hexdigest()[:16])
            values |= {(name, end) for name, x in columns.items() for end in (x.min(), x.max())}
            enough = _FIRST_DRAWS if len(values) > len(columns) else _MOST_FIRST_DRAWS
            if block.start + block.size >= enough or time.monotonic() > deadline:
                break
        return digests

    def _check(self, asked: dict[str, Any], digests: list[str]) -> None:
        question = self._question
        if any(a != b for a, b in zip(digests, self._digests, strict=False)):
            raise self.checkpoint.refusal(
                "is from another model: its first draws came out differently, so the code, a "
                "parameter or NumPy has changed, or the model takes chance from outside its rng"
            )
        for key in asked | question:
            if asked.get(key) != question.get(key):
                problem = f"was made with {key}={asked.get(key)!r}, not {question.get(key)!r}"
                raise self.checkpoint.refusal(problem)


def _comparable(draws: Draws) -> dict[str, Any]:
    columns = {name: draws[name] for name in sorted(draws)}
    return {
        k: np.asarray(x.codes if isinstance(x, Labels) else x, float) for k, x in columns.items()
    }

"""One run's place in a checkpoint."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from mcstats.designs.tally import Tally
from mcstats.engine.audit import Audit
from mcstats.engine.edits import Edits
from mcstats.engine.recognition import KnownDraws
from mcstats.engine.run import Run
from mcstats.engine.saved_states import StateCodec
from mcstats.engine.source import Source
from mcstats.engine.stored_log import StoredLog
from mcstats.engine.walk import nothing_drawn
from mcstats.runtime.errors import SamplerError
from mcstats.runtime.seeds import Block
from mcstats.runtime.workers import Pool
from mcstats.samplers.calls import Stretch
from mcstats.samplers.seeded import Seeded
from mcstats.statistics.outputs import Outputs
from mcstats.storage.checkpoints import Checkpoint, Refused
from mcstats.storage.packing import unpack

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
    """A run whose model is called for one draw at a time `keeps_calls`, and is resumed from those.

    Any other saves its state, and so does that one once the file is full. `question` holds what
    must then not change. `saved` is the state that the run last kept here, or None.
    """

    def __init__(
        self,
        checkpoint: Checkpoint,
        name: str,
        source: Source,
        question: Mapping[str, Any],
        *,
        keeps_calls: bool,
    ) -> None:
        self.checkpoint, self.name, self._source = checkpoint, name, source
        self.saved: Any = None
        self.log = StoredLog(checkpoint, name, self._on_made)
        self.log.is_whole = self.log.is_watched = self._keeps_calls = keeps_calls
        self._question = {**question, **source.info.question}
        self._edits = Edits(source.streams.definition if checkpoint.path else {})
        self._known, self._codec = KnownDraws(source, self.log.spent), StateCodec(checkpoint)
        #: Of the first draws, which a resumed run does not make again.
        self._audit: Audit | None = None
        #: The shares of a block that only some chains have drawn.
        self._shares: dict[str, Any] | None = None
        #: Whatever of the rule or the design has shaped the state.
        self._parameters: object = None
        self._has_drawn = self._is_from_earlier = False

    @property
    def warnings(self) -> list[str]:
        return self._edits.warnings

    @property
    def notes(self) -> list[str]:
        earlier = (
            "An earlier version began this run, in blocks of other sizes. The result is valid, "
            "but its seed alone does not give the same draws again."
        )
        edits = self._edits.notes(were_drawn_again=not self._source.info.is_external)
        return [earlier, *edits] if self._is_from_earlier else edits

    def recognise(self, pool: Pool, max_time: float | None) -> None:
        """Take up what is stored. Raises `Refused` unless that is of the same model."""
        if self.checkpoint.path is None:
            return
        for module in _MODULES_OF_RECORDS:
            import_module(f"mcstats.{module}")
        packed = self.checkpoint.runs.get(self.name)
        with unless_damaged(self.checkpoint):
            is_migrated = packed is not None and dict(packed[1:])["is_migrated"]
        if (is_migrated or not self._keeps_calls) and not self._source.info.is_external:
            self._draw_first_blocks(pool, max_time, is_whole=is_migrated)
        if packed is not None:
            with unless_damaged(self.checkpoint):
                self._take_up(packed, pool, max_time and time.time() + max_time)

    def resume(self, run: Run) -> None:
        """Put the `run` where it stood, if a state was saved that it can use."""
        run.audit, run.may_go_on = self._audit, True
        before, self._parameters = self._parameters, _parameters(run)
        if self.saved is not None and before != self._parameters:
            # The same draws must be made again, and kept in another way.
            self.saved, self._known.extreme, self._is_from_earlier = None, None, False
            self._edits.forget()
        if self.saved is not None:
            run.state = self._codec.restored(run, self.saved)
        if self._shares:
            run.unfinished = self._codec.restored_shares(run, self._shares)

    def keep_block(self, run: Run, latest: Tally) -> None:
        """Call it after each block, with that block's own tally."""
        self._audit = run.audit
        self._known.note_block(run, latest)
        if run.can_resume and not self.log.is_whole:
            self._shares = None
            self.keep(self._codec.saved(run))

    def keep_shares(self, run: Run) -> None:
        """Call it when a part of a block is finished."""
        if run.unfinished and self._source.info.is_stateful:
            self._shares = self._codec.saved_shares(run.unfinished)
            self.keep(self.saved)

    def keep(self, state: Any) -> None:
        self.saved = state
        self.checkpoint.put(self.name, self._stored)
        self.checkpoint.save_if_due()

    def close(self) -> None:
        if self._keeps_calls and (self._has_drawn or self.name in self.checkpoint.runs):
            self._edits.after_drawing()
            self.checkpoint.put(self.name, self._stored)

    def _on_made(self, stream: str | None, block: Block, stretch: Stretch) -> None:
        if not self._keeps_calls:
            return
        if not self._has_drawn:
            self._edits.after_drawing()
            self._has_drawn = True
        self._known.first_calls.note(stream, block, stretch, self.log.spent)
        self.log.is_watched = not self._known.first_calls.is_enough
        self.checkpoint.put(self.name, self._stored)

    def _stored(self) -> dict[str, Any]:
        return {
            "question": self._question,
            **self._known.stored(),
            "audit": self._audit and (self._audit.unused, self._audit.changed),
            "parameters": self._parameters,
            "state": self.saved,
            "shares": self._shares,
            "calls": self.log.stored(),
            "calls_per_draw": self._source.info.calls_per_draw,
            **self._edits.stored(),
            "is_migrated": False,
            "is_from_earlier": self._is_from_earlier,
        }

    def _draw_first_blocks(self, pool: Pool, max_time: float | None, *, is_whole: bool) -> None:
        first = self._known.first_blocks
        first.draw(self._source, pool, max_time, self.log.spent, is_whole=is_whole)
        if not (first.first if is_whole else first.digests):
            raise nothing_drawn()
        self._audit = first.audit
        self._codec.learn(first.states)
        self._edits.after_drawing()

    def _take_up(self, packed: Any, pool: Pool, deadline: float | None) -> None:
        source, first_block = self._source, self._known.first_blocks.first
        if source.info.rivals and first_block:
            from mcstats.storage.checkpoint_migrations import with_keys

            # An earlier format had other names for rivals' columns, which only a block can match.
            outputs = Outputs.of(first_block)._asdict()
            packed, first_block = with_keys(packed, first_block, outputs)
        run = unpack(packed, {})
        self.saved, self._shares, self._parameters = run["state"], run["shares"], run["parameters"]
        self._is_from_earlier = bool(run["is_from_earlier"])
        self._audit = self._audit or (run["audit"] and Audit(*run["audit"]))
        is_whole = self._keeps_calls and self.saved is None
        self._check_question(dict(run["question"]), run["is_migrated"], is_whole)
        self.log.load(run["calls"], is_whole=is_whole, keeps_failures=source.streams.first.omits)
        if run["is_migrated"]:
            self._refuse_overlapping_seeds()
            differ = self._known.differ_from_earlier_format(run, first_block)
        else:
            differ = self._known.differ(run, pool, deadline)
        if is_whole:  # the run will find it again
            self._known.extreme = None
        if run["first_calls"]:
            self._edits.after_drawing()
        self._edits.check(self.checkpoint, run, differ)

    def _refuse_overlapping_seeds(self) -> None:
        samplers = self._source.streams.samplers.values()
        if any(isinstance(x, Seeded) and x.mixes_seed_and_globals() for x in samplers):
            raise self.checkpoint.refusal(
                "is from a version that gave the global generators the model's own seed. This "
                "model uses both, so the stored draws may be wrong. Run it afresh"
            )

    def _check_question(self, asked: dict[str, Any], is_migrated: bool, is_whole: bool) -> None:
        """Calls can answer any question, so only the sampler's own part of it then matters."""
        own, question = self._source.info.question, self._question
        if is_migrated:  # it did not record the sampler's part
            asked = {**own, **asked}
        for key in own if is_whole else asked | question:
            if asked.get(key) != question.get(key):
                problem = f"was made with {key}={asked.get(key)!r}, not {question.get(key)!r}"
                raise self.checkpoint.refusal(problem)


@contextmanager
def unless_damaged(checkpoint: Checkpoint) -> Iterator[None]:
    try:
        yield
    except (Refused, SamplerError):
        raise
    except (ValueError, LookupError, TypeError, RecursionError):
        raise checkpoint.refusal("is damaged") from None


def _parameters(run: Run) -> object:
    return run.rule.parameters() or run.estimator.design.parameters()

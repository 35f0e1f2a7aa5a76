"""Whether a model's code has been edited since its checkpoint was begun."""

import sys
from collections.abc import Mapping
from typing import Any

from mcstats.runtime.fingerprints import changed, fingerprint
from mcstats.runtime.keywords import option
from mcstats.runtime.text import listing
from mcstats.runtime.warning_codes import Coded
from mcstats.storage.checkpoints import Checkpoint

# The same code compiles differently under another version of Python.
_BYTECODE = sys.implementation.cache_tag


class Edits:
    def __init__(self, definition: Mapping[str, Any]) -> None:
        self._definition, self._code = definition, fingerprint(definition)
        #: The parts of the model that were edited on the way, and whether its draws changed too.
        self._edited: list[str] = []
        self._is_mixed = False

    def after_drawing(self) -> None:
        """What drawing changes is the model's own scratch space, such as a counter or a cache."""
        after = fingerprint(self._definition)  # which has the modules that it imported
        self._code = after | self._code | dict.fromkeys(changed(self._code, after))

    def check(self, checkpoint: Checkpoint, run: Mapping[str, Any], draws_differ: bool) -> None:
        """Raises `Refused` if the model is not that of the stored `run`, and may not be another."""
        before = dict(run["code"]) if run.get("python") == _BYTECODE else {}
        # Scratch space stays so, even where a warm cache no longer shows it.
        self._code |= {name: None for name, value in before.items() if value is None}
        edits = changed(before, self._code)
        self._edited = list(dict.fromkeys([*run["edited"], *edits]))
        self._is_mixed = bool(run["is_mixed"]) or draws_differ
        is_newly_mixed = draws_differ and not run["is_mixed"]
        if (edits or is_newly_mixed) and not checkpoint.allows_edits:
            raise checkpoint.refusal(_on_change(edits, draws_differ))

    def forget(self) -> None:
        """For a run that keeps none of its earlier draws."""
        self._edited, self._is_mixed = [], False

    def stored(self) -> dict[str, Any]:
        return {
            "python": _BYTECODE,
            "code": self._code,
            "edited": self._edited,
            "is_mixed": self._is_mixed,
        }

    @property
    def warnings(self) -> list[str]:
        text = (
            "The model has changed since the checkpoint was begun, so this result mixes two "
            "models. Delete the checkpoint, and run it afresh."
        )
        return [Coded("model_changed", text)] if self._is_mixed else []

    def notes(self, *, were_drawn_again: bool) -> list[str]:
        if not self._edited or self._is_mixed:
            return []
        kept = "The draws that were made again came out the same, so the earlier draws were kept."
        return [
            f"The model ({listing(self._edited, 5)}) was edited after the checkpoint was begun. "
            + (kept if were_drawn_again else "The earlier draws were kept.")
        ]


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
            "its code, a file that it reads or NumPy has changed, or it loops over a set of "
            "strings, or it takes chance from outside its rng (for which there is mc.external)"
        )
    return (
        f"is from another model: some of its draws now come out differently, as {cause}. Start a "
        f"new checkpoint. {allow} would go on, but would mix the two models"
    )

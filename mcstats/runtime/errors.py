"""The errors that a caller may want to tell apart. All other bad input is a plain `ValueError`."""

from typing import Any


class SamplerError(ValueError):
    """The model raised, or returned something that is not a draw.

    The message says which draw and how to replay it. ``__cause__`` is the model's own exception.
    """


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a run. ``result`` covers the draws so far, or is None if there were none."""

    def __init__(self, result: Any = None) -> None:
        super().__init__()
        self.result = result


class DrawError(Exception):
    """A failure inside a block, which the engine places in the run as a `SamplerError`.

    `offset` counts from the block's first draw, and is None if the block failed as a whole.
    """

    def __init__(self, problem: str, offset: int | None = None) -> None:
        super().__init__(problem)
        self.problem = problem
        self.offset = offset


class OutOfTime(Exception):
    """The deadline passed inside a block, which is abandoned."""


def raised(error: BaseException) -> str:
    """What a model did wrong, to follow "the sampler ..."."""
    detail = f": {error}" if str(error) else ""
    return f"raised {type(error).__name__}{detail}"

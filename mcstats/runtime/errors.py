"""The errors that a caller may want to tell apart. All other bad input is a plain `ValueError`."""

from types import TracebackType
from typing import Any

_NOT_THE_USERS = ("mcstats.", "importlib", "_frozen_importlib")

#: What a model's failure may be. One that calls ``sys.exit()`` has not given a draw.
MODEL_ERRORS = (Exception, SystemExit)


class SamplerError(ValueError):
    """The model raised, or returned something that is not a draw.

    The message says which draw and how to replay it. ``__cause__`` is the model's own exception.
    ``result`` covers the draws before the failure, or is None if there were none.

    Examples
    --------
    >>> import mcstats as mc
    >>> try:
    ...     mc.estimate(lambda rng: 1 / int(rng.integers(10)), n=1000, seed=1)
    ... except mc.SamplerError as error:
    ...     print(type(error.__cause__).__name__)
    ZeroDivisionError
    """

    result: Any = None


class WorkersLost(SamplerError):
    """Workers died, or the way to them was cut. The model may not be at fault."""


class NothingDrawn(ValueError):
    """The time ran out before there were enough draws for any estimate."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a run. ``result`` covers the draws so far, or is None if there were none.

    Examples
    --------
    >>> import mcstats as mc
    >>> try:
    ...     result = mc.estimate(lambda rng: rng.exponential(), tol=0.05)
    ... except mc.Interrupted as interrupt:
    ...     result = interrupt.result
    """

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
    if isinstance(error, SystemExit):
        return f"called sys.exit({'' if error.code is None else repr(error.code)})"
    detail = f": {error}" if str(error) else ""
    return f"raised {type(error).__name__}{detail}"


def own_traceback(error: BaseException) -> TracebackType | None:
    """The traceback from where the user's own code begins."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__", "").startswith(_NOT_THE_USERS):
        frames = frames.tb_next
    return frames


class Undefined(ValueError):
    """A derived function has no value at the estimates."""

    #: Whether it reads an event that is yet to be seen, so that more draws may give it one.
    may_mend = False

"""Models whose chance comes from outside: a service, an instrument, or an unseeded library."""

import copy
import functools
import random
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any, Self, overload

import numpy as np

from mcstats.runtime import checks
from mcstats.runtime.errors import MODEL_ERRORS, DrawError, OutOfTime, raised
from mcstats.runtime.seeds import Schedule
from mcstats.runtime.signatures import accepts, is_async, parameters_of, signature_of, taking
from mcstats.runtime.workers import MOST_WORKERS
from mcstats.samplers.base import Sampler, name_of
from mcstats.samplers.calls import Calls, Failed
from mcstats.samplers.columns import Draws
from mcstats.samplers.functions import signature_text
from mcstats.samplers.info import SamplerInfo
from mcstats.samplers.program import MOST_RETRIES, Program, UnseededProgram
from mcstats.samplers.returned import snapshot
from mcstats.samplers.seeded import Seeded, SeedSampler, seed_parameter, seeded_factory

# The wait before the first retry, its growth for each further one, and the longest.
_FIRST_WAIT, _WAIT_GROWTH, _LONGEST_WAIT = 0.1, 3, 30
# Where failed calls are left out, one of so many first draws must show what the outputs are.
_FIRST_DRAWS = 8
_LONGEST_PROBLEM = 200


class External(SeedSampler):
    """It is given a seed if it takes one, but nothing rests on its using it."""

    as_row = staticmethod(lambda x: x if isinstance(x, Failed) else snapshot(x))

    def __init__(
        self, inner: Seeded | Program, retries: int, timeout: float | None, concurrency: int
    ) -> None:
        self.inner, self.name, self.unit = inner, inner.name, inner.unit
        parameters = parameters_of(inner.function) if isinstance(inner, Seeded) else None
        self._takes_rng = bool(parameters and parameters[0].name == "rng")
        self.__name__ = name_of(inner)
        self.retries, self.timeout, self.concurrency = retries, timeout, concurrency

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        found = self.inner(*args, **kwargs)
        return self._around(found) if isinstance(found, Program) else found

    def factory(self, given: Collection[str]) -> Callable[..., Self]:
        """What makes the same kind of model from the parameters that are `given`."""
        inner = self.inner
        make = inner if isinstance(inner, Program) else seeded_factory(inner.function, given)
        parameters = signature_of(make).parameters.values()
        return taking(parameters, lambda **values: self._around(make(**values)))

    @property
    def info(self) -> SamplerInfo:
        return replace(
            super().info,
            identity=self.full_name or self.inner.info.identity,
            notes=() if self._takes_rng else self.inner.info.notes,
            is_external=True,
            concurrency=self.concurrency,
            may_have_inputs=False,
        )

    @property
    def definition(self) -> dict[str, Any]:
        return self.inner.definition

    @property
    def schedule(self) -> Schedule:
        return replace(super().schedule, first=_FIRST_DRAWS if self.omits else 1)

    def refresh(self) -> None:
        if isinstance(self.inner, Program):
            self.inner.refresh()
        elif not _takes_at_most_a_seed(self.inner.function):
            raise _unfit(self.inner.function)

    def on(self, seed: int) -> str:
        return self.inner.on(seed) if isinstance(self.inner, Program) else ""

    def draw_one(self, seed: int, calls: Calls) -> Any:
        from mcstats.runtime.outside import pause

        for attempt in range(self.retries + 1):
            if attempt:
                # Jitter keeps calls that failed together from coming back together.
                wait = min(_FIRST_WAIT * _WAIT_GROWTH ** (attempt - 1), _LONGEST_WAIT)
                pause(wait * random.SystemRandom().uniform(0.5, 1), calls.check_clock)
                calls.spent.calls += 1
            try:
                return self._attempt(seed, calls)
            except OutOfTime:
                raise
            except MODEL_ERRORS as error:
                failure = error
        problem = failure.problem if isinstance(failure, DrawError) else raised(failure)
        if self.omits:
            return Failed(" ".join(problem.split())[:_LONGEST_PROBLEM])
        tries = f", at the last of {self.retries + 1} tries" if self.retries else ""
        raise DrawError(problem + tries) from (None if isinstance(failure, DrawError) else failure)

    def as_columns(self, calls: Calls, rows: list[Any]) -> Draws:
        if not self.omits:
            return super().as_columns(calls, rows)
        has_only_failed = not calls.example and all(isinstance(x, Failed) for x in rows)
        if has_only_failed and len(rows) >= _FIRST_DRAWS:
            problem = f"failed in each of its first {len(rows)} draws. It {rows[-1].problem}"
            raise DrawError(problem, len(rows) - 1)
        return super().as_columns(calls, with_gaps(rows, calls.example))

    def _attempt(self, seed: int, calls: Calls) -> Any:
        from mcstats.runtime.outside import answer_of

        if isinstance(self.inner, Program):
            return self.inner.draw_one(seed, calls)
        argument: Any = np.random.default_rng(seed) if self._takes_rng else seed
        call = functools.partial(self.inner.called, argument)
        return answer_of(call, is_async(self.inner.function), self.timeout, calls.check_clock)

    def _around(self, inner: Seeded | Program) -> Self:
        made = copy.copy(self)
        made.inner, made.name = inner, inner.name
        return made


@overload
def external(
    model: Callable[..., Any] | str | Sequence[str],
    *,
    retries: int = 0,
    timeout: float | None = None,
    concurrency: int = 1,
) -> External: ...
@overload
def external(
    *, retries: int = 0, timeout: float | None = None, concurrency: int = 1
) -> Callable[[Callable[..., Any]], External]: ...
def external(
    model: Any = ..., *, retries: int = 0, timeout: float | None = None, concurrency: int = 1
) -> Any:
    """Make a sampler of a model whose chance comes from outside, such as a call to a service.

    No call is made to check it, and a checkpoint keeps every answer. Draws count in the order in
    which they were started, so quick answers cannot crowd out slow ones.

    Parameters
    ----------
    model : callable, Program or command
        ``model()`` or ``model(seed)``, plain or ``async``; or a command, as `Program` takes it but
        with no need of ``{seed}``. It stays callable as before, and ``@mc.external(retries=2)``
        decorates a function.
    retries : int
        How many more times to try a call that raises an error or times out. The waits between
        tries grow from a tenth of a second to half a minute. If the last fails too, the run ends,
        or under ``missing="omit"`` leaves that draw out.
    timeout : float, optional
        The most seconds for one try. A program's is 600 by default.
    concurrency : int
        How many calls to make at once, up to 1,024. A plain function must then be thread-safe.

    Examples
    --------
    >>> import asyncio, random
    >>> import mcstats as mc
    >>> async def passes():
    ...     await asyncio.sleep(0.01)
    ...     return random.random() < 0.8
    >>> result = mc.estimate(mc.external(passes, retries=2, concurrency=16), n=200)
    >>> result.n, result.calls
    (200, 200)
    """
    retries = checks.whole("retries", retries, 0, MOST_RETRIES)
    timeout = None if timeout is None else checks.positive("timeout", timeout)
    concurrency = checks.whole("concurrency", concurrency, 1, MOST_WORKERS)
    if model is ...:
        return functools.partial(
            external, retries=retries, timeout=timeout, concurrency=concurrency
        )
    if isinstance(model, str | list | tuple):
        model = UnseededProgram(model)
    inner = model.inner if isinstance(model, External) else model
    if isinstance(inner, Program):
        program = copy.copy(inner)
        program.timeout, program.retries = timeout or inner.timeout, 0
        return External(program, retries or inner.retries, None, concurrency)
    if isinstance(inner, Seeded):
        return External(inner, retries, timeout, concurrency)
    if isinstance(inner, Sampler) or not callable(inner):
        raise _unfit(inner)
    return External(Seeded(inner), retries, timeout, concurrency)


def with_gaps(rows: list[Any], example: tuple[Any, ...]) -> list[Any]:
    """A draw that failed becomes a gap in every output that the others have."""
    answer = next((x for x in (*rows, *example) if not _is_lost(x)), None)
    gap = dict.fromkeys(answer) if type(answer) is dict else None
    return [gap if _is_lost(x) else x for x in rows]


def _is_lost(row: Any) -> bool:
    return row is None or isinstance(row, Failed)


def _takes_at_most_a_seed(function: Callable[..., Any]) -> bool:
    return bool(seed_parameter(function)) or accepts(function, 0) or accepts(function, 1)


def _unfit(function: object) -> ValueError:
    return ValueError(
        f"mc.external needs a function f() or f(seed), or a command; got {signature_text(function)}"
        ": fix any other arguments first, as in lambda: ask(prompt)"
    )

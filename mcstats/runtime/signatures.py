"""Reading a function's parameters. Nothing else calls `inspect.signature` on a user's code."""

import inspect
import sys
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

_HOW: dict[str, Any] = {}
if sys.version_info >= (3, 14):
    from annotationlib import Format

    # Annotations are now worked out when read, and may name what only a type checker imports.
    _HOW["annotation_format"] = Format.FORWARDREF


def signature_of(function: Any, *, follow_wrapped: bool = True) -> inspect.Signature:
    """A compiled function may have none, and is then taken to accept anything."""
    try:
        return inspect.signature(function, follow_wrapped=follow_wrapped, **_HOW)
    except ValueError:
        return _ANYTHING


def parameters_of(function: Any) -> list[inspect.Parameter] | None:
    """None if they are not known."""
    if not callable(function) or (signature := signature_of(function)) is _ANYTHING:
        return None
    return list(signature.parameters.values())


def accepts(function: object, count: int) -> bool:
    """Whether `function` can be called with `count` positional arguments, as far as it says."""
    try:
        signature_of(function, follow_wrapped=False).bind(*range(count))
    except TypeError:
        return False
    return True


def is_async(function: object) -> bool:
    """Whether it, or the object's ``__call__``, was defined by ``async def``."""
    return any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))


def taking(parameters: Iterable[inspect.Parameter], function: F) -> F:
    """`function`, which now says that it has these parameters."""
    function.__signature__ = inspect.Signature(list(parameters))  # type: ignore[attr-defined]
    return function


_ANYTHING = inspect.signature(lambda *args, **keywords: None)

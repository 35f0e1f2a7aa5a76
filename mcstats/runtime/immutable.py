"""Dataclasses that a run makes often."""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field,))
def immutable(cls: type[T]) -> type[T]:
    """Frozen for the type checker alone: a really frozen one takes four times as long to make."""
    return dataclass(eq=False)(cls)

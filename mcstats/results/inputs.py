"""What a result keeps of a model's inputs."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from mcstats.results.tables import Table
from mcstats.storage.records import Record


class _WhenRead:
    """A field that may be given as a function, which is then called when it is first read."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, record: object, owner: type | None = None) -> Any:
        if record is None:
            return dict  # which makes the default
        if callable(value := vars(record)[self.name]):
            value = vars(record)[self.name] = value()
        return value

    def __set__(self, record: object, value: Any) -> None:
        vars(record)[self.name] = value


_WHEN_READ: Any = _WhenRead()


@dataclass(frozen=True, eq=False)
class Inputs(Record):
    kind = "inputs"

    #: Each one's distribution, and three of its percentiles.
    table: Table
    #: Two inputs' names, and their rank correlation.
    correlations: list[tuple[Any, ...]]
    #: The uncertain inputs of the run's first draws, and the outputs that they gave.
    values: dict[str, NDArray[Any]] = _WHEN_READ
    outputs: dict[str, NDArray[Any]] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"values": self.values}  # and not the model that makes them

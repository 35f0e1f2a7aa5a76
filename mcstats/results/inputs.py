"""What a result keeps of a model's inputs."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from mcstats.results.tables import Table
from mcstats.storage.records import Record, when_read


@dataclass(frozen=True, eq=False)
class Inputs(Record):
    kind = "inputs"

    #: Each one's distribution, and three of its percentiles.
    table: Table = when_read()  # noqa: RUF009
    #: Two inputs' names, and their rank correlation.
    correlations: list[tuple[Any, ...]] = field(default_factory=list)
    #: The uncertain inputs of the run's first draws, and the outputs that they gave.
    values: dict[str, NDArray[Any]] = when_read()  # noqa: RUF009
    outputs: dict[str, NDArray[Any]] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, Any]:
        # These, and not the model that makes them.
        return vars(self) | {"table": self.table, "values": self.values}

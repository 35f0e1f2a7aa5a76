"""What a sampler is: all that a design or a result must know of where the draws came from."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, field
from enum import Enum
from functools import cached_property

from mcstats.runtime.immutable import immutable


class Dependence(Enum):
    """How a sampler's draws depend on one another, which decides the design of a run."""

    INDEPENDENT = "independent draws"
    #: Each row sums some whole cycles of a process, so a block's length is only roughly its size.
    CYCLES = "an mc.Process"
    #: Each block goes on from the one before.
    CHAIN = "an mc.Chain"
    #: Rows come in pairs.
    ANTITHETIC = "antithetic points"
    #: Rows take turns among the replicates.
    SOBOL = "Sobol points"


@immutable
class SamplerInfo:
    _: KW_ONLY
    #: What results and reports call the model.
    name: str = "the data"
    #: Its name with every parameter that is known, by which a checkpoint tells it apart.
    identity: str = ""
    #: The settings that shape its draws, which a resumed run cannot change.
    question: Mapping[str, object] = field(default_factory=dict)
    #: What `n` counts, in the plural.
    unit: str = "draws"
    #: How the draws are made, where there is more than one way; and sentences on that.
    engine: str | None = None
    notes: tuple[str, ...] = ()
    #: What a message calls it in a call of `replay`; None if the caller does not hold it.
    replayed_as: str | None = "sampler"

    dependence: Dependence = Dependence.INDEPENDENT
    #: The fewest draws that a run can have.
    fewest: int = 1
    #: Whether its model makes many independent draws in one call, which makes them cheap.
    is_vectorized: bool = False
    #: If its model is called for one draw at a time, the most calls that a draw takes; else 0.
    calls_per_draw: int = 0
    #: Whether its calls depend on what earlier ones in the block returned.
    is_adaptive: bool = False
    #: Whether its chance comes from outside, so that no call can be repeated or checked.
    is_external: bool = False
    #: How many calls may be made at once, on threads.
    concurrency: int = 1
    #: Whether a draw depends on its own number, and not on the block that it is in.
    is_numbered: bool = False
    #: Whether it hands its model an integer seed, and not a generator.
    is_seeded: bool = False
    #: Whether it is a function of inputs, or could be written as one: not a game or a chain.
    may_have_inputs: bool = False
    #: Whether it is a `Model`, whose results describe its inputs.
    has_named_inputs: bool = False
    #: Whether the draws are data that already exist.
    is_data: bool = False

    #: Of a game, the name that stands for all its endings.
    outcome: str | None = None
    #: The outputs that are sums over the steps of a game or a process.
    totals: tuple[str, ...] = ()
    #: The labels that are known never to count.
    impossible: tuple[str, ...] = ()
    #: Whether later blocks may hold labels that earlier ones did not list.
    open_labels: bool = False

    #: What to call each of its chains, if it has several; and their lengths, if they are data.
    chain_names: tuple[str, ...] = ()
    chain_sizes: tuple[int, ...] = ()
    #: The names of the models that share their random numbers, if there are several.
    rivals: tuple[str, ...] = ()
    #: Whether those may drop out. If not, each is compared with the first.
    is_race: bool = False

    @property
    def is_independent(self) -> bool:
        return self.dependence is Dependence.INDEPENDENT

    @property
    def is_paired(self) -> bool:
        return bool(self.rivals) and not self.is_race

    @cached_property
    def places(self) -> dict[str | None, int]:
        """Of the rivals."""
        return {name: place for place, name in enumerate(self.rivals)}

    @property
    def is_stateful(self) -> bool:
        """Whether each block needs the state after the last, so that they are drawn in turn."""
        return self.dependence is Dependence.CHAIN

    @property
    def has_exact_blocks(self) -> bool:
        """Whether a block adds its size to the run's `n`."""
        return self.dependence is not Dependence.CYCLES and not self.is_race

    @property
    def open_outputs(self) -> bool:
        """Whether later blocks may have outputs that earlier ones lacked."""
        return self.open_labels and self.dependence is Dependence.CYCLES

    @property
    def n_chains(self) -> int:
        return len(self.chain_names) or 1

    def require_independent(self, what: str, because: str) -> None:
        if not self.is_independent:
            raise ValueError(
                f"{what} needs independent draws, not {self.dependence.value}: {because}"
            )

    def chain_lengths(self, n: int) -> list[int]:
        """How many of a block's `n` rows each chain has. They follow one another."""
        each, rest = divmod(n, self.n_chains)
        return list(self.chain_sizes) or [each + 1] * rest + [each] * (self.n_chains - rest)

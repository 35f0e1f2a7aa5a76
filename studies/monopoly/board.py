"""The board, the cards and the house rules, as data. Squares count from 1, which is Go."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral

LONDON = (
    *("Go", "Old Kent Road", "Community Chest", "Whitechapel Road", "Income Tax"),
    *("King's Cross Station", "The Angel Islington", "Chance", "Euston Road", "Pentonville Road"),
    *("Jail", "Pall Mall", "Electric Company", "Whitehall", "Northumberland Avenue"),
    *("Marylebone Station", "Bow Street", "Community Chest", "Marlborough Street", "Vine Street"),
    *("Free Parking", "Strand", "Chance", "Fleet Street", "Trafalgar Square"),
    *("Fenchurch Street Station", "Leicester Square", "Coventry Street", "Water Works"),
    *("Piccadilly", "Go To Jail", "Regent Street", "Oxford Street", "Community Chest"),
    *("Bond Street", "Liverpool Street Station", "Chance", "Park Lane", "Super Tax", "Mayfair"),
)

GROUPS = {
    "brown": (2, 4),
    "light blue": (7, 9, 10),
    "pink": (12, 14, 15),
    "orange": (17, 19, 20),
    "red": (22, 24, 25),
    "yellow": (27, 28, 30),
    "green": (32, 33, 35),
    "dark blue": (38, 40),
    "stations": (6, 16, 26, 36),
    "utilities": (13, 29),
}

#: What a double can mean.
DOUBLES = {
    "nothing": "A double is like any other roll.",
    "add": "After a double the player rolls again, up to three rolls, and moves once by their "
    "sum. Three doubles go straight to Jail.",
    "add-second": "One double changes nothing, two move by the sum of both, and three go "
    "straight to Jail.",
    "again": "Every roll is a turn of its own. A third double in a row goes to Jail, and being "
    "sent to Jail clears the run of doubles.",
    "again-through-jail": "Every roll is a turn of its own. A third double in a row goes to "
    "Jail, and only that or another roll clears the run of doubles.",
}


@dataclass(frozen=True)
class Card:
    """A card that moves the player, in just one of these ways.

    Attributes
    ----------
    name : str
    to : int, optional
        Go to this square.
    nearest : sequence of int, optional
        Go forward to the next of these.
    back : int, optional
        Go back this many squares.
    take_chance : bool
        Play a Chance card from here.
    """

    name: str
    to: int | None = None
    nearest: Sequence[int] = ()
    back: int | None = None
    take_chance: bool = False

    def __post_init__(self) -> None:
        ways = (self.to is not None, len(self.nearest) > 0, self.back is not None, self.take_chance)
        if sum(ways) != 1:
            raise ValueError(
                f"the card {self.name!r} needs just one of to, nearest, back and take_chance"
            )
        if self.back is not None and not isinstance(self.back, Integral):
            raise ValueError(f"the card {self.name!r} must go back a whole number of squares")

    def leads(self, square: int, squares: int) -> int:
        """Where it takes a player from `square`, on a board of so many `squares`."""
        if self.nearest:
            return min(self.nearest, key=lambda ahead: (ahead - square - 1) % squares)
        return self.to or (square - 1 - (self.back or 0)) % squares + 1


@dataclass(frozen=True)
class Rules:
    """A board and how to play on it. Change one with `dataclasses.replace`.

    Attributes
    ----------
    names : sequence of str
        Each square's name, from Go.
    groups : dict
        The squares of each colour.
    jail : int
    go_to_jail : int, optional
        The square that sends a player to Jail.
    chance_squares, chest_squares : sequence of int
    chance_cards, chest_cards : sequence of Card
        The rest of a deck of `deck_size` leaves the player in place. Cards are put back.
    doubles : str
        A key of `DOUBLES`.
    ends_only : bool
        If true, the player obeys each square until at rest, and only that square counts. If not,
        a turn checks Chance, the chest and Go To Jail once each, and every landing counts.
    """

    names: Sequence[str] = LONDON
    groups: Mapping[str, Sequence[int]] = field(default_factory=lambda: GROUPS)
    jail: int = 11
    go_to_jail: int | None = None
    chance_squares: Sequence[int] = ()
    chest_squares: Sequence[int] = ()
    chance_cards: Sequence[Card] = ()
    chest_cards: Sequence[Card] = ()
    deck_size: int = 16
    doubles: str = "nothing"
    ends_only: bool = False

    def __post_init__(self) -> None:
        if self.doubles not in DOUBLES:
            raise ValueError(f"doubles must be one of {', '.join(DOUBLES)}; got {self.doubles!r}")
        self._check_on_board("jail", [self.jail])
        self._check_on_board("go_to_jail", [] if self.go_to_jail is None else [self.go_to_jail])
        self._check_on_board("chance_squares", self.chance_squares)
        self._check_on_board("chest_squares", self.chest_squares)
        for name, squares in self.groups.items():
            self._check_on_board(f"the group {name!r}", squares)
        for deck in (self.chance_cards, self.chest_cards):
            if not all(isinstance(card, Card) for card in deck):
                raise ValueError("a deck must be a list of Card")
            if self.deck_size < max(len(deck), 1):
                raise ValueError(f"a deck_size of {self.deck_size} cannot hold {len(deck)} cards")
            for card in deck:
                targets = card.nearest if card.to is None else [card.to]
                self._check_on_board(f"the card {card.name!r}", targets)
        if loop := self._loop():
            names = " then ".join(map(repr, loop))
            raise ValueError(f"these cards can send a player round for ever: {names}")

    def _check_on_board(self, what: str, squares: Sequence[int]) -> None:
        for square in squares:
            if not isinstance(square, Integral) or not 1 <= square <= len(self.names):
                raise ValueError(
                    f"{what} points off the board, to {square!r}: the squares are 1 to "
                    f"{len(self.names)}"
                )

    def _loop(self) -> list[str]:
        """The names of some cards that can follow one another without end, if there are any."""
        if redraws := [card.name for card in self.chance_cards if card.take_chance]:
            return redraws[:1]
        cleared: set[int] = set()

        def explore(square: int, path: dict[int, str]) -> list[str]:
            if square in path:
                return list(path.values())[list(path).index(square) :]
            for name, following in [] if square in cleared else self._ways_on(square):
                if following != square and (found := explore(following, path | {square: name})):
                    return found
            cleared.add(square)
            return []

        starts = [*self.chance_squares, *self.chest_squares] if self.ends_only else []
        return next(filter(None, (explore(square, {}) for square in starts)), [])

    def _ways_on(self, square: int) -> list[tuple[str, int]]:
        cards = list(self.chest_cards) if square in self.chest_squares else []
        if square in self.chance_squares or any(card.take_chance for card in cards):
            cards += self.chance_cards
        ways = [(x.name, x.leads(square, len(self.names))) for x in cards if not x.take_chance]
        return ways + ([("Go To Jail", self.jail)] if square == self.go_to_jail else [])

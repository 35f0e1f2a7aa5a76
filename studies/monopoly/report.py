"""The report's sections. Every conclusion is worked out from the run's own figures."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import mcstats as mc
from studies.monopoly.board import DOUBLES, Card, Rules
from studies.monopoly.squares import Square, places, ranked

TITLE = "Where does a Monopoly player land?"

_ENGINES = {
    "table": "the table engine, which takes a whole turn for each random number",
    "rolls": "the rolls engine, which plays one player from Go and rolls every die",
}
_JAIL = 11


def headline(result: mc.Result, squares: list[Square]) -> str:
    top = ranked(squares)[0]
    rivals = places(top, squares)[1] - 1
    doubt = f", though {rivals} other squares cannot be told from it" if rivals else ""
    doubt = doubt.replace(" 1 other squares", " one other square")
    value, low, high = _percentages(top)
    unfinished = "" if result.stop_reason in ("tolerance", "n") else " The run is unfinished."
    return (
        f"{top.name} has the most landings{doubt}: {value} of them "
        f"({100 * result.confidence_level:.6g}% interval {low} to {high}), from {result.n:,} "
        f"turns.{unfinished}"
    )


def beside_exact(squares: list[Square]) -> str:
    missed = [f"{x.square} ({x.name})" for x in squares if not x.covers]
    if missed:
        return f"The exact share is outside the interval for square {', '.join(missed)}."
    return f"All {len(squares)} intervals hold their exact share."


def rules(name: str, rules: Rules, sides: int) -> mc.Section:
    counted = (
        "Only the square on which a turn ends counts as a landing."
        if rules.ends_only
        else "A landing is the square that the dice reach, and each other square to which a card "
        "or Go To Jail then moves the player."
    )
    jail = f" Square {rules.go_to_jail} sends the player to Jail." if rules.go_to_jail else ""
    parts: list[Any] = [
        f"These are the rules named {name}. One player starts on Go, and moves by two dice of "
        f"{sides} sides. There is no money, and no stay in Jail.{jail} {DOUBLES[rules.doubles]}",
        f"{counted} A square's share is its landings over all landings.",
    ]
    cards = [
        *_deck("Chance", rules.chance_squares, rules.chance_cards),
        *_deck("Community Chest", rules.chest_squares, rules.chest_cards),
    ]
    if cards:
        parts += [
            f"A deck has {rules.deck_size} cards, each put back once drawn. These move the player.",
            mc.Table(["deck", "on_squares", "card", "copies"], cards),
        ]
    return mc.Section("The rules", parts)


def shares(result: mc.Result, squares: list[Square]) -> mc.Section:
    percentages, texts = _around_the_board(squares)
    return mc.Section(
        "Share by square",
        [
            f"The turns came from {_ENGINES[result.engine or '']}. They were cut into independent "
            "cycles from one square back to it, so no warm-up was needed.",
            _profile("Each square's share, with its interval and its exact value.", squares),
            f"{beside_exact(squares)} The exact shares come from solving the rules as a Markov "
            f"chain. Honest intervals miss one or more in {100 * (1 - result.confidence_level):.3g}"
            "% of runs at most.",
            mc.Figure(
                "heat_map",
                "The board, from Go at the bottom right: each square's number and share.",
                percentages,
                {"texts": texts, "label": "share of landings, %"},
                height=5.4,
            ),
        ],
    )


def ranking_table(squares: list[Square], most: int | None = None) -> mc.Table:
    def place(square: Square) -> str:
        best, worst = places(square, squares)
        return str(best) if best == worst else f"{best} to {worst}"

    rows = [(place(x), x.square, x.name, x.value, x.low, x.high, x.exact) for x in ranked(squares)]
    return mc.Table(["place", "square", "name", "value", "low", "high", "exact"], rows[:most])


def ranking(squares: list[Square]) -> mc.Section:
    spans = [places(square, squares) for square in ranked(squares)]
    certain = [str(best) for best, worst in spans if best == worst]
    verdict = (
        f"This run settles {len(certain)} of the {len(squares)} places: {', '.join(certain)}."
        if certain
        else "This run settles no place for certain."
    )
    return mc.Section(
        "The ranking",
        [
            f"{verdict} Where a square's interval overlaps others, the table gives the range of "
            "places that it could have. The ranges all hold at once, as the intervals do.",
            ranking_table(squares),
        ],
    )


def groups(rules: Rules, squares: list[Square]) -> mc.Section:
    rows: list[Any] = []
    for name, members in rules.groups.items():
        own = [squares[number - 1] for number in members]
        totals = [
            sum(getattr(x, field) for x in own) for field in ("value", "low", "high", "exact")
        ]
        rows.append((name, len(own), *totals, totals[0] / len(own)))
    rows.sort(key=lambda row: -row[2])
    table = mc.Table(["group", "squares", "value", "low", "high", "exact", "per_square"], rows)
    clear = "" if rows[0][3] > max(row[4] for row in rows[1:]) else ", though not for certain"
    return mc.Section(
        "Colour groups",
        [
            f"The group with the most landings is {rows[0][0]}{clear}. Square for square, the "
            f"estimate is highest for {max(rows, key=lambda row: row[-1])[0]}. A group's interval "
            "is the sum of its squares', so it holds whenever theirs do.",
            table,
        ],
    )


def stages_table(stages: dict[str, list[Square]]) -> mc.Table:
    rows = []
    for (_, before), (name, after) in pairwise([("", []), *stages.items()]):
        jail, moved = after[_JAIL - 1], _clear_changes(before, after)
        rows.append((name, jail.value, jail.low, jail.high, jail.exact, moved))
    return mc.Table(["rules", "value", "low", "high", "exact", "largest_clear_changes"], rows)


def stages(stages: dict[str, list[Square]]) -> mc.Section:
    changes = [
        [100 * (new.value - old.value) for old, new in zip(before, after, strict=True)]
        for before, after in pairwise(stages.values())
    ]
    options = {
        "rows": list(stages)[1:],
        "columns": [str(square) for square in range(1, len(changes[0]) + 1)],
        "along": "square",
        "label": "change in share, points",
        "centred": True,
    }
    return mc.Section(
        "What each rule changes",
        [
            "Each stage adds one rule to those above it. The table gives Jail's share, and the "
            "squares that moved most, in percentage points, among those whose intervals before "
            "and after do not overlap.",
            stages_table(stages),
            mc.Figure("heat_map", "Each stage's shares, less those before it.", changes, options),
        ],
    )


def cross_check(engine: str, check: mc.Result, squares: list[Square]) -> mc.Section:
    chance = "" if all(x.covers for x in squares) else " Chance can do that: try another seed."
    return mc.Section(
        "The roll-by-roll cross-check",
        [
            "The table engine and the exact answer are derived from one listing of the rules, and "
            "would share any mistake in it. The rolls engine uses no listing. As a check, "
            f"{check.n:,} more turns came from {_ENGINES[engine]}.",
            _profile("The check's shares, beside the exact ones.", squares, check),
            beside_exact(squares) + chance,
        ],
    )


def _profile(caption: str, squares: list[Square], result: mc.Result | None = None) -> mc.Figure:
    exact = {x.square: x.exact for x in squares}
    options = {"exact": exact, "along": "square", "label": "share of landings", "top": 0.06}
    return mc.Figure("profile", caption, result, options)


def _deck(name: str, squares: Sequence[int], cards: Sequence[Card]) -> list[tuple[Any, ...]]:
    where = ", ".join(map(str, squares))
    return [(name, where, *each) for each in Counter(card.name for card in cards).items()]


def _percentages(square: Square) -> list[str]:
    """Its share and interval, to the second digit of the half-width."""
    half_width = 50 * (square.high - square.low)
    decimals = max(1 - int(f"{half_width:.1e}".partition("e")[2]), 0)
    return [f"{100 * x:.{decimals}f}%" for x in (square.value, square.low, square.high)]


def _around_the_board(squares: list[Square]) -> tuple[list[list[Any]], list[list[Any]]]:
    side = len(squares) // 4
    values: list[list[Any]] = [[None] * (side + 1) for _ in range(side + 1)]
    texts: list[list[Any]] = [[None] * (side + 1) for _ in range(side + 1)]
    for index, square in enumerate(squares):
        edge, along = divmod(index, side)
        y, x = [(side, side - along), (side - along, 0), (0, along), (along, side)][edge]
        values[y][x] = 100 * square.value
        texts[y][x] = f"{square.square}\n{100 * square.value:.2f}%"
    top = [f"{x.square}  {x.name}" for x in ranked(squares)[:5]]
    texts[side // 2][side // 2] = "\n".join(["Most landings:", *top])
    return values, texts


def _clear_changes(before: list[Square], after: list[Square]) -> str:
    if not before:
        return ""
    changes = [
        (new.value - old.value, new)
        for old, new in zip(before, after, strict=True)
        if new.low > old.high or new.high < old.low
    ]
    changes.sort(key=lambda change: -abs(change[0]))
    return ", ".join(f"{x.name} {100 * by:+.2f}" for by, x in changes[:2]) or "none"

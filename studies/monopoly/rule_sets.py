"""The named rules: ten stages that each add to the last, and three with published answers."""

from __future__ import annotations

from dataclasses import replace

from studies.monopoly.board import GROUPS, LONDON, Card, Rules


def _to(*squares: int) -> tuple[Card, ...]:
    return tuple(Card(f"Go to {LONDON[square - 1]}", to=square) for square in squares)


_TAKE_CHANCE = Card("Take a Chance card", take_chance=True)
_UTILITY = Card("Go forward to the next utility", nearest=GROUPS["utilities"])
_STATION = Card("Go forward to the next station", nearest=GROUPS["stations"])
_BACK_THREE = Card("Go back three squares", back=3)

# The stages follow practical 6 of Jumping Rivers' R course, jrProgramming.
_board = Rules()
_one_chest = replace(_board, chest_squares=(3,), chest_cards=_to(1, 11))
_all_chests = replace(_one_chest, chest_squares=(3, 18, 34))
_old_kent_road = replace(_all_chests, chest_cards=_to(1, 11, 2))
_go_to_jail = replace(_old_kent_road, go_to_jail=31)
_chance = replace(_go_to_jail, chance_squares=(8, 23, 37), chance_cards=_to(1, 25, 12, 11, 16, 40))
_chest_to_chance = replace(_chance, chest_cards=(*_chance.chest_cards, _TAKE_CHANCE))
_nearest_utility = replace(_chest_to_chance, chance_cards=(*_chance.chance_cards, _UTILITY))
_back_three = replace(_nearest_utility, chance_cards=(*_nearest_utility.chance_cards, _BACK_THREE))
_doubles = replace(_back_three, doubles="add")

STAGES = {
    "board": _board,
    "one-chest": _one_chest,
    "all-chests": _all_chests,
    "old-kent-road": _old_kent_road,
    "go-to-jail": _go_to_jail,
    "chance": _chance,
    "chest-to-chance": _chest_to_chance,
    "nearest-utility": _nearest_utility,
    "back-three": _back_three,
    "doubles": _doubles,
}

#: What each stage adds to the one before.
ADDS = {
    "board": "the dice alone move the player",
    "one-chest": "square 3 is a Community Chest, with cards to Go and to Jail",
    "all-chests": "squares 18 and 34 are Community Chests too",
    "old-kent-road": "a Community Chest card goes to Old Kent Road",
    "go-to-jail": "square 31 sends the player to Jail",
    "chance": "squares 8, 23 and 37 are Chance, with six cards that move the player",
    "chest-to-chance": "a Community Chest card takes a Chance card",
    "nearest-utility": "a Chance card goes forward to the next utility",
    "back-three": "a Chance card goes back three squares",
    "doubles": "a double rolls again, and three doubles go to Jail",
}

# Truman Collins' US rules, leaving jail at once. The squares keep their London names.
_collins = replace(
    _chance,
    chest_cards=_to(1, 11),
    chance_cards=(*_to(1, 12, 25, 40, 6, 11), _STATION, _STATION, _UTILITY, _BACK_THREE),
    doubles="again",
    ends_only=True,
)

RULE_SETS = STAGES | {
    "jrprogramming": replace(_doubles, doubles="add-second"),
    "collins": _collins,
    "euler84": replace(_collins, doubles="again-through-jail"),
}

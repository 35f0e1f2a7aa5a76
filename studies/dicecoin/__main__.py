"""``python -m studies.dicecoin``"""

import argparse
import sys
from collections.abc import Sequence
from typing import Any

from mcstats import cli
from studies.dicecoin.study import study

EXAMPLES = """\
  python -m studies.dicecoin --tol 0.01
  python -m studies.dicecoin --coins 10 --players 3 --rtol 0.001 --no-report
  python -m studies.dicecoin --rules mine.py:game --tol 0.05
  python -m studies.dicecoin --n 10000 --seed 1 --save-games games.csv"""


class _Given(argparse.Action):
    """Notes that an option was typed, since a user's own rules have defaults of their own."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option: Any = None) -> None:
        setattr(namespace, self.dest, values)
        namespace.given = (*namespace.given, self.dest)


def main(argv: Sequence[str] | None = None) -> int:
    parser = cli.parser(
        "python -m studies.dicecoin",
        "How many cycles does a game of Dice and Coin last?",
        tol=0.01,
        out="reports/dicecoin",
        examples=EXAMPLES,
    )
    game = parser.add_argument_group("the game")
    game.add_argument(
        "--rules",
        metavar="FILE:NAME",
        help="your own rules, as in mine.py:game: an mc.Game, or a function that returns one",
    )
    parser.set_defaults(given=())
    counted: dict[str, Any] = {"type": cli.count, "action": _Given}
    game.add_argument("--coins", **counted, default=4, help="for each player (default: 4)")
    game.add_argument("--pot", **counted, default=2, help="at the start (default: 2)")
    game.add_argument("--players", **counted, default=2, help="(default: 2)")
    game.add_argument(
        "--engine",
        choices=["table", "rolls"],
        default="table",
        help="table takes many cycles for each random number; rolls rolls every die",
    )
    game.add_argument(
        "--save-games",
        type=cli.draws_file,
        metavar="FILE",
        help="write the run's games to a .csv, .csv.gz or .parquet file",
    )
    cli.add_replicate_options(parser)
    return cli.run(parser, study, argv)


if __name__ == "__main__":
    sys.exit(main())

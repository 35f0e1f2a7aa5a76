"""``python -m studies.dicecoin``"""

import sys
from collections.abc import Sequence

from mcstats import cli
from studies.dicecoin.study import study

EXAMPLES = """\
  python -m studies.dicecoin --tol 0.01
  python -m studies.dicecoin --coins 10 --players 3 --rtol 0.001 --no-report
  python -m studies.dicecoin --n 10000 --seed 1 --save-games games.csv"""


def main(argv: Sequence[str] | None = None) -> int:
    parser = cli.parser(
        "python -m studies.dicecoin",
        "How many cycles does a game of Dice and Coin last?",
        tol=0.01,
        out="reports/dicecoin",
        examples=EXAMPLES,
    )
    game = parser.add_argument_group("the game")
    game.add_argument("--coins", type=cli.count, default=4, help="for each player (default: 4)")
    game.add_argument("--pot", type=cli.count, default=2, help="at the start (default: 2)")
    game.add_argument("--players", type=cli.count, default=2, help="(default: 2)")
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

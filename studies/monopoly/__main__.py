"""``python -m studies.monopoly``"""

import sys
from collections.abc import Sequence

from mcstats import cli
from studies.monopoly import RULE_SETS
from studies.monopoly.study import study

EXAMPLES = """\
  python -m studies.monopoly --tol 0.0001
  python -m studies.monopoly --rules collins --sides 4 --no-report
  python -m studies.monopoly --stages --engine rolls --n 100000"""


def main(argv: Sequence[str] | None = None) -> int:
    parser = cli.parser(
        "python -m studies.monopoly",
        "On which squares does a Monopoly player land most? --n counts turns.",
        tol=0.0001,
        out="reports/monopoly",
        examples=EXAMPLES,
    )
    game = parser.add_argument_group("the game")
    game.add_argument(
        "--rules",
        default="doubles",
        metavar="NAME",
        help=f"one of {', '.join(RULE_SETS)} (default: doubles)",
    )
    game.add_argument("--sides", type=cli.count, default=6, help="of each die (default: 6)")
    game.add_argument(
        "--engine",
        choices=["table", "rolls"],
        default="table",
        help="table moves thousands of players at once; rolls plays one from Go, die by die",
    )
    game.add_argument(
        "--stages", action="store_true", help="also run the ten stages that build up the rules"
    )
    return cli.run(parser, study, argv)


if __name__ == "__main__":
    sys.exit(main())

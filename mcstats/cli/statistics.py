"""The options that say what to estimate, and tolerances by name."""

import argparse
import re
from typing import Any

from mcstats.naming.parser import Query, checked_statistic

_OF_ONE = re.compile(r"([^=]*?[^<>=])=(?!=[^=])(.*)")  # and not the = of >=, <= or ==


def add_statistics(group: Any, *, ratios: bool = True, joint: bool = True) -> None:
    group.add_argument(
        "--statistics",
        nargs="+",
        action=_Statistics,
        metavar="NAME",
        help="of every output, such as mean std 95%% 'shortfall 99%%' '> 240'; or of one, as "
        "OUTPUT=NAME,NAME",
    )
    if ratios:
        group.add_argument(
            "--ratio",
            dest="ratios",
            action=_Ratio,
            metavar="NAME=A/B",
            help="the total of output A over that of B; may be repeated",
        )
    if joint:
        group.add_argument(
            "--joint",
            action=argparse.BooleanOptionalAction,
            help="whether the targets' intervals hold all at once, or each on its own",
        )


class NamedTolerance(argparse.Action):
    """One number, or ``NAME=NUMBER`` any number of times."""

    def __call__(self, parser: Any, namespace: Any, text: Any, option: Any = None) -> None:
        name, equals, number = text.rpartition("=")
        try:
            value = float(number)
        except ValueError:
            problem = f"must be a number or NAME=NUMBER, got {text!r}"
            raise argparse.ArgumentError(self, problem) from None
        before = getattr(namespace, self.dest)
        if before is not None and isinstance(before, dict) != bool(equals):
            raise argparse.ArgumentError(
                self, "takes one number, or NAME=NUMBER for each: not both"
            )
        setattr(namespace, self.dest, (before or {}) | {name.strip(): value} if equals else value)


class _Statistics(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, words: Any, option: Any = None) -> None:
        found = getattr(namespace, self.dest)
        for word in words:
            if "," not in word and not _OF_ONE.fullmatch(word):
                query = Query.parse(word).as_percentile  # such as "wait > 2", as --target has it
                if query.names and query.statistic:
                    word = f"{query.names[0]}={query.statistic}"
            of_one = _OF_ONE.fullmatch(word)
            names = (of_one[2] if of_one else word).split(",")
            try:
                names = [str(checked_statistic(name)) for name in names]
            except ValueError as error:
                raise argparse.ArgumentError(self, str(error)) from None
            if found is not None and isinstance(found, dict) != bool(of_one):
                problem = "takes names for every output, or OUTPUT=NAME for each: not both"
                raise argparse.ArgumentError(self, problem)
            if of_one:
                found, output = found or {}, of_one[1].strip()
                found[output] = [*found.get(output, ()), *names]
            else:
                found = [*(found or ()), *names]
        setattr(namespace, self.dest, found)


class _Ratio(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, text: Any, option: Any = None) -> None:
        if not (match := re.fullmatch(r"([^=]+)=([^/]+)/([^/]+)", text)):
            raise argparse.ArgumentError(self, f"must be NAME=A/B, got {text!r}")
        name, *pair = (part.strip() for part in match.groups())
        setattr(namespace, self.dest, (getattr(namespace, self.dest) or {}) | {name: tuple(pair)})

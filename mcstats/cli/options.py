"""The options that the commands share."""

import argparse
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from mcstats.cli.statistics import NamedTolerance
from mcstats.runtime import checks
from mcstats.runtime.text import printable

EXIT_CODES = """exit codes:
  0 done, 1 the model failed, 2 bad input, 3 not converged, 130 interrupted"""


class Parser(argparse.ArgumentParser):
    """Reports bad input in one line, and takes no abbreviations, which new options would break."""

    def __init__(self, **settings: Any) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(allow_abbrev=False, formatter_class=formatter, **settings)
        # Let "--tol -1e-3" through to the check that says what is wrong with it.
        self._negative_number_matcher = re.compile(r"-(\.?\d|inf)")

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {printable(message)}\n")


def parser(
    prog: str, description: str, *, tol: float, out: str, examples: str = ""
) -> argparse.ArgumentParser:
    """A parser with the shared options, whose default tolerance is `tol` and folder is `out`.

    Examples
    --------
    >>> from mcstats import cli
    >>> parser = cli.parser("wait", "The mean wait.", tol=0.05, out="reports/wait")
    >>> _ = parser.add_argument("--rate", type=float, default=1.0)
    >>> args = parser.parse_args(["--rate", "2", "--max-n", "1e6"])
    >>> args.rate, args.max_n
    (2.0, 1000000)
    """
    made = Parser(prog=prog, description=description, epilog=epilog(examples))
    add_stopping_options(made, tol)
    add_worker_options(made)
    add_output_options(made, out)
    return made


def epilog(examples: str) -> str:
    return f"examples:\n{examples}\n\n{EXIT_CODES}" if examples else EXIT_CODES


def add_stopping_options(parser: argparse.ArgumentParser, default_tol: float | None) -> None:
    """A study has a `default_tol`, and takes only plain numbers. Without, names may be given."""
    group = parser.add_argument_group("when to stop")
    if default_tol is None:
        add_named_tolerances(group, "the half-width to reach")
    else:
        explained = f"the half-width to reach (default: {default_tol:g})"
        group.add_argument("--tol", type=float, help=explained)
        group.add_argument("--rtol", type=float, help="the same, as a share of the estimate")
    group.add_argument("--n", type=count, help="a fixed number of draws, in place of a tolerance")
    group.add_argument("--max-n", type=count, metavar="N", help="the most draws (default: 1e10)")
    add_max_time(group)
    parser.set_defaults(default_tol=default_tol)


def add_named_tolerances(group: Any, explained: str) -> None:
    shared = {"action": NamedTolerance, "metavar": "[NAME=]NUMBER"}
    group.add_argument("--tol", help=f"{explained}; with a NAME, it may be repeated", **shared)
    group.add_argument("--rtol", help="the same, as a share of the estimate", **shared)


def add_max_time(group: Any) -> None:
    group.add_argument(
        "--max-time", type=float, metavar="SECONDS", help="the most time to simulate"
    )


def add_worker_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("big runs")
    group.add_argument("--workers", type=count, metavar="N", help="processes; -1 for every core")
    group.add_argument("--scheduler", metavar="ADDRESS", help="of a Dask cluster to draw on")
    group.add_argument(
        "--checkpoint", type=Path, metavar="FILE", help="save here as it goes, and resume from here"
    )
    group.add_argument(
        "--allow-edits", action="store_true", help="resume although the model has been edited"
    )


def add_output_options(
    parser: argparse.ArgumentParser, out: str | Callable[[argparse.Namespace], Path]
) -> None:
    """`out` is the report's default folder, or a function from the other arguments to that."""
    group = parser.add_argument_group("results")
    group.add_argument("--seed", type=count, help="repeats a run (default: a fresh one)")
    group.add_argument(
        "--confidence", type=float, default=0.95, metavar="LEVEL", help="(default: 0.95)"
    )
    add_report_options(group, out, out if isinstance(out, str) else "under reports/")


def add_report_options(group: Any, out: Any, shown: str) -> None:
    explained = f"the report's folder (default: {shown})"
    group.add_argument("--out", type=Path, default=out, metavar="DIR", help=explained)
    group.add_argument("--no-report", action="store_true", help="the estimate alone, and no report")
    group.add_argument(
        "--json", action="store_true", help="print the results as JSON, and nothing else"
    )


def add_replicate_options(parser: argparse.ArgumentParser) -> None:
    """Add ``--sizes`` (None unless given) and ``--replicates``, for `mcstats.replicate_study`.

    Examples
    --------
    >>> from mcstats import cli
    >>> parser = cli.parser("wait", "The mean wait.", tol=0.05, out="reports/wait")
    >>> cli.add_replicate_options(parser)
    >>> parser.parse_args(["--sizes", "10", "1e3"]).sizes
    [10, 1000]
    """
    group = parser.add_argument_group("replicate study")
    group.add_argument(
        "--sizes",
        nargs="+",
        type=_sizes,
        action=_Flatten,
        metavar="N",
        help="the draws in a replicate, as in 10 100 1000 (default: 10 to 1000000)",
    )
    group.add_argument(
        "--replicates", type=_replicates, default=40, metavar="R", help="at each size (default: 40)"
    )


def count(text: str) -> int:
    """An option's type for a whole number, which may be written 1000000, 1,000,000 or 1e6.

    Examples
    --------
    >>> from mcstats import cli
    >>> cli.count("1e6"), cli.count("2,500")
    (1000000, 2500)
    """
    digits = text.replace(",", "") if re.fullmatch(r"\d{1,3}(,\d{3})+", text) else text
    for parse in (int, float):
        try:
            if (number := parse(digits)) == int(number):
                return int(number)
        except (ValueError, OverflowError):
            continue
    raise argparse.ArgumentTypeError(f"must be a whole number, got {text!r}")


def draws_file(text: str) -> Path:
    """An option's type for a file that `mcstats.save_draws` can write.

    Examples
    --------
    >>> from mcstats import cli
    >>> parser = cli.parser("wait", "The mean wait.", tol=0.05, out="reports/wait")
    >>> _ = parser.add_argument("--save", type=cli.draws_file)
    >>> parser.parse_args(["--save", "waits.csv"]).save.name
    'waits.csv'
    """
    from mcstats.engine.frames import check_draws_file

    try:
        return check_draws_file(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _sizes(text: str) -> list[int]:
    # No size is written with a leading zero, so 10,000 is one size and 10,100 is two.
    parts = [text] if re.fullmatch(r"\d{1,3}(,0\d\d)+", text) else text.split(",")
    return [_within("each size", part, 2, 10**10) for part in parts if part]


def _replicates(text: str) -> int:
    return _within("the number", text, 2, 100_000)


def _within(name: str, text: str, least: int, most: int) -> int:
    try:
        return checks.whole(name, count(text), least, most)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


class _Flatten(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, values: Any, option: Any = None) -> None:
        if not any(values):
            raise argparse.ArgumentError(self, "needs at least one size")
        setattr(namespace, self.dest, sorted({size for sizes in values for size in sizes}))

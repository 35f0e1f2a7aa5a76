"""Running named sections, and putting each one's table in the page that shows it."""

import argparse
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from benchmarks.repeats import QUICK

ROOT = Path(__file__).parents[1]

#: A section yields its headings, then its rows.
Rows = Iterable[Sequence[object]]


def main(description: str | None, sections: dict[str, Callable[[], Rows]]) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(sections)} (default: all)")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--write", action="store_true", help="put the tables in the docs")
    mode.add_argument("--quick", action="store_true", help="two runs a cell, to see that all work")
    args = parser.parse_args()
    os.environ[QUICK] = "1" if args.quick else ""
    if unknown := set(args.sections) - set(sections):
        parser.error(f"there is no section {unknown.pop()!r}")
    for name in args.sections or sections:
        began, lines = time.monotonic(), []
        print(f"\n{name}\n")
        for row in sections[name]():
            line = "| " + " | ".join(map(str, row)) + " |"
            lines.append(line if lines else f"{line}\n|{'---|' * len(row)}")
            print(lines[-1], flush=True)
        print(f"({time.monotonic() - began:.0f} s)", file=sys.stderr)
        if args.write:
            _write(name, "\n".join(lines))


def _write(name: str, table: str) -> None:
    between = re.compile(f"(<!-- table: {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    for page in [*ROOT.glob("docs/*.md"), *ROOT.glob("benchmarks/*.md")]:
        if between.search(text := page.read_text()):
            page.write_text(between.sub(lambda found: f"{found[1]}{table}\n{found[2]}", text))
            return
    raise SystemExit(f"no page has a place for the table {name!r}")

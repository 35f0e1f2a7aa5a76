"""The subcommands that simulate nothing: ``list`` and ``report``."""

import inspect
import json
from argparse import Namespace
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from mcstats.cli.process import stdout_to_stderr
from mcstats.runtime.errors import raised
from mcstats.runtime.signatures import signature_of
from mcstats.runtime.text import printable
from mcstats.runtime.version import RESULTS_FORMAT
from mcstats.samplers import registry
from mcstats.samplers.base import stable_text


def list_samplers(args: Namespace) -> None:
    with stdout_to_stderr():  # a plug-in may print as it loads
        samplers = [_described(name) for name in registry.registered_names()]
    if args.json:
        print(json.dumps({"format": RESULTS_FORMAT, "samplers": samplers}, indent=2))
        return
    for x in samplers:
        listed = (
            k if default is None else f"{k}={default}" for k, default in x["parameters"].items()
        )
        print(printable(x["name"] + ("" if x["error"] else f"({', '.join(listed)})")))
        print("    " + printable(f"Broken: {x['error']}" if x["error"] else x["summary"]))


def _described(name: str) -> dict[str, Any]:
    """Defaults are given as Python would write them, and as None where there is none."""
    try:
        factory = registry.find_factory(name)
        parameters = signature_of(factory).parameters
    except Exception as error:
        problem = str(error) if error.__cause__ else f"it is no factory, and {raised(error)}"
        return {"name": name, "summary": "", "parameters": {}, "error": problem}
    defaults = {
        k: None if x.default is x.empty else stable_text(x.default) for k, x in parameters.items()
    }
    summary = (inspect.getdoc(factory) or "").partition("\n")[0].replace("``", "")
    return {"name": name, "summary": summary, "parameters": defaults, "error": None}


def report_again(args: Namespace) -> None:
    try:
        _report_again(args)
    except (TypeError, LookupError, AttributeError, ArithmeticError, AssertionError) as error:
        # Nothing is run here but on the file's data, whose parts may not fit one another.
        raise ValueError(f"{args.results} is damaged: making its report {raised(error)}") from None


def _report_again(args: Namespace) -> None:
    from mcstats.reporting.folder import report
    from mcstats.reporting.stored import RESULTS_FILE, load, to_json

    result = load(args.results)
    source: Path = args.results / RESULTS_FILE if args.results.is_dir() else args.results
    is_in_report = source.name == RESULTS_FILE and "report" in result.extras
    out = args.out or (source.parent if is_in_report else Path("reports") / source.stem)
    with stdout_to_stderr() if args.json else nullcontext():
        print(printable(result.extras.get("report", {}).get("headline") or result.headline()))
        if not args.no_report:
            is_in_place = (out / RESULTS_FILE).exists() and source.samefile(out / RESULTS_FILE)
            if is_in_place and not _holds(result.to_dict(), json.loads(source.read_bytes())):
                raise ValueError(f"the report would rewrite {source}: choose another --out")
            print(f"Report: {printable(report(result, out))}")
    if args.json:
        print(to_json(result), end="", flush=True)


def _holds(now: Any, stored: Any) -> bool:
    """Whether all that was `stored` would be written again. A later version may add keys."""
    if isinstance(now, dict) and isinstance(stored, dict):
        return all(key in now and _holds(now[key], stored[key]) for key in stored)
    if isinstance(now, list) and isinstance(stored, list):
        return len(now) == len(stored) and all(map(_holds, now, stored))
    return bool(now == stored)

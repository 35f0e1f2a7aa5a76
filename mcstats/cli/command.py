"""Running a command: its checks, its output, its report and its exit code."""

import argparse
import re
import shlex
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from mcstats.cli.streams import stdout_to_stderr, terminating_as_interrupt, tolerate_any_encoding
from mcstats.runtime.errors import Interrupted, SamplerError, own_traceback
from mcstats.runtime.keywords import as_options
from mcstats.runtime.text import printable
from mcstats.runtime.warning_codes import Coded

if TYPE_CHECKING:
    from mcstats.inference.results import Result
    from mcstats.reporting.document import Section

DONE, MODEL_FAILED, BAD_INPUT, STOPPED_SHORT, INTERRUPTED = 0, 1, 2, 3, 130

# These do not change the results, so the command that repeats a run omits them.
_INCIDENTAL = {"--out": 1, "--json": 0, "--workers": 1, "--scheduler": 1, "--checkpoint": 1}

T = TypeVar("T")


@dataclass(frozen=True)
class Outcome:
    """What a study found.

    Attributes
    ----------
    result : any result of mcstats
    title : str, optional
        The report's.
    summary : list of str or Table, optional
        What to print between the result's headline and its warnings. By default, its table.
    sections : callable, optional
        ``sections(brief)`` makes the report's sections, and is not called under ``--no-report``.
        `brief` is true when the user has run out of time or patience: do nothing slow then.
    headline : str, optional
        The answer in a sentence, in place of the result's own.
    """

    result: Any
    title: str | None = None
    summary: list[Any] | None = None
    sections: "Callable[[bool], Sequence[Section]] | None" = field(default=None)
    headline: str | None = None


def estimate(
    sampler: Any, args: argparse.Namespace, *, save_to: Path | None = None, **more: Any
) -> "Result":
    """`mcstats.estimate` under the shared options, and `more`. On Ctrl-C, the result so far.

    With `save_to`, the run's draws are then written to that file.
    """
    from mcstats.engine.estimate import estimate
    from mcstats.engine.sample import save_draws

    result = so_far(estimate, sampler, **run_keywords(args) | more)
    if save_to and result.stop_reason != "interrupted":
        assert result.seed is not None
        try:
            save_draws(
                sampler, save_to, result.n, seed=result.seed, workers=args.workers, progress=True
            )
        except KeyboardInterrupt:
            return interrupted(result, "the draws were saved")
    return result


def interrupted(result: "Result", before: str) -> "Result":
    """`result`, marked as having been cut short in the work that followed it."""
    warning = Coded("interrupted", f"The command was interrupted before {before}.")
    return replace(result, stop_reason="interrupted", warnings=[*result.warnings, warning])


def so_far(call: Callable[..., T], *args: Any, **keywords: Any) -> T:
    """What `call` returns, or what it had when it was interrupted."""
    try:
        return call(*args, **keywords)
    except Interrupted as interrupt:
        if interrupt.result is None:
            raise
        partial: T = interrupt.result
        return partial


def run_keywords(args: argparse.Namespace) -> dict[str, Any]:
    return _goal_keywords(args) | shared_keywords(args)


def shared_keywords(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in ("seed", "workers", "checkpoint")} | {
        "progress": True
    }


def run(
    parser: argparse.ArgumentParser,
    study: Callable[[argparse.Namespace], Outcome | None],
    argv: Sequence[str] | None = None,
) -> int:
    """Parse `argv`, call `study`, print and report its outcome, and return the exit code.

    ``args.workers`` reaches `study` as something to pass to any function's ``workers``: one pool,
    for ``--workers`` or ``--scheduler``, that lasts as long as the command.
    """
    tolerate_any_encoding()
    argv = list(sys.argv[1:] if argv is None else argv)
    args = parser.parse_args(argv)
    try:
        if "seed" not in args:  # it estimates nothing, and prints for itself
            study(args)
            return DONE
        _check(args)
        with ExitStack() as stack:
            stack.enter_context(terminating_as_interrupt())
            stack.enter_context(as_options(vars(args)))
            if args.json:
                stack.enter_context(stdout_to_stderr())
            if "workers" in args:
                args.workers = _hire(args, stack)
            outcome = study(args)
            assert outcome is not None
            _print_summary(outcome)
            code = _exit_code(outcome.result)
            if not args.no_report:
                code = _report(outcome, args, _command(parser.prog, argv, outcome.result)) or code
        if args.json:
            from mcstats.reporting.stored import to_json

            print(to_json(outcome.result), end="", flush=True)
        return code
    except SamplerError as error:
        if error.__cause__ is not None:
            print_own_traceback(error.__cause__)
        return _fail(parser, str(error), MODEL_FAILED)
    except BrokenPipeError:
        sys.stdout = None  # the reader has seen enough, and Python must not try to flush again
        return DONE
    except MemoryError:
        return _fail(parser, "there is not enough memory for this", BAD_INPUT)
    except (ValueError, OSError) as error:
        return _fail(parser, _in_terms_of_options(str(error), args), BAD_INPUT)
    except KeyboardInterrupt:
        return _fail(parser, "interrupted", INTERRUPTED)


def print_own_traceback(error: BaseException) -> None:
    """Print the model's traceback, from where the user's own code begins."""
    text = "".join(traceback.format_exception(type(error), error, own_traceback(error)))
    print(*map(printable, text.splitlines()), sep="\n", file=sys.stderr)


def _goal_keywords(args: argparse.Namespace) -> dict[str, Any]:
    keywords = {name: getattr(args, name) for name in ("tol", "rtol", "n", "max_n", "max_time")}
    if args.tol is None and args.rtol is None and args.n is None:
        keywords["tol"] = args.default_tol
    return keywords | {"confidence_level": args.confidence}


def _check(args: argparse.Namespace) -> None:
    """Refuse bad options before any work is done or any file is touched."""
    from mcstats.inference.goal import Goal
    from mcstats.runtime import checks
    from mcstats.runtime.streams import resolve_seed

    checks.fraction("confidence_level", args.confidence)
    resolve_seed(args.seed)
    if "default_tol" in args:
        keywords = _goal_keywords(args)
        if all(keywords[name] is None for name in ("tol", "rtol", "n")):
            raise ValueError("say when to stop: give --tol or --rtol for a precision, or --n")
        Goal.checked(**keywords)
    if callable(args.out):
        args.out = args.out(args)
    if not args.no_report:
        from mcstats.reporting.folder import check_report_folder

        check_report_folder(args.out)


def _hire(args: argparse.Namespace, stack: ExitStack) -> Any:
    from mcstats.runtime.pools import dask_client
    from mcstats.runtime.workers import hired

    if args.scheduler is None:
        return stack.enter_context(hired(args.workers))
    if args.workers is not None:
        raise ValueError("give --workers or --scheduler, not both")
    client = stack.enter_context(dask_client(args.scheduler))
    if not client.nthreads():
        print("The scheduler has no workers yet: waiting for one.", file=sys.stderr)
    return stack.enter_context(hired(client))


def _print_summary(outcome: Outcome) -> None:
    from mcstats.inference.findings import remarks

    result = outcome.result
    summary = outcome.summary
    if summary is None:
        summary = [table] if len((table := result.to_table()).rows) > 1 else []
    for part in (outcome.headline or result.headline(), *summary, *remarks(result)):
        print(printable(part) if isinstance(part, str) else part)
    if getattr(result, "seed", None) is not None:
        print(f"Seed: {result.seed}")
    sys.stdout.flush()


def _exit_code(result: Any) -> int:
    reason = getattr(result, "stop_reason", "n")
    codes = {"tolerance": DONE, "n": DONE, "failed": MODEL_FAILED, "interrupted": INTERRUPTED}
    return codes.get(reason, STOPPED_SHORT)


def _report(outcome: Outcome, args: argparse.Namespace, command: str) -> int | None:
    """Write the report. Returns an exit code if that was itself interrupted."""
    from mcstats.reporting.folder import report

    def write(result: Any, brief: bool) -> None:
        sections = outcome.sections(brief) if outcome.sections else None
        page = report(
            result,
            args.out,
            title=outcome.title,
            headline=outcome.headline,
            sections=sections,
            command=command,
        )
        print(f"Report: {printable(page)}")

    result = outcome.result
    try:
        write(result, brief=getattr(result, "stop_reason", None) in ("interrupted", "max_time"))
    except KeyboardInterrupt:
        unfinished = Coded(
            "interrupted",
            "The report is unfinished: it was interrupted, and lacks its slower sections.",
        )
        write(replace(result, warnings=[*result.warnings, unfinished]), brief=True)
        return INTERRUPTED
    return None


def _command(prog: str, argv: list[str], result: Any) -> str:
    kept, words = [], iter(argv)
    for word in words:
        option, equals, _ = word.partition("=")
        if option not in _INCIDENTAL:
            kept.append(word)
        elif _INCIDENTAL[option] and not equals:
            next(words, None)
    seed = getattr(result, "seed", None)
    if seed is not None and not any(word.partition("=")[0] == "--seed" for word in kept):
        kept += ["--seed", str(seed)]
    return f"{prog} {shlex.join(kept)}".strip()


def _in_terms_of_options(message: str, args: argparse.Namespace) -> str:
    """The library's message, which begins with a keyword, as it applies to an option."""
    message = message.replace("confidence_level", "confidence")
    match = re.match(r"(\w+) must", message)
    if match and match[1] in args:
        return f"--{match[1].replace('_', '-')}{message[match.end(1) :]}"
    return message


def _fail(parser: argparse.ArgumentParser, message: str, code: int) -> int:
    print(f"{parser.prog}: error: {printable(message)}", file=sys.stderr)
    return code

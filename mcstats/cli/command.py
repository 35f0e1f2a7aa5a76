"""Running a command: its checks, its output, its report and its exit code."""

import argparse
import re
import sys
import traceback
from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from mcstats.cli.estimating import UNSHOWN, stopping_keywords
from mcstats.cli.process import Output, failing_quietly, interruptible, stdout_to_stderr
from mcstats.cli.repeating import command_line
from mcstats.runtime.errors import (
    NothingDrawn,
    SamplerError,
    own_traceback,
)
from mcstats.runtime.keywords import as_options
from mcstats.runtime.text import printable
from mcstats.runtime.warning_codes import Coded

if TYPE_CHECKING:
    from mcstats.reporting.document import Section

DONE, MODEL_FAILED, BAD_INPUT, NOT_CONVERGED, INTERRUPTED = 0, 1, 2, 3, 130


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
        The answer in a sentence, in place of the result's own. If that is not converged, the
        reason is put before it.
    afterwards : callable, optional
        Work to do once the result is printed and reported, such as `save_draws`, so that its
        failure loses neither. It is skipped after Ctrl-C.

    Examples
    --------
    >>> import mcstats as mc
    >>> from mcstats import cli
    >>> result = mc.analyze([4, 7, 13, 16])
    >>> outcome = cli.Outcome(result, title="Waits", headline=f"We wait {result.value:g} minutes.")
    """

    result: Any
    title: str | None = None
    summary: list[Any] | None = None
    sections: "Callable[[bool], Sequence[Section]] | None" = field(default=None)
    headline: str | None = None
    afterwards: Callable[[], object] | None = None


def run(
    parser: argparse.ArgumentParser,
    study: Callable[[argparse.Namespace], Outcome | None],
    argv: Sequence[str] | None = None,
) -> int:
    """Parse `argv`, call `study`, print and report its outcome, and return the exit code.

    ``args.workers`` reaches `study` as something to pass to any function's ``workers``: one pool,
    for ``--workers`` or ``--scheduler``, that lasts as long as the command.

    Examples
    --------
    >>> from mcstats import cli
    >>> def study(args):
    ...     return cli.Outcome(cli.estimate(lambda rng: rng.exponential(), args))
    >>> parser = cli.parser("wait", "The mean wait.", tol=0.05, out="reports/wait")
    >>> cli.run(parser, study, ["--seed", "1", "--no-report"])  # doctest: +ELLIPSIS
    The mean is ...
    Seed: 1
    0
    """
    argv = list(sys.argv[1:] if argv is None else argv)
    args = argparse.Namespace()
    with failing_quietly() as out, interruptible() as signalled:
        try:
            parser.parse_args(argv, args)
            if "seed" in args:
                with as_options(vars(args)):
                    return _run_study(study, args, parser.prog, argv, out)
            study(args)  # it estimates nothing, and prints for itself
            return _after_output(out, DONE, is_only_copy=True)
        except (Exception, KeyboardInterrupt) as error:
            # Whatever went wrong, an estimate that was made is not lost.
            for result in vars(args).get(UNSHOWN, ()):
                print(*map(printable, _essentials(Outcome(result))), sep="\n", file=sys.stderr)
            is_disguised = signalled.is_set() and not isinstance(error, OSError)
            if is_disguised or isinstance(error, KeyboardInterrupt):
                return _fail(parser, "interrupted", INTERRUPTED)
            return _failure(parser, error, args)


def _run_study(
    study: Callable[[argparse.Namespace], Outcome | None],
    args: argparse.Namespace,
    prog: str,
    argv: list[str],
    out: Output,
) -> int:
    _check(args)
    keeping_json_clean = stdout_to_stderr if args.json else nullcontext
    with ExitStack() as stack:
        with keeping_json_clean():
            if "workers" in args:
                args.workers = _open_pool(args, stack)
            outcome = study(args)
            assert outcome is not None
            outcome = _with_caution(outcome)
            _print_summary(outcome, out)
        vars(args).pop(UNSHOWN, None)
        code = _exit_code(outcome.result)
        try:
            if not args.no_report:
                command = command_line(prog, argv, getattr(outcome.result, "seed", None))
                with keeping_json_clean():
                    code = _report(outcome, args, command) or code
        finally:
            if args.json:
                from mcstats.reporting.stored import to_json

                print(to_json(outcome.result), end="", flush=True)
        if outcome.afterwards and code != INTERRUPTED:
            with keeping_json_clean():
                outcome.afterwards()
    return _after_output(out, code, is_only_copy=args.json and args.no_report)


def _with_caution(outcome: Outcome) -> Outcome:
    """A study's own headline, like the result's, first says why it is not converged."""
    from mcstats.results.base import caution

    if outcome.headline is None:
        return outcome
    opening = caution(outcome.result)
    return replace(outcome, headline=opening + outcome.headline.removeprefix(opening))


def _after_output(out: Output, code: int, *, is_only_copy: bool) -> int:
    """The exit code, which a reader that has seen enough does not change."""
    out.flush()
    if out.failure is None or isinstance(out.failure, BrokenPipeError):
        return code
    print(f"Standard output could not be written: {out.failure.strerror}", file=sys.stderr)
    return code or (BAD_INPUT if is_only_copy else DONE)


def _failure(parser: argparse.ArgumentParser, error: Exception, args: argparse.Namespace) -> int:
    """Say what went wrong, and return the exit code. An error that is our own goes on up."""
    if isinstance(error, SamplerError):
        if error.__cause__ is not None:
            print_own_traceback(error.__cause__)
        message = str(error)
        if getattr(args, "exec", None):  # it gives the command that repeats the draw
            message = message.partition(" Replay it with mc.")[0]
        if error.result is not None:
            print(f"Before the failure: {error.result.headline()}", file=sys.stderr)
        return _fail(parser, message, MODEL_FAILED)
    if isinstance(error, NothingDrawn):
        return _fail(parser, str(error), NOT_CONVERGED)
    if isinstance(error, MemoryError):
        return _fail(parser, "there is not enough memory for this", BAD_INPUT)
    if isinstance(error, ValueError | OSError):
        return _fail(parser, _in_terms_of_options(str(error), args), BAD_INPUT)
    raise error


def print_own_traceback(error: BaseException) -> None:
    """Print the model's traceback, from where the user's own code begins."""
    text = "".join(traceback.format_exception(type(error), error, own_traceback(error)))
    print(*map(printable, text.splitlines()), sep="\n", file=sys.stderr)


def _check(args: argparse.Namespace) -> None:
    """Refuse bad options before any work is done or any file is touched."""
    from mcstats.runtime import checks
    from mcstats.runtime.seeds import resolve_seed
    from mcstats.stopping.criteria import Criteria

    checks.fraction("confidence_level", args.confidence)
    resolve_seed(args.seed)
    if "default_tol" in args:
        keywords = stopping_keywords(args)
        if any(keywords[name] is not None for name in ("tol", "rtol", "n")):
            Criteria.checked(**keywords)
        elif getattr(args, "threshold", None) is None and not getattr(args, "by", None):
            of_file = "; or to compare the rows of a FILE, give --by" if "by" in args else ""
            raise ValueError(
                f"say when to stop: give --tol or --rtol for a precision, or --n{of_file}"
            )
    if callable(args.out):
        args.out = args.out(args)
    if not args.no_report:
        from mcstats.reporting.folder import check_report_folder

        check_report_folder(args.out)


def _open_pool(args: argparse.Namespace, stack: ExitStack) -> Any:
    from mcstats.runtime.backends import dask_client
    from mcstats.runtime.workers import open_pool

    if args.scheduler is None:
        return stack.enter_context(open_pool(args.workers))
    if args.workers is not None:
        raise ValueError("give --workers or --scheduler, not both")
    client = stack.enter_context(dask_client(args.scheduler))
    if not client.nthreads():
        print("The scheduler has no workers yet: waiting for one.", file=sys.stderr)
    return stack.enter_context(open_pool(client))


def _print_summary(outcome: Outcome, out: Output) -> None:
    summary = outcome.summary
    if summary is None:
        summary = [table] if len((table := outcome.result.to_table()).rows) > 1 else []
    headline, *rest = _essentials(outcome)
    parts = (printable(x) if isinstance(x, str) else str(x) for x in (headline, *summary, *rest))
    print(text := "\n".join(parts), flush=True)
    if out.failure:
        print(text, file=sys.stderr)


def _essentials(outcome: Outcome) -> list[str]:
    """The answer, how far to trust it, and the seed."""
    from mcstats.results.base import remarks

    result = outcome.result
    seed = [] if getattr(result, "seed", None) is None else [f"Seed: {result.seed}"]
    return [outcome.headline or result.headline(), *remarks(result), *seed]


def _exit_code(result: Any) -> int:
    from mcstats.results.base import FINISHED

    if "draws_not_saved" in getattr(result, "warning_codes", ()):
        return BAD_INPUT
    reason = getattr(result, "stop_reason", "n")
    if reason in FINISHED and getattr(result, "converged", True):
        return DONE
    return {"failed": MODEL_FAILED, "interrupted": INTERRUPTED}.get(reason, NOT_CONVERGED)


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

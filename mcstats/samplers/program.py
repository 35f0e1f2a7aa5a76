"""Simulators that are programs of their own, in any language."""

import copy
import hashlib
import inspect
import os
import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import replace
from keyword import iskeyword
from pathlib import Path
from typing import Any, Self

from mcstats.runtime import checks
from mcstats.runtime.errors import DrawError
from mcstats.runtime.processes import run_program
from mcstats.runtime.text import listing
from mcstats.samplers.base import call_text
from mcstats.samplers.calls import Calls
from mcstats.samplers.info import SamplerInfo
from mcstats.samplers.printed import draw_from
from mcstats.samplers.seeded import SeedSampler

TIMEOUT = 600.0
MOST_RETRIES = 100

# Other braces, as in JSON or awk, are left as they are.
_FIELD = re.compile(r"\{(\{\w+\})\}|\{([A-Za-z_]\w*)\}")
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""")
_SHELL_OPERATOR = re.compile("[<>|&;]+")
_LARGEST_FILE_READ = 2**28


class Program(SeedSampler):
    """A program that is run once for each draw, and prints the draw on standard output.

    It may print a number, ``name=value`` pairs, JSON, or a CSV header and one row. Lines of log
    may come before or after. Seeds are as for `seeded`.

    Parameters
    ----------
    command : str or list of str
        Text is split into words as a shell would split it, but no shell runs it. In any word,
        ``{seed}`` stands for the draw's seed and ``{name}`` for a parameter. A value never
        becomes more than one word. Write ``{{name}}`` to pass ``{name}`` itself.
    timeout : float
        The most seconds for one draw.
    retries : int
        How many more times to try a draw that fails, with the same seed.
    **parameters
        Their values. Calling the program, as in ``program(load=0.9)``, gives a copy with more
        of them set, so `sweep` takes it as its factory.

    Examples
    --------
    >>> import sys
    >>> import mcstats as mc
    >>> code = "import random; random.seed({seed}); print('wait =', random.expovariate({rate}))"
    >>> program = mc.Program([sys.executable, "-c", code], rate=2)
    >>> mc.estimate(program, n=5, seed=1)["wait"].n
    5
    """

    unit = "runs"
    _needs_seed = True

    def __init__(
        self,
        command: str | Sequence[str | os.PathLike[str]],
        *,
        timeout: float = TIMEOUT,
        retries: int = 0,
        **parameters: Any,
    ) -> None:
        self.words = _words(command)
        self.timeout = checks.positive("timeout", timeout)
        self.retries = checks.whole("retries", retries, 0, MOST_RETRIES)
        fields = [name for word in self.words for _, name in _FIELD.findall(word) if name]
        if self._needs_seed and "seed" not in fields:
            raise ValueError(
                "the command must pass {seed} to the program, as in './sim --seed {seed}'. "
                "Without it, runs may all be the same, and none can be repeated. If its chance "
                "comes from outside, use mc.external(command), or --external"
            )
        self.fields = [name for name in dict.fromkeys(fields) if name != "seed"]
        self.parameters: dict[str, str] = {}
        self.__name__ = _name(self.words)
        self._set(parameters)

    def __call__(self, /, **parameters: Any) -> Self:
        made = copy.copy(self)
        made._set(parameters)
        return made

    def __repr__(self) -> str:
        return f"Program({self._filled('{seed}', joined=True)!r})"

    @property
    def info(self) -> SamplerInfo:
        return replace(super().info, identity=repr(self))

    @property
    def definition(self) -> dict[str, Any]:
        """The program and the files that its command names, by their contents."""
        words = self._filled("{seed}")
        paths = {word: word for word in words[1:]} | {words[0]: shutil.which(words[0]) or ""}
        return {word: digest for word, path in paths.items() if (digest := _digest(path))}

    def refresh(self) -> None:
        if unset := [name for name in self.fields if name not in self.parameters]:
            raise ValueError(
                f"the command has no value for {{{unset[0]}}}: give one as a parameter, or write "
                f"{{{{{unset[0]}}}}} to pass the braces on"
            )

    def draw_one(self, seed: int, calls: Calls) -> Any:
        words = self._filled(seed)
        for attempt in range(self.retries + 1):
            if attempt:
                calls.spent.calls += 1
            try:
                problem, printed, log_end = run_program(words, self.timeout, calls.check_clock)
            except OSError as error:
                raise DrawError(f"could not be started: {self._why_not(error)}") from None
            try:
                if problem is None:
                    return _without_echo(draw_from(printed), seed)
            except ValueError as error:
                problem = str(error)
        tries = f", at the last of {self.retries + 1} tries" if self.retries else ""
        log = f". Its standard error ends {log_end.strip()!r}" if log_end.strip() else ""
        raise DrawError(f"{problem}{tries}{log}")

    def on(self, seed: int) -> str:
        return f" (the command was: {self._filled(seed, joined=True)})"

    def _set(self, parameters: dict[str, Any]) -> None:
        if unknown := [name for name in parameters if name not in self.fields]:
            known = listing(self.fields) or "none"
            raise ValueError(f"the command has no {{{unknown[0]}}}; its parameters are {known}")
        self.parameters = self.parameters | {name: str(x) for name, x in parameters.items()}
        self.name = call_text(self.__name__, parameters) if parameters else self.__name__
        self.__signature__ = _signature(self.fields, self.parameters)

    def _filled(self, seed: object, joined: bool = False) -> Any:
        values = self.parameters | {"seed": str(seed)}
        words = [_FIELD.sub(lambda x: x[1] or values.get(x[2], x[0]), word) for word in self.words]
        return shlex.join(words) if joined else words

    def _why_not(self, error: OSError) -> str:
        word = self.words[0]
        is_here = (
            isinstance(error, FileNotFoundError) and os.sep not in word and os.path.isfile(word)
        )
        if is_here:
            return f"{error.strerror}. For the one in this folder, write ./{word}"
        return f"{error.strerror}"


class UnseededProgram(Program):
    """One whose chance comes from outside."""

    _needs_seed = False


def _without_echo(draw: Any, seed: int) -> Any:
    """Programs often print their seed beside their results."""
    if not isinstance(draw, dict) or len(draw) == 1:
        return draw
    return {k: x for k, x in draw.items() if not (k.lower().endswith("seed") and x == seed)}


def _words(command: Any) -> list[str]:
    if isinstance(command, str):
        try:
            # On Windows a backslash is part of a path, and escapes nothing.
            words = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
        except ValueError as error:
            raise ValueError(f"the command cannot be split into words: {error}") from None
        if unquoted := _SHELL_OPERATOR.search(_QUOTED.sub("", command)):
            raise ValueError(
                f"the command is not run by a shell, so {unquoted[0]!r} would mean nothing: put "
                "the steps in a script, and run that. If it is only text in an argument, quote it"
            )
    else:
        words = list(map(str, command)) if isinstance(command, Sequence) else []
    if not words:
        raise ValueError(f"command must be text or a list of words, got {command!r}")
    return words


def _signature(fields: list[str], defaults: dict[str, str]) -> inspect.Signature:
    """By which a sweep checks its grid. A signature cannot list a name such as "lambda"."""
    made = inspect.Parameter
    listed = [
        made(name, made.KEYWORD_ONLY, default=defaults.get(name, made.empty))
        for name in fields
        if not iskeyword(name)
    ]
    if len(listed) < len(fields):
        listed.append(made("_", made.VAR_KEYWORD))
    return inspect.Signature(listed)


def _name(words: list[str]) -> str:
    """The script's name, if the program is only its interpreter."""
    is_script = len(words) > 1 and re.search(r"^[^\s{]+\.(py|R|jl|js|m|sh|pl|rb)$", words[1])
    return Path(words[1] if is_script else words[0]).name


def _digest(path: str) -> str | None:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return None
    with open(path, "rb") as file:
        is_small = os.path.getsize(path) <= _LARGEST_FILE_READ
        return hashlib.file_digest(file, "sha256").hexdigest() if is_small else None

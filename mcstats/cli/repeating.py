"""The command line that repeats a run, for its report."""

import re
import shlex
import sys

# These do not change the results, so they are left out. Each takes so many values.
_INCIDENTAL = {"--out": 1, "--json": 0, "--workers": 1, "--scheduler": 1, "--checkpoint": 1}


def command_line(prog: str, argv: list[str], seed: int | None) -> str:
    kept, words = [], iter(argv)
    for word in words:
        option, equals, _ = word.partition("=")
        if option not in _INCIDENTAL:
            kept.append(word)
        elif _INCIDENTAL[option] and not equals:
            next(words, None)
    if seed is not None and not any(word.partition("=")[0] == "--seed" for word in kept):
        kept += ["--seed", str(seed)]
    quote = _quoted_for_cmd if sys.platform == "win32" else shlex.quote
    return " ".join([prog, *map(quote, kept)])


def _quoted_for_cmd(word: str) -> str:
    """`subprocess.list2cmdline` quotes only for spaces, and not for cmd.exe's ``&|<>^``."""
    if re.fullmatch(r"[\w@+=:./\\-]+", word):
        return word
    # Backslashes are doubled only before a quote. A doubled quote stands for one.
    return '"' + re.sub(r'(\\+)(?="|$)', r"\1\1", word).replace('"', '""') + '"'

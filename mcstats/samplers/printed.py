"""Reading one draw from what a program printed. It is the last result, amid any log."""

import csv
import json
import re
from contextlib import suppress
from itertools import takewhile
from typing import Any

# A number that ends a line may have a unit.
_PAIR = re.compile(
    r"""([^=,;]+)=\s*("[^"]*"|[^\s=,;]*)(?:(?<=\d) +([^\s\d=,;][^\s=,;]*)$|[\s,;]+|$)"""
)
_WITH_SIGN = re.compile(r"([$€£]?)([-+]?\d[\d.]*)(%?)")
# Fortran writes its exponents with a D.
_NUMBER = re.compile(r"[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:[ed][-+]?\d+)?|inf(?:inity)?|nan)", re.I)
# As printf writes it into JSON.
_C_NAN = re.compile(r"([:,\[]\s*)-?nan(?=\s*[,\]}])")
_WORDS = {"true": True, "false": False, "na": None, "null": None, "none": None, "": None}
_LIKE_A_RESULT = re.compile(r'^\s*([-+]?\.?\d\S*( \S+)?$|[{"])|\w ?=(?!=)')
_MOST_LINES_AFTER = 100
_FORMS = "a number, name=value pairs, JSON, or a CSV header and one row"


def draw_from(printed: str) -> Any:
    """A number, a list or a dict. Raises `ValueError`, with words to follow the program's name."""
    lines = [line.strip(" \r") for line in printed.split("\n") if line.strip()]
    if not lines:
        raise ValueError(f"printed nothing, where it should print {_FORMS}")
    for end in range(len(lines), max(len(lines) - _MOST_LINES_AFTER, 0), -1):
        for read in (_json, _pairs, _table, _number):
            if found := read(lines[:end]):
                return found[0]
        if not _is_log(lines[end - 1]):
            break
    raise ValueError(f"printed {_ending(lines)}, where it should print {_FORMS}")


def _is_log(line: str) -> bool:
    """Whether it is words, and not a result that is cut short or badly written."""
    has_words = re.search(r"[^\W\d]{2}|^[-=*#_]{3}", line)
    return bool(has_words) and not _LIKE_A_RESULT.search(line)


def _json(lines: list[str]) -> list[Any]:
    """Like the other readers, it gives a list of the draw, or else an empty one."""
    if not lines[-1].endswith(("}", "]", '"')):
        return []
    starts = [at for at, line in enumerate(lines) if line.startswith(("{", "["))]
    for start in dict.fromkeys([len(lines) - 1, *starts[:20], *starts[-20:]]):
        with suppress(json.JSONDecodeError, RecursionError):
            found = json.loads(_C_NAN.sub(r"\1NaN", "\n".join(lines[start:])))
            if start and _is_json_object(lines[start - 1]):
                raise _several(lines)
            return [found] if start in starts or len(lines) == 1 else []
    return []


def _is_json_object(line: str) -> bool:
    with suppress(ValueError, RecursionError):
        return isinstance(json.loads(line), dict | list)
    return False


def _pairs(lines: list[str]) -> list[Any]:
    last = list(takewhile(bool, map(_pairs_in, reversed(lines))))
    pairs = [pair for line in reversed(last) for pair in line]
    if len(dict(pairs)) < len(pairs):
        raise _several(lines)
    before = lines[-len(last) - 1].strip() if len(last) < len(lines) else ""
    if pairs and re.match(r"[^\s=,;]+\s*=", before):
        raise ValueError(
            f"printed the line {before[:200]!r}, which is only partly name=value pairs"
        )
    return [{name: _value(text.strip('"')) for name, text in pairs}] if pairs else []


def _pairs_in(line: str) -> list[tuple[str, str]]:
    line, found, place = line.strip(), [], 0
    while match := _PAIR.match(line, place):
        name, value, unit = match[1].strip().rstrip(". :"), match[2], match[3]  # less any leaders
        if signed := _WITH_SIGN.fullmatch(value):
            value, unit = signed[2], unit or signed[1] or signed[3]
        # In the name, a unit that changes from draw to draw cannot pass unseen.
        found.append((f"{name} ({unit})" if name and unit else name, value))
        place = match.end()
    return found if place == len(line) and all(name for name, _ in found) else []


def _number(lines: list[str]) -> list[Any]:
    if isinstance(found := _value(lines[-1]), str):
        return []
    if len(lines) > 1 and not isinstance(_value(lines[-2]), str):
        raise _several(lines)
    is_named = len(lines) == 2 and re.fullmatch(r'"?\w+"?', lines[0])  # a table of one column
    return [{lines[0].strip('"'): found} if is_named else found]


def _table(lines: list[str]) -> list[Any]:
    for separator in "\t;,":
        with suppress(csv.Error):
            rows = list(csv.reader(lines[-2:], delimiter=separator, skipinitialspace=True))
            if len(rows) == 2 and len(rows[0]) == len(rows[1]) > 1:
                break
    else:
        return []
    names = [name.strip() for name in rows[0]]
    if any(map(_NUMBER.fullmatch, names)):
        raise _several(lines)
    if len(set(names)) < len(names):
        raise ValueError(f"printed the header {lines[-2][:200]!r}, which has a name twice")
    # A column with no name holds the row's own label, as R and pandas write it.
    found = {name: _value(cell) for name, cell in zip(names, rows[1], strict=True) if name}
    return [] if all(isinstance(x, str) for x in found.values()) else [found]  # two lines of log


def _value(text: str) -> Any:
    text = text.strip()
    if re.fullmatch(r"[-+]?\d{1,18}", text):
        return int(text)
    if _NUMBER.fullmatch(text):
        return float(text.lower().replace("d", "e"))
    if re.fullmatch(r"[-+]?\d[\d.]*,[\d,.]+", text):
        raise ValueError(f"printed {text[:200]!r}, but a number must have a point and no commas")
    return _WORDS.get(text.lower(), text)


def _several(lines: list[str]) -> ValueError:
    return ValueError(
        f"printed several results, {_ending(lines)}, where a run must print one. For a curve, "
        "print a JSON list"
    )


def _ending(lines: list[str]) -> str:
    text = "\n".join(lines[-3:])
    return f"output that ends {text[-200:]!r}" if len(lines) > 3 or len(text) > 200 else repr(text)

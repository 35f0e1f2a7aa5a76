"""Numbers as they are written in different places: 1,234.5 and 1.234,5 and 1 234,5 and $12."""

import re
from collections.abc import Iterable

#: What stands for no value. pandas needs each spelling, so these are not case-folded.
MISSING = frozenset(
    [
        *("", "-", "–", "—", ".", "?", "<NA>", "#N/A", "#NA", "NaN", "-NaN", "-nan", "NaT"),
        *(
            x
            for word in ("na", "n/a", "nan", "null", "none", "missing")
            for x in (word, word.upper(), word.title())
        ),
    ]
)

_TRUTHS = {"true": 1.0, "false": 0.0}
_NARROW = {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # from East Asian full-width forms
_DRESSED = re.compile(
    r"'?(?P<open>\()?(?P<sign>[-+−]?)\s?[$€£¥]?\s?(?P<late_sign>[-−]?)"
    r"(?P<digits>[\d.,](?:[\d.,'’\s]*[\d.,])?)(?:[eEdD](?P<power>[-+]?\d+))?"
    r"\s?(?P<unit>[%$€£¥]?)(?P<last_sign>-?)(?(open)\))"
)


def _grouped(decimal: str, other: str) -> re.Pattern[str]:
    # Groups of two are Indian, as in 12,34,567.
    whole = rf"\d*|[1-9]\d{{0,2}}([{other}'’\s])(?:\d{{2,3}}\1)*\d{{3}}"
    return re.compile(rf"(?=.*\d)(?:{whole})(?:[{decimal}]\d*)?")


_FORMS = {".": _grouped(".", ","), ",": _grouped(",", ".")}
_NOT_DIGITS = {mark: re.compile(rf"[^\d{mark}]") for mark in _FORMS}


def value_of(cell: str, decimal: str) -> float | None:
    """The number in a stripped `cell`, given the decimal mark; None if it is none."""
    if (found := _DRESSED.fullmatch(cell if cell.isascii() else cell.translate(_NARROW))) is None:
        return float(cell) if _is_infinity(cell) else _TRUTHS.get(cell.lower())
    if not _FORMS[decimal].fullmatch(found["digits"]):
        return None
    digits = _NOT_DIGITS[decimal].sub("", found["digits"]).replace(",", ".")
    power = int(found["power"] or 0) - (2 if found["unit"] == "%" else 0)
    value = float(f"{digits}e{power}")
    minuses = found["open"], found["sign"].strip("+"), found["late_sign"], found["last_sign"]
    return -value if any(minuses) else value


def is_number(cell: str) -> bool:
    return len(cell) < 400 and any(value_of(cell.strip(), mark) is not None for mark in _FORMS)


def marks_shown(cells: Iterable[str]) -> list[str]:
    """The decimal marks that some cell can be read with only, in the order that they show."""
    shown: list[str] = []
    for cell in cells:
        if any(mark in cell for mark in _FORMS):
            readable = [mark for mark in _FORMS if value_of(cell, mark) is not None]
            if len(readable) == 1 and readable[0] not in shown:
                shown += readable
                if len(shown) == len(_FORMS):
                    break
    return shown


def _is_infinity(cell: str) -> bool:
    return re.fullmatch(r"[-+]?inf(inity)?", cell, re.IGNORECASE) is not None

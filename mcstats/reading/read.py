"""`read`: a file of output as a table. Nothing in it is ever unpickled or evaluated."""

import os
import warnings
from collections.abc import Iterable

import pandas as pd

from mcstats.reading.across import turned
from mcstats.reading.columns import numbers_in
from mcstats.reading.content import read_bytes
from mcstats.reading.formats import read_sheet
from mcstats.reading.sheet import Options, Sheet
from mcstats.storage.checkpoint_files import MAGIC


def read(
    path: str | os.PathLike[str],
    columns: str | Iterable[str] | None = None,
    *,
    sep: str | None = None,
    decimal: str | None = None,
    header_line: int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    keep_totals: bool = False,
    across: bool | None = None,
) -> pd.DataFrame:
    """The table in a file that a simulator or a spreadsheet wrote, or only these `columns` of it.

    Of a checkpoint, it gives the finished draws.

    The keywords are the options of ``mcstats analyze``. A file that needs one is refused with a
    `ValueError` that names it. ``attrs["notes"]`` lists what was guessed or skipped, and whatever
    may change an estimate is also a Python warning.

    Parameters
    ----------
    path : path
    columns : str or list of str, optional
    sep, decimal : str, optional
        What separates the cells, and the decimal mark. By default they are worked out.
    header_line : int, optional
        The line that names the columns, counting from 1; or 0 if there is none.
    sheet : str, optional
        Which sheet of a workbook to read.
    encoding : str, optional
        Needed only if it is neither Unicode nor Windows-1252.
    keep_totals : bool
        Whether to count last rows that look like totals.
    across : bool, optional
        Whether each column is a run. If a column of text names the rows, each name becomes a
        column. If none does, the runs follow one another, in the columns "run" and "value".

    Examples
    --------
    >>> import tempfile
    >>> from pathlib import Path
    >>> import mcstats as mc
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = Path(folder, "runs.csv")
    ...     _ = path.write_bytes(b"run;wait\\n1;2,5\\n2;4,25\\n")
    ...     mc.read(path)["wait"].tolist()
    [2.5, 4.25]
    """
    wanted = [columns] if isinstance(columns, str) else list(map(str, columns or ()))
    options = Options(wanted, (), sep, decimal, header_line, sheet, encoding, keep_totals, across)
    data = read_data(os.fspath(path), options)
    if data.parts:
        data.warnings.append(f"Its rows are several tables, which {data.parts!r} tells apart.")
    for warning in data.warnings:
        warnings.warn(f"{path}: {warning}", stacklevel=2)
    frame = data.frame.reset_index(drop=True).infer_objects()
    frame.attrs["notes"] = list(map(str, data.notes + data.warnings))
    frame.attrs |= {"parts": data.parts} if data.parts else {}
    return frame


def read_data(path: str, options: Options) -> Sheet:
    """The file at `path`, or standard input if that is "-"."""
    try:
        if (content := read_bytes(path)).startswith(MAGIC):
            from mcstats.reading.checkpoints import read_checkpoint

            return read_checkpoint(content, options)
        return numbers_in(turned(read_sheet(path, content, options), options), options)
    except ValueError as error:
        raise ValueError(f"{'standard input' if path == '-' else path}: {error}") from None

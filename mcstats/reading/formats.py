"""Telling a file's format by its content, and reading arrays and Parquet."""

import io
import os
import re

import numpy as np
import pandas as pd

from mcstats.reading import simulators, text
from mcstats.reading.content import as_utf8, unpacked
from mcstats.reading.records import read_json
from mcstats.reading.sheet import MOST_BYTES, Options, Sheet, check_size, named, read_as, too_large
from mcstats.reading.workbooks import read_workbook
from mcstats.runtime.optional import require

_JSON = re.compile(
    rb'(\s*(#|//|```).*\n)*\s*(\{\s*"|\[\s*([-\d{\[]|true|false|null|NaN)[^\]]*[,\]])'
)


def read_sheet(path: str, stored: bytes, options: Options) -> Sheet:
    content = unpacked(stored)
    if content.startswith(b"PK\x03\x04"):
        return read_workbook(content, options)
    if content.startswith(b"PAR1"):
        return _parquet(content)
    if content.startswith(b"\x93NUMPY"):
        return _npy(content)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError("it is an old or password-protected workbook: save it as xlsx or CSV")
    content, encoding = as_utf8(content, options.encoding)
    if not re.search(rb"\S", content):
        raise ValueError("it is empty")
    is_guess = encoding == "Windows-1252" and not options.encoding
    notes = ["It is not Unicode, and was read as Windows-1252."] if is_guess else []
    content = simulators.as_plain_table(content, notes)
    file = (
        os.path.abspath(path)
        if content is stored and path != "-" and os.path.isfile(path)
        else None
    )
    is_json = _JSON.match(content)
    sheet = read_json(content.decode(), options) if is_json else text.read(content, options, file)
    sheet.notes += notes
    return sheet


def _parquet(content: bytes) -> Sheet:
    require("pyarrow", extra="parquet", purpose="Parquet")
    import pyarrow.parquet as pq

    with read_as("Parquet"):
        file = pq.ParquetFile(io.BytesIO(content))
    about = file.metadata
    check_size(about.num_rows, about.num_columns)
    if sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups)) > MOST_BYTES:
        raise too_large()
    with read_as("Parquet"):
        frame = file.read().to_pandas(ignore_metadata=True, strings_to_categorical=True)
    return Sheet(named(frame.loc[:, ~frame.columns.str.startswith("__index_level_")]))


def _npy(content: bytes) -> Sheet:
    with read_as("an array of numbers"):
        array = np.load(stream := io.BytesIO(content), allow_pickle=False)
    if stream.read(1):
        raise ValueError("it holds more than one array: join them, or save each to its own file")
    array = array[0] if array.ndim == 2 and len(array) == 1 else array
    if array.ndim not in ((1,) if array.dtype.names else (1, 2)):
        raise ValueError(f"its array has the shape {array.shape}: save one or two dimensions")
    check_size(len(array), len(array.dtype.names or ()) or array[:1].size)
    with read_as("a table"):
        frame = pd.DataFrame(array.astype(array.dtype.newbyteorder("=")))
    return Sheet(named(frame, None if array.dtype.names else [""] * frame.shape[1]))

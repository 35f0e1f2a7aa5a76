"""Reading files of output as people and their tools really save them.

`content` gets the bytes, `formats` and `text` make a `Sheet` of raw cells from them, and `columns`
turns those into numbers. Nothing read is ever unpickled or evaluated.
"""

from mcstats.cli.reading import text
from mcstats.cli.reading.columns import Data, numbers_in
from mcstats.cli.reading.content import check_encoding, in_place, read_bytes
from mcstats.cli.reading.formats import read_sheet
from mcstats.cli.reading.sheet import Options

__all__ = ["Data", "Options", "read"]


def read(path: str, options: Options) -> Data:
    """The numbers in the file at `path`, or on standard input if that is "-"."""
    if options.encoding is not None:
        check_encoding(options.encoding)
    try:
        plain = in_place(path) if options.encoding is None else None
        sheet = text.read(plain, options) if plain else read_sheet(read_bytes(path), options)
        return numbers_in(sheet, options)
    except ValueError as error:
        raise ValueError(f"{'standard input' if path == '-' else path}: {error}") from None

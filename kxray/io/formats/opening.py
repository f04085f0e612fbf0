"""Chooses the reader by a file's first bytes, so that pipes and odd extensions work."""

import os
import re

import pandas as pd

from kxray.core import InputError, Options
from kxray.io.formats.arrow import FrameReader
from kxray.io.formats.delimited import DelimitedReader
from kxray.io.formats.files import File, locate, reading
from kxray.io.formats.json_lines import JsonReader
from kxray.io.formats.packing import SIGNATURE_BYTES, refuse_unsupported
from kxray.io.formats.reader import Reader
from kxray.io.table_format import TableFormat

Source = str | os.PathLike[str] | pd.DataFrame

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ARROW_STREAM = b"\xff\xff\xff\xff"
_JSON = re.compile(rb'(\xef\xbb\xbf|\xff\xfe)?\s*(\[\s*)?\{\s*["}]')


def open_source(source: Source | Reader, options: Options, known: TableFormat) -> Reader:
    """The reader of a source. An earlier table's `known` format suggests its sheet and header."""
    if options.header and options.no_header:
        raise InputError("--header and --no-header contradict each other. Pass one of them.")
    if isinstance(source, Reader):
        return source
    if isinstance(source, pd.DataFrame):
        return FrameReader(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"The table must be a path or a pandas DataFrame, not a {type(source).__name__}."
        )
    file = locate(source)
    with reading(file.name):
        return reader_of_file(file if file.is_folder else file.innermost(), options, known)


def reader_of_file(file: File, options: Options, known: TableFormat) -> Reader:
    # The libraries for workbooks and Parquet are loaded only when needed, to keep start-up short.
    start = b"PAR1" if file.is_folder else file.start(SIGNATURE_BYTES)
    if start.startswith(_WORKBOOKS):
        from kxray.io.formats.workbook import WorkbookReader

        return WorkbookReader(file, options, known)
    refuse_unsupported(start, file.name)
    if options.sheet is not None:
        raise InputError(f"--sheet applies to workbooks, and '{file.name}' is not one.")
    if file.is_folder or re.match(rb"PAR1[\x00-\x08\x15]", start):
        from kxray.io.formats.columnar import ParquetReader

        return ParquetReader(file if file.is_folder else file.unpacked())
    if start.startswith((b"ARROW1\0", _ARROW_STREAM)):
        from kxray.io.formats.columnar import FeatherReader

        return FeatherReader(file.unpacked(), is_stream=start.startswith(_ARROW_STREAM))
    if _JSON.match(start.replace(b"\0", b"")):
        return JsonReader(file, options)
    return DelimitedReader(file, options, known)

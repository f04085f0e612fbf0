"""Chooses the reader by a file's first bytes, so that pipes and odd extensions work."""

import os
import re
from dataclasses import replace

import pandas as pd

from kxray.core import InputError, Options
from kxray.core.addresses import is_postgres, split_table
from kxray.io.databases.opening import database_at, database_in
from kxray.io.databases.reader import DatabaseReader
from kxray.io.formats.arrow import FrameReader
from kxray.io.formats.delimited import DelimitedReader
from kxray.io.formats.files import File, locate, reading
from kxray.io.formats.json_lines import JsonReader
from kxray.io.formats.lakes import is_delta_table
from kxray.io.formats.packing import SIGNATURE_BYTES, refuse_unsupported
from kxray.io.formats.reader import Reader
from kxray.io.table_format import TableFormat

Source = str | os.PathLike[str] | pd.DataFrame

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ARROW_STREAM = b"\xff\xff\xff\xff"
_JSON = re.compile(rb'(\xef\xbb\xbf|\xff\xfe)?\s*(\[\s*)?\{\s*["}]')
_ARFF = re.compile(rb"(?i)(\xef\xbb\xbf)?(\s|%[^\r\n]*+)*+@relation\s")
_ARFF_COMMENT_BYTES = 1_000_000  # the longest description that may precede the declarations
# The first bytes of each statistical package's files, with the package and the usual ending.
_PACKAGES = {
    rb"<stata_dta>|[h-s][\x01\x02]\x01": ("Stata", "dta"),
    rb"\$FL[23]@": ("SPSS", "sav"),
    rb"(?s).{40}ASCII SPSS PORT FILE": ("SPSS", "por"),
    rb"\0{12}\xc2\xea\x81`": ("SAS", "sas7bdat"),
    rb"HEADER RECORD\*{7}": ("SAS", "xport"),
}


def open_source(source: Source | Reader, options: Options, known: TableFormat) -> Reader:
    """The reader of a source. An earlier table's `known` format suggests its sheet and header."""
    if options.header and options.no_header:
        raise InputError("--header and --no-header contradict each other. Pass one of them.")
    if options.table is not None and options.query is not None:
        raise InputError("--table and --query both choose the rows. Pass one of them.")
    if isinstance(source, Reader):
        return source
    if isinstance(source, pd.DataFrame):
        _refuse_database_options(options, "DataFrame")
        return FrameReader(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"The table must be a path or a pandas DataFrame, not a {type(source).__name__}."
        )
    address, table = split_table(os.fspath(source))
    if table is not None:
        if options.query is not None or options.table not in (None, table):
            raise InputError(f"#{table} already names a table. Leave out --table and --query.")
        options = replace(options, table=table)
    if is_postgres(address) and (database := database_at(address)):
        _refuse_sheet(options, database.name)
        return DatabaseReader(database, options, known)
    file = locate(address)
    with reading(file.name):
        return reader_of_file(file if file.is_folder else file.innermost(), options, known)


def reader_of_file(file: File, options: Options, known: TableFormat) -> Reader:
    """A reader for the file's format, which is recognized by its first bytes."""
    # The library of each format is loaded only when needed, to keep start-up short.
    start = b"PAR1" if file.is_folder else file.start(SIGNATURE_BYTES)
    if database := database_in(file, start):
        _refuse_sheet(options, file.name)
        return DatabaseReader(database, options, known)
    _refuse_database_options(options, file.name)
    if start.startswith(_WORKBOOKS):
        from kxray.io.formats.workbook import WorkbookReader

        return WorkbookReader(file, options, known)
    refuse_unsupported(start, file.name)
    _refuse_sheet(options, file.name)
    if file.is_folder and file.filesystem is None and is_delta_table(file.path):
        from kxray.io.formats.delta import DeltaReader

        return DeltaReader(file)
    if file.is_folder or re.match(rb"PAR1[\x00-\x08\x15]", start):
        from kxray.io.formats.columnar import ParquetReader

        return ParquetReader(file if file.is_folder else file.unpacked())
    if start.startswith((b"ARROW1\0", _ARROW_STREAM)):
        from kxray.io.formats.columnar import FeatherReader

        return FeatherReader(file.unpacked(), is_stream=start.startswith(_ARROW_STREAM))
    if package := next((p for first, p in _PACKAGES.items() if re.match(first, start)), None):
        from kxray.io.formats.packages import PackageReader

        return PackageReader(file, *package, options, known)
    if _ARFF.match(file.start(_ARFF_COMMENT_BYTES) if b"%" in start.lstrip()[:4] else start):
        from kxray.io.formats.arff import ArffReader

        return ArffReader(file, options)
    if _JSON.match(start.replace(b"\0", b"")):
        return JsonReader(file, options)
    return DelimitedReader(file, options, known)


def _refuse_sheet(options: Options, name: str) -> None:
    if options.sheet is not None:
        raise InputError(f"--sheet applies to workbooks, and '{name}' is not one.")


def _refuse_database_options(options: Options, name: str) -> None:
    if options.table is not None or options.query is not None:
        raise InputError(
            "--table, #TABLE and --query apply to SQLite, DuckDB and PostgreSQL, and "
            f"'{name}' is none of them. Choose rows with --where, or a workbook's --sheet."
        )

"""Opens a history or a later table, whose deliveries may be dated by the names of their files."""

import os
from dataclasses import replace

import pandas as pd

from kxray.core import InputError, Options
from kxray.core.addresses import is_postgres, split_table
from kxray.data.dataset import Source
from kxray.io.formats.dated_files import DatedFilesReader, is_glob
from kxray.io.formats.files import locate
from kxray.io.limits import MOST_HISTORY_CELLS
from kxray.io.names import named_without_glob
from kxray.io.rows import OpenSource
from kxray.io.table_format import TableFormat
from kxray.monitor.record import Baseline
from kxray.monitor.storage import restored_schema

BY_FILE = "file"  # the value of --period, and the name of the column that gets the files' dates


def open_first(source: Source, options: Options) -> tuple[OpenSource, Options]:
    """The source of a new baseline, and the options with --period naming its column of periods.

    With `--period file`, each file of a folder or glob is one period, dated by its name. If the
    source is one table that has a column named 'file', that column is used instead.
    """
    if options.period != BY_FILE or not (path := _path(source)):
        return OpenSource(source, options), options
    if is_postgres(path) or split_table(path)[1]:
        return OpenSource(source, options), options
    if not is_glob(path):
        try:
            opened = OpenSource(source, options)
        except InputError:
            if not locate(path).is_folder:
                raise
        else:
            if named_without_glob([BY_FILE], opened.names):
                return opened, options
            if not locate(path).is_folder:
                raise InputError(
                    f"'{opened.reader.name}' has no column 'file'. For a delivery in each file, "
                    "name their folder, or a glob in quotes."
                )
    reader = DatedFilesReader(path, options, TableFormat(), options.date_order)
    column = "date of file" if named_without_glob([BY_FILE], reader.names) else BY_FILE
    reader.add_dates(column)
    options = replace(options, period=column)
    return OpenSource(reader, options), options


def open_later(
    source: Source, options: Options, base: Baseline, *, is_dated: bool = True
) -> OpenSource:
    """Open a table with the parsing conventions that the baseline stores.

    If the feed is dated by file names and `is_dated` is set, that date is added as a column.
    """
    schema, feed = restored_schema(base), base.feed
    if not (feed and feed.file_dates and is_dated and (path := _path(source))):
        return OpenSource(source, options, schema, may_be_unlabelled=True)
    preferred = options.date_order if feed.file_dates == "ymd" else feed.file_dates
    reader = DatedFilesReader(path, options, schema, preferred)
    reader.add_dates(feed.column)
    return OpenSource(reader, options, schema, may_be_unlabelled=True)


def limit_history(source: OpenSource, width: int) -> None:
    """Make reading the source raise `InputError` if rows × `width` exceeds `MOST_HISTORY_CELLS`.

    `width` is the number of columns.
    """
    limit = MOST_HISTORY_CELLS // width
    source.limit_rows(
        limit,
        f"A history can have {limit:,} rows of {width:,} columns, and this has more. Take part "
        "with --where, and add the rest with --update.",
    )


def _path(source: Source) -> str | None:
    """The source's path or address, or None for a table that has no name."""
    return None if isinstance(source, pd.DataFrame) or source == "-" else os.fspath(source)

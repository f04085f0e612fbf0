"""--save-table and --save-sql: the selected columns of related tables, for the user's own work."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from kxray.commands import saving
from kxray.commands.select.options import SelectOptions
from kxray.core import InputError
from kxray.core.files import check_all_writable, write_file
from kxray.data.dataset import Source, load_raw_table
from kxray.io.cells.numbers import EXACT_INTEGER_LIMIT
from kxray.io.rows import OpenSource
from kxray.related.requests import main_address, main_table_name, named_sources, own_options

if TYPE_CHECKING:
    from kxray.related.derived import DerivedColumns


def check_destinations(source: Source, options: SelectOptions) -> None:
    """Refuse, before the long work, files that could not be written."""
    inputs = [each for each in (source, *options.files_read) if isinstance(each, str)]
    for flag, path in (("--save-table", options.save_table), ("--save-sql", options.save_sql)):
        if path is not None and not options.related:
            raise InputError(f"{flag} writes columns of related tables. Name one with --related.")
        if path == "-":
            raise InputError(f"{flag} needs a file, as the report takes standard output.")
    if options.save_table is not None:
        saving.check_destination(options.save_table, (source, *inputs), "--save-table")
    check_all_writable(options.files_written, inputs)
    if options.save_sql is None:
        return
    if options.join:
        raise InputError("--save-sql reads one main table. Join the two files first.")
    for name, other in named_sources(options).items():
        is_main = str(other) == str(main_address(source, options))
        if name.casefold() == main_table_name(source, options).casefold() and not is_main:
            raise InputError(
                f"--save-sql reads each table by its name, and '{name}' names both the main table "
                "and a related one. Rename one file."
            )


def save(
    source: Source, options: SelectOptions, derived: "DerivedColumns", selected: Sequence[str]
) -> None:
    """Write the `selected` derived columns to --save-table, and their query to --save-sql."""
    from kxray.related.query import rebuilding_query

    chosen = {name: derived.by_name[name] for name in selected if name in derived.by_name}
    inputs = (source, *options.files_read)
    if options.save_table is not None:
        # Every row is written, as the query gives it, and not only those that were learned from.
        whole = replace(own_options(options), where=None, target=None, target_where=None)
        opened = OpenSource(source, whole)
        opened.reader.fix_rows()
        table = _main_table(opened, whole, saving.is_parquet(options.save_table))
        rows = derived.tables.rows_of(OpenSource(opened.reader, whole)).take(table.index)
        added = derived.values(rows, chosen, exact=True)
        saving.save(pd.concat([table, added], axis=1), options.save_table, inputs)
    if options.save_sql is not None:
        write_file(options.save_sql, rebuilding_query(derived.tables, chosen), inputs)


def _main_table(source: OpenSource, options: SelectOptions, is_typed: bool) -> pd.DataFrame:
    """The main table's cells as they are written or, if `is_typed`, with their types."""
    table = load_raw_table(source, options)
    if not is_typed:
        return table.text
    return pd.DataFrame(
        {name: _typed(table.frame[name], text) for name, text in table.text.items()}
    )


def _typed(column: pd.Series, text: pd.Series) -> pd.Series:
    """A column for Parquet: labels as written, booleans as such, and whole numbers as integers."""
    if column.dtype == "category":
        is_boolean = text.dropna().isin(["True", "False"]).all()
        return text.map({"True": True, "False": False}).astype("boolean") if is_boolean else text
    known = column.dropna()
    if column.dtype.kind == "f" and (known == np.rint(known)).all():
        is_exact = (known.abs() < EXACT_INTEGER_LIMIT).all()
        return column.astype("Int64" if column.hasnans else "int64") if is_exact else column
    return column

"""Writes a table that an option asks for, such as the held-out predictions, as CSV or Parquet."""

import gzip
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pandas as pd

from kxray.core import InputError, Notice, listed
from kxray.core.files import check_writable, write_file
from kxray.core.safe_text import escape_formula
from kxray.core.spreadsheets import csv_text, write_csv

_PARQUET = (".parquet", ".pq")


def check_destination(path: str, inputs: Sequence[object], flag: str) -> None:
    if path == "-":
        raise InputError(f"{flag} needs a file, as the report takes standard output.")
    if Path(path).suffix and not path.lower().endswith((".csv", ".csv.gz", *_PARQUET)):
        raise InputError(
            f"{flag} writes CSV or Parquet, and '{path}' names another format. "
            "End the name in .csv, .csv.gz or .parquet."
        )
    check_writable(path, inputs)


def is_parquet(path: str) -> bool:
    return path.lower().endswith(_PARQUET)


def save(table: pd.DataFrame, path: str, inputs: Sequence[object]) -> None:
    if is_parquet(path):
        write_file(path, table.to_parquet(index=False), inputs)
        return
    text = csv_text([table.columns, *table.to_numpy(object, na_value="")])
    if path.lower().endswith(".gz"):
        write_file(path, gzip.compress(text.encode(errors="replace"), mtime=0), inputs)
    else:
        write_csv(path, text, inputs)


def formula_warnings(
    names: Sequence[str], columns: Sequence[Iterable[str | None]], purpose: str
) -> Iterator[Notice]:
    """Yields a warning if any column has text that the CSV must escape as a formula.

    The escape is a leading apostrophe, which a program that reads the file would see.
    """
    if changed := [
        name
        for name, cells in zip(names, columns, strict=True)
        if any(text and escape_formula(text) != text for text in {name, *cells})
    ]:
        message = (
            f"A spreadsheet would run text in {listed(changed)} as a formula, so the CSV has an "
            f"apostrophe before it. To {purpose}, add --exact."
        )
        yield Notice("text", tuple(changed), message)

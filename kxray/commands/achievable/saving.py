"""--save-predictions: the held-out predictions, from which anyone can recompute `reached`."""

import gzip
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from kxray.core import InputError
from kxray.core.files import check_writable, write_file
from kxray.core.spreadsheets import csv_text, write_csv

_PARQUET = (".parquet", ".pq")


def check_destination(path: str, inputs: Sequence[object]) -> None:
    if path == "-":
        raise InputError("--save-predictions needs a file, as the report takes standard output.")
    if Path(path).suffix and not path.lower().endswith((".csv", ".csv.gz", *_PARQUET)):
        raise InputError(
            f"--save-predictions writes CSV or Parquet, and '{path}' names another format. "
            "End the name in .csv, .csv.gz or .parquet."
        )
    check_writable(path, inputs)


def save(table: pd.DataFrame, path: str, inputs: Sequence[object]) -> None:
    if path.lower().endswith(_PARQUET):
        write_file(path, table.to_parquet(index=False), inputs)
        return
    text = csv_text([table.columns, *table.to_numpy(object, na_value="")])
    if path.lower().endswith(".gz"):
        write_file(path, gzip.compress(text.encode(errors="replace"), mtime=0), inputs)
    else:
        write_csv(path, text, inputs)

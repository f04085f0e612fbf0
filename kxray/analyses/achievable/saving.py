"""--save-predictions: the held-out predictions, from which anyone can recompute `reached`."""

import gzip
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from kxray.core import InputError
from kxray.core.files import check_writable, write_file
from kxray.core.safe_text import defused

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
        content = table.to_parquet(index=False)
    else:
        labels = table.select_dtypes(exclude="number")
        table = table.assign(**{name: labels[name].map(defused) for name in labels.columns})
        content = table.to_csv(index=False, lineterminator="\n").encode(errors="replace")
    is_zipped = path.lower().endswith(".gz")
    write_file(path, gzip.compress(content, mtime=0) if is_zipped else content, inputs)

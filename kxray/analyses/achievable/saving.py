"""--save-predictions: the held-out predictions, from which anyone can recompute `reached`."""

import gzip
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from kxray.core import InputError
from kxray.core.files import check_writable, write_file
from kxray.core.safe_text import defused
from kxray.data.dataset import Dataset
from kxray.data.outcomes import Prediction
from kxray.information.fitting import Fit
from kxray.metrics.table import metric_named
from kxray.models.problem import Problem
from kxray.resampling.folds import CrossFit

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


def held_out_table(dataset: Dataset, problem: Problem, fit: Fit) -> pd.DataFrame:
    """In the file's order. Rows and folds count from 1.

    `prediction` suits the first metric. Any other that it does not suit gets a column of its own.
    """
    first, *others = fit.metrics
    said = fit.said_for(first)
    columns = {
        "row": dataset.inputs.index.to_numpy()[problem.order[problem.scored]] + 1,
        "fold": CrossFit.of(problem.folds, problem.scored).fold + 1,
    }
    columns["prediction"] = _written(said)
    for name in others:
        if fit.said_for(name) is not said and metric_named(name).needs in ("numbers", "decisions"):
            columns[f"prediction_{name}"] = _written(fit.said_for(name))
    if said.per_class is not None:
        columns |= {f"p_{label}": p for label, p in zip(said.labels, said.per_class.T, strict=True)}
    return pd.DataFrame(columns).sort_values("row", ignore_index=True)


def _written(said: Prediction) -> np.ndarray:
    is_number = said.decisions is None
    return said.matrix[:, 0] if is_number else np.array(said.labels, object)[said.decisions]


def save(table: pd.DataFrame, path: str, inputs: Sequence[object]) -> None:
    if path.lower().endswith(_PARQUET):
        content = table.to_parquet(index=False)
    else:
        labels = table.select_dtypes(exclude="number")
        table = table.assign(**{name: labels[name].map(defused) for name in labels.columns})
        content = table.to_csv(index=False, lineterminator="\n").encode(errors="replace")
    is_zipped = path.lower().endswith(".gz")
    write_file(path, gzip.compress(content, mtime=0) if is_zipped else content, inputs)

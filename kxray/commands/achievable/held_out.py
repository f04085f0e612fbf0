"""The held-out predictions, from which anyone can recompute `reached`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kxray.core import Ints
from kxray.data.dataset import Source
from kxray.data.outcomes import Prediction
from kxray.design.choice import Design
from kxray.information.fit import Predictions
from kxray.io.cells.labels import find_label
from kxray.metrics.table import MetricName, metric_named
from kxray.study.study import Study


@dataclass(frozen=True)
class HeldOut:
    positions: Ints  # in the source, or in the test table if there is one
    folds: Ints  # from 1; for a test table 1 if the row is scored, and otherwise 0
    columns: dict[str, Prediction]
    index: Any  # of the predicted table, if that was given as a DataFrame
    label_values: Any  # each class as the user's DataFrame holds it, such as 1 or True

    @classmethod
    def of(cls, study: Study, design: Design, source: Source, test: Source | None) -> "HeldOut":
        fit = study.assess(design).fit
        if study.test is None:
            problem, predictions = study.problem(design), fit.predictions
            positions = study.dataset.inputs.index.to_numpy()[problem.order[problem.scored]]
            folds = problem.fold_numbers
        else:
            inputs, scored = study.test.table.inputs, study.test.scored
            positions, predictions = inputs.index.to_numpy(), study.predict(inputs, design)
            folds = np.isin(positions, scored.inputs.index if scored else ()).astype(int)
        predicted = source if test is None else test
        index = predicted.index if isinstance(predicted, pd.DataFrame) else None
        columns = _columns(predictions, fit.metrics)
        return cls(positions, folds, columns, index, _values_of_labels(study, source))

    def table(self) -> pd.DataFrame:
        """The predictions in the file's row order, with rows numbered from 1 and labels as text."""
        return self._frame(None).rename(lambda row: row + 1).rename_axis("row").reset_index()

    def like_source(self) -> pd.DataFrame:
        """The held-out predictions and fold numbers, as a DataFrame aligned with the user's table.

        If that table was a DataFrame, the result has its index, with blanks in rows that were not
        predicted. If it was a file, the result has only the predicted rows, indexed by their
        position in the file, from 0.
        """
        frame = self._frame(self.label_values)
        if self.index is None:
            return frame
        return frame.reindex(range(len(self.index))).set_axis(self.index)

    def _frame(self, label_values: Any) -> pd.DataFrame:
        main, columns = self.columns["prediction"], dict[str, Any](fold=self.folds)
        labels = np.array(main.labels, object) if label_values is None else label_values
        for name, prediction in self.columns.items():
            decisions = prediction.decisions
            columns[name] = prediction.matrix[:, 0] if decisions is None else labels[decisions]
        if main.per_class is not None:
            by_class = zip(main.labels, main.per_class.T, strict=True)
            columns |= {f"p_{label}": column for label, column in by_class}
        return pd.DataFrame(columns, index=self.positions).sort_index()


def _columns(predictions: Predictions, metrics: Iterable[MetricName]) -> dict[str, Prediction]:
    """The predictions to save, by column name.

    `prediction` is made for the first metric. Any other metric that needs different point
    predictions or class decisions gets a column of its own.
    """
    first, *others = metrics
    columns = {"prediction": predictions.for_metric(first)}
    for name in others:
        is_decided = metric_named(name).needs in ("numbers", "decisions")
        if is_decided and predictions.for_metric(name) is not columns["prediction"]:
            columns[f"prediction_{name}"] = predictions.for_metric(name)
    return columns


def _values_of_labels(study: Study, source: Source) -> Any:
    """The classes in the target column's own type, so that predictions compare equal to it."""
    dataset, target = study.dataset, study.dataset.target
    if not (target and target.labels):
        return None
    if study.options.target_where:
        return np.array(target.labels) == "True"
    if not isinstance(source, pd.DataFrame):
        return None
    # Under --duration the target's name is not that of its column.
    name = next((c.name for c in dataset.summary.columns if c.role == "target"), target.name)
    column = next((cells for header, cells in source.items() if str(header) == name), None)
    if column is None:
        return None
    if not study.options.duration:
        first = dataset.inputs.index[np.unique(target.outcomes, return_index=True)[1]]
        return column.iloc[first].array
    # An event that came late counts as none, so a row's cell may differ from its outcome.
    values = column.dropna().drop_duplicates()
    codes = [find_label(str(value), target.labels) for value in values]
    if not {0, 1} <= {*codes}:
        return None
    return values.iloc[[codes.index(0), codes.index(1)]].array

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
from kxray.metrics.table import MetricName, metric_named
from kxray.study.study import Study


@dataclass(frozen=True)
class HeldOut:
    positions: Ints  # in the source, or in the test table if there is one
    folds: Ints  # from 1; for a test table 1 if the row is scored, and otherwise 0
    columns: dict[str, Prediction]
    index: Any  # of a DataFrame
    values: Any  # of each label, as that DataFrame holds it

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
        """In the file's order, with rows counted from 1 and labels as text."""
        return self._frame(None).rename(lambda row: row + 1).rename_axis("row").reset_index()

    def like_source(self) -> pd.DataFrame:
        """Of a file, only the rows that were predicted, counted from 0."""
        frame = self._frame(self.values)
        if self.index is None:
            return frame
        return frame.reindex(range(len(self.index))).set_axis(self.index)

    def _frame(self, values: Any) -> pd.DataFrame:
        said, columns = self.columns["prediction"], dict[str, Any](fold=self.folds)
        labels = np.array(said.labels, object) if values is None else values
        for name, own in self.columns.items():
            columns[name] = own.matrix[:, 0] if own.decisions is None else labels[own.decisions]
        if said.per_class is not None:
            chances = zip(said.labels, said.per_class.T, strict=True)
            columns |= {f"p_{label}": own for label, own in chances}
        return pd.DataFrame(columns, index=self.positions).sort_index()


def _columns(predictions: Predictions, metrics: Iterable[MetricName]) -> dict[str, Prediction]:
    """`prediction` suits the first metric. Any other that it does not suit gets a column."""
    first, *others = metrics
    columns = {"prediction": predictions.for_metric(first)}
    for name in others:
        is_decided = metric_named(name).needs in ("numbers", "decisions")
        if is_decided and predictions.for_metric(name) is not columns["prediction"]:
            columns[f"prediction_{name}"] = predictions.for_metric(name)
    return columns


def _values_of_labels(study: Study, source: Source) -> Any:
    """So that predictions compare with a column of integers or booleans."""
    dataset, target = study.dataset, study.dataset.target
    if not (target and target.labels):
        return None
    if study.options.target_where:
        return np.array(target.labels) == "True"
    if not isinstance(source, pd.DataFrame):
        return None
    first = dataset.inputs.index[np.unique(target.outcomes, return_index=True)[1]]
    own = (column for name, column in source.items() if str(name) == target.name)
    return next((column.iloc[first].array for column in own), None)

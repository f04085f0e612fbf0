"""The held-out predictions, from which anyone can recompute `reached`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kxray.core import Ints
from kxray.data.dataset import Dataset, Source
from kxray.data.outcomes import Classes, Prediction
from kxray.information.fitting import Fit
from kxray.metrics.table import metric_named
from kxray.models.problem import Problem
from kxray.resampling.folds import CrossFit


@dataclass(frozen=True)
class HeldOut:
    positions: Ints  # in the source
    folds: Ints
    columns: dict[str, Prediction]
    index: Any  # of a DataFrame
    values: Any  # of each label, as that DataFrame holds it

    @classmethod
    def of(cls, dataset: Dataset, problem: Problem, fit: Fit, source: Source) -> "HeldOut":
        """`prediction` suits the first metric. Any other that it does not suit gets a column."""
        first, *others = fit.metrics
        columns = {"prediction": (said := fit.said_for(first))}
        for name in others:
            is_decided = metric_named(name).needs in ("numbers", "decisions")
            if is_decided and fit.said_for(name) is not said:
                columns[f"prediction_{name}"] = fit.said_for(name)
        positions = dataset.inputs.index.to_numpy()[problem.order[problem.scored]]
        folds = CrossFit.of(problem.folds, problem.scored).fold + 1
        index = source.index if isinstance(source, pd.DataFrame) else None
        return cls(positions, folds, columns, index, _values_of_labels(dataset, problem, source))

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


def _values_of_labels(dataset: Dataset, problem: Problem, source: Source) -> Any:
    """So that predictions compare with a column of integers or booleans."""
    if not isinstance(target := dataset.target, Classes):
        return None
    if problem.options.target_where:
        return np.array(target.labels) == "True"
    if not isinstance(source, pd.DataFrame):
        return None
    first = dataset.inputs.index[np.unique(target.codes, return_index=True)[1]]
    own = (column for name, column in source.items() if str(name) == target.name)
    return next((column.iloc[first].array for column in own), None)

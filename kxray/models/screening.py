"""Screens the many columns that are derived from related tables, on training rows alone."""

from dataclasses import dataclass

import numpy as np

from kxray.core import Floats, Ints
from kxray.models.inputs import ModelMatrix
from kxray.models.learners.boosting import lightgbm
from kxray.models.task import LearningTask
from kxray.resampling.folds import Block


@dataclass(frozen=True)
class ScreeningConstants:
    """Set by judgement, and checked by benchmarks/related.py."""

    most_columns: int = 60
    rows_per_column: int = 30  # of training rows, for each column that is kept
    fewest_columns: int = 10
    most_rows: int = 20_000
    rounds: int = 60  # divided among the classes if there are over two, but a third each at least
    most_classes: int = 6  # the commonest, each screened for against the rest
    learning_rate: float = 0.1
    leaves: int = 8
    bins: int = 31
    column_share: float = 0.25  # of the columns per tree, so that correlated ones all get used


SCREENING = ScreeningConstants()


@dataclass(frozen=True)
class ColumnFilter:
    """Keeps the `columns` at these positions, and clips each to the range from `low` to `high`."""

    columns: Ints
    low: Floats
    high: Floats

    def apply(self, inputs: ModelMatrix) -> ModelMatrix:
        values = inputs.values.take(self.columns, axis=1).clip(self.low, self.high)
        return ModelMatrix(values, inputs.levels[self.columns], inputs.texts)


def screen(task: LearningTask, block: Block) -> ColumnFilter:
    """A filter that drops the less important of the columns derived from related tables.

    Derived columns are ranked by their total split gain in small boosted trees. Those kept are
    clipped to their training range, since a row's cutoff time and cumulative totals grow with time
    and a linear model would extrapolate them. Ranks and ranges use only the rows that all the
    block's folds train on. All other columns pass unchanged.
    """
    inputs, candidates = task.inputs, task.inputs.candidates
    times_trained_on = np.bincount(np.concatenate([fold.train for fold in block.folds]))
    rows = np.flatnonzero(times_trained_on == len(block.folds))
    rows = rows[task.weights[rows] > 0]
    count = np.clip(
        len(rows) // SCREENING.rows_per_column, SCREENING.fewest_columns, SCREENING.most_columns
    )
    if len(candidates) > count and len(rows):
        importance = _importance(task, rows[: SCREENING.most_rows])[candidates]
        candidates = candidates[np.argsort(-importance, kind="stable")[:count]]
    columns = np.setdiff1d(
        np.arange(len(inputs.levels)), np.setdiff1d(inputs.candidates, candidates)
    )
    trained_on = inputs.values[np.ix_(rows, columns)]
    low = np.fmin.reduce(trained_on, axis=0, initial=np.inf)
    high = np.fmax.reduce(trained_on, axis=0, initial=-np.inf)
    is_clipped = np.isin(columns, candidates) & (low <= high)
    return ColumnFilter(
        columns, np.where(is_clipped, low, -np.inf), np.where(is_clipped, high, np.inf)
    )


def _importance(task: LearningTask, rows: Ints) -> Floats:
    """Each column's total gain in trees that fit the target, or its classes, by least squares."""
    train = task.training_set(rows)
    responses = train.responses[:, int(task.classes == 2) :]
    commonest = np.argsort(-responses.sum(axis=0), kind="stable")[: SCREENING.most_classes]
    parameters = {
        "objective": "l2",
        "learning_rate": SCREENING.learning_rate,
        "num_leaves": SCREENING.leaves,
        "max_bin": SCREENING.bins,
        "feature_fraction": SCREENING.column_share,
        "min_data_in_leaf": int(np.clip(len(rows) ** 0.5 / 2, 2, 50)),
        "feature_pre_filter": False,
        "num_threads": 1,
        "deterministic": True,
        "force_col_wise": True,
        "seed": task.seed,
        "verbose": -1,
    }
    binned = lightgbm().Dataset(train.features, weight=train.weights, params=parameters)
    rounds, gains = max(SCREENING.rounds // len(commonest), SCREENING.rounds // 3), []
    for response in responses.T[commonest]:
        booster = lightgbm().train(parameters, binned.set_label(response), rounds)
        gains.append(booster.feature_importance("gain"))
    return np.asarray(np.sum(gains, axis=0))

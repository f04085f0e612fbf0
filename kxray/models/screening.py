"""Screens the many columns that are derived from related tables, on training rows alone."""

from dataclasses import dataclass

import numpy as np

from kxray.core import Ints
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
    rounds: int = 60  # shared among the classes, if there are more than two
    most_classes: int = 6  # the commonest, each screened for against the rest
    learning_rate: float = 0.1
    leaves: int = 8
    bins: int = 31
    column_share: float = 0.25  # that each tree may use, so that near copies all get a chance


SCREENING = ScreeningConstants()


def screened_columns(task: LearningTask, block: Block) -> Ints | None:
    """The positions of the best candidates and of all other columns, or None to keep every one.

    Candidates are ranked by the loss that they remove in small boosted trees. Those are fitted on
    rows that all the block's folds train on, so no tested row has a say.
    """
    inputs, candidates = task.inputs, task.inputs.candidates
    if len(candidates) <= SCREENING.fewest_columns:
        return None
    times_trained_on = np.bincount(np.concatenate([fold.train for fold in block.folds]))
    rows = np.flatnonzero(times_trained_on == len(block.folds))
    rows = rows[task.weights[rows] > 0][: SCREENING.most_rows]
    count = np.clip(
        len(rows) // SCREENING.rows_per_column, SCREENING.fewest_columns, SCREENING.most_columns
    )
    if len(candidates) <= count or not len(rows):
        return None
    ranked = candidates[np.argsort(-_importance(task, rows)[candidates], kind="stable")]
    return np.delete(np.arange(len(inputs.levels)), ranked[count:])


def _importance(task: LearningTask, rows: Ints) -> np.ndarray:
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

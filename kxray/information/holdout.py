"""A problem that learns from one table and is scored on another."""

from dataclasses import replace

import numpy as np
import pandas as pd

from kxray.core import Ints
from kxray.data.dataset import Dataset
from kxray.information.problem import Problem
from kxray.models.encoded import EncodedDataset
from kxray.models.encoders.table import TableEncoder
from kxray.models.plan import layout_for
from kxray.resampling.folds import Block, Fold
from kxray.stats.sampling import Sampling

# The share of the training rows used for tuning. That fit is also a point of the learning curve.
_TUNING_SHARE = 0.5


def with_test_rows(
    data: EncodedDataset, encoder: TableEncoder, training: Dataset, test: Dataset, order: Ints
) -> EncodedDataset:
    """The encoded training rows (`data`), with the rows of `test` appended in this `order`.

    In the result's `order`, the test table's rows are numbered after the training table's.
    """
    assert test.target
    names = list(data.inputs.names)
    frame = stacked(training.inputs[names].iloc[data.order], test.inputs[names].iloc[order])
    inputs = encoder.transform(frame).take(np.arange(len(frame)))
    weights = None
    if data.weights is not None or test.weights is not None:
        own = np.ones(len(data)) if data.weights is None else data.weights
        weights = np.r_[own, np.ones(len(order)) if test.weights is None else test.weights[order]]
    return replace(
        data,
        inputs=inputs,
        target=test.target.with_outcomes(np.r_[data.target.outcomes, test.target.outcomes[order]]),
        order=np.r_[data.order, len(data) + order],
        weights=weights,
        splitter=data.splitter.with_test_rows(len(order)),
        test_rows=len(order),
    )


def holdout_problem(data: EncodedDataset, sampling: Sampling | None = None) -> Problem:
    """A `Problem` with one fold, which trains on the main table and scores any test table's rows.

    Several models are tuned, each on a different validation split of the training rows, and their
    predictions are averaged. With a time split there is only one. `sampling` is the sampling design
    of the test rows.
    """
    options, splitter = data.options, data.splitter
    fold = Fold(np.arange(data.training_rows), np.arange(data.training_rows, len(data)))
    count = layout_for(options.effort, data.training_rows).blocks if splitter.times is None else 1
    rng = np.random.default_rng(options.seed)
    splits = (splitter.holdout(fold.train, _TUNING_SHARE, rng) for _ in range(count))
    blocks = tuple(Block(split, (fold,)) for split in splits)
    return Problem(data, blocks, fold.test, sampling or Sampling(0), options.metric)


def stacked(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """The two tables concatenated. A categorical column gets the categories of both."""
    frame = pd.concat([first, second], ignore_index=True)
    return frame.astype(dict.fromkeys(first.select_dtypes("category").columns, "category"))

"""A problem whose learners learn from a second table, and are scored on the first."""

from dataclasses import replace

import numpy as np

from kxray.core import InputError
from kxray.data.dataset import Dataset
from kxray.data.training_rows import stacked
from kxray.metrics.requests import check_target
from kxray.models.inputs import embedded, encode
from kxray.models.plan import layout_for
from kxray.models.problem import FEWEST_ROWS, Problem, check_weights, splitter_for
from kxray.resampling.folds import Block, Fold
from kxray.stats.hashing import shuffled

_TUNING_SHARE = 0.6


def taught_by(training: Dataset, test: Dataset, problem: Problem) -> Problem:
    """The rows of `problem` keep their places, so that the fits of the two pair row by row."""
    options, size = problem.options, len(problem.order)
    assert training.target
    if len(training.inputs) < FEWEST_ROWS or not np.ptp(training.target.outcomes):
        raise InputError(
            f"--train needs {FEWEST_ROWS} rows or more, in which '{training.target.name}' varies. "
            "Give all the rows that the model learned from."
        )
    check_weights(training.weights, "--train's")
    check_target(options.metric, training.target, "--train: --metric")
    order = np.r_[problem.order, size + shuffled(training.inputs, 0, training.target.outcomes)]
    frame, target = stacked(test, training)
    inputs = embedded(encode(frame[list(problem.inputs.names)], test.kinds), frame, options)
    inputs, target = inputs.arranged(order, np.arange(len(inputs.names))), target.take(order)
    groups, times, weights = (
        None if own is None or other is None else np.r_[own, other + offset][order]
        for own, other, offset in (
            (test.groups, training.groups, size),
            (test.times, training.times, 0),
            (test.weights, training.weights, 0),
        )
    )
    splitter = splitter_for(inputs, target, groups, times)[0]
    fold = Fold(np.arange(size, len(order)), problem.scored)
    rng = np.random.default_rng(options.seed)
    # Each block tunes on another split, and their predictions are averaged.
    blocks = tuple(
        Block(splitter.holdout(fold.train, _TUNING_SHARE, rng), (fold,))
        for _ in range(layout_for(options.effort, len(fold.train)).blocks)
    )
    own = {"splitter": splitter, "blocks": blocks, "growth": len(fold.train) / len(fold.test)}
    return replace(problem, inputs=inputs, target=target, order=order, weights=weights, **own)  # type: ignore[arg-type]

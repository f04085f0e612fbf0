"""Training sets for a learner, straight from arrays."""

import numpy as np

from kxray.models.learners.learner import Tuning
from kxray.models.plan import plan_for
from kxray.models.training import TrainingSet


def training_set(x, y, classes=0, weights=None):
    rows, columns = x.shape
    return TrainingSet(
        features=x.astype("f4"),
        levels=np.zeros(columns, int),
        input_count=columns,
        target=y,
        classes=classes,
        weights=np.ones(rows) if weights is None else weights,
        units=np.arange(rows),
        plan=plan_for("normal", rows),
        seed=0,
    )


def tuning_of(x, y, training_rows):
    rows = training_set(x, y)
    return Tuning(rows.head(training_rows), rows.take(slice(training_rows, None)))

"""A classifier's confusion matrix, its recall and precision by class, and its calibration."""

import numpy as np

from kxray.commands.evaluate.result import ClassScores
from kxray.data.outcomes import Classes, Prediction
from kxray.stats.rates import ReliabilityCurve, calibration, rate
from kxray.stats.sampling import Sampling


def confusion(target: Classes, model: Prediction) -> dict[str, dict[str, int]] | None:
    if model.decisions is None:
        return None
    width = len(model.labels)
    cells = target.codes.astype(np.int32) * width + model.decisions
    counts = np.bincount(cells, minlength=len(target.labels) * width).reshape(-1, width)
    return {
        label: dict(zip(model.labels, row, strict=True))
        for label, row in zip(target.labels, counts.tolist(), strict=True)
    }


def by_class(
    target: Classes, model: Prediction, sampling: Sampling
) -> dict[str, ClassScores] | None:
    if model.decisions is None:
        return None
    right = model.decisions == target.codes
    scores = {}
    for code, label in enumerate(target.labels):
        true, chosen = target.codes == code, model.decisions == code
        recall, precision = rate(right, sampling, true), rate(right, sampling, chosen)
        scores[label] = ClassScores(int(true.sum()), recall, precision)
    return scores


def calibration_of(
    target: Classes, model: Prediction, sampling: Sampling
) -> ReliabilityCurve | None:
    """The calibration curve of the positive class or, if there is none, of the likeliest class."""
    if (probabilities := model.probabilities) is None:
        return None
    if (positive := target.positive) is not None:
        return calibration(probabilities[:, positive], target.codes == positive, sampling)
    right = probabilities.argmax(axis=1) == target.codes
    return calibration(probabilities.max(axis=1), right, sampling)

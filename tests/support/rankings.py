"""Scores for two classes, in the form that the metrics take."""

from kxray.data.outcomes import Classes, Prediction
from kxray.metrics.truth import Truth
from kxray.stats.sampling import Sampling


def ranked(is_positive, scores):
    target = Classes("y", is_positive.astype(int), ("no", "yes"), 1)
    model = Prediction("f", (), "score", target.labels, 1, scores)
    return Truth(target, Sampling(len(scores))), model

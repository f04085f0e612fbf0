"""Scores that compare rows only with other rows of the same period.

Under --time each period is predicted by its own model, with its own intercept. A score that ranks
or counts all rows together would then credit the models with the drift of the base rate. Such a
score is instead computed in each period, and averaged with weights that ignore the predictions.
"""

from collections.abc import Callable

import numpy as np

from kxray.core import Floats
from kxray.data.outcomes import Prediction, Target
from kxray.metrics.truth import Truth
from kxray.stats.sampling import Statistic

# A metric's value on some rows, or None if those rows do not define it.
Score = Callable[[Truth, Prediction], Statistic | None]
# Maps the total weight of each class in a period to the period's weight, and its gradient.
PeriodWeight = Callable[[Floats, Target], tuple[float, Floats]]


def by_pairs(class_totals: Floats, target: Target) -> tuple[float, Floats]:
    """A period's weight, as the number of pairs of its rows that are of different classes.

    For two classes that is positives × negatives. The second result is the weight's gradient with
    respect to `class_totals`, the weighted row count of each class.
    """
    other_classes = class_totals.sum() - class_totals
    return float(class_totals @ other_classes / 2), other_classes


def by_positives(class_totals: Floats, target: Target) -> tuple[float, Floats]:
    """A period's weight as its total of positive rows, and that weight's gradient."""
    gradient = np.asarray(np.arange(len(class_totals)) == target.positive, float)
    return float(class_totals @ gradient), gradient


def within_periods(score: Score, period_weight: PeriodWeight) -> Score:
    """The score θ = Σ Wₚ·θₚ / Σ Wₚ, where θₚ is `score` on period p and Wₚ is that period's weight.

    A period is left out if it has no weight or does not define the score, and θ is None if all
    are. A row of period p moves both θₚ and Wₚ, so its influence is (Wₚ·dθₚ + (θₚ − θ)·dWₚ) / Σ Wₚ.
    """

    def averaged(truth: Truth, model: Prediction) -> Statistic | None:
        if not truth.has_several_periods:
            return score(truth, model)
        shares, codes = truth.sampling.shares, truth.codes
        # For each row, Wₚ·dθₚ + θₚ·dWₚ and dWₚ.
        sum_influence, weight_influence = np.zeros((2, len(codes)))
        is_counted = np.zeros(len(codes), bool)
        weighted_sum = total_weight = 0.0
        for rows, period in truth.each_period():
            class_totals = np.bincount(codes[rows], shares[rows], truth.target.class_count)
            weight, gradient = period_weight(np.asarray(class_totals, float), truth.target)
            if weight <= 0 or (in_period := score(period, model.take(rows))) is None:
                continue
            weighted_sum += weight * in_period.value
            total_weight += weight
            weight_influence[rows] = shares[rows] * gradient[codes[rows]]
            sum_influence[rows] = (
                weight * in_period.influence + in_period.value * weight_influence[rows]
            )
            is_counted[rows] = True
        if not total_weight:
            return None
        value = weighted_sum / total_weight
        influence = (sum_influence - value * weight_influence) / total_weight
        return Statistic(value, influence, truth.take(np.flatnonzero(is_counted)).rarest_size)

    return averaged

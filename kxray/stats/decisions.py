"""The decisions that cost least: by conditional risk, and by threshold on the ROC curve."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from scipy.optimize import isotonic_regression

from kxray.core import Bools, Estimate, Floats, Ints
from kxray.stats.sampling import Sampling, Statistic


def least_risk(probabilities: Floats, costs: Floats) -> tuple[Ints, Floats]:
    """Each row's decision of least expected cost, and that cost. `costs` is [class, decision]."""
    risks = probabilities @ costs
    return risks.argmin(axis=1), risks.min(axis=1)


def cost_interval(cost: Statistic, costs: Floats, sampling: Sampling) -> Estimate:
    """Wilson's interval for a mean cost, rescaled to the range of the cost matrix.

    It keeps some width when no row was decided wrongly.
    """
    least, span = float(costs.min()), float(np.ptp(costs))
    share = Statistic((cost.value - least) / span, cost.influence / span)
    ends = sampling.proportion(share)
    return Estimate(cost.value, least + span * ends.low, least + span * ends.high)


@dataclass(frozen=True)
class RocPoint:
    """The error rates when scores at or above `threshold` are called positive.

    At (0, 0) the threshold lies above every score.
    """

    threshold: float
    fpr: float
    tpr: float


@dataclass(frozen=True)
class RocCurve:
    """An ROC curve: every point from (0, 0) to (1, 1), by falling threshold."""

    thresholds: Floats
    fpr: Floats
    tpr: Floats

    @classmethod
    def of(cls, is_positive: Bools, scores: Floats, weights: Floats | None) -> "RocCurve":
        """The curve of these scores. Both classes must occur.

        It is twice as fast as scikit-learn's `roc_curve`, and is computed again for each fold.
        """
        order = np.argsort(scores)[::-1]
        falling, positive = scores[order], is_positive[order]
        last_of_tie = np.append(falling[1:] != falling[:-1], True)
        weight = 1.0 if weights is None else weights[order]
        del order

        def rate(among: Bools) -> Floats:
            flagged = np.append(0.0, np.cumsum(among * weight)[last_of_tie])
            flagged /= flagged[-1]
            return flagged

        above_all = max(falling[0] + 1, np.nextafter(falling[0], np.inf))
        return cls(np.append(above_all, falling[last_of_tie]), rate(~positive), rate(positive))

    def points(self, at: Ints) -> tuple[RocPoint, ...]:
        columns = (self.thresholds[at].tolist(), self.fpr[at].tolist(), self.tpr[at].tolist())
        return tuple(map(RocPoint, *columns))

    def hull(self) -> Ints:
        """Positions of the vertices of the convex hull."""
        return upper_hull(self.fpr, self.tpr)

    def thinned(self, most: int) -> Ints:
        """Positions of about `most` points, evenly spaced along the curve."""
        if len(self.fpr) <= most:
            return np.arange(len(self.fpr))
        return np.unique(np.searchsorted(self.fpr + self.tpr, np.linspace(0, 2, most)))

    def cheapest(self, false_alarms: float, misses: float) -> int:
        """The position of the point of least expected cost.

        `false_alarms` is the cost of a false positive rate of 1, and `misses` that of a false
        negative rate of 1.
        """
        cost = false_alarms * self.fpr
        cost -= misses * self.tpr
        # Of points that cost the same but for rounding, the first is a corner of the hull.
        return int((cost <= cost.min() + 1e-13 * (abs(false_alarms) + abs(misses))).argmax())


def upper_hull(fpr: Floats, tpr: Floats) -> Ints:
    """The positions of the vertices of an ROC curve's upper convex hull.

    The points must be distinct and in rising order. Pooling adjacent violators finds exactly those
    vertices (Fawcett and Niculescu-Mizil, 2007).
    """
    is_convex_turn = np.r_[True, (tpr[1:-1] > tpr[:-2]) & (fpr[2:] > fpr[1:-1]), True]
    candidates = np.flatnonzero(is_convex_turn)
    rise = np.diff(tpr[candidates])
    length = rise + np.diff(fpr[candidates])
    pools = isotonic_regression(rise / length, weights=length, increasing=False)
    corners = np.asarray(pools.blocks)
    # Rounding can leave a straight edge in two pools.
    bends = np.abs(np.diff(pools.x[corners[:-1]])) > 1e-12
    return candidates[corners[np.r_[True, bends, True]]]


def cross_validated_decisions(
    is_positive: Bools,
    scores: Floats,
    weights: Floats | None,
    error_costs: tuple[float, float],
    folds: Ints,
) -> Bools | None:
    """Whether each row is called positive, at the threshold that costs least on the other folds.

    `error_costs` are the arguments of `cheapest`. The result is None if the training rows of any
    fold hold only one class.
    """
    flags = np.zeros(len(scores), bool)
    for fold in range(folds.max() + 1):
        training = folds != fold
        labels = is_positive[training]
        if labels.all() or not labels.any():
            return None
        curve = RocCurve.of(
            labels, scores[training], None if weights is None else weights[training]
        )
        at = curve.cheapest(*error_costs)
        # The two ends mean "none" and "all", also for scores beyond those seen.
        ends = {0: np.inf, len(curve.thresholds) - 1: -np.inf}
        flags[~training] = scores[~training] >= ends.get(at, curve.thresholds[at])
        del curve
    return flags


@dataclass(frozen=True)
class CostRange:
    """A range of the cost ratio, false negative over false positive, and its cheapest models.

    `high` is None if the range has no upper end. If `models` is empty, no model beats a constant
    decision: all negative in the range that starts at 0, and all positive in the last one.
    """

    low: float
    high: float | None
    models: tuple[str, ...]


def cheapest_ranges(
    hulls: Mapping[str, tuple[RocPoint, ...]], prevalence: float
) -> tuple[CostRange, ...]:
    """The ranges of the cost ratio in which each model is cheapest, from their ROC hulls.

    A vertex of the joint hull is cheapest between the ratios that its two edges' slopes give.
    """
    models_at: dict[tuple[float, float], tuple[str, ...]] = {}
    for name, hull in hulls.items():
        for point in hull[1:-1]:
            corner = round(point.fpr, 12), round(point.tpr, 12)
            models_at[corner] = (*models_at.get(corner, ()), name)
    fpr, tpr = np.array(sorted({(0.0, 0.0), (1.0, 1.0), *models_at})).T
    undominated = tpr >= np.maximum.accumulate(tpr)
    fpr, tpr = fpr[undominated], tpr[undominated]
    corners = upper_hull(fpr, tpr)
    fpr, tpr = fpr[corners], tpr[corners]
    with np.errstate(divide="ignore"):
        switches = (1 - prevalence) * np.diff(fpr) / (prevalence * np.diff(tpr))
    ends = [0.0, *switches.tolist(), np.inf]
    spans = [
        (ends[at], ends[at + 1], models_at.get(corner, ()))
        for at, corner in enumerate(zip(fpr.tolist(), tpr.tolist(), strict=True))
        if ends[at] < ends[at + 1]
    ]
    merged = [(list(run), models) for models, run in groupby(spans, key=lambda span: span[2])]
    return tuple(
        CostRange(run[0][0], None if np.isinf(run[-1][1]) else run[-1][1], models)
        for run, models in merged
    )

"""Scores of the order in which a model ranks the rows, with their influence functions."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from kxray.core import Floats
from kxray.data.outcomes import Classes, Prediction
from kxray.metrics.periods import by_pairs, by_positives, within_periods
from kxray.metrics.truth import Truth
from kxray.stats.binning import dense_codes
from kxray.stats.normal_scores import mid_ranks
from kxray.stats.sampling import Statistic

# Maps the weight of the positives and of the negatives at each distinct score, lowest first, to a
# metric's value and its derivatives in the weight of a positive and of a negative at each score.
_Formula = Callable[[Floats, Floats], tuple[float, Floats, Floats]]

# The next two constants smooth an influence function. They were set by judgement, and
# tests/metrics/test_table.py checks the coverage of the resulting intervals.
# The half-width of the window that estimates the precision at a cutoff, as a fraction of the share
# of rows on the cutoff's smaller side.
_CUT_BANDWIDTH = 0.3
# The recall's slope is estimated over the thresholds whose precision is within this many standard
# errors of the required one.
_THRESHOLD_BAND_ERRORS = 1.5


def auc(truth: Truth, model: Prediction) -> Statistic | None:
    """The area under the ROC curve. For many classes, the mean of each against the rest."""
    if truth.is_positive is not None:
        return within_periods(partial(_score_ranking, _auc), by_pairs)(truth, model)
    value, influence, classes = 0.0, np.zeros(truth.sampling.rows), 0
    for code in np.unique(truth.codes):
        if area := auc(*_one_against_rest(truth, model, code)):
            value, influence, classes = value + area.value, influence + area.influence, classes + 1
    return Statistic(value / classes, influence / classes) if classes else None


def average_precision(truth: Truth, model: Prediction) -> Statistic | None:
    return within_periods(partial(_score_ranking, _average_precision), by_positives)(truth, model)


def recall_in_top(share: float, truth: Truth, model: Prediction) -> Statistic | None:
    """The share of the positives that lie in the top `share` of the rows."""
    formula = partial(_recall_in_top, share)
    return within_periods(partial(_score_ranking, formula), by_positives)(truth, model)


def lift(share: float, truth: Truth, model: Prediction) -> Statistic | None:
    """The rate of positives in the top `share` of the rows, over their rate in all rows."""
    recall = recall_in_top(share, truth, model)
    if recall is None:
        return None
    return replace(recall, value=recall.value / share, influence=recall.influence / share)


def recall_at_precision(precision: float, truth: Truth, model: Prediction) -> Statistic | None:
    """The highest recall at any threshold with at least this precision; 0 if there is none."""

    def score(period: Truth, predictions: Prediction) -> Statistic | None:
        formula = partial(_recall_at_precision, precision, period.sampling.effective_units)
        return _score_ranking(formula, period, predictions)

    return within_periods(score, by_positives)(truth, model)


def misrankings(truth: Truth, model: Prediction) -> Floats:
    """A loss for each row, whose mean is 1 − AUC: a jackknife pseudo-value.

    A row's loss is higher the more rows of other classes, in the same time period, the model ranks
    on the wrong side of it. With over two classes, each row's departure from 1 − AUC is multiplied
    by its class's share of the rows.
    """
    area = auc(truth, model)
    assert area
    scale = 1 if truth.is_positive is None else truth.class_shares[truth.codes]
    return np.asarray(1 - area.value - area.influence * scale / truth.sampling.shares)


def _one_against_rest(truth: Truth, model: Prediction, code: int) -> tuple[Truth, Prediction]:
    """The two-class problem in which the class with this code is positive."""
    assert model.per_class is not None
    labels = "rest", model.labels[code]
    target = Classes(truth.target.name, (truth.codes == code).astype(np.int8), labels, positive=1)
    ranking = Prediction(model.name, (), "score", labels, 1, scores=model.per_class[:, code])
    return replace(truth, target=target), ranking


def _score_ranking(formula: _Formula, truth: Truth, model: Prediction) -> Statistic | None:
    """A ranking metric with its influences, ignoring periods. None unless both classes occur."""
    is_positive, shares = truth.is_positive, truth.sampling.shares
    assert is_positive is not None
    if is_positive.all() or not is_positive.any():
        return None
    level = dense_codes(model.ranking)
    weights = (np.bincount(level, shares * side) for side in (is_positive, ~is_positive))
    value, if_positive, if_negative = formula(*(np.asarray(each, float) for each in weights))
    influence = shares * np.where(is_positive, if_positive[level], if_negative[level])
    return Statistic(value, influence, truth.rarest_size)


def _auc(positives: Floats, negatives: Floats) -> tuple[float, Floats, Floats]:
    """The AUC, and its derivatives for positives and for negatives (DeLong's placements)."""
    beats, beaten_by = mid_ranks(negatives), 1 - mid_ranks(positives)
    area = float(positives @ beats / positives.sum())
    return area, (beats - area) / positives.sum(), (beaten_by - area) / negatives.sum()


def _average_precision(positives: Floats, negatives: Floats) -> tuple[float, Floats, Floats]:
    flagged = np.maximum((positives + negatives)[::-1].cumsum()[::-1], 1e-300)
    precision = positives[::-1].cumsum()[::-1] / flagged
    total = positives.sum()
    average = float(positives @ precision / total)
    # A row also moves the precision at every threshold at or below its own score.
    raises = (positives * (1 - precision) / flagged).cumsum()
    lowers = (positives * precision / flagged).cumsum()
    return average, (precision - average + raises) / total, -lowers / total


def _recall_in_top(
    share: float, positives: Floats, negatives: Floats
) -> tuple[float, Floats, Floats]:
    """The recall in the top `share` of the weight. Rows that tie at the cut count in part."""
    sizes, total = positives + negatives, positives.sum()
    flagged, true_positives = _cumulative_from_top(sizes), _cumulative_from_top(positives)
    step = _CUT_BANDWIDTH * min(share, 1 - share)
    fewer, at_cut, more = np.interp([share - step, share, share + step], flagged, true_positives)
    is_flagged = ((share - flagged[-2::-1]) / np.maximum(sizes, 1e-300)).clip(0, 1)
    # A flagged row displaces one at the cut, which is positive with the precision there.
    displaced = (more - fewer) / (2 * step) * (is_flagged - share)
    recall = float(min(at_cut / total, 1))
    return recall, (is_flagged - recall - displaced) / total, -displaced / total


def _recall_at_precision(
    precision: float, rows: float, positives: Floats, negatives: Floats
) -> tuple[float, Floats, Floats]:
    """The highest recall at `precision` or more, and its derivatives.

    `positives` and `negatives` hold each class's weight at each score, in rising order of score.
    The two derivatives are with respect to them. `rows` is the effective sample size.
    """
    true_positives, total = _cumulative_from_top(positives), positives.sum()
    false_positives = _cumulative_from_top(negatives)
    # The surplus is positive at the thresholds whose precision is above the required one.
    surplus = (1 - precision) * true_positives - precision * false_positives
    variances = precision * (1 - precision) * (true_positives + false_positives) / rows
    margins = _THRESHOLD_BAND_ERRORS * np.sqrt(variances)
    fewest, taken, most = (
        np.flatnonzero(surplus + sign * margins >= -1e-9 * true_positives)[-1]
        for sign in (-1, 0, 1)
    )
    # The recall moves in jumps, so its slope in the surplus is taken across a band of thresholds.
    cut = max(taken, most // 2)
    slope = (true_positives[most] - true_positives[fewest]) / (2 * margins[cut] or 1)
    from_top, recall = np.arange(len(positives))[::-1], float(min(true_positives[taken] / total, 1))
    surplus_slope, centring = slope * (from_top < cut), slope * surplus[cut]
    if_positive = (from_top < taken) - recall + (1 - precision) * surplus_slope - centring
    return recall, if_positive / total, (-precision * surplus_slope - centring) / total


def _cumulative_from_top(weights: Floats) -> Floats:
    """0, followed by the cumulative sums of `weights` from the last to the first.

    The weights are in rising order of score, so entry k is the total of the k highest scores.
    """
    return np.append(0.0, weights[::-1].cumsum())

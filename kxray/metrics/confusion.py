"""F1, macro F1 and balanced accuracy, and the decision rule that maximises each."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kxray.core import Floats, Ints
from kxray.data.outcomes import Prediction
from kxray.metrics.periods import by_pairs, by_positives, within_periods
from kxray.metrics.truth import Truth
from kxray.stats.sampling import Statistic

_RULE_ITERATIONS = 8  # fixed-point steps in finding a rule for F1; a judgement


@dataclass(frozen=True)
class DecisionRule:
    """A rule that predicts the class with the largest `slope · probability − offset`."""

    slopes: Floats
    offsets: Floats

    def __call__(self, probabilities: Floats) -> Ints:
        return np.asarray((probabilities * self.slopes - self.offsets).argmax(axis=1))

    def threshold(self, positive: int) -> float:
        """For two classes, the probability above which the positive one is predicted."""
        other = 1 - positive
        gap = self.slopes[other] + self.offsets[positive] - self.offsets[other]
        return float(gap / self.slopes.sum())


# Finds a metric's best rule from training rows and their [rows, classes] probabilities.
RuleFinder = Callable[[Truth, Floats], DecisionRule]


def _f1(truth: Truth, model: Prediction) -> Statistic | None:
    totals = _ClassTotals.of(truth, model.decisions)
    return totals.mean_f1(_positive_indicator(truth))


def _macro_f1(truth: Truth, model: Prediction) -> Statistic | None:
    """The mean F1 of the classes that occur in the truth or in the decisions."""
    totals = _ClassTotals.of(truth, model.decisions)
    return totals.mean_f1(1.0 * (totals.true + totals.predicted > 0))


def _balanced_accuracy(truth: Truth, model: Prediction) -> Statistic:
    totals, codes = _ClassTotals.of(truth, model.decisions), truth.codes
    recalls, classes = _ratio(totals.correct, totals.true), int(np.count_nonzero(totals.true))
    slopes = (totals.is_correct - recalls[codes]) / totals.true[codes] / classes
    value = float(recalls.sum() / classes)
    return Statistic(value, truth.sampling.shares * slopes, truth.rarest_size)


def _macro_f1_by_chance(truth: Truth, _: Prediction) -> Statistic:
    """The macro F1 of random guessing, which is 1 / (the number of classes that occur).

    Each class is guessed as often as it occurs, which is the best that can be done without inputs.
    """
    counts = np.bincount(truth.codes)
    return Statistic(1 / np.count_nonzero(counts), np.zeros(len(truth.codes)), len(truth.codes))


f1 = within_periods(_f1, by_positives)
macro_f1 = within_periods(_macro_f1, by_pairs)
macro_f1_by_chance = within_periods(_macro_f1_by_chance, by_pairs)
balanced_accuracy = within_periods(_balanced_accuracy, by_pairs)


def balanced_rule(truth: Truth, probabilities: Floats) -> DecisionRule:
    """The decision rule for balanced accuracy.

    It predicts the class with the largest ratio of predicted probability to share of the rows.
    """
    classes = probabilities.shape[1]
    return DecisionRule(_ratio(np.ones(classes), truth.class_shares), offsets=np.zeros(classes))


def f1_rule(truth: Truth, probabilities: Floats) -> DecisionRule:
    """The decision rule for F1: predict positive if that probability exceeds half the best F1.

    The best F1 is the highest that such a rule reaches on these rows, found by iteration. The rule
    is optimal for calibrated probabilities (Lipton, Elkan and Naryanaswamy, 2014), and varies far
    less between samples than the threshold that happens to score best.
    """
    positive, best = _positive_indicator(truth), 0.0
    for _ in range(_RULE_ITERATIONS):
        decisions = DecisionRule(2 * positive, best * positive)(probabilities)
        best = max(best, float(_ClassTotals.of(truth, decisions).f1s @ positive))
    return DecisionRule(2 * positive, best * positive)


def macro_f1_rule(truth: Truth, probabilities: Floats) -> DecisionRule:
    """The rule that predicts the class whose F1 one more row would be expected to raise most.

    That gain is (2·probability − F1) / (true + predicted share). The F1s and shares depend on the
    rule, so they are iterated, in half steps to damp oscillation.
    """
    sizes, f1s = 2 * truth.class_shares, truth.class_shares
    for _ in range(_RULE_ITERATIONS):
        rule = DecisionRule(_ratio(2 + 0 * f1s, sizes), _ratio(f1s, sizes))
        totals = _ClassTotals.of(truth, rule(probabilities))
        sizes, f1s = (sizes + totals.true + totals.predicted) / 2, (f1s + totals.f1s) / 2
    return rule


@dataclass(frozen=True)
class _ClassTotals:
    """The margins and the diagonal of a confusion matrix, as weighted shares of all rows.

    For each class, `true` is the share of rows that belong to it, `predicted` the share that are
    predicted to, and `correct` the share of which both hold.
    """

    truth: Truth
    decisions: Ints
    true: Floats
    predicted: Floats
    correct: Floats

    @classmethod
    def of(cls, truth: Truth, decisions: Ints | None) -> "_ClassTotals":
        assert decisions is not None
        codes, shares = truth.codes, truth.sampling.shares
        count = max(len(truth.class_shares), int(decisions.max()) + 1)

        def totals(classes: Ints, weights: Floats) -> Floats:
            return np.bincount(classes, weights, count).astype(float)

        return cls(
            truth,
            decisions,
            true=totals(codes, shares),
            predicted=totals(decisions, shares),
            correct=totals(codes, shares * (codes == decisions)),
        )

    @property
    def is_correct(self) -> Floats:
        return np.asarray(self.truth.codes == self.decisions, float)

    @property
    def f1s(self) -> Floats:
        return _ratio(2 * self.correct, self.true + self.predicted)

    def mean_f1(self, included: Floats) -> Statistic | None:
        """The mean F1 of the classes whose entry in `included` is 1. None if none occurs."""
        sizes, codes = self.true + self.predicted, self.truth.codes
        if not included @ sizes:
            return None
        slopes = _ratio(included / included.sum(), sizes)
        offsets = slopes * self.f1s
        influence = 2 * slopes[codes] * self.is_correct - offsets[codes] - offsets[self.decisions]
        value = float(self.f1s @ included / included.sum())
        return Statistic(value, self.truth.sampling.shares * influence, self.truth.rarest_size)


def _positive_indicator(truth: Truth) -> Floats:
    return np.asarray(np.arange(2) == truth.target.positive, float)


def _ratio(numerators: Floats, denominators: Floats) -> Floats:
    """`numerators` / `denominators`, with 0 where the denominator is 0."""
    return np.asarray(numerators / np.where(denominators > 0, denominators, np.inf))

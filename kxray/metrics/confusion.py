"""Scores that weigh classes and not rows, and the rule for deciding that suits each."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kxray.core import Floats, Ints
from kxray.data.outcomes import Classes, Prediction
from kxray.metrics.periods import by_pairs, by_positives, within_periods
from kxray.metrics.truth import Truth
from kxray.stats.sampling import Statistic

_RULE_STEPS = 8


@dataclass(frozen=True)
class DecisionRule:
    """Chooses the class with the most `slope · probability − offset`."""

    slopes: Floats
    offsets: Floats

    def __call__(self, chances: Floats) -> Ints:
        return np.asarray((chances * self.slopes - self.offsets).argmax(axis=1))

    def threshold(self, positive: int) -> float:
        """For two classes: the probability from which the positive one is chosen."""
        other = 1 - positive
        gap = self.slopes[other] + self.offsets[positive] - self.offsets[other]
        return float(gap / self.slopes.sum())


# From the truth about some training rows, and their probabilities.
RuleFinder = Callable[[Truth, Floats], DecisionRule]


def _f1(truth: Truth, model: Prediction) -> Statistic | None:
    tally = _Tally.of(truth, model.decisions)
    return tally.mean_f1(_only_positive(truth))


def _macro_f1(truth: Truth, model: Prediction) -> Statistic | None:
    """The mean F1 of the classes that are true of, or chosen for, any row."""
    tally = _Tally.of(truth, model.decisions)
    return tally.mean_f1(1.0 * (tally.true + tally.chosen > 0))


def _balanced_accuracy(truth: Truth, model: Prediction) -> Statistic:
    tally, codes = _Tally.of(truth, model.decisions), truth.codes
    recalls, classes = _ratio(tally.right, tally.true), int(np.count_nonzero(tally.true))
    slopes = (tally.is_right - recalls[codes]) / tally.true[codes] / classes
    value = float(recalls.sum() / classes)
    return Statistic(value, truth.sampling.shares * slopes, truth.rarest_size)


def _macro_f1_by_chance(truth: Truth, _: Prediction) -> Statistic:
    """The highest macro F1 without inputs, 1 / classes, from drawing classes at their shares."""
    counts = np.bincount(truth.codes)
    return Statistic(1 / np.count_nonzero(counts), np.zeros(len(truth.codes)), len(truth.codes))


f1 = within_periods(_f1, by_positives)
macro_f1 = within_periods(_macro_f1, by_pairs)
macro_f1_by_chance = within_periods(_macro_f1_by_chance, by_pairs)
balanced_accuracy = within_periods(_balanced_accuracy, by_pairs)


def balanced_rule(truth: Truth, chances: Floats) -> DecisionRule:
    return DecisionRule(_ratio(np.ones(chances.shape[1]), truth.class_shares), 0 * chances[0])


def f1_rule(truth: Truth, chances: Floats) -> DecisionRule:
    """The best threshold is half the best F1 (Lipton, Elkan and Naryanaswamy, 2014).

    That varies far less between samples than the threshold that happens to score best does.
    """
    counts, best = _only_positive(truth), 0.0
    for _ in range(_RULE_STEPS):
        decisions = DecisionRule(2 * counts, best * counts)(chances)
        best = max(best, float(_Tally.of(truth, decisions).f1s @ counts))
    return DecisionRule(2 * counts, best * counts)


def macro_f1_rule(truth: Truth, chances: Floats) -> DecisionRule:
    """Each class bids what one more row would add to its F1. Half steps keep the bids steady."""
    sizes, f1s = 2 * truth.class_shares, truth.class_shares
    for _ in range(_RULE_STEPS):
        rule = DecisionRule(_ratio(2 + 0 * f1s, sizes), _ratio(f1s, sizes))
        tally = _Tally.of(truth, rule(chances))
        sizes, f1s = (sizes + tally.true + tally.chosen) / 2, (f1s + tally.f1s) / 2
    return rule


@dataclass(frozen=True)
class _Tally:
    """For each class, the share of the weight that is in it, is chosen for it, and is both."""

    truth: Truth
    decisions: Ints
    true: Floats
    chosen: Floats
    right: Floats

    @classmethod
    def of(cls, truth: Truth, decisions: Ints | None) -> "_Tally":
        assert decisions is not None
        codes, shares = truth.codes, truth.sampling.shares
        count = max(len(truth.class_shares), int(decisions.max()) + 1)
        sides = (codes, shares), (decisions, shares), (codes, shares * (codes == decisions))
        sums: list[Floats] = [np.bincount(own, part, count).astype(float) for own, part in sides]
        return cls(truth, decisions, *sums)

    @property
    def is_right(self) -> Floats:
        return np.asarray(self.truth.codes == self.decisions, float)

    @property
    def f1s(self) -> Floats:
        return _ratio(2 * self.right, self.true + self.chosen)

    def mean_f1(self, counts: Floats) -> Statistic | None:
        """Over the classes whose entry in `counts` is 1."""
        sizes, codes = self.true + self.chosen, self.truth.codes
        if not counts @ sizes:
            return None
        slopes = _ratio(counts / counts.sum(), sizes)
        costs = slopes * self.f1s
        influence = 2 * slopes[codes] * self.is_right - costs[codes] - costs[self.decisions]
        value = float(self.f1s @ counts / counts.sum())
        return Statistic(value, self.truth.sampling.shares * influence, self.truth.rarest_size)


def _only_positive(truth: Truth) -> Floats:
    assert isinstance(truth.target, Classes)
    return np.asarray(np.arange(2) == truth.target.positive, float)


def _ratio(above: Floats, below: Floats) -> Floats:
    """Zero for a class that does not occur."""
    return np.asarray(above / np.where(below > 0, below, np.inf))

"""Each group's rates and means, and its impact ratio against the reference group."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kxray.commands.bias.result import FOUR_FIFTHS, SMALL_GROUP, FourFifths, Group
from kxray.core import Bools, Estimate, Floats, Ints
from kxray.data.outcomes import Classes, Numbers, Prediction, Target
from kxray.stats.grouping import GroupedRows
from kxray.stats.rates import average, calibration_gap, rate, ratio
from kxray.stats.sampling import Sampling

_MOST_CLASS_RATES = 50


@dataclass(frozen=True)
class Outcomes:
    """What was predicted and what happened. Classes are positions in the model's labels."""

    model: Prediction
    truth: Target | None
    favourable: int | None
    positive: int | None


def measure_groups(
    outcomes: Outcomes, grouping: GroupedRows, reference: int | None
) -> tuple[list[Group], int | None]:
    """The groups, and the position of the reference, which is chosen here unless given."""
    members = [
        _GroupMembers(outcomes, rows, sampling)
        for rows, sampling in zip(grouping.members, grouping.group_samplings, strict=True)
    ]
    groups = [each.figures() for each in members]
    rates = [group.selection_rate for group in groups if group.selection_rate]
    if not rates:
        return groups, reference
    comparisons = len(groups) - 1
    if reference is None:
        reference = int(np.argmax([estimate.low for estimate in rates]))
        # The reference is chosen from the data, so the Bonferroni correction covers all pairs.
        comparisons = len(groups) * (len(groups) - 1) // 2
    confidence = 1 - (1 - grouping.sampling.confidence) / comparisons
    simultaneous = [
        replace(m, sampling=replace(m.sampling, confidence=confidence)) for m in members
    ]
    ratios = _ratios(
        [None if m.is_one_draw else m.selection_rate() for m in simultaneous], reference
    )
    return [
        replace(
            group, impact_ratio=estimate, four_fifths=_four_fifths(estimate) if estimate else None
        )
        for group, estimate in zip(groups, ratios, strict=True)
    ], reference


def disparate_impact(groups: Sequence[Group]) -> Estimate | None:
    """The lowest impact ratio, with the lowest of the groups' lower and upper bounds.

    None if a group without a ratio may be the lowest, unless another is surely under 0.8.
    """
    ratios = [group.impact_ratio for group in groups if group.impact_ratio]
    if not ratios:
        return None
    lowest = Estimate(*np.min([(each.value, each.low, each.high) for each in ratios], axis=0))
    if len(ratios) == len(groups):
        return lowest
    return replace(lowest, low=0) if lowest.high < FOUR_FIFTHS else None


def _ratios(rates: Sequence[Estimate | None], reference: int) -> list[Estimate | None]:
    base = rates[reference]
    if base is None or base.value == 0:
        return [None] * len(rates)
    ratios = [estimate and ratio(estimate, base) for estimate in rates]
    ratios[reference] = Estimate(1, 1, 1)
    return ratios


def _four_fifths(impact: Estimate) -> FourFifths:
    if impact.high < FOUR_FIFTHS:
        return "below"
    return "above" if impact.low >= FOUR_FIFTHS else "unclear"


@dataclass(frozen=True)
class _GroupMembers:
    outcomes: Outcomes
    rows: Ints
    sampling: Sampling

    @property
    def is_one_draw(self) -> bool:
        """Whether its rows are in effect one cluster or one weight, and so give no variance."""
        return self.sampling.rows > 1 and not self.sampling.can_estimate_variance

    def figures(self) -> Group:
        model, truth, sampling = self.outcomes.model, self.outcomes.truth, self.sampling
        scores = None if model.scores is None else model.scores[self.rows]
        predicted_positive, is_positive = self._decided(self.outcomes.positive), self._is_positive()
        errors = None
        if isinstance(truth, Numbers) and scores is not None:
            errors = truth.values[self.rows] - scores
        false_positives = false_negatives = precision = None
        if predicted_positive is not None and is_positive is not None:
            false_positives = rate(predicted_positive, sampling, among=~is_positive)
            false_negatives = rate(~predicted_positive, sampling, among=is_positive)
            precision = rate(is_positive, sampling, among=predicted_positive)
        return Group(
            rows=len(self.rows),
            small=round(sampling.effective_units) < SMALL_GROUP,
            selection_rate=self.selection_rate(),
            impact_ratio=None,
            four_fifths=None,
            mean_prediction=self._mean_prediction(),
            base_rate=None if is_positive is None else rate(is_positive, sampling),
            error_rate=self._error_rate(),
            false_positive_rate=false_positives,
            false_negative_rate=false_negatives,
            precision=precision,
            calibration_gap=self._calibration_gap(is_positive),
            mean_error=None if errors is None else average(errors, sampling),
            mean_absolute_error=None if errors is None else self._mean_absolute(np.abs(errors)),
            class_rates=self._class_rates(),
        )

    def selection_rate(self) -> Estimate | None:
        return self._rate_of(self.outcomes.favourable)

    def _rate_of(self, label: int | None) -> Estimate | None:
        decided = self._decided(label)
        return None if decided is None else rate(decided, self.sampling)

    def _decided(self, label: int | None) -> Bools | None:
        decisions = self.outcomes.model.decisions
        return None if decisions is None or label is None else decisions[self.rows] == label

    def _is_positive(self) -> Bools | None:
        truth, positive = self.outcomes.truth, self.outcomes.positive
        if not isinstance(truth, Classes) or positive is None:
            return None
        return np.asarray(truth.codes[self.rows] == positive)

    def _mean_absolute(self, sizes: Floats) -> Estimate | None:
        estimate = average(sizes, self.sampling)
        return estimate and estimate.clip(0)

    def _mean_prediction(self) -> Estimate | None:
        model = self.outcomes.model
        if model.scores is None:
            return None
        estimate = average(model.scores[self.rows], self.sampling)
        return estimate.clip(0, 1) if estimate and model.kind == "probability" else estimate

    def _error_rate(self) -> Estimate | None:
        truth, decisions = self.outcomes.truth, self.outcomes.model.decisions
        if not isinstance(truth, Classes) or decisions is None:
            return None
        return rate(decisions[self.rows] != truth.codes[self.rows], self.sampling)

    def _calibration_gap(self, is_positive: Bools | None) -> Estimate | None:
        """For the positive class or, where there is none, for whichever class was decided."""
        truth, probabilities = self.outcomes.truth, self.outcomes.model.probabilities
        if not isinstance(truth, Classes) or probabilities is None:
            return None
        probabilities = probabilities[self.rows]
        if is_positive is not None:
            return calibration_gap(
                probabilities[:, self.outcomes.positive], is_positive, self.sampling
            )
        is_right = probabilities.argmax(axis=1) == truth.codes[self.rows]
        return calibration_gap(probabilities.max(axis=1), is_right, self.sampling)

    def _class_rates(self) -> dict[str, Estimate | None] | None:
        labels = self.outcomes.model.labels
        if not 2 < len(labels) <= _MOST_CLASS_RATES:
            return None
        return {label: self._rate_of(at) for at, label in enumerate(labels)}

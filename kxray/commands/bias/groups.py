"""Each group's rates and means, and its impact ratio against the reference group."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kxray.commands.bias.result import FOUR_FIFTHS, SMALL_GROUP, FourFifths, Group
from kxray.commands.given_predictions import GivenPredictions
from kxray.core import Bools, Estimate, Floats, InputError, Ints
from kxray.data.outcomes import Classes, Numbers, Prediction, Target
from kxray.design.target import FEW_EVENTS
from kxray.io.cells.labels import match_label
from kxray.stats.grouping import GroupedRows
from kxray.stats.rates import average, calibration_gap, rate, ratio
from kxray.stats.sampling import Sampling

_MOST_CLASS_RATES = 50


@dataclass(frozen=True)
class ReferenceRules:
    """How large a group must be for the others to be compared with it by default."""

    min_share: float = 0.02  # of the rows; New York's Local Law 144 lets an audit omit smaller ones
    # The least effective sample size, set by judgement. If half that of the largest eligible group
    # is less, that is the limit.
    min_units: int = 20


REFERENCE_RULES = ReferenceRules()


@dataclass(frozen=True)
class Outcomes:
    """What was predicted and what happened. Classes are positions in the model's labels."""

    model: Prediction
    truth: Target | None
    favourable: int | None
    positive: int | None

    @classmethod
    def of(cls, given: GivenPredictions, favourable: str | None) -> "Outcomes":
        """The first model's predictions and the truth, with the favourable and positive classes.

        Selection rates count the favourable class, and false positive and negative rates refer to
        the positive class. If only one of the two is known, it serves as both.
        """
        model, options = given.models[0], given.options
        if favourable is not None and model.decisions is None:
            raise InputError(
                f"--favourable names a decision, but '{model.name}' holds numbers. Add --threshold "
                "to turn scores into decisions, or leave --favourable out to compare the groups' "
                "means."
            )
        positive = model.positive
        if positive is None and options.positive is not None and model.labels:
            positive = match_label(options.positive, model.labels, "--positive", model.name)
        favoured = positive
        if favourable is not None:
            favoured = match_label(favourable, model.labels, "--favourable", model.name)
        positive = favoured if positive is None else positive
        favoured = None if model.decisions is None else favoured
        return cls(model, given.dataset.target, favoured, positive)

    @property
    def favourable_label(self) -> str | None:
        return None if self.favourable is None else self.model.labels[self.favourable]


def measure_groups(
    outcomes: Outcomes, grouping: GroupedRows, is_unknown: Sequence[bool], reference: int | None
) -> tuple[list[Group], int | None]:
    """Each group's figures, and the position of the reference group.

    By default, the reference has the highest selection rate among `_possible_references`.
    """
    members = [
        _GroupMembers(outcomes, rows, sampling)
        for rows, sampling in zip(grouping.members, grouping.group_samplings, strict=True)
    ]
    groups = [each.figures() for each in members]
    values = [group.selection_rate.value for group in groups if group.selection_rate]
    if not values:
        return groups, reference
    candidates = _possible_references(grouping, is_unknown) if reference is None else [reference]
    candidates.sort(key=lambda at: (-values[at], -groups[at].rows))
    # Bonferroni's correction, over every pair of a group and a candidate for the reference.
    comparisons = math.comb(len(groups), 2) - math.comb(len(groups) - len(candidates), 2)
    confidence = 1 - (1 - grouping.sampling.confidence) / comparisons
    simultaneous = [
        replace(m, sampling=replace(m.sampling, confidence=confidence)) for m in members
    ]
    rates = [None if m.is_one_draw else m.selection_rate() for m in simultaneous]
    ratios = [_ratio_to_highest(at, candidates, rates) for at in range(len(groups))]
    return [
        replace(
            group, impact_ratio=estimate, four_fifths=_four_fifths(estimate) if estimate else None
        )
        for group, estimate in zip(groups, ratios, strict=True)
    ], candidates[0]


def _possible_references(grouping: GroupedRows, is_unknown: Sequence[bool]) -> list[int]:
    """The positions of the groups that are eligible to be the default reference group.

    Such a group has a known label (not blank or, say, "declined"), and the share of rows and
    effective sample size that `ReferenceRules` sets. A condition that no group meets is skipped.
    """
    rules, sizes = REFERENCE_RULES, grouping.sizes
    units = np.array([sampling.size for sampling in grouping.group_samplings])
    is_possible = np.ones(len(sizes), bool)
    for holds in (~np.array(is_unknown), sizes >= rules.min_share * sizes.sum()):
        if (is_possible & holds).any():
            is_possible &= holds
    is_possible &= units >= min(rules.min_units, units[is_possible].max() / 2)
    return [int(at) for at in np.flatnonzero(is_possible)]


def disparate_impact(groups: Sequence[Group]) -> Estimate | None:
    """The minimum of the groups' impact ratios (selection rate over that of the reference).

    Each end of its interval is the minimum of that end over the groups. If some group has no ratio,
    the minimum is unknown and None is returned, unless another group's whole interval is below 0.8.
    In that case the lower end is 0.
    """
    ratios = [group.impact_ratio for group in groups if group.impact_ratio]
    if (lowest := _least(ratios)) is None:
        return None
    if len(ratios) == len(groups):
        return lowest
    return replace(lowest, low=0) if lowest.high < FOUR_FIFTHS else None


def _ratio_to_highest(
    group: int, candidates: Sequence[int], rates: Sequence[Estimate | None]
) -> Estimate | None:
    """A group's selection rate divided by the highest rate among the candidate reference groups.

    This equals the minimum of the group's ratios to each candidate. `rates` have simultaneous
    intervals, so the minima of those ratios' bounds are valid whichever candidate's true rate is
    highest. `candidates[0]` must have the highest observed rate. The result is None if that rate is
    0 or missing, or if the group's own is missing.
    """
    own, seen_highest = rates[group], rates[candidates[0]]
    if own is None or seen_highest is None or seen_highest.value == 0:
        return None
    ratios = [
        Estimate(1, 1, 1) if at == group else ratio(own, base)
        for at in candidates
        if (base := rates[at])
    ]
    return _least([each for each in ratios if each])


def _least(estimates: Sequence[Estimate]) -> Estimate | None:
    ends = [(each.value, each.low, each.high) for each in estimates]
    return Estimate(*np.min(ends, axis=0)) if ends else None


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
        """Whether the group has several rows, yet no variance can be estimated from them.

        That happens if in effect one cluster, or one heavily weighted row, makes up the group.
        """
        return self.sampling.rows > 1 and not self.sampling.can_estimate_variance

    def figures(self) -> Group:
        model, truth, sampling = self.outcomes.model, self.outcomes.truth, self.sampling
        scores = None if model.scores is None else model.scores[self.rows]
        predicted_positive, is_positive = self._decided(self.outcomes.positive), self._is_positive()
        errors = None
        if isinstance(truth, Numbers) and scores is not None:
            errors = truth.values[self.rows] - scores
        false_positives = false_negatives = precision = None
        denominators = {}
        if predicted_positive is not None and is_positive is not None:
            false_positives = rate(predicted_positive, sampling, among=~is_positive)
            false_negatives = rate(~predicted_positive, sampling, among=is_positive)
            precision = rate(is_positive, sampling, among=predicted_positive)
            denominators = {
                "false_positive_rate": ~is_positive,
                "false_negative_rate": is_positive,
                "precision": predicted_positive,
            }
        is_selected = self._decided(self.outcomes.favourable)
        return Group(
            rows=len(self.rows),
            small=round(sampling.effective_units) < SMALL_GROUP,
            selected=None if is_selected is None else int(is_selected.sum()),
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
            _units=round(sampling.size),
            _rough_rates=tuple(
                name
                for name, among in denominators.items()
                if among.any() and round(sampling.take(among).size) < FEW_EVENTS
            ),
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
        """The group's mean predicted probability of the positive class minus its observed rate.

        With no positive class, it is the mean probability of each row's likeliest class minus the
        rate at which that class is right. None without both probabilities and true classes.
        """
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

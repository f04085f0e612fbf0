"""Suboptimality in nats, and the generalized figures that follow from it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kxray.analyses.suboptimality.contest import Contest
from kxray.analyses.suboptimality.result import ModelFeatures
from kxray.core.estimate import Estimate
from kxray.data.dataset import Numbers
from kxray.engine.fitting import fit
from kxray.engine.generalized import Generalized, TargetScale
from kxray.stats.information import accuracy_bound, generalized_r2
from kxray.stats.sampling import Sampling, Statistic


@dataclass(frozen=True)
class Additive:
    """What a second model, added to a regression's predictions, could find in their errors."""

    aso: Estimate
    penalty: Estimate
    residual: Generalized | None
    mean_error: float


def information_held(contest: Contest) -> Estimate:
    """I(y; f)."""
    held = _from_below(contest.information, contest.problem.sampling)
    return held.clip(0, contest.from_inputs.scale.most_information)


def _from_below(information: Statistic, sampling: Sampling) -> Estimate:
    """A held-out fit of one column falls short by up to a standard error, on normal pairs."""
    shown = sampling.interval(information)
    return replace(shown, high=shown.high + sampling.standard_error(information))


def information_left(contest: Contest) -> Estimate:
    """SO = I(y; x, f) − I(y; f), and what the learning curve promises beyond the combined fit."""
    sampling, assessed = contest.problem.sampling, contest.from_inputs
    shown = sampling.interval(contest.shown)
    reached = sampling.interval(assessed.fit.information)
    # The predictions may already hold part of what more rows would teach.
    taught = max(contest.information.value + shown.value - reached.value, 0)
    likely = max(assessed.information.value - max(reached.value, 0) - taught, 0)
    most = max(assessed.information.high - max(reached.high, 0) - taught, likely)
    value = shown.value + (likely if shown.low > 0 else 0)
    high = max(shown.value, 0) + (shown.high - shown.value) + most
    room = assessed.scale.most_information - max(contest.information.value, 0)
    return Estimate(value, shown.low, high).clip(0, max(room, 0))


def lost(scale: TargetScale, held: Estimate, left: Estimate) -> Generalized:
    """How far each generalized figure at I(y; f) falls short of the same at I(y; f) + SO."""

    def shortfall(figure: Callable[[float], float]) -> Estimate:
        def between(start: float, more: float) -> float:
            return abs(figure(start + more) - figure(start))

        low = min(between(start, left.low) for start in (held.low, held.high))
        high = max(between(start, left.high) for start in (held.low, held.high))
        return Estimate(between(held.value, left.value), low, high)

    deviation, classes, entropy = scale.deviation, scale.classes, scale.entropy.value
    return Generalized(
        r2=shortfall(generalized_r2),
        log_likelihood=left,
        rmse=None if deviation is None else shortfall(lambda nats: deviation * math.exp(-nats)),
        accuracy=None
        if classes is None
        else shortfall(lambda nats: accuracy_bound(entropy - nats, classes)),
    )


def generalized(scale: TargetScale, held: Estimate, mean_error: float) -> Generalized:
    """Information is blind to a constant error, so the model's own RMSE has it added."""
    figures = scale.figures(held)
    rmse = figures.rmse and figures.rmse.map(lambda spread: math.hypot(spread, mean_error))
    return replace(figures, rmse=rmse)


def additive(contest: Contest, left: Estimate) -> Additive | None:
    """ASO = I(e; x, f) = SO + I(e; f), so it takes only one more fit, on the predictions alone."""
    problem, sampling = contest.problem, contest.problem.sampling
    if not isinstance(problem.target, Numbers):
        return None
    truth = problem.target.values
    errors = truth - contest.model.matrix[problem.order, 0]
    mean_error = sampling.mean(errors[problem.scored]).value
    if np.ptp(errors[problem.scored]) <= 1e-9 * np.ptp(truth):
        return Additive(left, Estimate(0, 0, 0), None, mean_error)
    on_errors = contest.joint.only(contest.prediction_columns).aiming_at(Numbers("error", errors))
    found = fit(on_errors, light=True).information
    penalty = _from_below(found, sampling).clip(0)
    both = Statistic(contest.shown.value + found.value, contest.shown.influence + found.influence)
    value = left.value + penalty.value
    low = max(sampling.interval(both).low, left.low, penalty.low)
    aso = Estimate(
        value, low, value + math.hypot(left.high - left.value, penalty.high - penalty.value)
    )
    return Additive(aso, penalty, TargetScale.of(on_errors).figures(aso), mean_error)


def by_model_features(contest: Contest, columns: Sequence[str], left: Estimate) -> ModelFeatures:
    """The two parts add up to SO."""
    if set(columns) >= set(contest.problem.inputs.names):
        return ModelFeatures(tuple(columns), left, Estimate(0, 0, 0))
    sampling = contest.problem.sampling
    with_own = fit(contest.joint.only([*columns, *contest.prediction_columns])).information
    own = sampling.interval(with_own - contest.start).clip(0)
    others = sampling.interval(contest.combined.information - with_own).clip(0)
    own_share = own.value / (own.value + others.value or 1)
    values = own_share * left.value, (1 - own_share) * left.value
    return ModelFeatures(
        tuple(columns),
        Estimate(values[0], own.low, max(own.high, left.high - others.high)),
        Estimate(values[1], min(others.low, left.low), max(others.high, left.high - own.high)),
    )

"""Suboptimality in nats, and the generalized figures that follow from it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kxray.commands.suboptimality.fits import PairedFits
from kxray.commands.suboptimality.result import ModelFeatures
from kxray.core import Estimate
from kxray.data.outcomes import Numbers
from kxray.information.generalized import Generalized, TargetScale
from kxray.stats.sampling import Sampling, Statistic


@dataclass(frozen=True)
class Additive:
    """What a second model, added to a regression's predictions, could find in their errors."""

    aso: Estimate
    penalty: Estimate
    residual: Generalized | None
    mean_error: float


def information_held(fits: PairedFits) -> Estimate:
    """I(y; f)."""
    held = _from_below(fits.information, fits.problem.sampling)
    return held.clip(0, fits.from_inputs.scale.most_information)


def _from_below(information: Statistic, sampling: Sampling) -> Estimate:
    """A held-out fit of one column falls short by up to a standard error, on normal pairs."""
    shown = sampling.interval(information)
    return replace(shown, high=shown.high + sampling.standard_error(information))


def information_left(fits: PairedFits) -> Estimate:
    """SO = I(y; x, f) − I(y; f), and what the learning curve promises beyond the combined fit."""
    sampling, assessed = fits.problem.sampling, fits.from_inputs
    shown = sampling.interval(fits.shown)
    reached = sampling.interval(assessed.fit.information)
    # The predictions may already hold part of what more rows would teach.
    taught = max(fits.information.value + shown.value - reached.value, 0)
    likely = max(assessed.information.value - max(reached.value, 0) - taught, 0)
    most = max(assessed.information.high - max(reached.high, 0) - taught, likely)
    value = shown.value + (likely if shown.low > 0 else 0)
    high = max(shown.value, 0) + likely + math.hypot(shown.high - shown.value, most - likely)
    room = assessed.scale.most_information - max(fits.information.value, 0)
    return Estimate(value, shown.low, high).clip(0, max(room, 0))


def lost(scale: TargetScale, held: Estimate, left: Estimate) -> Generalized:
    """How far each generalized figure at I(y; f) falls short of the same at I(y; f) + SO."""

    def shortfall(figure: Callable[[float], float]) -> Estimate:
        def between(start: float, more: float) -> float:
            return abs(figure(start + more) - figure(start))

        starts = held.low, held.value, held.high
        low = min(between(start, left.low) for start in starts)
        high = max(between(start, left.high) for start in starts)
        return Estimate(between(held.value, left.value), low, high)

    return replace(scale.each(shortfall), log_likelihood=left)


def generalized(scale: TargetScale, held: Estimate, mean_error: float) -> Generalized:
    """Information is blind to a constant error, so the model's own RMSE has it added."""
    figures = scale.figures(held)
    rmse = figures.rmse and figures.rmse.map(lambda spread: math.hypot(spread, mean_error))
    return replace(figures, rmse=rmse)


def additive(fits: PairedFits, left: Estimate) -> Additive | None:
    """ASO = I(e; x, f) = SO + I(e; f), so it takes only one more fit, on the predictions alone."""
    problem, sampling = fits.problem, fits.problem.sampling
    if problem.options.horizon or not isinstance(problem.target, Numbers):
        return None
    truth = problem.target.values
    errors = truth - fits.model.matrix[problem.order, 0]
    mean_error = sampling.mean(errors[problem.scored]).value
    if np.ptp(errors[problem.scored]) <= 1e-9 * np.ptp(truth):
        return Additive(left, Estimate(0, 0, 0), None, mean_error)
    on_errors = fits.alone.with_metrics(()).with_target(Numbers("error", errors))
    found = on_errors.fit(light=True).information
    penalty = _from_below(found, sampling).clip(0)
    both = Statistic(fits.shown.value + found.value, fits.shown.influence + found.influence)
    value = left.value + penalty.value
    # `left` is capped by the target's entropy, and the paired interval is not.
    low = min(max(sampling.interval(both).low, left.low, penalty.low), value)
    margin = math.hypot(left.high - left.value, penalty.high - penalty.value)
    aso = Estimate(value, low, value + margin)
    return Additive(aso, penalty, on_errors.target_scale().figures(aso), mean_error)


def by_model_features(fits: PairedFits, columns: Sequence[str], left: Estimate) -> ModelFeatures:
    """The two parts add up to SO."""
    if set(columns) >= set(fits.problem.inputs.names):
        return ModelFeatures(tuple(columns), left, Estimate(0, 0, 0))
    sampling = fits.problem.sampling
    with_own = fits.using(columns).information
    own = sampling.interval(with_own - fits.start).clip(0)
    others = sampling.interval(fits.combined.information - with_own).clip(0)
    own_share = own.value / (own.value + others.value or 1)
    mine, theirs = own_share * left.value, (1 - own_share) * left.value
    # Shared out so, a part can lie outside its own paired interval, which then has to stretch.
    in_own = Estimate(mine, min(own.low, mine), max(own.high, left.high - others.high, mine))
    ends = min(others.low, left.low, theirs), max(others.high, left.high - own.high, theirs)
    return ModelFeatures(tuple(columns), in_own, Estimate(theirs, *ends))

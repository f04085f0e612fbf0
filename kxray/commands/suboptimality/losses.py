"""Suboptimality in nats, and the generalized figures that follow from it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kxray.commands.suboptimality.result import ModelFeatures
from kxray.core import Estimate
from kxray.information.generalized import Generalized, TargetScale
from kxray.stats.sampling import Sampling, Statistic
from kxray.study.paired_fits import PairedFits


@dataclass(frozen=True)
class AdditiveSuboptimality:
    """The information in a regression's residuals e that an added second model could exploit.

    `aso` is I(e; x, f) in nats, for inputs x and predictions f, and `penalty` is its part I(e; f).
    `residual` expresses `aso` as the R² and RMSE of predicting e. `mean_error` is the mean of e.
    """

    aso: Estimate
    penalty: Estimate
    residual: Generalized | None
    mean_error: float


def model_information(fits: PairedFits) -> Estimate:
    """The mutual information I(y; f) between the target y and the model's predictions f."""
    information = _interval_with_fitting_loss(fits.information, fits.problem.sampling)
    return information.clip(0, fits.from_inputs.scale.most_information)


def _interval_with_fitting_loss(information: Statistic, sampling: Sampling) -> Estimate:
    """A confidence interval whose upper limit is raised by one standard error.

    A fit on a single column underestimates the information by about that much.
    """
    shown = sampling.interval(information)
    return replace(shown, high=shown.high + sampling.standard_error(information))


def suboptimality(fits: PairedFits) -> Estimate:
    """The suboptimality SO = I(y; x, f) − I(y; f), for target y, inputs x and predictions f.

    The estimate includes the further gain that the learning curve projects for more rows.
    """
    sampling, assessed = fits.problem.sampling, fits.from_inputs
    shown = sampling.interval(fits.information_gain)
    reached = sampling.interval(assessed.fit.information)
    # The predictions may already hold part of what more rows would teach.
    already_held = max(fits.information.value + shown.value - reached.value, 0)
    # What is lost by estimating the errors' density is lost from both terms, and cancels.
    limit = assessed.learnable_information
    likely = max(limit.value - max(reached.value, 0) - already_held, 0)
    most = max(limit.high - max(reached.high, 0) - already_held, likely)
    value = shown.value + (likely if shown.low > 0 else 0)
    high = max(shown.value, 0) + likely + math.hypot(shown.high - shown.value, most - likely)
    room = assessed.scale.most_information - max(fits.information.value, 0)
    return Estimate(value, shown.low, high).clip(0, max(room, 0))


def lost(scale: TargetScale, information: Estimate, so: Estimate) -> Generalized:
    """The R², RMSE, accuracy and log likelihood that the model forgoes, as absolute differences.

    Each of these generalized metrics is a function g of mutual information, such as
    R² = 1 − exp(−2I). The loss is |g(I + SO) − g(I)|, where I is `information`, that of the
    predictions about the target, and SO is `so`, what the inputs add to it. Both are in nats.
    """

    def shortfall(figure: Callable[[float], float]) -> Estimate:
        def between(start: float, more: float) -> float:
            return abs(figure(start + more) - figure(start))

        starts = information.low, information.value, information.high
        low = min(between(start, so.low) for start in starts)
        high = max(between(start, so.high) for start in starts)
        return Estimate(between(information.value, so.value), low, high)

    return replace(scale.map_figures(shortfall), log_likelihood=so)


def generalized(scale: TargetScale, information: Estimate, mean_error: float) -> Generalized:
    """The scores implied by the model's mutual information I with the target, such as R² and RMSE.

    R² is 1 − exp(−2I), and RMSE is √(exp(−2I) · Var(y) + `mean_error`²). The mean error is added
    because a constant bias leaves I unchanged.
    """
    figures = scale.figures(information)
    rmse = figures.rmse and figures.rmse.map(lambda spread: math.hypot(spread, mean_error))
    return replace(figures, rmse=rmse)


def additive(fits: PairedFits, so: Estimate) -> AdditiveSuboptimality | None:
    """The additive suboptimality ASO = I(e; x, f) = SO + I(e; f), where e are the residuals.

    Given SO, it needs only one more fit, of the residuals on the predictions f.
    """
    if (on_errors := fits.combiner.error_problem()) is None:
        return None
    sampling, errors = on_errors.sampling, on_errors.truth.values
    mean_error = sampling.mean(errors).value
    if np.ptp(errors) <= 1e-9 * np.ptp(fits.problem.target.outcomes):
        return AdditiveSuboptimality(so, Estimate(0, 0, 0), None, mean_error)
    gain, in_errors = fits.information_gain, on_errors.fit(light=True).information
    penalty = _interval_with_fitting_loss(in_errors, sampling).clip(0)
    both = Statistic(gain.value + in_errors.value, gain.influence + in_errors.influence)
    value = so.value + penalty.value
    # SO is capped by the target's entropy, and the paired interval is not.
    low = min(max(sampling.interval(both).low, so.low, penalty.low), value)
    margin = math.hypot(so.high - so.value, penalty.high - penalty.value)
    aso = Estimate(value, low, value + margin)
    return AdditiveSuboptimality(aso, penalty, on_errors.target_scale().figures(aso), mean_error)


def by_model_features(fits: PairedFits, columns: Sequence[str], so: Estimate) -> ModelFeatures:
    """Split the suboptimality into a part in the model's own inputs and a part in the others."""
    if set(columns) >= set(fits.problem.inputs.names):
        return ModelFeatures(tuple(columns), so, Estimate(0, 0, 0))
    sampling = fits.problem.sampling
    with_own = fits.combiner.combine(columns).information
    own = sampling.interval(with_own - fits.reference_information).clip(0)
    others = sampling.interval(fits.combined.information - with_own).clip(0)
    own_share = own.value / (own.value + others.value or 1)
    own_part, other_part = own_share * so.value, (1 - own_share) * so.value
    # After rescaling to sum to SO, a part may lie outside its paired interval, which is then
    # widened.
    own_ends = min(own.low, own_part), max(own.high, so.high - others.high, own_part)
    ends = min(others.low, so.low, other_part), max(others.high, so.high - own.high, other_part)
    return ModelFeatures(tuple(columns), Estimate(own_part, *own_ends), Estimate(other_part, *ends))

"""Bayesian extrapolation of a power-law learning curve.

A score's shortfall from perfect is modelled as floor + c · rows^−exponent, with lognormal priors on
the exponent and on the slope at the last point, and normal errors in the points.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kxray.core import Floats
from kxray.stats.sampling import Sampling, Statistic


@dataclass(frozen=True, kw_only=True)
class CurvePrior:
    """The prior on the slope and the exponent of a power-law learning curve.

    The slope is the fall in the shortfall from a perfect score per unit of log rows, at the curve's
    last point. A field that is a pair (a, b) stands for a · (effective rows / 1000)^b.
    """

    slope: tuple[float, float] = (0.15, -0.5)  # the median, relative to the room for gain
    log_slope_deviation: float = 1.2
    exponent: float = 0.55  # the median
    log_exponent_deviation: float = 0.8
    # The share of variance that may be learnable, though not yet detected.
    latent_signal: float = 0.0

    # Multiplies the points' sampling variance, since other rows would also change the tuning.
    variance_factor: float = 1.3
    extra_noise: float = 0.0  # a further error in the points, in typical slopes

    # Multiplies the fitted slope. The curve's points share one set of hyperparameters, so they rise
    # less than separately tuned fits of the same sizes would.
    slope_factor: tuple[float, float]
    # Added to the exponent when extrapolating beyond the last point.
    exponent_shift: tuple[float, float]
    # The fall in the logarithm of that shift, from a perfect score to that of no inputs. A target
    # that is already predicted well is nearer to its limit.
    shift_by_shortfall: float = 0.0

    # Accuracy moves in steps and is measured noisily, so it can follow the curve of the log loss.
    accuracy_follows_log_loss: bool = False


# Calibrated on the tables that `benchmarks.backtest`, `.text` and `.series` use when given
# --calibration. Text has its own prior, since more rows keep bringing new words. So have series: a
# longer history also improves the simple forecasts, which the learners' curve does not show.
_COLUMN_PRIOR = CurvePrior(
    slope=(0.55, -0.35),
    log_slope_deviation=1.15,
    exponent=0.28,
    log_exponent_deviation=0.9,
    variance_factor=4.5,
    slope_factor=(1.65, -0.03),
    exponent_shift=(0.37, 0.5),
    shift_by_shortfall=0.35,
    accuracy_follows_log_loss=True,
)
TEXT_PRIOR = CurvePrior(slope_factor=(2.1, -0.25), exponent_shift=(0.12, 0.4), latent_signal=0.2)
SERIES_PRIOR = CurvePrior(slope_factor=(1.5, 0.1), exponent_shift=(0.25, 0.4), extra_noise=3)

USUAL_CHANGE_RATIO = 0.25
_CHANGE_RATIO_POWER, _NEIGHBOURS_EFFECT, _GROUP_EFFECTS_FACTOR = 0.5, 1.15, 1.4


def column_prior(
    change_ratio: float = USUAL_CHANGE_RATIO,
    neighbours_share: float = 0.0,
    has_group_effects: bool = False,
) -> CurvePrior:
    """The learning curve's prior for a table of numbers and categories, adjusted to its fits.

    `change_ratio` measures how much the predictions are still changing, as computed by
    `curve_signs.change_ratio`. `neighbours_share` is the nearest-neighbour learner's share of the
    ensemble's weight. The extrapolated slope is steeper if either is high, or with
    `has_group_effects`, since real tables of those kinds gain more from further rows.
    """
    factor, power = _COLUMN_PRIOR.slope_factor
    factor *= (change_ratio / USUAL_CHANGE_RATIO) ** _CHANGE_RATIO_POWER
    factor *= math.exp(_NEIGHBOURS_EFFECT * neighbours_share)
    factor *= _GROUP_EFFECTS_FACTOR if has_group_effects else 1
    return replace(_COLUMN_PRIOR, slope_factor=(factor, power))


_REFERENCE_ROWS = 1000
_MISFIT = 0.05  # as a share of a rise, since no curve is exactly a power
# The standard errors by which a curve must rise to count as rising: a one-sided test at 5%, with
# 30% more variance for the tuning.
_CRITICAL_RISE = 1.645 * math.sqrt(1.3)

_EXPONENTS = np.geomspace(0.05, 2.5, 32)[:, None]
_SLOPES = np.geomspace(1e-3, 100, 400)  # as multiples of the usual one


@dataclass(frozen=True)
class CurvePosterior:
    """Posterior weights on a grid of [exponents, slopes]."""

    weights: Floats
    slopes: Floats  # the fall in the logarithm of the shortfall, for each e-fold of rows
    exponents: Floats
    has_risen: bool  # from the first point to the last, by more than chance

    @classmethod
    def fit(
        cls,
        rows: Sequence[float],
        shortfalls: Sequence[Statistic],
        start: float,
        sampling: Sampling,
        effective_rows: float,
        prior: CurvePrior,
        fit_variances: Floats | float = 0.0,
    ) -> "CurvePosterior":
        """The posterior of a power-law learning curve, given its points at increasing `rows`.

        Each point is the gap to a perfect score, and `start` is that gap with no inputs.
        `fit_variances` are the points' variances over repeated fits, where those are observed.
        """
        size = effective_rows / _REFERENCE_ROWS
        typical_slope, slope_factor, exponent_shift = (
            figure * size**power
            for figure, power in (prior.slope, prior.slope_factor, prior.exponent_shift)
        )
        *before, last = np.minimum([each.value for each in shortfalls], start) / (start or 1)
        last = max(last, 1e-9)
        noise = sampling.covariance(shortfalls) + fit_variances * np.eye(len(shortfalls))
        noise /= (start or 1) ** 2
        # The expected slope is small if the score is near either the baseline or perfection.
        learned = 1 - last + np.sqrt(noise[-1, -1]) + 1e-4 + prior.latent_signal
        typical_slope /= 1 / learned + 1 / last
        slopes = typical_slope * _SLOPES
        rises, contrast = np.array(before) - last, np.c_[np.eye(len(before)), -np.ones(len(before))]
        sampling_noise = contrast @ noise @ contrast.T
        other_variances = np.square(_MISFIT * rises) + (1e-4 * last) ** 2
        other_variances += (prior.extra_noise * typical_slope) ** 2
        noise = prior.variance_factor * sampling_noise + np.diag(other_variances)
        shares = np.divide(rows[:-1], rows[-1])
        misfit = rises - slopes[:, None] * ((shares**-_EXPONENTS - 1) / _EXPONENTS)[:, None]
        deviance = np.einsum("esi,ij,esj->es", misfit, np.linalg.pinv(noise), misfit)
        deviance += np.square(np.log(_EXPONENTS / prior.exponent) / prior.log_exponent_deviation)
        deviance += np.square(np.log(_SLOPES) / prior.log_slope_deviation)
        weights = np.exp((deviance.min() - deviance) / 2)
        error_of_rise = math.sqrt(max(sampling_noise[0, 0], 0) + other_variances[0])
        has_risen = bool(rises[0] > _CRITICAL_RISE * error_of_rise)
        exponents = _EXPONENTS + exponent_shift * math.exp(-prior.shift_by_shortfall * last)
        return cls(weights / weights.sum(), slope_factor * slopes / last, exponents, has_risen)

    def after_reduction(self, log_reduction: float) -> "CurvePosterior":
        """The posterior after the last point's log shortfall is lowered by averaging several fits.

        `log_reduction` is the size of that fall. The slopes are reduced so that the score with
        unlimited rows stays about the same: averaging only removes variance that more rows would
        remove too.
        """
        slopes = np.maximum(self.slopes - log_reduction * self.exponents, _SLOPES[0] * self.slopes)
        return replace(self, slopes=slopes)

    def log_reductions(self, growth: float) -> Floats:
        """The fall in the log shortfall with `growth` times the rows, which may be infinite.

        It is slope · (1 − growth^−exponent) / exponent, at each point of the grid.
        """
        return np.asarray(self.slopes * (1 - growth**-self.exponents) / self.exponents)

    def reduction_quantiles(self, growth: float, levels: Sequence[float]) -> Floats:
        reductions = self.log_reductions(growth)
        return np.quantile(reductions, levels, weights=self.weights, method="inverted_cdf")

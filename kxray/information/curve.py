"""Bayesian extrapolation of a power-law learning curve.

A score's shortfall from perfect is modelled as floor + c · rows^−exponent, with lognormal priors on
the exponent and on the slope at the last point, and normal errors in the points.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kxray.core import Floats
from kxray.stats.sampling import Sampling, Statistic


@dataclass(frozen=True)
class CurvePrior:
    """Prior on the slope and exponent of a power-law learning curve.

    Each pair is a figure at 1,000 effective rows, and the power of the rows by which it changes.
    """

    # Multiplies the fitted slope. The curve's points share one set of hyperparameters, so they rise
    # less than separately tuned fits of the same sizes would.
    slope_factor: tuple[float, float]
    # Added to the exponent when extrapolating beyond the last point.
    exponent_shift: tuple[float, float]
    # The share of variance that may be learnable, though not yet detected.
    latent_signal: float = 0.0
    extra_noise: float = 0.0  # the points' error beyond sampling, in typical slopes


# Calibrated on the tables that `benchmarks.backtest`, `.text` and `.series` report on, when given
# --calibration. Text has its own prior, since more rows keep bringing new words. So have series: a
# longer history also improves the simple forecasts, which the learners' curve does not show.
COLUMN_PRIOR = CurvePrior(slope_factor=(2.85, -0.1), exponent_shift=(0.25, 0.4))
TEXT_PRIOR = CurvePrior(slope_factor=(2.1, -0.25), exponent_shift=(0.12, 0.4), latent_signal=0.2)
SERIES_PRIOR = CurvePrior(slope_factor=(1.5, 0.1), exponent_shift=(0.25, 0.4), extra_noise=3)


@dataclass(frozen=True)
class CurveConstants:
    """Chosen on the tables that `python -m benchmarks.backtest --calibration` reports on."""

    reference_rows: int = 1000
    # The prior median slope at `reference_rows`, per unit of log rows, relative to the room for
    # gain.
    slope: float = 0.15
    slope_power: float = -0.5  # of the rows, by which that changes
    exponent: float = 0.55  # the prior median
    log_slope_deviation: float = 1.2
    log_exponent_deviation: float = 0.8
    # The relative variance added to the points, for the variability of tuning and blending.
    tuning_variance: float = 0.3
    misfit: float = 0.05  # as a share of a rise, since no curve is exactly a power
    critical_z: float = 1.645  # one-sided, at 5%


CURVE = CurveConstants()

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
        prior: CurvePrior = COLUMN_PRIOR,
        fit_variances: Floats | float = 0.0,
    ) -> "CurvePosterior":
        """The posterior of a power-law learning curve, given its points at increasing `rows`.

        Each point is the gap to a perfect score, and `start` is that gap with no inputs.
        `fit_variances` are the points' variances over repeated fits, where those are observed.
        """
        size = effective_rows / CURVE.reference_rows
        typical_slope = CURVE.slope * size**CURVE.slope_power
        slope_factor, exponent_shift = (
            figure * size**power for figure, power in (prior.slope_factor, prior.exponent_shift)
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
        noise = (1 + CURVE.tuning_variance) * contrast @ noise @ contrast.T
        noise += np.diag(np.square(CURVE.misfit * rises) + (1e-4 * last) ** 2)
        noise += np.eye(len(before)) * (prior.extra_noise * typical_slope) ** 2
        shares = np.divide(rows[:-1], rows[-1])
        misfit = rises - slopes[:, None] * ((shares**-_EXPONENTS - 1) / _EXPONENTS)[:, None]
        deviance = np.einsum("esi,ij,esj->es", misfit, np.linalg.pinv(noise), misfit)
        deviance += np.square(np.log(_EXPONENTS / CURVE.exponent) / CURVE.log_exponent_deviation)
        deviance += np.square(np.log(_SLOPES) / CURVE.log_slope_deviation)
        weights = np.exp((deviance.min() - deviance) / 2)
        has_risen = bool(rises[0] > CURVE.critical_z * np.sqrt(max(noise[0, 0], 0)))
        exponents = _EXPONENTS + exponent_shift
        return cls(weights / weights.sum(), slope_factor * slopes / last, exponents, has_risen)

    def after_reduction(self, log_reduction: float) -> "CurvePosterior":
        """The curve to the same limits, from a shortfall that is lower by this much in logarithm.

        Averaging fits lowers their variance, as more rows would, so it does not raise the limit.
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

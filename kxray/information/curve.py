"""Extends a learning curve, with the doubt about its shape.

A score's shortfall from perfect is taken to be a floor plus a power of the rows. Every pair of a
slope and an exponent is weighed by how well it fits the points, and by how common it is on real
tables.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kxray.core import Floats
from kxray.stats.sampling import Sampling, Statistic


@dataclass(frozen=True)
class CurvePrior:
    """How a kind of table's curves go on.

    Each pair is a figure at 1,000 effective rows, and the power of the rows by which it changes.
    """

    # The points share one tuning, so they rise less than whole runs on tables of their sizes do.
    boost: tuple[float, float]
    steepening: tuple[float, float]  # added to the exponent past the last point, as the floor nears
    unmet: float = 0.0  # a share of the signal that so far shows nothing of itself
    blur: float = 0.0  # usual rises by which the points may be off, beyond their sampling error


# Calibrated on the tables that `benchmarks.backtest`, `.text` and `.series` report on, when given
# --calibration. More rows of text keep bringing new words. A longer history teaches the rules of a
# forecast too, which the points, being fits of the learners, do not show.
OF_COLUMNS = CurvePrior(boost=(2.85, -0.1), steepening=(0.25, 0.4))
OF_TEXT = CurvePrior(boost=(2.1, -0.25), steepening=(0.12, 0.4), unmet=0.2)
OF_SERIES = CurvePrior(boost=(1.5, 0.1), steepening=(0.25, 0.4), blur=3)
_USUAL_ROWS = 1000
_USUAL_SLOPE = 0.15, -0.5  # for each e-fold of rows, as a share of what there is to move
_USUAL_EXPONENT = 0.55
_SLOPE_SPREAD, _EXPONENT_SPREAD = 1.2, 0.8  # standard deviations of the logarithms
_SELECTION = 0.3  # the variance that tuning and blending on other rows would add, as a share

_EXPONENTS = np.geomspace(0.05, 2.5, 32)[:, None]
_SLOPES = np.geomspace(1e-3, 100, 400)  # as multiples of the usual one
_LEAST_NOISE = 0.05  # of a rise, since no curve is exactly a power
_BEYOND_CHANCE = 1.645  # standard errors, on one side


@dataclass(frozen=True)
class CurvePosterior:
    """Possible futures, as [exponents, slopes]."""

    weights: Floats
    slopes: Floats  # the fall in the logarithm of the shortfall, for each e-fold of rows
    exponents: Floats
    has_risen: bool  # from the first point to the last, by more than chance

    @classmethod
    def through(
        cls,
        rows: Sequence[float],
        shortfalls: Sequence[Statistic],
        start: float,
        sampling: Sampling,
        effective_rows: float,
        prior: CurvePrior = OF_COLUMNS,
    ) -> "CurvePosterior":
        """Rows rise. `start` is the shortfall with no inputs, than which no model need do worse."""
        usual, boost, steepening = (
            figure * (effective_rows / _USUAL_ROWS) ** power
            for figure, power in (_USUAL_SLOPE, prior.boost, prior.steepening)
        )
        *before, left = np.minimum([each.value for each in shortfalls], start) / (start or 1)
        left = max(left, 1e-9)
        noise = sampling.covariance(shortfalls) / (start or 1) ** 2
        # Little is gained where little has been learned, and where little is left.
        learned = 1 - left + np.sqrt(noise[-1, -1]) + 1e-4 + prior.unmet
        usual /= 1 / learned + 1 / left
        slopes = usual * _SLOPES
        rises, contrast = np.array(before) - left, np.c_[np.eye(len(before)), -np.ones(len(before))]
        noise = (1 + _SELECTION) * contrast @ noise @ contrast.T
        noise += np.diag(np.square(_LEAST_NOISE * rises) + (1e-4 * left) ** 2)
        noise += np.eye(len(before)) * (prior.blur * usual) ** 2
        shares = np.divide(rows[:-1], rows[-1])
        misfit = rises - slopes[:, None] * ((shares**-_EXPONENTS - 1) / _EXPONENTS)[:, None]
        surprise = np.einsum("esi,ij,esj->es", misfit, np.linalg.pinv(noise), misfit)
        surprise += np.square(np.log(_EXPONENTS / _USUAL_EXPONENT) / _EXPONENT_SPREAD)
        surprise += np.square(np.log(_SLOPES) / _SLOPE_SPREAD)
        weights = np.exp((surprise.min() - surprise) / 2)
        has_risen = bool(rises[0] > _BEYOND_CHANCE * np.sqrt(max(noise[0, 0], 0)))
        exponents = _EXPONENTS + steepening
        return cls(weights / weights.sum(), boost * slopes / left, exponents, has_risen)

    def falls(self, growth: float) -> Floats:
        """In the logarithm of the shortfall, with `growth` times the rows. It may be infinite."""
        return np.asarray(self.slopes * (1 - growth**-self.exponents) / self.exponents)

    def fall(self, growth: float, shares: Sequence[float]) -> Floats:
        """Quantiles of `falls`."""
        return np.quantile(self.falls(growth), shares, weights=self.weights, method="inverted_cdf")

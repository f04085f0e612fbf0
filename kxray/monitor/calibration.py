"""Regressions of the outcomes, and of the errors' sizes, on a model's predictions and inputs."""

from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np
import pandas as pd
from scipy import sparse, special

from kxray.core import Floats
from kxray.monitor.profiles import bin_codes
from kxray.monitor.record import Calibration, ColumnProfile, ResidualModel
from kxray.stats.units import power_of_two


@dataclass(frozen=True)
class CalibrationConstants:
    """Constants set by judgement, which benchmarks/expectation.py checks together."""

    # Rows needed for each spline knot; a class target counts only its rarer class.
    rows_per_knot: int = 150
    most_knots: int = 7
    prior_rows: int = 30  # a bin with this many rows has its effect shrunk by half
    effect_sd: float = 0.1  # prior on a bin's effect, in log odds or in residual deviations
    spline_prior_factor: int = 50  # how many times wider the prior on the spline is
    least_probability: float = 1e-6
    tail_quantiles: tuple[float, ...] = (0, 0.001, 0.005, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4)


CALIBRATION = CalibrationConstants()


def log_odds(probabilities: Floats) -> Floats:
    least = CALIBRATION.least_probability
    return np.asarray(special.logit(probabilities.clip(least, 1 - least)))


@dataclass(frozen=True)
class BinnedInputs:
    """Rows whose input columns enter a regression as indicators of their bins."""

    profiles: dict[str, ColumnProfile]
    frame: pd.DataFrame

    def indicators(self) -> list[sparse.csr_array]:
        rows = np.arange(len(self.frame))
        return [
            sparse.csr_array(
                (np.ones(len(rows)), (rows, bin_codes(profile, self.frame[name]))),
                (len(rows), len(profile.counts)),
            )
            for name, profile in self.profiles.items()
        ]

    def effects(self, coefficients: Floats) -> dict[str, tuple[float, ...]]:
        """The coefficients of `indicators`, rounded and grouped by column."""
        rounded = iter(float(f"{coefficient:.3g}") for coefficient in coefficients)
        return {name: tuple(islice(rounded, len(p.counts))) for name, p in self.profiles.items()}

    def total(self, effects: dict[str, tuple[float, ...]]) -> Floats:
        """For each row, the sum over the columns in `effects` of the coefficient of the row's bin.

        A column that the table lacks adds its mean coefficient over the baseline's rows.
        """
        total = np.zeros(len(self.frame))
        for name, by_bin in effects.items():
            if name in self.frame:
                total += np.take(by_bin, bin_codes(self.profiles[name], self.frame[name]))
            else:
                total += np.average(by_bin, weights=self.profiles[name].counts)
        return total


def calibrated(spline: Calibration, predictions: Floats, inputs: BinnedInputs) -> Floats:
    """Each row's expected outcome: the `spline` of its prediction, plus its inputs' effects.

    If the outcome is a class, the result is its log odds.
    """
    basis = _spline_basis(predictions, np.array(spline.said))
    return np.asarray(basis @ spline.true + inputs.total(spline.effects))


def fit_calibration(
    predicted: Floats, actual: Floats, weights: Floats | None, inputs: BinnedInputs, of_class: bool
) -> Calibration:
    """The calibration that predicts the `actual` outcomes from a model's predictions.

    It is a ridge regression on a linear spline of the predictions and on indicators of the inputs'
    bins. If `of_class`, the outcomes are 0 or 1 and the regression is logistic.
    """
    from sklearn.linear_model import LogisticRegression, Ridge

    rows = min(actual.sum(), len(actual) - actual.sum()) if of_class else len(actual) / 4
    count = int(min(2 + rows // CALIBRATION.rows_per_knot, CALIBRATION.most_knots))
    knots = np.unique(np.quantile(predicted, np.linspace(0.02, 0.98, count)))
    if len(knots) < 2:
        last = predicted.max() if np.ptp(predicted) else 2 * abs(predicted[0]) + 1
        knots = np.array([predicted.min(), last])
    if of_class and not rows:
        constant = log_odds(np.full(len(knots), (actual.sum() + 0.5) / (len(actual) + 1)))
        return Calibration(said=tuple(knots.tolist()), true=tuple(constant.tolist()))
    if of_class:
        model = LogisticRegression(C=CALIBRATION.effect_sd**2, solver="newton-cg")
    else:
        model = Ridge(1 / CALIBRATION.effect_sd**2, solver="lsqr", tol=1e-8)
    basis = CALIBRATION.spline_prior_factor * _spline_basis(predicted, knots)
    design = sparse.hstack([sparse.csr_array(basis), *inputs.indicators()], "csr")
    unit = 1.0 if of_class else power_of_two(actual)  # the solver gives up on tiny numbers
    slopes = unit * model.fit(design, actual / unit, weights).coef_.ravel()
    at_knots, of_bins = np.split(slopes, [len(knots)])
    fitted = tuple((CALIBRATION.spline_prior_factor * at_knots + unit * model.intercept_).tolist())
    return Calibration(said=tuple(knots.tolist()), true=fitted, effects=inputs.effects(of_bins))


def fit_residual_model(
    errors: Floats, weights: Floats | None, inputs: BinnedInputs
) -> ResidualModel:
    """A model of the residuals: their scale given the inputs, and their standardized shape.

    The scale is fitted by a gamma regression of the absolute residuals on the inputs' bins.
    """
    from sklearn.linear_model import GammaRegressor

    unit = float(np.abs(errors).mean()) or 1e-300
    fitted = GammaRegressor(alpha=CALIBRATION.prior_rows / len(errors), max_iter=500)
    fitted.fit(sparse.hstack(inputs.indicators(), "csr"), np.abs(errors) / unit + 1e-3, weights)
    intercept, effects = float(fitted.intercept_ + np.log(unit)), inputs.effects(fitted.coef_)
    draft = ResidualModel(intercept=intercept, effects=effects, shape=((0.0, 1.0),))
    shape = _binned_distribution(errors / error_scales(draft, inputs))
    return draft.model_copy(update={"shape": shape})


def error_scales(model: ResidualModel, inputs: BinnedInputs) -> Floats:
    """Each row's predicted mean absolute residual."""
    return np.asarray(np.exp((model.intercept + inputs.total(model.effects)).clip(max=200)))


def _binned_distribution(errors: Floats) -> tuple[tuple[float, float], ...]:
    """The mean and share of each quantile bin of the errors, with narrow bins in the tails."""
    ordered, tail = np.sort(errors), np.array(CALIBRATION.tail_quantiles)
    cuts = np.unique(np.rint(np.r_[tail, 0.5, 1 - tail] * len(errors)).astype(int))
    return tuple(
        (round(float(ordered[start:end].mean()), 4), float((end - start) / len(errors)))
        for start, end in pairwise(cuts)
    )


def _spline_basis(predictions: Floats, knots: Floats) -> Floats:
    """The linear spline's basis as [rows, knots], extrapolated linearly beyond the end knots."""
    left = np.searchsorted(knots, predictions).clip(1, len(knots) - 1) - 1
    fraction = ((predictions - knots[left]) / np.diff(knots)[left])[:, None]
    identity = np.eye(len(knots))
    return np.asarray(identity[left] * (1 - fraction) + identity[left + 1] * fraction)

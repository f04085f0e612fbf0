"""What a model's predictions have meant so far: its true chances, or its errors' size and shape."""

from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np
import pandas as pd
from scipy import sparse, special

from kxray.core import Floats
from kxray.drift.profiles import bin_codes
from kxray.drift.record import Calibration, ErrorModel, Profile
from kxray.stats.units import power_of_two

# Judgements, which benchmarks/expectation.py checks as a set.
_ROWS_A_KNOT, _MOST_KNOTS = 150, 7  # rows of the rarer class, for classes
_PRIOR_ROWS = 30  # a bin with this many rows gets half of its own effect
_EFFECT = 0.1  # what a bin is expected to add, in log odds or in deviations of the error
_FREE = 50  # times that, for the line itself
_SUREST = 1e-6
_TAIL = np.array([0, 0.001, 0.005, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4])


def log_odds(chances: Floats) -> Floats:
    return np.asarray(special.logit(chances.clip(_SUREST, 1 - _SUREST)))


@dataclass(frozen=True)
class Inputs:
    """Rows whose columns' bins can each add an effect."""

    profiles: dict[str, Profile]
    frame: pd.DataFrame

    def flags(self) -> list[sparse.csr_array]:
        rows = np.arange(len(self.frame))
        return [
            sparse.csr_array(
                (np.ones(len(rows)), (rows, bin_codes(profile, self.frame[name]))),
                (len(rows), len(profile.counts)),
            )
            for name, profile in self.profiles.items()
        ]

    def effects(self, coefficients: Floats) -> dict[str, tuple[float, ...]]:
        short = iter(float(f"{each:.3g}") for each in coefficients)
        return {name: tuple(islice(short, len(p.counts))) for name, p in self.profiles.items()}

    def total(self, effects: dict[str, tuple[float, ...]]) -> Floats:
        """A column that is missing adds what it did on average."""
        total = np.zeros(len(self.frame))
        for name, own in effects.items():
            if name in self.frame:
                total += np.take(own, bin_codes(self.profiles[name], self.frame[name]))
            else:
                total += np.average(own, weights=self.profiles[name].counts)
        return total


def calibrated(line: Calibration, said: Floats, inputs: Inputs) -> Floats:
    return np.asarray(_basis(said, np.array(line.said)) @ line.true + inputs.total(line.effects))


def fit_line(
    said: Floats, outcomes: Floats, weights: Floats | None, inputs: Inputs, *, of_class: bool
) -> Calibration:
    """By ridge regression, which is logistic for the flags of a class."""
    from sklearn.linear_model import LogisticRegression, Ridge

    telling = min(outcomes.sum(), len(outcomes) - outcomes.sum()) if of_class else len(outcomes) / 4
    count = int(min(2 + telling // _ROWS_A_KNOT, _MOST_KNOTS))
    knots = np.unique(np.quantile(said, np.linspace(0.02, 0.98, count)))
    if len(knots) < 2:
        knots = np.array([said.min(), said.max() if np.ptp(said) else 2 * abs(said[0]) + 1])
    if of_class and not telling:
        always = log_odds(np.full(len(knots), (outcomes.sum() + 0.5) / (len(outcomes) + 1)))
        return Calibration(said=tuple(knots.tolist()), true=tuple(always.tolist()))
    if of_class:
        model = LogisticRegression(C=_EFFECT**2, solver="newton-cg")
    else:
        model = Ridge(1 / _EFFECT**2, solver="lsqr", tol=1e-8)
    design = sparse.hstack([sparse.csr_array(_FREE * _basis(said, knots)), *inputs.flags()], "csr")
    unit = 1.0 if of_class else power_of_two(outcomes)  # the solver gives up on tiny numbers
    slopes = unit * model.fit(design, outcomes / unit, weights).coef_.ravel()
    own, rest = np.split(slopes, [len(knots)])
    true = tuple((_FREE * own + unit * model.intercept_).tolist())
    return Calibration(said=tuple(knots.tolist()), true=true, effects=inputs.effects(rest))


def fit_errors(errors: Floats, weights: Floats | None, inputs: Inputs) -> ErrorModel:
    """By a gamma regression of the errors' sizes."""
    from sklearn.linear_model import GammaRegressor

    unit = float(np.abs(errors).mean()) or 1e-300
    fitted = GammaRegressor(alpha=_PRIOR_ROWS / len(errors), max_iter=500)
    fitted.fit(sparse.hstack(inputs.flags(), "csr"), np.abs(errors) / unit + 1e-3, weights)
    intercept, effects = float(fitted.intercept_ + np.log(unit)), inputs.effects(fitted.coef_)
    draft = ErrorModel(intercept=intercept, effects=effects, shape=((0.0, 1.0),))
    return draft.model_copy(update={"shape": _shape(errors / error_scales(draft, inputs))})


def error_scales(model: ErrorModel, inputs: Inputs) -> Floats:
    return np.asarray(np.exp((model.intercept + inputs.total(model.effects)).clip(max=200)))


def _shape(errors: Floats) -> tuple[tuple[float, float], ...]:
    """The mean and share of each slice of the errors, with thin slices in the tails."""
    ordered = np.sort(errors)
    cuts = np.unique(np.rint(np.r_[_TAIL, 0.5, 1 - _TAIL] * len(errors)).astype(int))
    return tuple(
        (round(float(ordered[start:end].mean()), 4), float((end - start) / len(errors)))
        for start, end in pairwise(cuts)
    )


def _basis(said: Floats, knots: Floats) -> Floats:
    """[rows, knots]: the weights of a broken line, which goes straight on beyond its ends."""
    left = np.searchsorted(knots, said).clip(1, len(knots) - 1) - 1
    along = ((said - knots[left]) / np.diff(knots)[left])[:, None]
    own = np.eye(len(knots))
    return np.asarray(own[left] * (1 - along) + own[left + 1] * along)

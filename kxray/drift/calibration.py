"""What a model's predictions have meant so far: its true chances, or its errors' size and shape."""

from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import sparse, special

from kxray.core import Floats
from kxray.drift.profiles import bin_codes
from kxray.drift.record import Calibration, ErrorModel, Profile

# Judgements, which benchmarks/feeds.py checks as a set.
_ROWS_A_KNOT, _MOST_KNOTS = 150, 7  # rows of the rarer class, for classes
_PRIOR_ROWS = 30  # a bin with this many rows gets half of its own effect
_SUREST = 1e-6
_TAIL = np.array([0, 0.001, 0.005, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4])


def log_odds(chances: Floats) -> Floats:
    return np.asarray(special.logit(chances.clip(_SUREST, 1 - _SUREST)))


def calibrated(line: Calibration, said: Floats) -> Floats:
    return np.asarray(_basis(said, np.array(line.said)) @ line.true)


def fit_line(
    said: Floats, outcomes: Floats, weights: Floats | None, *, of_class: bool
) -> Calibration:
    """By least squares, or for the flags of a class by logistic regression."""
    from sklearn.linear_model import LinearRegression, LogisticRegression

    telling = min(outcomes.sum(), len(outcomes) - outcomes.sum()) if of_class else len(outcomes) / 4
    count = int(min(2 + telling // _ROWS_A_KNOT, _MOST_KNOTS))
    knots = np.unique(np.quantile(said, np.linspace(0.02, 0.98, count)))
    if len(knots) < 2:
        knots = np.array([said.min(), said.max() if np.ptp(said) else 2 * abs(said[0]) + 1])
    if of_class and not telling:
        true = log_odds(np.full(len(knots), (outcomes.sum() + 0.5) / (len(outcomes) + 1)))
    else:
        model = LogisticRegression(C=30, max_iter=500) if of_class else LinearRegression()
        model.fit(_basis(said, knots), outcomes, sample_weight=weights)
        true = model.coef_.ravel() + model.intercept_
    return Calibration(said=tuple(knots.tolist()), true=tuple(true.tolist()))


def fit_errors(
    errors: Floats, weights: Floats | None, profiles: dict[str, Profile], frame: pd.DataFrame
) -> ErrorModel:
    """A gamma regression of the errors' sizes on the bins of `profiles`."""
    from sklearn.linear_model import GammaRegressor

    unit, rows = float(np.abs(errors).mean()) or 1e-300, np.arange(len(errors))
    flags = [
        sparse.csr_array(
            (np.ones(len(rows)), (rows, bin_codes(p, frame[name]))), (len(rows), len(p.counts))
        )
        for name, p in profiles.items()
    ]
    fitted = GammaRegressor(alpha=_PRIOR_ROWS / len(rows), max_iter=500)
    fitted.fit(sparse.hstack(flags, "csr"), np.abs(errors) / unit + 1e-3, sample_weight=weights)
    effects = np.split(fitted.coef_.round(3), np.cumsum([block.shape[1] for block in flags])[:-1])
    draft = ErrorModel(
        intercept=float(fitted.intercept_ + np.log(unit)),
        effects={name: tuple(each.tolist()) for name, each in zip(profiles, effects, strict=True)},
        shape=((0.0, 1.0),),
    )
    return draft.model_copy(update={"shape": _shape(errors / error_scales(draft, profiles, frame))})


def error_scales(model: ErrorModel, profiles: dict[str, Profile], frame: pd.DataFrame) -> Floats:
    """A column that is missing counts as it did on average."""
    logs = np.full(len(frame), model.intercept)
    for name, effects in model.effects.items():
        if name in frame:
            logs += np.take(effects, bin_codes(profiles[name], frame[name]))
        else:
            logs += np.average(effects, weights=profiles[name].counts)
    return np.asarray(np.exp(logs.clip(max=200)))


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

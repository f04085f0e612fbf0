"""A sparse additive model: a few smooth curves among many columns, and no interactions."""

import math
from dataclasses import dataclass, replace

import numpy as np

from kxray.core import Bools, Floats, Ints
from kxray.models.encoders.categories import MANY_LEVELS
from kxray.models.learners.coordinates import Coordinates
from kxray.models.learners.learner import Tuned, Tuning
from kxray.models.learners.linear import MOST_TERMS, Linear
from kxray.models.learners.ridge import Moments, Ridge, learn_penalties
from kxray.models.training import TrainingSet

# Tuning constants: benchmarks/constants.py measures how far each moves a result.
_LOW_FREQUENCY, _HIGH_FREQUENCY = 6, 18  # the highest frequency in each of a curve's two groups


def tune(tuning: Tuning) -> Tuned:
    return tuning.result(SparseAdditive(tuning.importance))


@dataclass(frozen=True)
class SparseAdditive(Linear):
    """An additive model with a smooth curve for each important column.

    Each curve has ridge penalties of its own, which can shrink it to zero.
    """

    importance: Floats

    def ridge(self, rows: TrainingSet) -> Ridge:
        features, responses = rows.features, rows.responses
        ranked = np.argsort(-self.importance, kind="stable")
        curved = ranked[: min(rows.plan.curved_columns, len(rows) // 25)]
        linear = ranked
        if len(ranked) > min(MOST_TERMS, len(rows) / 3):
            linear = np.union1d(curved, _forward_selection(features, responses))
        # Columns with many levels enter as cross-fitted target means. Adding their indicators would
        # let the model recover a row's own target from those means.
        usable = rows.levels <= MANY_LEVELS
        linear = linear[usable[linear]]
        linear = linear if len(linear) else ranked[usable[ranked]][:1]
        budget = max(8, 2 * MOST_TERMS // max(int((rows.levels[linear] > 8).sum()), 1))
        coordinates = Coordinates.fit(features, rows.levels, linear, budget)
        curves = AdditiveBasis(coordinates, frozenset(curved.tolist()))
        parts = curves.parts(features)
        groups = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        moments = Moments.of(np.vstack(parts, dtype=np.float32).T, responses, rows.weights)
        penalty, noise = learn_penalties(moments, groups, sparsity=0.3)
        kept = np.isfinite(penalty)
        kept[0] = True  # so that the basis is never empty
        penalty = np.minimum(penalty[kept], 1e3 * len(rows))
        return Ridge(replace(curves, kept=np.flatnonzero(kept)), penalty, noise)


@dataclass(frozen=True)
class AdditiveBasis:
    """The basis: a linear term for each column, and a cosine series for the `curved` ones."""

    coordinates: Coordinates
    curved: frozenset[int]
    kept: Ints | None = None

    def __call__(self, features: Floats) -> Floats:
        return np.vstack(self.parts(features), dtype=np.float32)[self.kept].T

    def parts(self, features: Floats) -> list[Floats | Bools]:
        """Groups of basis functions, each [functions, rows]. A group shares one penalty."""
        parts: list[Floats | Bools] = []
        for column, scale in self.coordinates.scales.items():
            values = features[:, column]
            normalized = scale.normalized(values)
            parts.append(normalized[None])
            if scale.has_blanks:
                parts.append(np.isnan(values)[None])
            if column in self.curved and len(scale.normal.knots) > 2:
                parts.append((scale.z_scores(values) if scale.skewed else normalized**2)[None])
                parts += _cosines(scale.position(values), len(scale.normal.knots))
        for column, count in self.coordinates.categories.items():
            parts.append(np.arange(count)[:, None] == features[:, column])
        return parts


def _cosines(position: Floats, distinct: int) -> list[Floats]:
    """The basis cos(πkx) / k, as a low- and a high-frequency group.

    Ridge regression on this basis behaves like a smoothing spline.
    """
    frequency = np.arange(1, min(_HIGH_FREQUENCY + 1, distinct), dtype=np.float32)[:, None]
    cosines = np.cos(np.float32(np.pi) * frequency * position) / frequency
    groups = cosines[:_LOW_FREQUENCY], cosines[_LOW_FREQUENCY:] * _LOW_FREQUENCY
    return [group for group in groups if len(group)]


def _forward_selection(features: Floats, responses: Floats) -> Ints:
    """The positions of the columns that forward stepwise least squares selects.

    It is used when there are too many columns to give each a linear term.
    """
    terms = np.nan_to_num(features - np.nan_to_num(features).mean(axis=0))
    terms /= np.sqrt(np.square(terms, dtype=float).sum(axis=0)) + 1e-20  # float32 could overflow
    residuals = responses - responses.mean(axis=0)
    rows, columns = terms.shape
    chosen: list[int] = []
    directions = np.zeros((rows, 0), np.float32)
    # The threshold is a little below the largest gain expected by chance. The penalties later
    # remove the false positives.
    threshold = 1.5 * math.log(columns + 1) / max(residuals.shape[1] - 1, 1)
    while len(chosen) < min(rows // 6 + 1, columns, 100):
        explained = np.square(terms.T @ residuals).sum(axis=1)
        best = int(explained.argmax())
        if chosen and explained[best] * rows <= threshold * np.square(residuals).sum():
            break
        chosen.append(best)
        new = terms[:, [best]] - directions @ (directions.T @ terms[:, [best]])
        new /= np.linalg.norm(new) + 1e-20
        directions, residuals = np.hstack([directions, new]), residuals - new @ (new.T @ residuals)
    return np.array(chosen)

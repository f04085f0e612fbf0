"""Two models without interactions: a dense straight one, and a sparse one with curves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kxray.core.arrays import Bools, Floats, Ints
from kxray.engine.learners.coordinates import Coordinates, Projection, Standardized
from kxray.engine.learners.effects import MANY_LEVELS
from kxray.engine.learners.lesson import Lesson, Tuned
from kxray.engine.learners.ridge import Basis, Moments, Ridge, learn_penalties
from kxray.engine.splits import Block, Fold

_MOST_TERMS = 300
_TUNING_ROWS = 20_000
_SLOW_WAVES, _FAST_WAVES = 6, 18


@dataclass(frozen=True)
class Linear:
    """Ridge or logistic regression with one penalty: the best guess when many columns count."""

    shares_work = True

    def tune(self, lesson: Lesson, pilot: Fold) -> Tuned:
        return Tuned(self, self.ridge(lesson, pilot.train).fit(lesson, [pilot.train])[0])

    def refit(self, lesson: Lesson, block: Block, folds: Sequence[Fold]) -> list[Floats]:
        return self.ridge(lesson, block.pool).refit(lesson, block, folds)

    def ridge(self, lesson: Lesson, rows: Ints) -> Ridge:
        rows = rows[:_TUNING_ROWS]
        features = lesson.features(rows)
        columns, numeric = np.arange(lesson.matrix.shape[1]), lesson.column_levels <= 2
        basis: Basis
        if numeric.sum() > _MOST_TERMS:
            basis = Standardized.of(features, columns[numeric])
        else:
            basis = Coordinates.of(features, lesson.levels, columns, 24)
        if (sample := basis(features[:4000])).shape[1] > _MOST_TERMS:
            basis = Projection(basis, _leading_axes(sample))
        terms = basis(features)
        moments = Moments.of(terms, lesson.wanted(rows), lesson.weights[rows])
        penalty, noise = learn_penalties(moments, np.zeros(terms.shape[1], int), sparsity=0)
        return Ridge(basis, np.minimum(penalty, 1e3 * len(rows)), noise)


def _leading_axes(points: Floats) -> Floats:
    """Nearly the first principal axes, by one step of subspace iteration."""
    centred = points - points.mean(axis=0)
    start = centred[:_MOST_TERMS].T
    return np.asarray(np.linalg.qr(centred.T @ (centred @ start))[0], np.float32)


@dataclass(frozen=True)
class Additive(Linear):
    """A curve for each column that matters, with a penalty of its own that can remove it."""

    importance: Floats

    def ridge(self, lesson: Lesson, rows: Ints) -> Ridge:
        rows = rows[:_TUNING_ROWS]
        features, wanted = lesson.features(rows), lesson.wanted(rows)
        ranked = np.argsort(-self.importance, kind="stable")
        curved = ranked[: min(lesson.plan.curved_columns, len(rows) // 25)]
        straight = ranked
        if len(ranked) > min(_MOST_TERMS, len(rows) / 3):
            straight = np.union1d(curved, _stepwise(features, wanted))
        # Such columns come as effects; with their levels too, a row could work out its own target.
        straight = straight[lesson.levels[straight] <= MANY_LEVELS]
        budget = max(8, 2 * _MOST_TERMS // max(int((lesson.levels[straight] > 8).sum()), 1))
        coordinates = Coordinates.of(features, lesson.levels, straight, budget)
        curves = Curves(coordinates, frozenset(curved.tolist()))
        parts = curves.parts(features)
        groups = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        moments = Moments.of(np.vstack(parts, dtype=np.float32).T, wanted, lesson.weights[rows])
        penalty, noise = learn_penalties(moments, groups, sparsity=0.3)
        kept = np.isfinite(penalty)
        kept[0] = True  # so that the basis is never empty
        penalty = np.minimum(penalty[kept], 1e3 * len(rows))
        return Ridge(replace(curves, kept=np.flatnonzero(kept)), penalty, noise)


@dataclass(frozen=True)
class Curves:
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
            tamed = scale.tamed(values)
            parts.append(tamed[None])
            if scale.has_blanks:
                parts.append(np.isnan(values)[None])
            if column in self.curved and len(scale.knots) > 2:
                parts.append((scale.plain(values) if scale.skewed else tamed**2)[None])
                parts += _waves(scale.position(values), len(scale.knots))
        for column, count in self.coordinates.categories.items():
            parts.append(np.arange(count)[:, None] == features[:, column])
        return parts


def _waves(position: Floats, distinct: int) -> list[Floats]:
    """Cosines that fade with their frequency, as a smoothing spline's do: slow ones, then fast."""
    frequency = np.arange(1, min(_FAST_WAVES + 1, distinct), dtype=np.float32)[:, None]
    waves = np.cos(np.float32(np.pi) * frequency * position) / frequency
    return [part for part in (waves[:_SLOW_WAVES], waves[_SLOW_WAVES:] * _SLOW_WAVES) if len(part)]


def _stepwise(features: Floats, wanted: Floats) -> Ints:
    """Forward selection, for tables too wide to give every column a term."""
    terms = np.nan_to_num(features - np.nan_to_num(features).mean(axis=0))
    terms /= np.linalg.norm(terms, axis=0) + 1e-20
    left = wanted - wanted.mean(axis=0)
    rows, columns = terms.shape
    chosen: list[int] = []
    directions = np.zeros((rows, 0), np.float32)
    # A little short of what chance gives: the penalties then remove what does not hold up.
    threshold = 1.5 * math.log(columns + 1) / max(left.shape[1] - 1, 1)
    while len(chosen) < min(rows // 6 + 1, columns, 100):
        explained = np.square(terms.T @ left).sum(axis=1)
        best = int(explained.argmax())
        if chosen and explained[best] * rows <= threshold * np.square(left).sum():
            break
        chosen.append(best)
        new = terms[:, [best]] - directions @ (directions.T @ terms[:, [best]])
        new /= np.linalg.norm(new) + 1e-20
        directions, left = np.hstack([directions, new]), left - new @ (new.T @ left)
    return np.array(chosen)

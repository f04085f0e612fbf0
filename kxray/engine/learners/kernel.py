"""Kernel ridge regression on a sample of centres (Nyström), under a learned distance.

The distance comes from the fitted function's average gradient outer product, as in the recursive
feature machines of Radhakrishnan et al.: directions along which it changes are stretched.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from kxray.core.arrays import Floats, Ints
from kxray.engine.learners.coordinates import Coordinates, Projection
from kxray.engine.learners.lesson import Lesson, Tuned
from kxray.engine.learners.ridge import Moments, Ridge, penalized_root
from kxray.engine.splits import Block, Fold

_MOST_COLUMNS = 64
_TRIAL_ROWS, _TRIAL_CENTRES = 3000, 250
_CENTRES_A_FREEDOM = 4
_PENALTIES = np.logspace(-4, 2, 13)


def squared_distances(points: Floats, centres: Floats) -> Floats:
    squares = points @ (-2 * centres.T)
    squares += np.square(points).sum(axis=1)[:, None]
    squares += np.square(centres).sum(axis=1)
    return np.asarray(np.maximum(squares, 0, out=squares))


@dataclass(frozen=True)
class Shape:
    """How similarity falls with distance, where a typical distance is about one."""

    smooth: bool  # Matérn 5/2 rather than Laplace
    width: float

    def similarity(self, points: Floats, centres: Floats) -> Floats:
        distance = self._distance(points, centres)
        if not self.smooth:
            return np.asarray(np.exp(np.negative(distance, out=distance), out=distance))
        return np.asarray(((distance / 3 + 1) * distance + 1) * np.exp(-distance))

    def pull(self, points: Floats, centres: Floats) -> Floats:
        """Up to a constant, the similarity's gradient over the vector to the centre."""
        distance = self._distance(points, centres)
        if self.smooth:
            return np.asarray((1 + distance) * np.exp(-distance))
        return np.asarray(np.exp(-distance) / np.maximum(distance, 0.02))

    def _distance(self, points: Floats, centres: Floats) -> Floats:
        squares = squared_distances(points / self.width, centres / self.width)
        return np.asarray(np.sqrt(squares, out=squares))


_SHAPES = (Shape(True, 0.6), Shape(False, 2.0), Shape(True, 0.2))


@dataclass(frozen=True)
class Similarities:
    """Similarity to each centre, whitened so that a plain ridge penalty is the kernel's norm."""

    shape: Shape
    centres: Floats
    whitening: Floats

    @staticmethod
    def to(centres: Floats, shape: Shape) -> "Similarities":
        centres = np.unique(centres, axis=0)
        root = penalized_root(shape.similarity(*[centres.astype(float)] * 2), 1e-4)
        return Similarities(shape, centres, linalg.lapack.dtrtri(root, lower=1)[0].T.astype("f4"))

    def __call__(self, points: Floats) -> Floats:
        return self.shape.similarity(points, self.centres) @ self.whitening


@dataclass(frozen=True)
class Kernel:
    projection: Projection
    shape: Shape
    penalty: float
    noise: float
    centres: int
    shares_work = True

    def tune(self, lesson: Lesson, pilot: Fold) -> Tuned:
        ridge = self.ridge(lesson, pilot.train[: min(self.centres, lesson.plan.centres // 2)])
        return Tuned(self, ridge.fit(lesson, [pilot.train])[0])

    def refit(self, lesson: Lesson, block: Block, folds: Sequence[Fold]) -> list[Floats]:
        rows = np.unique(np.concatenate([fold.train for fold in folds]))
        return self.ridge(lesson, rows[: self.centres]).refit(lesson, block, folds)

    def ridge(self, lesson: Lesson, centres: Ints) -> Ridge:
        similarities = Similarities.to(self.projection(lesson.features(centres)), self.shape)

        def basis(features: Floats) -> Floats:
            return self.shape.similarity(self.projection(features), similarities.centres)

        return Ridge(basis, self.penalty, self.noise, similarities.whitening)


def tune_kernel(lesson: Lesson, pilot: Fold, importance: Floats) -> Kernel:
    """Its projection is the learned distance, with the most important axes first."""
    train, judged = pilot.train[:_TRIAL_ROWS], pilot.test[:_TRIAL_ROWS]
    features = lesson.features(train)
    columns = np.argsort(-importance, kind="stable")[:_MOST_COLUMNS]
    coordinates = Coordinates.of(features, lesson.levels, columns, 12)
    trials = _Trials(
        lesson, train, judged, coordinates(features), coordinates(lesson.features(judged))
    )
    relevance = importance[coordinates.owners] / (importance.max() or 1) + 1e-4
    by_importance = np.diag(relevance**0.35)[:, np.argsort(-relevance, kind="stable")]
    best = latest = trials.run(by_importance, _SHAPES[0])
    if lesson.plan.metric_steps > 1:
        nearly_equal = trials.run(by_importance**0.2, _SHAPES[0])
        best = latest = min(best, nearly_equal, key=lambda trial: trial.error)
    for _ in range(lesson.plan.metric_steps):
        latest = trials.run(trials.relearned_axes(latest), _SHAPES[0])
        if latest.error > best.error:
            break
        best = latest
    if lesson.plan.metric_steps > 1:
        others = [trials.run(best.axes, shape) for shape in _SHAPES[1:]]
        best = min([best, *others], key=lambda trial: trial.error)
    projection = Projection(coordinates, best.axes)
    # A noisy target leaves the fit few degrees of freedom, which few centres can carry.
    freedom = best.freedom * (len(pilot.train) / len(train)) ** 0.5
    centres = int(np.clip(_CENTRES_A_FREEDOM * freedom, 100, lesson.plan.centres))
    return Kernel(projection, best.similarities.shape, best.penalty, best.error, centres)


@dataclass(frozen=True)
class _Trial:
    axes: Floats
    similarities: Similarities
    penalty: float
    slopes: Floats  # for the similarities before whitening
    error: float  # mean squared, on the pilot's validation rows
    freedom: float  # the effective number of parameters


@dataclass(frozen=True)
class _Trials:
    """Small least-squares fits that compare distances and shapes."""

    lesson: Lesson
    train: Ints
    judged: Ints
    points: Floats
    judged_points: Floats

    def run(self, axes: Floats, shape: Shape) -> _Trial:
        lesson = self.lesson
        spread = np.sqrt(2 * (self.points @ axes).var(axis=0).sum())
        axes = (axes / (spread if spread > 1e-6 else 1)).astype(np.float32)
        points = self.points @ axes
        count = min(_TRIAL_CENTRES, lesson.plan.centres // 2)
        similarities = Similarities.to(points[:count], shape)
        basis = similarities(points)
        moments = Moments.of(basis, lesson.wanted(self.train), lesson.weights[self.train])
        energies, rotation = np.linalg.eigh(moments.gram)
        aligned = rotation.T @ moments.cross
        paths = [rotation @ (aligned / (np.abs(energies) + p)[:, None]) for p in _PENALTIES]
        judged = similarities(self.judged_points @ axes) - moments.basis_mean
        wanted = lesson.wanted(self.judged) - moments.target_mean
        weights = lesson.weights[self.judged] / lesson.weights[self.judged].sum()
        errors = [weights @ np.square(wanted - judged @ p.astype("f4")).mean(axis=1) for p in paths]
        # Of penalties that do about as well, the largest is safest once there are more centres.
        best = int(np.flatnonzero(errors <= min(errors) * (1 + 2 / len(weights)))[-1])
        # Few centres restrain a fit too. What they leave out must not become free with more.
        left_out = 1 - np.square(judged + moments.basis_mean).sum(axis=1).mean()
        unexplained = min(errors[best] / (np.square(wanted).mean() + 1e-12), 1)
        penalty = float(max(_PENALTIES[best], 3 * left_out * unexplained))
        freedom = float((np.abs(energies) / (np.abs(energies) + penalty)).sum())
        slopes = similarities.whitening @ paths[best].astype(np.float32)
        return _Trial(axes, similarities, penalty, slopes, float(errors[best]) + 1e-9, freedom)

    def relearned_axes(self, trial: _Trial) -> Floats:
        points, centres = self.points[:1000] @ trial.axes, trial.similarities.centres
        pull = trial.similarities.shape.pull(points, centres)
        outer = np.zeros((points.shape[1],) * 2)
        for slopes in trial.slopes.T[:40]:
            gradients = pull @ (slopes[:, None] * centres) - (pull @ slopes)[:, None] * points
            outer += gradients.T @ gradients
        energies, directions = np.linalg.eigh(trial.axes @ outer @ trial.axes.T)
        if energies[-1] <= 0:
            return trial.axes
        relative = np.maximum(energies[::-1] / energies[-1], 0)
        return np.asarray((directions[:, ::-1] * relative**0.35)[:, relative > 1e-7])

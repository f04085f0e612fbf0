"""Kernel ridge regression on a sample of centres (Nyström), under a learned distance.

The distance comes from the fitted function's average gradient outer product, as in the recursive
feature machines of Radhakrishnan et al. (2024): directions along which it changes are stretched.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from kxray.core import Floats, Ints
from kxray.models.learners.coordinates import Coordinates, Projection
from kxray.models.learners.learner import Model, Tuned, Tuning
from kxray.models.learners.ridge import Moments, Ridge, penalized_root
from kxray.models.plan import FEW_CLASSES, Tier
from kxray.models.training import TrainingSet

# Tuning constants: benchmarks/constants.py measures how far each moves a result.
_MOST_COLUMNS = 64
_TRIAL_ROWS, _TRIAL_CENTRES, _ROWS_A_CENTRE = 2000, 250, 6
_CENTRES_A_FREEDOM, _FOR_MANY_CLASSES = 4, 1.6
_WORTHWHILE_GAIN = 0.003  # of the error, for the distance to be relearned once more
_CACHED_CELLS = 2**15  # for speed alone
_PENALTIES = np.logspace(-4, 2, 13)


def squared_distances(points: Floats, centres: Floats) -> Floats:
    """As one product, |p|² − 2 p·c + |c|², which rounding can leave just below zero."""
    own, theirs = (np.square(each).sum(axis=1, keepdims=True) for each in (points, centres))
    squares = np.hstack([points, own, own**0]) @ np.hstack([-2 * centres, theirs**0, theirs]).T
    return np.asarray(np.abs(squares, out=squares))


@dataclass(frozen=True)
class Shape:
    """How similarity falls with distance, where a typical distance is about one."""

    smooth: bool  # Matérn 5/2 rather than Laplace
    width: float

    def similarity(self, points: Floats, centres: Floats) -> Floats:
        similarity = self._distance(points, centres)
        for part in np.array_split(similarity, similarity.size // _CACHED_CELLS + 1):
            polynomial = (part * (1 / 3) + 1) * part + 1 if self.smooth else 1
            np.multiply(polynomial, np.exp(np.negative(part, out=part), out=part), out=part)
        return similarity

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
        return Similarities(
            shape, centres, scipy.linalg.lapack.dtrtri(root, lower=1)[0].T.astype("f4")
        )

    def __call__(self, points: Floats) -> Floats:
        return self.shape.similarity(points, self.centres) @ self.whitening


@dataclass(frozen=True)
class Kernel:
    projection: Projection
    shape: Shape
    penalty: float
    noise: float
    centres: int

    def fit(self, train: TrainingSet) -> Model:
        return self._ridge(train).fit(train)

    def fit_subsets(self, rows: TrainingSet, subsets: Sequence[Ints]) -> list[Model]:
        # Centres need no target, so the subsets may take them from each other's rows.
        return self._ridge(rows).fit_subsets(rows, subsets)

    def _ridge(self, rows: TrainingSet) -> Ridge:
        """The first of the rows are its centres."""
        count = min(self.centres, _most_centres(rows) // (1 if rows.row_share == 1 else 2))
        similarities = Similarities.to(self.projection(rows.features[:count]), self.shape)
        basis = KernelBasis(self.projection, self.shape, similarities.centres)
        return Ridge(basis, self.penalty, self.noise, similarities.whitening)


@dataclass(frozen=True)
class KernelBasis:
    projection: Projection
    shape: Shape
    centres: Floats

    def __call__(self, features: Floats) -> Floats:
        return self.shape.similarity(self.projection(features), self.centres)


def tune(tuning: Tuning) -> Tuned:
    kernel = _best_kernel(tuning)
    tuning.distance = kernel.projection
    tuning.unexplained = min(kernel.noise / tuning.train.responses.var(axis=0).mean(), 1)
    return tuning.result(kernel)


def _most_centres(rows: TrainingSet) -> int:
    """Many classes need centres of their own, and leave the trees few rounds."""
    has_many = rows.classes > FEW_CLASSES and rows.plan.tier == Tier.FULL
    return round(rows.plan.centres * (_FOR_MANY_CLASSES if has_many else 1))


def _best_kernel(tuning: Tuning) -> Kernel:
    plan, importance = tuning.train.plan, tuning.importance
    rows = min(_TRIAL_ROWS, _ROWS_A_CENTRE * plan.centres)
    train, judged = tuning.train.head(rows), tuning.validation.head(rows)
    columns = np.argsort(-importance, kind="stable")[:_MOST_COLUMNS]
    coordinates = Coordinates.fit(train.features, train.levels, columns, 12)
    trials = _Trials(train, judged, coordinates(train.features), coordinates(judged.features))
    relevance = importance[coordinates.owners] / (importance.max() or 1) + 1e-4
    by_importance = np.diag(relevance**0.35)[:, np.argsort(-relevance, kind="stable")]
    best = latest = trials.run(by_importance, _SHAPES[0])
    if plan.metric_steps > 1:
        nearly_equal = trials.run(by_importance**0.2, _SHAPES[0])
        best = latest = min(best, nearly_equal, key=lambda trial: trial.error)
    for _ in range(plan.metric_steps):
        latest = trials.run(trials.relearned_axes(latest), _SHAPES[0])
        has_stalled = latest.error > best.error * (1 - _WORTHWHILE_GAIN)
        best = min(best, latest, key=lambda trial: trial.error)
        if has_stalled:
            break
    if plan.metric_steps > 1:
        others = [trials.run(best.axes, shape) for shape in _SHAPES[1:]]
        best = min([best, *others], key=lambda trial: trial.error)
    projection = Projection(coordinates, best.axes)
    # A noisy target leaves the fit few degrees of freedom, which few centres can carry.
    freedom = best.freedom * (len(tuning.train) / len(train)) ** 0.5
    centres = int(np.clip(_CENTRES_A_FREEDOM * freedom, 100, _most_centres(train)))
    return Kernel(projection, best.similarities.shape, best.penalty, best.error, centres)


@dataclass(frozen=True)
class _Trial:
    axes: Floats
    similarities: Similarities
    penalty: float
    slopes: Floats  # for the similarities before whitening
    error: float  # mean squared, on the split's test rows
    freedom: float  # the effective number of parameters


@dataclass(frozen=True)
class _Trials:
    """Small least-squares fits that compare distances and shapes."""

    train: TrainingSet
    judged: TrainingSet
    points: Floats
    judged_points: Floats

    def run(self, axes: Floats, shape: Shape) -> _Trial:
        spread = np.sqrt(2 * (self.points @ axes).var(axis=0).sum())
        axes = (axes / (spread if spread > 1e-6 else 1)).astype(np.float32)
        points = self.points @ axes
        count = min(_TRIAL_CENTRES, self.train.plan.centres // 2)
        similarities = Similarities.to(points[:count], shape)
        basis = similarities(points)
        moments = Moments.of(basis, self.train.responses, self.train.weights)
        energies, rotation = np.linalg.eigh(moments.gram)
        aligned = rotation.T @ moments.cross
        paths = [rotation @ (aligned / (np.abs(energies) + p)[:, None]) for p in _PENALTIES]
        judged = similarities(self.judged_points @ axes) - moments.basis_mean
        responses = self.judged.responses - moments.target_mean
        weights = self.judged.weights / self.judged.weights.sum()
        said = (judged @ np.hstack(paths, dtype="f4")).reshape(len(judged), len(paths), -1)
        errors = weights @ np.square(responses[:, None] - said).mean(axis=2)
        # Of penalties that do about as well, the largest is safest once there are more centres.
        best = int(np.flatnonzero(errors <= min(errors) * (1 + 2 / len(weights)))[-1])
        # Few centres restrain a fit too. What they leave out must not become free with more.
        left_out = 1 - np.square(judged + moments.basis_mean).sum(axis=1).mean()
        unexplained = min(errors[best] / (np.square(responses).mean() + 1e-12), 1)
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

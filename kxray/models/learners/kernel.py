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


@dataclass(frozen=True)
class KernelConstants:
    """Constants set by judgement. benchmarks/constants.py measures the sensitivity to each."""

    most_columns: int = 64
    trial_rows: int = 2000
    trial_centres: int = 250
    trial_rows_per_centre: int = 6
    centres_per_parameter: int = 4  # per effective degree of freedom
    many_classes_factor: float = 1.6  # on the number of centres
    least_gain: float = 0.003  # as a share of the error, for the distance to be relearned once more


KERNEL = KernelConstants()
_CACHED_CELLS = 2**15  # a kernel matrix is evaluated in pieces that fit the CPU's cache
_PENALTIES = np.logspace(-4, 2, 13)


def squared_distances(points: Floats, centres: Floats) -> Floats:
    """[points, centres]: |p|² − 2 p·c + |c|², computed as one matrix product."""
    p2, c2 = (np.square(each).sum(axis=1, keepdims=True) for each in (points, centres))
    squares = np.hstack([points, p2, p2**0]) @ np.hstack([-2 * centres, c2**0, c2]).T
    return np.asarray(np.abs(squares, out=squares))


@dataclass(frozen=True)
class Matern:
    """A Matérn kernel, for points whose typical distance is about one."""

    smooth: bool  # Matérn 5/2 rather than Laplace
    width: float

    def similarity(self, points: Floats, centres: Floats) -> Floats:
        similarity = self._distance(points, centres)
        for part in np.array_split(similarity, similarity.size // _CACHED_CELLS + 1):
            polynomial = (part * (1 / 3) + 1) * part + 1 if self.smooth else 1
            np.multiply(polynomial, np.exp(np.negative(part, out=part), out=part), out=part)
        return similarity

    def gradient_weights(self, points: Floats, centres: Floats) -> Floats:
        """[points, centres]: −k'(r) / r up to a constant, for the kernel k at distance r."""
        distance = self._distance(points, centres)
        if self.smooth:
            return np.asarray((1 + distance) * np.exp(-distance))
        return np.asarray(np.exp(-distance) / np.maximum(distance, 0.02))

    def _distance(self, points: Floats, centres: Floats) -> Floats:
        squares = squared_distances(points / self.width, centres / self.width)
        return np.asarray(np.sqrt(squares, out=squares))


_KERNELS = (Matern(True, 0.6), Matern(False, 2.0), Matern(True, 0.2))


@dataclass(frozen=True)
class Similarities:
    """The Nyström feature map: each point's kernel values to the centres, whitened.

    After whitening, the sum of a fit's squared slopes is its squared norm in the kernel's function
    space (RKHS), so ridge regression on these features is kernel ridge regression.
    """

    shape: Matern
    centres: Floats
    whitening: Floats

    @staticmethod
    def to(centres: Floats, shape: Matern) -> "Similarities":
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
    shape: Matern
    penalty: float
    noise: float
    centres: int

    def fit(self, train: TrainingSet) -> Model:
        return self._ridge(train).fit(train)

    def fit_subsets(self, rows: TrainingSet, subsets: Sequence[Ints]) -> list[Model]:
        # Centres are chosen without the target, so sharing them across subsets leaks nothing.
        return self._ridge(rows).fit_subsets(rows, subsets)

    def _ridge(self, rows: TrainingSet) -> Ridge:
        """An unfitted ridge regression on Nyström features, whose centres are the first `rows`."""
        count = min(self.centres, _most_centres(rows) // (1 if rows.row_share == 1 else 2))
        similarities = Similarities.to(self.projection(rows.features[:count]), self.shape)
        basis = KernelBasis(self.projection, self.shape, similarities.centres)
        return Ridge(basis, self.penalty, self.noise, similarities.whitening)


@dataclass(frozen=True)
class KernelBasis:
    projection: Projection
    shape: Matern
    centres: Floats

    def __call__(self, features: Floats) -> Floats:
        return self.shape.similarity(self.projection(features), self.centres)


def tune(tuning: Tuning) -> Tuned:
    kernel = _best_kernel(tuning)
    tuning.distance = kernel.projection
    tuning.unexplained = min(kernel.noise / tuning.train.responses.var(axis=0).mean(), 1)
    return tuning.result(kernel)


def _most_centres(rows: TrainingSet) -> int:
    """The upper limit on the number of Nyström centres.

    At --effort normal and above, it is higher if there are many classes. Each class needs centres
    of its own, and the kernel matters more there, since boosted trees get few rounds.
    """
    has_many = rows.classes > FEW_CLASSES and rows.plan.tier == Tier.FULL
    return round(rows.plan.centres * (KERNEL.many_classes_factor if has_many else 1))


def _best_kernel(tuning: Tuning) -> Kernel:
    plan, importance = tuning.train.plan, tuning.importance
    rows = min(KERNEL.trial_rows, KERNEL.trial_rows_per_centre * plan.centres)
    train, validation = tuning.train.head(rows), tuning.validation.head(rows)
    columns = np.argsort(-importance, kind="stable")[: KERNEL.most_columns]
    coordinates = Coordinates.fit(train.features, train.levels, columns, 12)
    trials = _Trials(
        train, validation, coordinates(train.features), coordinates(validation.features)
    )
    relevance = importance[coordinates.source_columns] / (importance.max() or 1) + 1e-4
    by_importance = np.diag(relevance**0.35)[:, np.argsort(-relevance, kind="stable")]
    best = latest = trials.run(by_importance, _KERNELS[0])
    if plan.metric_steps > 1:
        nearly_equal = trials.run(by_importance**0.2, _KERNELS[0])
        best = latest = min(best, nearly_equal, key=lambda trial: trial.error)
    for _ in range(plan.metric_steps):
        latest = trials.run(trials.relearned_axes(latest), _KERNELS[0])
        has_stalled = latest.error > best.error * (1 - KERNEL.least_gain)
        best = min(best, latest, key=lambda trial: trial.error)
        if has_stalled:
            break
    if plan.metric_steps > 1:
        others = [trials.run(best.axes, shape) for shape in _KERNELS[1:]]
        best = min([best, *others], key=lambda trial: trial.error)
    projection = Projection(coordinates, best.axes)
    # A noisy target gives a fit with few effective degrees of freedom, so few centres suffice.
    parameters = best.degrees_of_freedom * (len(tuning.train) / len(train)) ** 0.5
    centres = int(np.clip(KERNEL.centres_per_parameter * parameters, 100, _most_centres(train)))
    return Kernel(projection, best.similarities.shape, best.penalty, best.error, centres)


@dataclass(frozen=True)
class _Trial:
    axes: Floats
    similarities: Similarities
    penalty: float
    slopes: Floats  # for the similarities before whitening
    error: float  # mean squared, on the split's test rows
    degrees_of_freedom: float  # Σ λ / (λ + penalty), over the Gram matrix's eigenvalues


@dataclass(frozen=True)
class _Trials:
    """Small kernel ridge fits that compare distances and kernels on validation rows."""

    train: TrainingSet
    validation: TrainingSet
    points: Floats
    validation_points: Floats

    def run(self, axes: Floats, shape: Matern) -> _Trial:
        spread = np.sqrt(2 * (self.points @ axes).var(axis=0).sum())
        axes = (axes / (spread if spread > 1e-6 else 1)).astype(np.float32)
        points = self.points @ axes
        count = min(KERNEL.trial_centres, self.train.plan.centres // 2)
        similarities = Similarities.to(points[:count], shape)
        basis = similarities(points)
        moments = Moments.of(basis, self.train.responses, self.train.weights)
        eigenvalues, rotation = np.linalg.eigh(moments.gram)
        aligned = rotation.T @ moments.cross
        paths = [rotation @ (aligned / (np.abs(eigenvalues) + p)[:, None]) for p in _PENALTIES]
        validation = similarities(self.validation_points @ axes) - moments.basis_mean
        responses = self.validation.responses - moments.target_mean
        weights = self.validation.weights / self.validation.weights.sum()
        predictions = validation @ np.hstack(paths, dtype="f4")
        predictions = predictions.reshape(len(validation), len(paths), -1)
        errors = weights @ np.square(responses[:, None] - predictions).mean(axis=2)
        # Of penalties that do about as well, the largest is safest once there are more centres.
        best = int(np.flatnonzero(errors <= min(errors) * (1 + 2 / len(weights)))[-1])
        # Using few centres also regularizes. Put a floor on the penalty, in proportion to the
        # Nyström approximation error, so that the final fit with more centres does not overfit.
        nystrom_error = 1 - np.square(validation + moments.basis_mean).sum(axis=1).mean()
        unexplained = min(errors[best] / (np.square(responses).mean() + 1e-12), 1)
        penalty = float(max(_PENALTIES[best], 3 * nystrom_error * unexplained))
        degrees_of_freedom = float((np.abs(eigenvalues) / (np.abs(eigenvalues) + penalty)).sum())
        slopes = similarities.whitening @ paths[best].astype(np.float32)
        error = float(errors[best]) + 1e-9
        return _Trial(axes, similarities, penalty, slopes, error, degrees_of_freedom)

    def relearned_axes(self, trial: _Trial) -> Floats:
        """New axes for the distance, stretched along the directions in which the fit changes most.

        They are the eigenvectors of the average gradient outer product of the small fit `trial`.
        Each is scaled by its eigenvalue, relative to the largest, to the power 0.35.
        """
        points, centres = self.points[:1000] @ trial.axes, trial.similarities.centres
        weights = trial.similarities.shape.gradient_weights(points, centres)
        outer = np.zeros((points.shape[1],) * 2)
        for slopes in trial.slopes.T[:40]:
            gradients = weights @ (slopes[:, None] * centres) - (weights @ slopes)[:, None] * points
            outer += gradients.T @ gradients
        eigenvalues, directions = np.linalg.eigh(trial.axes @ outer @ trial.axes.T)
        if eigenvalues[-1] <= 0:
            return trial.axes
        relative = np.maximum(eigenvalues[::-1] / eigenvalues[-1], 0)
        return np.asarray((directions[:, ::-1] * relative**0.35)[:, relative > 1e-7])

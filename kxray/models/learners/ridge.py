"""Penalized fits on a basis of functions: least squares for numbers, softmax for classes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import compress, pairwise

import numpy as np
import scipy

from kxray.core import Floats, Ints
from kxray.models.learners.learner import CHUNK_ROWS, Model
from kxray.models.training import TrainingSet, class_prior
from kxray.resampling.folds import Fold, FoldMembership

Basis = Callable[[Floats], Floats]

# Tuning constants: benchmarks/constants.py measures how far each moves a result.
_EVIDENCE_STEPS = 5  # of MacKay's updates
_SOFTMAX_STEPS = 8  # of L-BFGS


@dataclass(frozen=True)
class Moments:
    """Weighted sums of products of a basis and the target, taken about their means."""

    gram: Floats
    cross: Floats
    squares: float  # of the target, summed over its columns
    total: float
    basis_mean: Floats
    target_mean: Floats

    @staticmethod
    def of(basis: Floats, responses: Floats, weights: Floats) -> "Moments":
        total = float(weights.sum())
        shares = (weights / total).astype(np.float32)
        basis_mean, target_mean = shares @ basis, shares @ responses
        centred, target = basis - basis_mean, responses - target_mean
        if (weights != 1).any():
            root = np.sqrt(weights, dtype=np.float32)[:, None]
            centred *= root
            target *= root
        gram, cross = (centred.T @ centred).astype(float), (centred.T @ target).astype(float)
        return Moments(gram, cross, float(np.square(target).sum()), total, basis_mean, target_mean)

    def __add__(self, other: "Moments") -> "Moments":
        """The moments of both sets of rows together (Chan, Golub and LeVeque, 1983)."""
        total = self.total + other.total
        cross_weight = self.total * other.total / total
        basis_gap = (other.basis_mean - self.basis_mean).astype(float)
        target_gap = (other.target_mean - self.target_mean).astype(float)
        return Moments(
            self.gram + other.gram + cross_weight * np.outer(basis_gap, basis_gap),
            self.cross + other.cross + cross_weight * np.outer(basis_gap, target_gap),
            self.squares + other.squares + cross_weight * float(target_gap @ target_gap),
            total,
            (self.basis_mean + basis_gap * other.total / total).astype(np.float32),
            (self.target_mean + target_gap * other.total / total).astype(np.float32),
        )


def penalized_root(gram: Floats, penalty: Floats | float) -> Floats:
    """The Cholesky factor of gram + diag(penalty), with jitter for single precision."""
    floor = 1e-6 * np.diag(gram) + 1e-7 * np.trace(gram) / max(len(gram), 1) + 1e-9
    while True:
        try:
            return np.asarray(np.linalg.cholesky(gram + np.diag(penalty + floor)))
        except np.linalg.LinAlgError:
            if not floor.max() < 1e30:
                raise
            floor *= 10


def learn_penalties(moments: Moments, groups: Ints, sparsity: float) -> tuple[Floats, float]:
    """The ridge penalty of each basis function (equal within a group), and the noise variance.

    These are MacKay's (1992) evidence updates. `sparsity` counts as that many more parameters in
    each group, which drives the penalty of a weak group to infinity.
    """
    outputs = moments.cross.shape[1]
    sizes = np.bincount(groups)
    mean_squares = np.bincount(groups, np.diag(moments.gram)) / sizes
    penalty = np.where(mean_squares > 1e-6, np.maximum(0.01 * mean_squares, 1), np.inf)
    noise = moments.squares / moments.total / outputs + 1e-9
    for _ in range(_EVIDENCE_STEPS):
        active = np.flatnonzero(np.isfinite(penalty[groups]))
        if not len(active):
            break
        active_penalty, cross = penalty[groups[active]], moments.cross[active]
        root = penalized_root(moments.gram[np.ix_(active, active)], active_penalty)
        inverse = scipy.linalg.lapack.dtrtri(root, lower=1)[0]
        coefficients = inverse.T @ (inverse @ cross)
        leverages = np.clip(1 - active_penalty * np.square(inverse).sum(axis=0), 0, 1)
        squares = np.square(coefficients).sum(axis=1)
        residual_squares = moments.squares - (coefficients * cross).sum() - active_penalty @ squares
        residual_degrees = max(moments.total - 1 - leverages.sum(), 1)
        noise = max(residual_squares, 1e-6 * moments.squares, 1e-9) / residual_degrees / outputs
        parameters = np.bincount(groups[active], leverages, len(sizes)) * outputs + sparsity
        penalty = noise * parameters / (np.bincount(groups[active], squares, len(sizes)) + 1e-30)
        penalty[(penalty > 30 * mean_squares * sizes) | (mean_squares <= 1e-6)] = np.inf
    return penalty[groups], float(noise)


@dataclass(frozen=True)
class Ridge:
    """Ridge regression on basis functions or, for classes, penalized multinomial regression.

    `noise` is the residual variance of a least-squares fit. For classes, it converts that fit's
    slopes and penalty to the scale of logits.
    """

    basis: Basis
    penalty: Floats | float
    noise: float
    mixing: Floats | None = None  # if given, the penalty is on the terms of `basis` times this

    def fit(self, train: TrainingSet) -> Model:
        return self.fit_subsets(train, [np.arange(len(train))])[0]

    def fit_subsets(self, rows: TrainingSet, subsets: Sequence[Ints]) -> list[Model]:
        """A model for each subset. The moments of rows that subsets share are summed once."""
        subsets = [subset[: rows.row_cap()] for subset in subsets]
        used = np.flatnonzero(np.bincount(np.concatenate(subsets)))
        membership = FoldMembership.of([Fold(subset, subset[:0]) for subset in subsets], used)
        by_part = np.argsort(membership.part, kind="stable")
        rows, part = rows.take(used[by_part]), membership.part[by_part]
        chunks = np.array_split(rows.features, len(rows) // CHUNK_ROWS + 1)
        basis = np.concatenate([self.basis(chunk) for chunk in chunks])
        if self.mixing is not None:
            basis = basis @ self.mixing
        ends = pairwise([0, *np.bincount(part).cumsum()])
        sums = [Moments.of(basis[a:b], rows.responses[a:b], rows.weights[a:b]) for a, b in ends]
        models: list[Model] = []
        for has_part in membership.trains:
            moments = reduce(Moments.__add__, compress(sums, has_part))
            root = penalized_root(moments.gram, self.penalty)
            slopes: Floats = scipy.linalg.cho_solve((root, True), moments.cross, check_finite=False)
            level = moments.target_mean
            if rows.classes:
                weights, codes = rows.weights * has_part[part], rows.target.astype(np.intp)
                prior = class_prior(codes, weights, rows.classes)
                softmax = _Softmax(basis, codes, weights.astype(np.float32), moments, prior, self)
                slopes, level = softmax.fit(root, slopes)
            intercept = (level - moments.basis_mean @ slopes).astype(np.float32)
            slopes = slopes if self.mixing is None else self.mixing @ slopes
            models.append(BasisModel(self.basis, slopes.astype(np.float32), intercept))
        return models


@dataclass(frozen=True)
class BasisModel:
    basis: Basis
    slopes: Floats  # [basis functions, outputs]
    intercept: Floats

    def predict(self, features: Floats) -> Floats:
        return self.basis(features) @ self.slopes + self.intercept


@dataclass(frozen=True)
class _Softmax:
    """Penalized multinomial regression by L-BFGS, preconditioned by the ridge's Gram matrix."""

    basis: Floats
    codes: Ints
    weights: Floats
    moments: Moments
    prior: Floats
    ridge: Ridge

    def fit(self, root: Floats, least_squares: Floats) -> tuple[Floats, Floats]:
        """The slopes and the intercepts, starting from the least-squares slopes."""
        noise, classes = self.ridge.noise, len(self.prior)
        # The curvature of each class's log loss, assuming that its noise variance is proportional
        # to its total variance.
        variance = self.prior * (1 - self.prior)
        # The floor keeps classes that nearly separate from losing their penalty.
        curvature = variance * max(noise / variance.mean(), 0.4) + 1e-4
        copies = 2 if classes == 2 else 1  # with two classes, one logit is represented twice
        start = least_squares / curvature / copies
        if not len(root):
            return start, np.zeros(classes)
        unit = 1 / np.sqrt(curvature * copies)
        root_weight = np.sqrt(self.moments.total)
        penalty = np.reshape(self.ridge.penalty, (-1, 1)) * curvature * copies

        def unpack(point: Floats) -> tuple[Floats, Floats]:
            scaled = point.reshape(-1, classes) * unit
            slopes = scipy.linalg.solve_triangular(
                root, scaled[1:], 1, lower=True, check_finite=False
            )
            return slopes, scaled[0] / root_weight

        def objective(point: Floats) -> tuple[float, Floats]:
            slopes, level = unpack(point)
            loss, by_slope, by_level = self._loss(slopes, level)
            by_slope += penalty * slopes
            by_slope = scipy.linalg.solve_triangular(root, by_slope, lower=True, check_finite=False)
            gradient = np.vstack([by_level / root_weight, by_slope]) * unit
            return loss + float((penalty * slopes**2).sum()) / 2, gradient.ravel()

        first = np.vstack([np.zeros(classes), root.T @ start / unit]).ravel()
        limits = {"maxiter": _SOFTMAX_STEPS, "ftol": 1e-4, "maxcor": 6}
        solution = scipy.optimize.minimize(
            objective, first, jac=True, method="L-BFGS-B", options=limits
        )  # type: ignore[call-overload]
        return unpack(solution.x)

    def _loss(self, slopes: Floats, level: Floats) -> tuple[float, Floats, Floats]:
        """The log loss and its gradients. Classes lie along the first axis, which is faster."""
        offset = np.log(self.prior) + level - self.moments.basis_mean @ slopes
        # Measured from the first class, so that two classes need only a product with a vector.
        contrasts = (slopes[:, 1:] - slopes[:, :1]).T.astype(np.float32)
        logits = np.zeros((len(offset), len(self.basis)), np.float32)
        np.matmul(contrasts, self.basis.T, out=logits[1:])
        logits += offset[:, None].astype(np.float32)
        logits -= logits.max(axis=0)
        observed = self.codes, np.arange(len(self.codes))
        true_logits = logits[observed]
        errors = np.exp(logits.clip(-40, 0, out=logits), out=logits)
        total = errors.sum(axis=0)
        losses = np.log(total) - true_logits
        errors *= self.weights / total
        errors[observed] -= self.weights
        by_level = errors.sum(axis=1)
        gradients = errors[1:] @ self.basis
        by_slope = np.vstack([-gradients.sum(axis=0), gradients]).T
        by_slope = by_slope - np.outer(self.moments.basis_mean, by_level)
        return float((losses * self.weights).sum(dtype=float)), by_slope, by_level

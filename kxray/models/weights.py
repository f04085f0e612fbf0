"""Fits non-negative weights to the learners' margins, by penalized maximum likelihood.

A margin is a standardized number or, for each class, the logarithm of its probability over its
share of the training rows. A model that knows nothing has margins of zero.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize

from kxray.core import Floats, Ints


@dataclass(frozen=True)
class WeightConstants:
    """Constants for blend weights. benchmarks/constants.py measures the sensitivity to each."""

    # Precisions of a normal prior on the weights: they are alike to about ±0.25, and moderate.
    # On the 28 benchmark tables, 6 for the first scores the same, and 256 loses 0.0015.
    towards_equal: float = 16.0
    towards_zero: float = 0.5
    newton_steps: int = 12
    most_cells: int = 100_000  # rows times classes, beyond which more rows do not move the weights
    fewest_rows: int = 1000  # that are used however many classes there are


WEIGHTS = WeightConstants()


@dataclass(frozen=True)
class WeightProblem:
    """Finds the non-negative weights of the learners' `margins` [learners, rows, outputs].

    With a `prior`, `target` holds class codes.

    If the target `drifts` over time, the learners' predictions lag behind its mean. Weights that
    corrected this lag would overcorrect once the learners are refitted. So the margins and a
    numeric target are centred, and the weights sum to at most 1. On 14 time-ordered tables, this
    cut the loss by 6% on average.
    """

    margins: Floats
    target: Floats | Ints
    row_weights: Floats
    prior: Floats | None = None
    drifts: bool = False

    def best_weights(self) -> Floats:
        if not self.margins.size:
            return np.zeros(len(self.margins))
        weights = self._sample()._solve()
        return weights / max(weights.sum(), 1) if self.drifts else weights

    def best_loss(self) -> float:
        """The log loss per row at the best weights, up to a constant."""
        sample = self._sample()
        weights = sample._solve()
        if self.prior is None:
            return float(np.log(sample._noise_variance(weights)) / 2)
        return sample._penalized_loss(weights) / float(sample.row_weights.sum())

    def backward_elimination(self, least_gains: Floats) -> list[int]:
        """The learners kept by backward elimination.

        To stay, a learner must lower the loss per row by its entry in `least_gains`.
        """
        sample = self._sample()
        weights = sample._solve()
        gradient, hessian = sample._derivatives(weights)
        linear = hessian @ weights - gradient

        def loss(kept: list[int]) -> float:
            best = np.zeros(len(weights))
            curvature = hessian[np.ix_(kept, kept)] + np.eye(len(kept))
            best[kept] = _non_negative_minimum(curvature, linear[kept])
            per_row = (best @ hessian @ best / 2 - linear @ best) / sample.row_weights.sum()
            return float(per_row + least_gains[kept].sum())

        kept = list(range(len(weights)))
        while len(kept) > 1:
            fewer = min(([k for k in kept if k != out] for out in kept), key=loss)
            if loss(fewer) > loss(kept):
                break
            kept = fewer
        return kept

    def _sample(self) -> "WeightProblem":
        """The same problem on its first rows only, to limit the work.

        If the target drifts, the margins are centred. So is a numeric target, and for classes the
        prior is replaced by their shares in these rows.
        """
        rows = slice(max(WEIGHTS.fewest_rows, WEIGHTS.most_cells // self.margins.shape[2]))
        margins, target, weights = self.margins[:, rows], self.target[rows], self.row_weights[rows]
        if not self.drifts:
            return WeightProblem(margins, target, weights, self.prior)
        margins = margins - np.average(margins, 1, weights, keepdims=True).astype(np.float32)
        if self.prior is None:
            return WeightProblem(margins, target - np.average(target, weights=weights), weights)
        counts = np.bincount(target.astype(int), weights, len(self.prior)) + 0.5
        return WeightProblem(margins, target, weights, counts / counts.sum())

    def _solve(self) -> Floats:
        """The penalized maximum likelihood weights, by Newton's method with NNLS steps."""
        weights = np.full(len(self.margins), 0.5 / len(self.margins))
        penalty = _prior_precision(len(weights))
        for _ in range(WEIGHTS.newton_steps):
            before, (gradient, hessian) = weights, self._derivatives(weights)
            weights = _non_negative_minimum(hessian + penalty, hessian @ before - gradient)
            if self.prior is not None:  # a full step overshoots where the classes nearly separate
                limit = self._penalized_loss(before) + 1
                while self._penalized_loss(weights) > limit:
                    weights = (weights + before) / 2
            if np.abs(weights - before).max() < 0.01:
                break
        return weights

    def _blended(self, weights: Floats) -> Floats:
        return np.tensordot(weights.astype(np.float32), self.margins, 1)

    def _noise_variance(self, weights: Floats) -> float:
        errors = np.square(self._blended(weights)[:, 0] - self.target)
        return float(self.row_weights @ errors / (self.row_weights.sum() + 1e-30)) + 1e-8

    def _penalized_loss(self, weights: Floats) -> float:
        assert self.prior is not None
        predicted = probabilities(self._blended(weights), self.prior)
        of_truth = predicted[np.arange(len(self.target)), self.target.astype(int)]
        penalty = weights @ _prior_precision(len(weights)) @ weights / 2
        return float(penalty - self.row_weights @ np.log(of_truth))

    def _derivatives(self, weights: Floats) -> tuple[Floats, Floats]:
        """The gradient and the Hessian of the negative log-likelihood."""
        blended = self._blended(weights)
        if self.prior is None:
            margins = self.margins[:, :, 0].astype(float)
            weighted = margins * self.row_weights / self._noise_variance(weights)
            return weighted @ (blended[:, 0] - self.target), weighted @ margins.T
        predicted = probabilities(blended, self.prior).astype(np.float32)
        centred = self.margins - np.einsum("lro,ro->lr", self.margins, predicted)[:, :, None]
        observed = centred[:, np.arange(len(self.target)), self.target.astype(int)]
        centred *= np.sqrt(predicted * self.row_weights[:, None].astype(np.float32))
        flat = centred.reshape(len(centred), -1).astype(float)
        return -observed @ self.row_weights, flat @ flat.T


def probabilities(margins: Floats, prior: Floats) -> Floats:
    """Class probabilities [rows, classes]: the softmax of margin + log prior.

    Each probability is at least e^−25 times the largest in its row.
    """
    # NumPy is quickest along the longer axis in memory.
    logits = np.asarray((margins + np.log(prior)).T, order="C" if len(prior) < 50 else "F")
    logits -= logits.max(axis=0)
    odds = np.exp(logits.clip(-25, 0, out=logits), out=logits)
    odds /= odds.sum(axis=0)
    return np.asarray(odds.T)


def gain_over_zero(predictions: Floats, values: Floats | Ints, weights: Floats) -> float:
    """The z statistic for whether `predictions` have a lower squared error than predicting 0.

    It is positive if they do.
    """
    gains = weights * (values**2 - (values - predictions) ** 2)
    return float(gains.sum() / (np.linalg.norm(gains) + 1e-30))


def _prior_precision(count: int) -> Floats:
    identity = np.eye(count)
    towards_equal = WEIGHTS.towards_equal * (identity - 1 / count)
    return np.asarray(towards_equal + WEIGHTS.towards_zero * identity)


def _non_negative_minimum(curvature: Floats, linear: Floats) -> Floats:
    """The x ≥ 0 that minimizes x·curvature·x / 2 − linear·x."""
    root = np.linalg.cholesky(curvature + 1e-10 * np.trace(curvature) * np.eye(len(linear)))
    return optimize.nnls(root.T, linalg.solve_triangular(root, linear, lower=True))[0]

"""Blends the learners' margins with non-negative weights."""

from dataclasses import dataclass

import numpy as np

from kxray.core import Floats, Ints

# Priors, as curvatures of the log-likelihood: weights are alike to about ±0.25, and moderate.
# On the 28 benchmark tables, 6 for the first scores the same, and 256 loses 0.0015.
_TOWARDS_EQUAL = 16.0
_TOWARDS_ZERO = 0.5
_NEWTON_STEPS = 12
# Rows times classes, beyond which more rows do not move the weights.
_MOST_CELLS, _FEWEST_ROWS = 100_000, 1000


@dataclass(frozen=True)
class Blend:
    """`members` is [learners, rows, outputs]. With a `prior`, `target` holds class codes.

    If the target `drifts`, the members lag behind its level, and weights that made up for that
    would overshoot once they are refitted. So the level is left out, and weights sum to 1 or less.
    Over 14 tables in time order, that cut the loss by 6% (mean).
    """

    members: Floats
    target: Floats | Ints
    weights: Floats
    prior: Floats | None = None
    drifts: bool = False

    def best_shares(self) -> Floats:
        """The weights that fit these rows best."""
        if not self.members.size:
            return np.zeros(len(self.members))
        shares = self._sample()._fitted()
        return shares / max(shares.sum(), 1) if self.drifts else shares

    def best_loss(self) -> float:
        """In nats a row, up to a constant."""
        sample = self._sample()
        shares = sample._fitted()
        if self.prior is None:
            return float(np.log(sample._noise(shares)) / 2)
        return sample._loss(shares) / float(sample.weights.sum())

    def worth_keeping(self, least_gains: Floats) -> list[int]:
        """Backward elimination of the learners that add less than their least gain."""
        sample = self._sample()
        shares = sample._fitted()
        gradient, hessian = sample._derivatives(shares, sample._noise(shares))
        pull = hessian @ shares - gradient

        def loss(kept: list[int]) -> float:
            own = np.zeros(len(shares))
            own[kept] = _minimum(hessian[np.ix_(kept, kept)] + np.eye(len(kept)), pull[kept])
            per_row = (own @ hessian @ own / 2 - pull @ own) / sample.weights.sum()
            return float(per_row + least_gains[kept].sum())

        kept = list(range(len(shares)))
        while len(kept) > 1:
            fewer = min(([k for k in kept if k != out] for out in kept), key=loss)
            if loss(fewer) > loss(kept):
                break
            kept = fewer
        return kept

    def _sample(self) -> "Blend":
        rows = slice(max(_FEWEST_ROWS, _MOST_CELLS // self.members.shape[2]))
        members, target, weights = self.members[:, rows], self.target[rows], self.weights[rows]
        if not self.drifts:
            return Blend(members, target, weights, self.prior)
        members = members - np.average(members, 1, weights, keepdims=True).astype(np.float32)
        if self.prior is None:
            return Blend(members, target - np.average(target, weights=weights), weights)
        counts = np.bincount(target.astype(int), weights, len(self.prior)) + 0.5
        return Blend(members, target, weights, counts / counts.sum())

    def _fitted(self) -> Floats:
        shares = np.full(len(self.members), 0.5 / len(self.members))
        for _ in range(_NEWTON_STEPS):
            noise = self._noise(shares)
            before, shares = shares, _step(shares, *self._derivatives(shares, noise))
            # Newton overshoots where classes nearly separate.
            while self.prior is not None and self._loss(shares) > self._loss(before) + 1:
                shares = (shares + before) / 2
            if np.abs(shares - before).max() < 0.01:
                break
        return shares

    def _blended(self, shares: Floats) -> Floats:
        return np.tensordot(shares.astype(np.float32), self.members, 1)

    def _noise(self, shares: Floats) -> float:
        if self.prior is not None:
            return 1.0
        errors = np.square(self._blended(shares)[:, 0] - self.target)
        return float(self.weights @ errors / (self.weights.sum() + 1e-30)) + 1e-8

    def _loss(self, shares: Floats) -> float:
        assert self.prior is not None
        chances = probabilities(self._blended(shares), self.prior)
        given = chances[np.arange(len(self.target)), self.target.astype(int)]
        return float(-self.weights @ np.log(given) + shares @ _penalty(len(shares)) @ shares / 2)

    def _derivatives(self, shares: Floats, noise: float) -> tuple[Floats, Floats]:
        """The gradient and curvature of the negative log-likelihood."""
        blended = self._blended(shares)
        if self.prior is None:
            members = self.members[:, :, 0].astype(float)
            weighted = members * self.weights / noise
            return weighted @ (blended[:, 0] - self.target), weighted @ members.T
        chances = probabilities(blended, self.prior).astype(np.float32)
        centred = self.members - np.einsum("lro,ro->lr", self.members, chances)[:, :, None]
        observed = centred[:, np.arange(len(self.target)), self.target.astype(int)]
        centred *= np.sqrt(chances * self.weights[:, None].astype(np.float32))
        flat = centred.reshape(len(centred), -1).astype(float)
        return -observed @ self.weights, flat @ flat.T


def probabilities(margins: Floats, prior: Floats) -> Floats:
    # NumPy is quickest along the longer axis in memory.
    logits = np.asarray((margins + np.log(prior)).T, order="C" if len(prior) < 50 else "F")
    logits -= logits.max(axis=0)
    odds = np.exp(logits.clip(-25, 0, out=logits), out=logits)
    odds /= odds.sum(axis=0)
    return np.asarray(odds.T)


def gain_over_zero(said: Floats, values: Floats | Ints, weights: Floats) -> float:
    """The fall in squared error, in standard errors."""
    gains = weights * (values**2 - (values - said) ** 2)
    return float(gains.sum() / (np.linalg.norm(gains) + 1e-30))


def _penalty(count: int) -> Floats:
    return np.asarray(_TOWARDS_EQUAL * (np.eye(count) - 1 / count) + _TOWARDS_ZERO * np.eye(count))


def _step(shares: Floats, gradient: Floats, hessian: Floats) -> Floats:
    """The non-negative minimum of the loss's quadratic form about `shares`."""
    return _minimum(hessian + _penalty(len(shares)), hessian @ shares - gradient)


def _minimum(curvature: Floats, pull: Floats) -> Floats:
    """The x ≥ 0 with the least x·curvature·x / 2 − pull·x, by Murty's (1974) pivoting.

    SciPy's `nnls` gives the same, but takes as long to import as a light fit takes to run.
    """
    curvature = curvature + 1e-10 * np.trace(curvature) * np.eye(len(pull))
    if (least := np.linalg.solve(curvature, pull)).min() >= 0:
        return np.asarray(least)
    free = least > 0
    for _ in range(2 ** len(pull)):  # no set of free weights comes twice
        least = np.zeros(len(pull))
        least[free] = np.linalg.solve(curvature[free][:, free], pull[free])
        is_wrong = np.where(free, least < 0, curvature @ least < pull)
        if not is_wrong.any():
            break
        free[is_wrong.argmax()] ^= True
    return np.asarray(np.maximum(least, 0))

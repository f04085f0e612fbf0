"""Ridge regression on TF-IDF, and on a sentence encoder's vectors.

Scores are [texts, fits, outputs].
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, cg

from kxray.core import Floats
from kxray.models.text.lessons import Lessons
from kxray.models.text.terms import Terms

# Chosen on the tables that `python -m benchmarks.text --calibration` reports on.
_PAIRS, _RUNS = 1.5, 0.1  # the prior variances of their slopes, beside that of a word's
_LENGTH_POWER = 0.35  # 0.5 would give every text one length, and hide that a long one says more
_INTERCEPT = 0.1
_MOST_STEPS = 60
_OUTPUTS_AT_ONCE = 6  # bounds the memory


@dataclass(frozen=True)
class Tfidf:
    """Terms as some training texts weigh them. scikit-learn's would be built anew for each fit."""

    terms: Terms
    lessons: Lessons
    training: sparse.csr_array  # the counts of the texts in `lessons`
    variances: Floats  # of each term's own slope
    run_variances: Floats
    scales: Floats  # of every text

    @classmethod
    def of(cls, terms: Terms, lessons: Lessons) -> "Tfidf":
        training, words, size = terms.counts[lessons.texts], len(terms.words), len(lessons.texts)
        spread = np.bincount(training.indices, minlength=training.shape[1]).astype(np.float32)
        variances, run_variances = (
            1 + np.log((1 + size) / (1 + np.minimum(texts, size)))
            for texts in (spread, terms.runs.T @ spread[:words])
        )
        variances[words:] *= _PAIRS
        run_variances *= _RUNS
        # Runs that two words of a text share are counted apart, which a length can bear.
        energies = variances.copy()
        energies[:words] += terms.runs @ run_variances
        squares = terms.counts @ energies
        lengths = squares**_LENGTH_POWER
        lengths *= np.sqrt(squares[lessons.texts].mean()) / (lengths[lessons.texts].mean() + 1e-9)
        return cls(terms, lessons, training, variances, run_variances, 1 / np.maximum(lengths, 1))

    def scores(self, penalty: float, tolerance: float) -> Floats:
        means = self.lessons.means
        starts = range(0, means.shape[2], _OUTPUTS_AT_ONCE)
        some = (means[..., at : at + _OUTPUTS_AT_ONCE] for at in starts)
        return np.concatenate([self._solved(each, penalty, tolerance) for each in some], axis=2)

    def _solved(self, means: Floats, penalty: float, tolerance: float) -> Floats:
        """Conjugate gradients in the dual, for all fits and outputs in one pass over the counts."""
        roots = np.sqrt(self.lessons.weights).repeat(means.shape[2], axis=1)
        own_scales = self.scales[self.lessons.texts, None]

        def predicted(duals: Floats, counts: sparse.csr_array, scales: Floats) -> Floats:
            slopes = self._slopes(self.training.T @ (own_scales * duals))
            return np.asarray(scales * (counts @ slopes) + _INTERCEPT * duals.sum(axis=0))

        def applied(flat: Floats) -> Floats:
            duals = roots * flat.reshape(roots.shape)
            return (roots * predicted(duals, self.training, own_scales)).ravel() + penalty * flat

        system = LinearOperator((roots.size, roots.size), applied, dtype=np.float32)
        aims = roots.ravel() * means.ravel()
        found = cg(system, aims, rtol=tolerance, maxiter=_MOST_STEPS)[0].reshape(roots.shape)
        scores = predicted(roots * found, self.terms.counts, self.scales[:, None])
        return scores.reshape(-1, *means.shape[1:])

    def _slopes(self, pulls: Floats) -> Floats:
        """Of each term, with what a word takes from its runs."""
        runs, words = self.terms.runs, len(self.terms.words)
        shared = runs @ (self.run_variances[:, None] * (runs.T @ pulls[:words]))
        pulls *= self.variances[:, None]
        pulls[:words] += shared
        return pulls


def vector_scores(vectors: Floats, lessons: Lessons, penalty: float) -> Floats:
    scores, training = [], vectors[lessons.texts]
    for weights, means in zip(lessons.weights.T, lessons.means.swapaxes(0, 1), strict=True):
        centre, roots = weights @ training / (weights.sum() + 1e-9), np.sqrt(weights)[:, None]
        design = roots * (training - centre)
        gram = (design.T @ design).astype(float) + penalty * np.eye(len(centre))
        slopes = linalg.solve(gram, design.T @ (roots * means), assume_a="sym").astype(np.float32)
        scores.append(vectors @ slopes - centre @ slopes)
    return np.stack(scores, axis=1)

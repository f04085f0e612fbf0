"""Ridge regression on TF-IDF, and on a sentence encoder's vectors.

Each model holds several fits, and its scores are [texts, fits, outputs].
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, cg

from kxray.core import Floats, Ints
from kxray.models.text.targets import TextTargets
from kxray.models.text.terms import Terms, Texts


@dataclass(frozen=True)
class TfidfConstants:
    """Constants tuned on the datasets of `python -m benchmarks.text --calibration`."""

    # Prior variances of the slopes, relative to that of a word's slope.
    pair_variance: float = 1.5
    ngram_variance: float = 0.1
    intercept_variance: float = 0.1
    # A text is divided by its squared norm to this power. 0.5 would give every text a norm of 1,
    # and hide that a long one says more.
    length_power: float = 0.35
    most_steps: int = 60  # of conjugate gradients
    outputs_at_once: int = 6  # bounds the memory


TFIDF = TfidfConstants()


@dataclass(frozen=True)
class Tfidf:
    """Inverse document frequencies of some training texts, used as prior variances of slopes.

    scikit-learn's vectorizer would count the words anew for every set of training rows.
    """

    terms: Terms
    training_texts: Ints
    variances: Floats  # of each term's slope
    ngram_variances: Floats
    norm_weights: Floats  # what each term adds to a text's squared norm
    norm_factor: float = 1.0  # makes the mean divisor equal the root mean squared norm

    @classmethod
    def fit(cls, terms: Terms, texts: Ints) -> "Tfidf":
        counts, words = terms.counts[texts], len(terms.words)
        frequencies = np.bincount(counts.indices, minlength=counts.shape[1]).astype(np.float32)
        variances, ngram_variances = (
            1 + np.log((1 + len(texts)) / (1 + np.minimum(each, len(texts))))
            for each in (frequencies, terms.ngrams.T @ frequencies[:words])
        )
        variances[words:] *= TFIDF.pair_variance
        ngram_variances *= TFIDF.ngram_variance
        # An n-gram that two words of a text share is counted for each, which is close enough.
        norm_weights = variances.copy()
        norm_weights[:words] += terms.ngrams @ ngram_variances
        squares = counts @ norm_weights
        factor = np.sqrt(squares.mean()) / ((squares**TFIDF.length_power).mean() + 1e-9)
        return cls(terms, texts, variances, ngram_variances, norm_weights, float(factor))

    def scales(self, counts: sparse.csr_array) -> Floats:
        """The factors, as [texts, 1], that normalize each text's term counts for its length."""
        lengths = (counts @ self.norm_weights) ** TFIDF.length_power * self.norm_factor
        return np.asarray(1 / np.maximum(lengths, 1))[:, None]

    def kernel_to(self, counts: sparse.csr_array | None = None) -> LinearOperator:
        """The kernel between these texts (by default the training texts) and the training texts."""
        training = self.terms.counts[self.training_texts]
        counts = training if counts is None else counts
        scales, training_scales = self.scales(counts), self.scales(training)
        ngrams, words = self.terms.ngrams, len(self.terms.words)

        def product(duals: Floats) -> Floats:
            slopes = training.T @ (training_scales * duals)
            from_ngrams = ngrams @ (self.ngram_variances[:, None] * (ngrams.T @ slopes[:words]))
            slopes *= self.variances[:, None]
            slopes[:words] += from_ngrams
            intercepts = TFIDF.intercept_variance * duals.sum(axis=0)
            return np.asarray(scales * (counts @ slopes) + intercepts)

        shape = counts.shape[0], training.shape[0]
        return LinearOperator(shape, lambda v: product(v[:, None]), matmat=product, dtype="f4")


@dataclass(frozen=True)
class TfidfRidge:
    """Ridge regression in dual form, as a slope per term and class would not fit in memory."""

    tfidf: Tfidf
    duals: Floats  # [training texts, fits, outputs]

    @classmethod
    def fit(
        cls, tfidf: Tfidf, targets: TextTargets, penalty: float, tolerance: float
    ) -> "TfidfRidge":
        """Solves by conjugate gradients, for all fits and several outputs at a time."""
        kernel = tfidf.kernel_to()

        def solved(means: Floats) -> Floats:
            roots = np.sqrt(targets.weights).repeat(means.shape[2], axis=1)

            def product(flat: Floats) -> Floats:
                duals = roots * flat.reshape(roots.shape)
                return np.asarray((roots * kernel.matmat(duals)).ravel() + penalty * flat)

            system = LinearOperator((roots.size, roots.size), product, dtype=np.float32)
            right_side = roots.ravel() * means.ravel()
            solution = cg(system, right_side, rtol=tolerance, maxiter=TFIDF.most_steps)[0]
            return np.asarray((roots.ravel() * solution).reshape(means.shape))

        return cls(tfidf, np.concatenate([*map(solved, _by_outputs(targets.means))], axis=2))

    def averaged(self) -> "TfidfRidge":
        return replace(self, duals=self.duals.mean(axis=1, keepdims=True))

    def scores(self, column: Texts, texts: Ints) -> Floats:
        kernel = self.tfidf.kernel_to(column.terms.counts[texts])
        parts = [
            kernel.matmat(duals.reshape(len(duals), -1)).reshape(len(texts), *duals.shape[1:])
            for duals in _by_outputs(self.duals)
        ]
        return np.concatenate(parts, axis=2)


@dataclass(frozen=True)
class VectorRidge:
    slopes: Floats  # [dimensions, fits, outputs]
    intercepts: Floats  # [fits, outputs]

    @classmethod
    def fit(cls, vectors: Floats, targets: TextTargets, penalty: float) -> "VectorRidge":
        slopes, intercepts, training = [], [], vectors[targets.texts]
        for weights, means in zip(targets.weights.T, targets.means.swapaxes(0, 1), strict=True):
            centre, roots = weights @ training / (weights.sum() + 1e-9), np.sqrt(weights)[:, None]
            design = roots * (training - centre)
            gram = (design.T @ design).astype(float) + penalty * np.eye(len(centre))
            solution = linalg.solve(gram, design.T @ (roots * means), assume_a="sym")
            slopes.append(solution.astype(np.float32))
            intercepts.append(-centre @ slopes[-1])
        return cls(np.stack(slopes, axis=1), np.array(intercepts))

    def averaged(self) -> "VectorRidge":
        slopes = self.slopes.mean(axis=1, keepdims=True)
        return VectorRidge(slopes, self.intercepts.mean(axis=0, keepdims=True))

    def scores(self, column: Texts, texts: Ints) -> Floats:
        assert column.vectors is not None
        return np.tensordot(column.vectors[texts], self.slopes, 1) + self.intercepts


def _by_outputs(values: Floats) -> list[Floats]:
    """The array [texts, fits, outputs] split along its outputs into chunks, to bound memory."""
    step = TFIDF.outputs_at_once
    return [values[..., start : start + step] for start in range(0, values.shape[2], step)]

"""Forward stepwise regression on the presence of words and word pairs.

It complements the ridge, which spreads the signal of a few decisive words over many others.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from kxray.core import Floats, Ints
from kxray.models.text.targets import TextTargets
from kxray.models.text.terms import Terms, Texts


@dataclass(frozen=True)
class KeywordConstants:
    """Constants set by judgement, and checked by benchmarks/text.py."""

    shortlist: int = 100  # terms that enter the stepwise search
    prior_rows: float = 5.0  # the ridge penalty on a keyword's slope
    threshold: float = 4.0  # the t statistic that a keyword needs, to be used in a model


KEYWORDS = KeywordConstants()


class Keywords(NamedTuple):
    candidates: Ints  # columns of `Terms.presence`, in the order in which they were chosen
    slopes: Floats  # [keywords, outputs]
    shares: Floats  # the weighted share of training rows that contain each keyword


@dataclass(frozen=True)
class KeywordModel:
    """Linear regressions on the presence of selected terms, one for each training set (fit).

    Its predictions, `scores`, are [texts, fits, outputs].
    """

    terms: Ints  # columns of `Terms.counts`
    slopes: Floats  # [terms, fits, outputs]
    intercepts: Floats  # [fits, outputs]

    @classmethod
    def fit(cls, terms: Terms, targets: TextTargets) -> "KeywordModel":
        fits = find_keywords(terms, targets, KEYWORDS.threshold)
        used = np.unique(np.concatenate([keywords.candidates for keywords in fits]))
        slopes = np.zeros((len(used), *targets.variances.shape), np.float32)
        for number, keywords in enumerate(fits):
            slopes[used.searchsorted(keywords.candidates), number] = keywords.slopes
        intercepts = np.array([-each.shares @ each.slopes for each in fits], np.float32)
        return cls(terms.candidates[used], slopes, intercepts)

    def averaged(self) -> "KeywordModel":
        slopes = self.slopes.mean(axis=1, keepdims=True)
        return replace(self, slopes=slopes, intercepts=self.intercepts.mean(axis=0, keepdims=True))

    def scores(self, column: Texts, texts: Ints) -> Floats:
        presence = column.terms.counts[:, self.terms][texts].sign()
        scores = presence @ self.slopes.reshape(len(self.terms), self.intercepts.size)
        return np.asarray(scores.reshape(len(texts), *self.intercepts.shape) + self.intercepts)


def find_keywords(terms: Terms, targets: TextTargets, threshold: float) -> list[Keywords]:
    """For each training set in `targets`, the terms that forward selection takes, with slopes.

    A term enters if its t statistic exceeds `threshold`, given the terms that are already selected.
    """
    presence, weights = terms.presence[targets.texts], targets.weights
    sums = (weights[..., None] * targets.means).reshape(len(weights), -1)
    shape = presence.shape[1], *targets.variances.shape
    cross, squares = ((presence.T @ each).reshape(shape) for each in (sums, np.square(sums)))
    sizes = presence.T @ weights
    shares = sizes / (weights.sum(axis=0) + 1e-9)
    # Use the larger of the robust and the classical variance estimates, so that one outlier or a
    # few rows of a rare class cannot make a term significant.
    noise = np.maximum(squares, sizes[..., None] * targets.variances) * (1 - shares)[..., None]
    squared_t = (np.square(cross) / (noise + KEYWORDS.prior_rows * targets.variances)).max(axis=2)
    fits = []
    for fit, strengths in enumerate(squared_t.T):
        shortlist = np.flatnonzero(strengths > threshold**2)
        # Of a word and a pair that do equally well, the pair comes first.
        shortlist = shortlist[np.lexsort((-shortlist, -strengths[shortlist]))[: KEYWORDS.shortlist]]
        gram = _gram(presence, shortlist, weights[:, fit], shares[shortlist, fit])
        shortlist_cross = cross[shortlist, fit].astype(float)
        taken = _forward_selection(
            gram, shortlist_cross / np.sqrt(targets.variances[fit]), threshold
        )
        slopes = np.linalg.solve(gram[np.ix_(taken, taken)], shortlist_cross[taken])
        fits.append(Keywords(shortlist[taken], slopes, shares[shortlist[taken], fit]))
    return fits


def _gram(presence: sparse.csr_array, shortlist: Ints, weights: Floats, shares: Floats) -> Floats:
    if not len(shortlist):
        return np.zeros((0, 0))
    columns = presence[:, shortlist].toarray() - shares
    return np.asarray(
        (columns.T * weights) @ columns + KEYWORDS.prior_rows * np.eye(len(shortlist))
    )


def _forward_selection(gram: Floats, cross: Floats, threshold: float) -> list[int]:
    """The columns that forward selection takes, by sweeping the Gram matrix."""
    taken: list[int] = []
    while len(taken) < len(gram):
        strengths = np.square(cross).max(axis=1) / np.maximum(gram.diagonal(), KEYWORDS.prior_rows)
        best = int((strengths >= 0.9999 * strengths.max()).argmax())
        if strengths[best] <= threshold**2:
            break
        taken.append(best)
        along = gram[best] / gram[best, best]
        cross, gram = cross - np.outer(along, cross[best]), gram - np.outer(along, gram[best])
    return taken

"""The few words and pairs that say most. A ridge spreads their signal over other words too."""

import numpy as np
from scipy import sparse

from kxray.core import Floats, Ints
from kxray.models.text.lessons import Lessons
from kxray.models.text.terms import Terms

_SHORTLIST = 100
_PRIOR_ROWS = 5.0
_FOR_A_MODEL = 4.0  # standard errors


def keyword_scores(terms: Terms, lessons: Lessons) -> Floats:
    """[texts, fits, outputs]"""
    fits = find_keywords(terms, lessons, _FOR_A_MODEL)
    slopes = np.zeros((terms.presence.shape[1], *lessons.means.shape[1:]), np.float32)
    levels = np.zeros(slopes.shape[1:], np.float32)
    for fit, (keywords, own, shares) in enumerate(fits):
        slopes[keywords, fit], levels[fit] = own, shares @ own
    scores = terms.presence @ slopes.reshape(len(slopes), levels.size)
    return np.asarray(scores.reshape(-1, *levels.shape) - levels)


def find_keywords(
    terms: Terms, lessons: Lessons, errors: float
) -> list[tuple[Ints, Floats, Floats]]:
    """For each fit: columns of `terms.presence`, their slopes, and the shares that have them."""
    presence, weights = terms.presence[lessons.texts], lessons.weights
    sums = (weights[..., None] * lessons.means).reshape(len(weights), -1)
    shape = presence.shape[1], *lessons.variances.shape
    pulls, squares = ((presence.T @ each).reshape(shape) for each in (sums, np.square(sums)))
    sizes = presence.T @ weights
    shares = sizes / (weights.sum(axis=0) + 1e-9)
    # A few rows of a rare class, or one outlier, must not pass for a pattern.
    noise = np.maximum(squares, sizes[..., None] * lessons.variances) * (1 - shares)[..., None]
    strengths = (np.square(pulls) / (noise + _PRIOR_ROWS * lessons.variances)).max(axis=2)
    found: list[tuple[Ints, Floats, Floats]] = []
    for fit, own in enumerate(strengths.T):
        listed = np.flatnonzero(own > errors**2)
        listed = listed[np.lexsort((-listed, -own[listed]))[:_SHORTLIST]]  # of equals, the pair
        gram = _gram(presence, listed, weights[:, fit], shares[listed, fit])
        cross = pulls[listed, fit].astype(float)
        taken = _forward(gram, cross / np.sqrt(lessons.variances[fit]), errors)
        slopes = np.linalg.solve(gram[np.ix_(taken, taken)], cross[taken])
        found.append((listed[taken], slopes, shares[listed[taken], fit]))
    return found


def _gram(presence: sparse.csr_array, listed: Ints, weights: Floats, shares: Floats) -> Floats:
    if not len(listed):
        return np.zeros((0, 0))
    columns = presence[:, listed].toarray() - shares
    return np.asarray((columns.T * weights) @ columns + _PRIOR_ROWS * np.eye(len(listed)))


def _forward(gram: Floats, cross: Floats, errors: float) -> list[int]:
    """Stepwise regression: each is taken for what it adds to those before it."""
    taken: list[int] = []
    while len(taken) < len(gram):
        strengths = np.square(cross).max(axis=1) / np.maximum(gram.diagonal(), _PRIOR_ROWS)
        best = int((strengths >= 0.9999 * strengths.max()).argmax())
        if strengths[best] <= errors**2:
            break
        taken.append(best)
        along = gram[best] / gram[best, best]
        cross, gram = cross - np.outer(along, cross[best]), gram - np.outer(along, gram[best])
    return taken

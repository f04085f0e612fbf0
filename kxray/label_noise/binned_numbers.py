"""Prepares a numeric target and its predictions for the likelihood in `contamination`."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from kxray.core import Bools, Floats, Ints
from kxray.stats.normal_scores import NormalScores


@dataclass(frozen=True)
class BinningConstants:
    """Constants that were chosen on the tuning tables of benchmarks/labels.py."""

    # The first four are in normal scores.
    bin_width: float = 0.1
    tail_start: float = 2.0  # beyond this, a value's distance counts and not only its rank
    ordinary_scores: float = 4.0  # a value beyond this is too extreme to be a natural error
    outlier_shift: float = 6.0  # sets a cluster of outliers well apart from the other values
    centre_knots: int = 5  # of the piecewise linear functions of the prediction
    spread_knots: int = 4


BINNING = BinningConstants()
_BEYOND_ANY_SCORE = 1e4


class NumberRows(NamedTuple):
    """The arrays, with an entry for each row, from which the likelihood is computed.

    The atom is a value that many rows share, such as zero. Bins and densities cover only the other
    values.
    """

    lower: Floats  # the ends of its value's bin, in normal scores
    upper: Floats
    scores: Floats  # its value's normal score
    is_atom: Bools
    is_lone_value: Bools  # whether its bin holds no other value
    marginal: Floats  # the share of all rows that are in its bin, or at the atom
    anywhere: Floats  # its bin's probability under the component of gross errors
    one_sided: Floats  # its bin's probability under the one-sided component
    centre_terms: Floats  # [rows, terms]: functions of the prediction
    spread_terms: Floats

    def take(self, rows: Ints) -> "NumberRows":
        return NumberRows._make(array[rows] for array in self)


def binned_rows(
    values: Floats, predicted: Floats, is_amount: Bools, is_outlier: Bools
) -> tuple[NumberRows, Floats]:
    """A pair of the rows' arrays for the likelihood, and starting regression coefficients.

    The target `values` are converted to normal scores and cut into bins. The coefficients come from
    a least-squares regression of those scores on `centre_terms`, a basis of functions of
    `predicted`.

    `is_amount` is False for rows at the atom, a value such as zero that many rows share. Rows with
    `is_outlier` get bins too, but are not used to fit the normal scores or the regression.
    """
    is_inlier = is_amount & ~is_outlier
    scale = TailedScores.of(values[is_inlier])
    scores = scale(values)
    scores += np.sign(scores) * BINNING.outlier_shift * is_outlier
    distinct = np.unique(scores[is_amount])
    firsts = np.unique(np.floor(distinct / BINNING.bin_width), return_index=True)[1]
    cuts = (distinct[firsts[1:]] + distinct[firsts[1:] - 1]) / 2
    bins = cuts.searchsorted(scores)
    shares = np.bincount(bins[is_amount]) / is_amount.sum()
    edges = _edges(cuts, np.bincount(bins[is_inlier], minlength=len(shares)), distinct)
    ranks = NormalScores.of(predicted)(predicted)
    on_scale = scale(predicted).clip(*np.quantile(np.unique(scores[is_inlier]), [0.002, 0.998]))
    centre_terms = np.column_stack([_hat_basis(ranks, BINNING.centre_knots), on_scale])
    centre = np.linalg.lstsq(centre_terms[is_inlier], scores[is_inlier].clip(-3, 3), 1e-3)[0]
    centres = centre_terms @ centre
    below = np.interp(centres, edges, np.r_[0, shares.cumsum()]).clip(0.02, 0.98)
    is_skewed_up = _has_more_high_outliers((scores - centres)[is_inlier])
    on_side = (scores > centres) / (1 - below) if is_skewed_up else (scores < centres) / below
    open_edges = np.r_[-_BEYOND_ANY_SCORE, edges[1:-1], _BEYOND_ANY_SCORE]
    # The distribution of gross errors is the histogram of the clustered outliers, smoothed by one
    # more observation that is spread evenly over the range.
    gross = np.bincount(bins[is_outlier], minlength=len(shares)) + np.diff(edges) / np.ptp(edges)
    rows = NumberRows(
        lower=open_edges[bins],
        upper=open_edges[bins + 1],
        scores=scores,
        is_atom=~is_amount,
        is_lone_value=(np.diff(firsts, append=len(distinct)) == 1)[bins] | ~is_amount,
        marginal=np.where(is_amount, shares[bins] * is_amount.mean(), 1 - is_amount.mean()),
        anywhere=gross[bins] / gross.sum(),
        one_sided=shares[bins] * on_side * (np.abs(scores) < BINNING.ordinary_scores),
        centre_terms=centre_terms,
        spread_terms=_hat_basis(ranks, BINNING.spread_knots),
    )
    return rows, centre


@dataclass(frozen=True)
class TailedScores:
    """A map from values to normal scores, which is logarithmic in the tails.

    Up to a score of ±`BINNING.tail_start`, it interpolates the rank-based normal scores. Beyond
    that, the score grows as the logarithm of the value's distance from the start of the tail. A
    log-normal tail then keeps roughly its normal scores, while a value that is a hundred times too
    large gets an extreme score, which its rank alone would not give it.
    """

    knots: Floats
    scores: Floats

    @classmethod
    def of(cls, sample: Floats) -> "TailedScores":
        exact = NormalScores.of(sample)
        wanted = np.linspace(-BINNING.tail_start, BINNING.tail_start, 9)
        knots = np.unique(np.quantile(sample, special.ndtr(wanted), method="nearest"))
        knots = knots if len(knots) > 1 else exact.knots[[0, -1]]
        return cls(knots, exact(knots))

    def __call__(self, values: Floats) -> Floats:
        knots, slopes = self.knots, np.diff(self.knots) / np.diff(self.scores)
        above = np.log1p((values - knots[-1]).clip(0) / slopes[-1])
        below = np.log1p((knots[0] - values).clip(0) / slopes[0])
        return np.asarray(np.interp(values, knots, self.scores) + above - below)


def _edges(cuts: Floats, sizes: Ints, distinct: Floats) -> Floats:
    """The edges of the bins in normal scores, one more than there are bins.

    An inner edge is the standard normal quantile of the share of rows below it, by the bins'
    `sizes`. A constant prediction with normal errors then fits those sizes exactly, so that the
    shape of the target's distribution is no evidence of wrong labels. Far in the tails, the
    original boundary in `cuts` is used instead if it is more extreme. The two outer edges lie at
    least 1 beyond the sorted scores `distinct`.
    """
    # Bins that hold only outliers have a size of 0 and no finite quantile, so their cuts are used.
    normal = np.nan_to_num(special.ndtri(sizes.cumsum()[:-1] / sizes.sum()), posinf=0, neginf=0)
    is_longer = (np.abs(cuts) > BINNING.tail_start + 0.5) & (np.abs(cuts) > np.abs(normal))
    inner = np.where(is_longer, cuts, normal)
    first, last = min([distinct[0], *inner[:1]]), max([distinct[-1], *inner[-1:]])
    return np.concatenate([[first - 1], inner, [last + 1]])


def _has_more_high_outliers(residuals: Floats) -> bool:
    """Whether at least as many residuals lie above Tukey's upper fence as below the lower one."""
    low, high = np.quantile(residuals, [0.25, 0.75])
    reach = 1.5 * (high - low)
    return bool(np.sum(residuals > high + reach) >= np.sum(residuals < low - reach))


def _hat_basis(values: Floats, most: int) -> Floats:
    """[rows, knots]: a basis of piecewise linear functions, with knots at quantiles of `values`."""
    knots = np.unique(np.quantile(values, np.linspace(0, 1, most)))
    return np.column_stack([np.interp(values, knots, unit) for unit in np.eye(len(knots))])

"""Log scores for a numeric target, from a mixture of densities around its predicted centre.

The target is cut into bins. Each component gives p(bin | x) / p(bin) for the bin in which a row
fell, estimated from the held-out errors of its fold's training rows. Such a ratio averages 1 over
x, so the expected log score of any mixture is at most the mutual information. With a time split the
average is taken within each period, so that a drifting level does not count as information.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from kxray.core import Floats, Ints
from kxray.information.error_model import CentreAndSpread
from kxray.resampling.folds import FoldMembership
from kxray.stats.binning import tail_bins
from kxray.stats.normal_scores import rank_shares


@dataclass(frozen=True)
class DensityConstants:
    """Resolutions, set by judgement. benchmarks/constants.py measures their effect on results."""

    bins: int = 128  # for the target; up to five times as many if the predictions are precise
    reference_rows: int = 800  # the rows over which p(y) is averaged; also up to five times as many
    em_rows: int = 20_000
    em_steps: int = 40
    # Kernel bandwidths for the two-way tables, in cells: along the predictor and along the target.
    bandwidths: tuple[tuple[float, ...], ...] = ((0.6, 0.6), (1.5, 1.2), (4, 0.8), (4, 4), (10, 10))


DENSITY = DensityConstants()
_GRID = np.linspace(-5, 5, 201)  # of asinh(standardized residual)


@dataclass(frozen=True)
class DensityRows:
    """The folds and weights of the rows that have a held-out prediction.

    Rows that no fold scores are used only to estimate the densities.
    """

    folds: FoldMembership
    weights: Floats
    marginal: Floats  # the weights of the scored rows, which define p(y)
    periods: Ints | None = None

    def populations(self) -> list[tuple[Ints, Floats]]:
        """(row positions, weights) of each set of rows that has its own marginal density p(y).

        There is one set for each period of a time split, and otherwise a single set of all rows.
        """
        if self.periods is None:
            return [(np.arange(len(self.weights)), self.marginal)]
        by_period = (np.flatnonzero(self.periods == code) for code in np.unique(self.periods))
        return [(rows, self.weights[rows] + 1e-12) for rows in by_period]


class DensityScores(NamedTuple):
    log_scores: Floats  # log p(y | x) − log p(y), for each row
    gain_over_normal: float  # their mean, less the best that normal errors give on any scale


def log_scores(
    on_scales: Sequence[tuple[Floats, CentreAndSpread]], spread_index: Floats, rows: DensityRows
) -> DensityScores:
    """Each row's log p(y | x) − log p(y) in nats, and their mean's gain over normal errors.

    `on_scales` has a pair (target values, predicted centres and spreads) for each transformation of
    the target, such as its normal scores, the preferred one first. `spread_index` is a predictor of
    the size of each row's error.
    """
    values, leading = on_scales[0]
    sharpness = float(np.clip(values.std() / np.median(leading.spread) / 4, 1, 5))
    count = int(np.clip(len(values) // 3, 8, DENSITY.bins * sharpness))
    bins, most = tail_bins(values, count, rows.marginal), int(DENSITY.reference_rows * sharpness)
    if bins.max() == 0:
        return DensityScores(np.zeros(len(values)), 0.0)
    components: list[Floats] = [np.ones(len(values))]
    normal_scores = [0.0]
    for scaled, predicted in on_scales:
        normal, *kernels = _location_scale_ratios(scaled, predicted, bins, rows, most)
        components += [normal, *kernels]
        # A little independence is mixed in, so that one outlier cannot decide the mean.
        normal_scores.append(np.average(np.log(0.99 * normal + 0.01), weights=rows.marginal))
    places = rank_shares(values, rows.marginal)
    for index in (leading.centre, spread_index):
        if np.ptp(index) > 0:
            components += _table_ratios(rank_shares(index, rows.marginal), places, rows)
    scores = np.log(_mixture_ratios(np.array(components, np.float32), rows))
    gain = np.average(scores, weights=rows.marginal) - max(normal_scores)
    return DensityScores(scores, max(float(gain), 0.0))


@lru_cache(64)  # every fit of a problem asks for the same few
def _smoother(size: int, width: float) -> Floats:
    """A Gaussian smoothing matrix that reflects at the ends, and so loses no weight."""
    places = np.arange(size) + 0.5
    images = (places, -places, 2 * size - places)
    kernel = sum(np.exp(-np.minimum(((places[:, None] - p) / width) ** 2, 200) / 2) for p in images)
    return np.asarray(kernel / np.sum(kernel, axis=1, keepdims=True))


def _location_scale_ratios(
    values: Floats, predicted: CentreAndSpread, bins: Ints, rows: DensityRows, most: int
) -> list[Floats]:
    """Three arrays of each row's p(bin | x) / p(bin), for the bin in which its target fell.

    Each assumes target = centre + spread × error. The errors are normal in the first, and follow a
    wide and a narrow kernel density estimate in the others. p(bin) is the mean of p(bin | x) over a
    sample of at most `most` rows.
    """
    centre, spread = predicted
    edges, fold = _edges(values, bins), rows.folds.fold
    step = _GRID[1] - _GRID[0]

    def place(at: Floats, chosen: Ints | slice) -> Floats:
        standardized = np.arcsinh((at - centre[chosen]) / spread[chosen])
        return np.asarray(((standardized - _GRID[0]) / step).clip(0, len(_GRID) - 1.001))

    cells = len(_GRID) - 1
    counts = rows.folds.in_training(place(values, slice(None)).astype(int), cells, rows.weights)
    width = 0.8 * float(rows.weights.sum()) ** -0.2 / step  # near Silverman's rule of thumb
    # The spread is a mean absolute residual, which for a normal is 0.8 standard deviations.
    normal = np.diff(special.ndtr(np.sinh(_GRID) * np.sqrt(2 / np.pi))) * np.ones_like(counts)
    shapes = [normal, *(counts @ _smoother(cells, width * factor) for factor in (1, 0.3))]
    populations = [
        (members, reference, place(edges[:, None], reference))
        for members, weights in rows.populations()
        for reference in [members[_systematic_sample(centre[members], weights, most)]]
    ]
    lower, upper = (place(edges[bins + side], slice(None)) for side in (0, 1))
    components: list[Floats] = []
    for shape in shapes:
        mass = shape / (shape.sum(axis=1, keepdims=True) + 1e-30) + 1e-9
        cdf = np.pad(mass.cumsum(axis=1), ((0, 0), (1, 0)))
        ratios = _interpolate(cdf, fold, upper) - _interpolate(cdf, fold, lower)
        for members, reference, at_edges in populations:
            conditional = ratios[members]
            marginal_cdf = _interpolate(cdf, fold[reference], at_edges).mean(axis=1)
            overall = np.diff(marginal_cdf)[bins[members]]
            # Counting the row among the reference rows bounds the ratio where those are sparse.
            overall += (conditional - overall) / len(reference)
            ratios[members] = (conditional + 1e-12) / (overall + 1e-12)
        components.append(ratios)
    return components


def _edges(values: Floats, bins: Ints) -> Floats:
    count = int(bins.max()) + 1
    lowest, highest = np.full(count, np.inf), np.full(count, -np.inf)
    np.minimum.at(lowest, bins, values)
    np.maximum.at(highest, bins, values)
    return np.concatenate([[-np.inf], (highest[:-1] + lowest[1:]) / 2, [np.inf]])


def _systematic_sample(index: Floats, weights: Floats, most: int) -> Ints:
    """A weighted systematic sample of the rows, in the order of `index`."""
    order = np.argsort(index, kind="stable")
    count = min(most, len(index))
    wanted = (np.arange(count) + 0.5) / count * weights.sum()
    return np.asarray(order[np.searchsorted(weights[order].cumsum(), wanted)])


def _interpolate(curves: Floats, which: Ints, places: Floats) -> Floats:
    """`curves[which, places]` for fractional column indices `places`, by linear interpolation."""
    whole = places.astype(int)
    flat = whole + which * curves.shape[1]
    start = curves.take(flat)
    return np.asarray(start + (curves.take(flat + 1) - start) * (places - whole))


def _table_ratios(index: Floats, places: Floats, rows: DensityRows) -> list[Floats]:
    """Each row's p(y | x) / p(y), from a smoothed 2-D histogram, for each bandwidth.

    The histogram's axes are the ranks of a predictor (`index`) and of the target (`places`).
    """
    size, fold = int(np.clip(2 * np.sqrt(rows.weights.sum()), 8, 96)), rows.folds.fold
    across, along = ((ranks * size).astype(int).clip(0, size - 1) for ranks in (index, places))
    counts = rows.folds.in_training(across * size + along, size**2, rows.weights)
    populations = [
        (members, np.bincount(across[members], weights, size) / weights.sum())
        for members, weights in rows.populations()
    ]
    components = []
    for index_width, target_width in DENSITY.bandwidths:
        smoothed = _smoother(size, index_width) @ counts.reshape(-1, size, size)
        table = smoothed @ _smoother(size, target_width) + 1e-6
        # Dividing by the table's average over the index's true shares makes the ratio average 1.
        conditional = table / table.sum(axis=2, keepdims=True)
        ratios = conditional[fold, across, along]
        for members, shares in populations:
            ratios[members] /= (shares @ conditional)[fold[members], along[members]]
        components.append(ratios)
    return components


def _mixture_ratios(components: Floats, rows: DensityRows) -> Floats:
    """Each row's p(y | x) / p(y) under a mixture of the ratios `components` [components, rows].

    The mixture's weights are fitted by EM on the training rows of the row's fold.
    """
    sample, folds = components[:, : DENSITY.em_rows] + np.float32(1e-12), rows.folds
    trains = folds.trains[:, folds.part[: DENSITY.em_rows]]
    weights = (rows.weights[: DENSITY.em_rows] * trains).astype(np.float32)
    shares = np.full((len(weights), len(components)), 0.5 / len(components), np.float32)
    shares[:, 0] += 0.5
    for _ in range(DENSITY.em_steps):
        em_factor = (weights / (shares @ sample)) @ sample.T / (weights.sum(axis=1)[:, None] + 1e-9)
        shares = shares * em_factor**1.7 + np.float32(1e-9)  # the power over-relaxes EM
        # A prior count of one row for the independence component.
        shares[:, 0] += 1 / sample.shape[1]
        shares /= shares.sum(axis=1, keepdims=True)
    return np.asarray(np.einsum("re,er->r", shares[folds.fold], components), float)

"""Turns a held-out centre and spread into a log score for a numeric target.

Each expert gives p(bin | x) / p(bin) for the bin in which a row fell, from the held-out errors of
its fold's training rows. Such a ratio averages one over x, so no mixture of them can show
information that is not there. Under time the average is taken within each period, so a drifting
level is no information either.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import special

from kxray.core import Floats, Ints
from kxray.information.error_model import CentreAndSpread
from kxray.resampling.folds import FoldMembership
from kxray.stats.binning import tail_bins
from kxray.stats.normal_scores import rank_shares

# Tuning constants: benchmarks/constants.py measures how far each moves a result.
_GRID = np.linspace(-5, 5, 201)  # of asinh(standardized residual)
_BINS, _REFERENCE_ROWS = 128, 800  # at the least; sharp forecasts get up to five times as many
_MIXING_ROWS, _MIXING_STEPS = 20_000, 40
# The blurs of a table, in cells along the index and the target: from barely any to nearly flat.
_TABLE_WIDTHS = ((0.6, 0.6), (1.5, 1.2), (4, 0.8), (4, 4), (10, 10))


@dataclass(frozen=True)
class DensityRows:
    """Rows that have a held-out prediction. Those that no fold scores only inform the others."""

    folds: FoldMembership
    weights: Floats
    marginal: Floats  # the weights of the scored rows, which define p(y)
    periods: Ints | None = None

    def populations(self) -> list[tuple[Ints, Floats]]:
        """The rows over which p(y) is averaged, with their weights: each period's, or all."""
        if self.periods is None:
            return [(np.arange(len(self.weights)), self.marginal)]
        by_period = (np.flatnonzero(self.periods == code) for code in np.unique(self.periods))
        return [(rows, self.weights[rows] + 1e-12) for rows in by_period]


def log_scores(
    on_scales: Sequence[tuple[Floats, CentreAndSpread]], spread_index: Floats, rows: DensityRows
) -> Floats:
    """log p(y | x) − log p(y) for each row, from its value and its prediction on each scale."""
    values, leading = on_scales[0]
    detail = float(np.clip(values.std() / np.median(leading.spread) / 4, 1, 5))
    bins = tail_bins(values, int(np.clip(len(values) // 3, 8, _BINS * detail)), rows.marginal)
    if bins.max() == 0:
        return np.zeros(len(values))
    experts: list[Floats] = [np.ones(len(values))]
    for scaled, predicted in on_scales:
        experts += _residual_experts(scaled, predicted, bins, rows, int(_REFERENCE_ROWS * detail))
    places = rank_shares(values, rows.marginal)
    for index in (leading.centre, spread_index):
        if np.ptp(index) > 0:
            experts += _table_experts(rank_shares(index, rows.marginal), places, rows)
    return np.asarray(np.log(_mixed(np.array(experts, np.float32), rows)))


@lru_cache(64)  # every fit of a problem asks for the same few
def _smoother(size: int, width: float) -> Floats:
    """A Gaussian blur, as a symmetric matrix that reflects at the ends and so loses no weight."""
    places = np.arange(size) + 0.5
    images = (places, -places, 2 * size - places)
    blur = sum(np.exp(-np.minimum(((places[:, None] - p) / width) ** 2, 200) / 2) for p in images)
    return np.asarray(blur / np.sum(blur, axis=1, keepdims=True))


def _residual_experts(
    values: Floats, predicted: CentreAndSpread, bins: Ints, rows: DensityRows, most: int
) -> list[Floats]:
    """Shifted and scaled copies of one residual distribution: normal, and as observed."""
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
        for reference in [members[_evenly_through(centre[members], weights, most)]]
    ]
    lower, upper = (place(edges[bins + side], slice(None)) for side in (0, 1))
    experts: list[Floats] = []
    for shape in shapes:
        mass = shape / (shape.sum(axis=1, keepdims=True) + 1e-30) + 1e-9
        below = np.pad(mass.cumsum(axis=1), ((0, 0), (1, 0)))
        ratios = _read(below, fold, upper) - _read(below, fold, lower)
        for members, reference, at_edges in populations:
            conditional = ratios[members]
            overall = np.diff(_read(below, fold[reference], at_edges).mean(axis=1))[bins[members]]
            # Counting the row among the reference rows bounds the ratio where those are sparse.
            overall += (conditional - overall) / len(reference)
            ratios[members] = (conditional + 1e-12) / (overall + 1e-12)
        experts.append(ratios)
    return experts


def _edges(values: Floats, bins: Ints) -> Floats:
    count = int(bins.max()) + 1
    lowest, highest = np.full(count, np.inf), np.full(count, -np.inf)
    np.minimum.at(lowest, bins, values)
    np.maximum.at(highest, bins, values)
    return np.concatenate([[-np.inf], (highest[:-1] + lowest[1:]) / 2, [np.inf]])


def _evenly_through(index: Floats, weights: Floats, most: int) -> Ints:
    order = np.argsort(index, kind="stable")
    count = min(most, len(index))
    wanted = (np.arange(count) + 0.5) / count * weights.sum()
    return np.asarray(order[np.searchsorted(weights[order].cumsum(), wanted)])


def _read(curves: Floats, which: Ints, places: Floats) -> Floats:
    """Linear interpolation along one of `curves` for each place."""
    whole = places.astype(int)
    flat = whole + which * curves.shape[1]
    start = curves.take(flat)
    return np.asarray(start + (curves.take(flat + 1) - start) * (places - whole))


def _table_experts(index: Floats, places: Floats, rows: DensityRows) -> list[Floats]:
    """Smoothed tables of the target's rank against an index's, for shapes that shift with it."""
    size, fold = int(np.clip(2 * np.sqrt(rows.weights.sum()), 8, 96)), rows.folds.fold
    across, along = ((ranks * size).astype(int).clip(0, size - 1) for ranks in (index, places))
    counts = rows.folds.in_training(across * size + along, size**2, rows.weights)
    populations = [
        (members, np.bincount(across[members], weights, size) / weights.sum())
        for members, weights in rows.populations()
    ]
    experts = []
    for index_width, target_width in _TABLE_WIDTHS:
        blurred = _smoother(size, index_width) @ counts.reshape(-1, size, size)
        table = blurred @ _smoother(size, target_width) + 1e-6
        # Dividing by the table's average over the index's true shares keeps the ratio honest.
        conditional = table / table.sum(axis=2, keepdims=True)
        ratios = conditional[fold, across, along]
        for members, shares in populations:
            ratios[members] /= (shares @ conditional)[fold[members], along[members]]
        experts.append(ratios)
    return experts


def _mixed(experts: Floats, rows: DensityRows) -> Floats:
    """Each fold's rows under the mixture that suits its training rows best, found by EM."""
    sample, folds = experts[:, :_MIXING_ROWS] + np.float32(1e-12), rows.folds
    trains = folds.trains[:, folds.part[:_MIXING_ROWS]]
    weights = (rows.weights[:_MIXING_ROWS] * trains).astype(np.float32)
    shares = np.full((len(weights), len(experts)), 0.5 / len(experts), np.float32)
    shares[:, 0] += 0.5
    for _ in range(_MIXING_STEPS):
        pull = (weights / (shares @ sample)) @ sample.T / (weights.sum(axis=1)[:, None] + 1e-9)
        shares = shares * pull**1.7 + np.float32(1e-9)  # the power lengthens EM's short steps
        shares[:, 0] += 1 / sample.shape[1]  # the prior always keeps one row's worth
        shares /= shares.sum(axis=1, keepdims=True)
    return np.asarray(np.einsum("re,er->r", shares[folds.fold], experts), float)

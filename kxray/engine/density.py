"""Turns a held-out centre and spread into a log score for a numeric target.

Each expert gives p(bin | x) / p(bin) for the bin in which a row fell, from the other folds' rows.
Such a ratio averages one over x, so no mixture of them can show information that is not there.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from kxray.core.arrays import Floats, Ints

_GRID = np.linspace(-5, 5, 201)  # of asinh(standardized residual)
_BINS, _REFERENCE_ROWS = 128, 800  # at the least; sharp forecasts get up to five times as many
_MIXING_ROWS, _MIXING_STEPS = 20_000, 40


@dataclass(frozen=True)
class Forecast:
    """The target on one scale, with each row's predicted centre and spread on that scale."""

    values: Floats
    centre: Floats
    spread: Floats
    spread_index: Floats | None  # what the inputs say of the spread, beyond the centre


def rank_shares(values: Floats, weights: Floats) -> Floats:
    """The share of the weight below each value, counting half of its ties."""
    level = np.unique(values, return_inverse=True)[1]
    mass = np.bincount(level, weights) / weights.sum()
    return np.asarray((mass.cumsum() - mass / 2)[level])


def tail_fine_bins(values: Floats, weights: Floats, count: int) -> Ints:
    """Up to `count` bins, numbered in order, that never split ties and are finer in the tails."""
    shares = rank_shares(values, weights).clip(0, 1)
    stretched = (shares + np.arccos(1 - 2 * shares) / np.pi) / 2
    return np.unique((stretched * count).astype(int).clip(0, count - 1), return_inverse=True)[1]


def log_scores(forecasts: list[Forecast], weights: Floats, folds: Ints) -> Floats:
    """log p(y | x) − log p(y) for each row."""
    values = forecasts[0].values
    detail = float(np.clip(values.std() / np.median(forecasts[0].spread) / 4, 1, 5))
    bins = tail_fine_bins(values, weights, int(np.clip(len(values) // 3, 8, _BINS * detail)))
    if bins.max() == 0:
        return np.zeros(len(values))
    rows = _Rows(bins, weights, folds)
    experts: list[Floats] = [np.ones(len(values))]
    for forecast in forecasts:
        experts += _residual_experts(forecast, rows, int(_REFERENCE_ROWS * detail))
    places = rank_shares(values, weights)
    for index in (forecasts[0].centre, forecasts[0].spread_index):
        if index is not None and np.ptp(index) > 0:
            experts += _table_experts(rank_shares(index, weights), places, rows)
    return np.asarray(np.log(_mixed(np.array(experts, np.float32), rows)))


@dataclass(frozen=True)
class _Rows:
    bins: Ints
    weights: Floats
    folds: Ints

    def counts_elsewhere(self, cells: Ints, size: int) -> Floats:
        """[folds, size]: the weight that the other folds have in each cell."""
        count = int(self.folds.max()) + 1
        own = np.bincount(self.folds * size + cells, self.weights, count * size).reshape(-1, size)
        return np.asarray(np.maximum(own.sum(axis=0) - own, 0))


def _smoother(size: int, width: float) -> Floats:
    """A Gaussian blur, as a symmetric matrix that reflects at the ends and so loses no weight."""
    places = np.arange(size) + 0.5
    images = (places, -places, 2 * size - places)
    blur = sum(np.exp(-np.minimum(((places[:, None] - p) / width) ** 2, 200) / 2) for p in images)
    return np.asarray(blur / np.sum(blur, axis=1, keepdims=True))


def _residual_experts(forecast: Forecast, rows: _Rows, reference_rows: int) -> list[Floats]:
    """Shifted and scaled copies of one residual distribution: normal, and as observed."""
    values, centre, spread = forecast.values, forecast.centre, forecast.spread
    edges = _edges(values, rows.bins)
    step = _GRID[1] - _GRID[0]

    def place(at: Floats, chosen: Ints | slice) -> Floats:
        standardized = np.arcsinh((at - centre[chosen]) / spread[chosen])
        return np.asarray(((standardized - _GRID[0]) / step).clip(0, len(_GRID) - 1.001))

    cells = len(_GRID) - 1
    counts = rows.counts_elsewhere(place(values, slice(None)).astype(int), cells)
    width = 0.8 * float(rows.weights.sum()) ** -0.2 / step
    # The spread is a mean absolute residual, which for a normal is 0.8 standard deviations.
    normal = np.diff(special.ndtr(np.sinh(_GRID) * np.sqrt(2 / np.pi))) * np.ones_like(counts)
    shapes = [normal, *(counts @ _smoother(cells, width * factor) for factor in (1, 0.3))]

    reference = _evenly_through(centre, rows.weights, reference_rows)
    everywhere = place(edges[:, None], reference)
    lower, upper = (place(edges[rows.bins + side], slice(None)) for side in (0, 1))
    experts = []
    for shape in shapes:
        mass = shape / (shape.sum(axis=1, keepdims=True) + 1e-30) + 1e-9
        below = np.pad(mass.cumsum(axis=1), ((0, 0), (1, 0)))
        chance = _read(below, rows.folds, upper) - _read(below, rows.folds, lower)
        overall = np.diff(_read(below.mean(axis=0)[None], 0, everywhere).mean(axis=1))[rows.bins]
        # Counting the row among the reference rows bounds the ratio where those are sparse.
        experts.append((chance + 1e-12) / (overall + (chance - overall) / len(reference) + 1e-12))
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


def _read(curves: Floats, which: Ints | int, places: Floats) -> Floats:
    """Linear interpolation along one of `curves` for each place."""
    whole = places.astype(int)
    flat = whole + which * curves.shape[1]
    start = curves.take(flat)
    return np.asarray(start + (curves.take(flat + 1) - start) * (places - whole))


def _table_experts(index: Floats, places: Floats, rows: _Rows) -> list[Floats]:
    """Smoothed tables of the target's rank against an index's, for shapes that shift with it."""
    size = int(np.clip(2 * np.sqrt(rows.weights.sum()), 8, 96))
    across, along = ((ranks * size).astype(int).clip(0, size - 1) for ranks in (index, places))
    counts = rows.counts_elsewhere(across * size + along, size**2).reshape(-1, size, size)
    experts = []
    for index_width, target_width in ((0.6, 0.6), (1.5, 1.2), (4, 0.8), (4, 4), (10, 10)):
        table = _smoother(size, index_width) @ counts @ _smoother(size, target_width) + 1e-6
        # Dividing by the table's average over the index's true shares keeps the ratio honest.
        conditional = table / table.sum(axis=2, keepdims=True)
        overall = np.bincount(across, rows.weights, size) / rows.weights.sum() @ conditional
        experts.append(conditional[rows.folds, across, along] / overall[rows.folds, along])
    return experts


def _mixed(experts: Floats, rows: _Rows) -> Floats:
    """Each fold's rows under the mixture that suits the other folds best, found by EM."""
    sample = experts[:, :_MIXING_ROWS] + np.float32(1e-12)
    numbers = np.arange(rows.folds.max() + 1)[:, None]
    weights = (rows.weights[:_MIXING_ROWS] * (rows.folds[:_MIXING_ROWS] != numbers)).astype("f4")
    shares = np.full((len(numbers), len(experts)), 0.5 / len(experts), np.float32)
    shares[:, 0] += 0.5
    for _ in range(_MIXING_STEPS):
        pull = (weights / (shares @ sample)) @ sample.T / (weights.sum(axis=1)[:, None] + 1e-9)
        shares = shares * pull**1.7 + np.float32(1e-9)  # the power lengthens EM's short steps
        shares[:, 0] += 1 / sample.shape[1]  # the prior always keeps one row's worth
        shares /= shares.sum(axis=1, keepdims=True)
    return np.asarray(np.einsum("re,er->r", shares[rows.folds], experts), float)

"""Tests of whether two tables of counts, from two samples, could share one law.

Every test conditions on the pooled table, so it counts both samples' noise and holds whatever
their sizes. Each takes the smaller of the score and likelihood-ratio statistics: in sparse tables
one or the other overshoots, and these p-values are read far into the tail.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from kxray.core import Floats, Ints
from kxray.stats.information import information
from kxray.stats.sampling import Sampling
from kxray.stats.significance import POWER

_NEWTON_STEPS = 40


@dataclass(frozen=True)
class Change:
    """`divergence` is about the nats by which the tables differ, less what noise gives."""

    p_value: float
    divergence: float


def share_change(before: Floats, after: Floats) -> float:
    """The p-value of equal shares in two lists of counts."""
    both = np.stack([before, after])
    both = both[:, both.sum(axis=0) > 0]
    if both.shape[1] < 2 or not both.sum(axis=1).all():
        return 1.0
    totals = both.sum(axis=0)
    rate = np.full(len(totals), both[1].sum() / totals.sum())
    statistic = min(_deviance(both[1], totals, rate), _pearson(both[1], totals, rate))
    return _tail(statistic, len(totals) - 1)


def association_change(before: Floats, after: Floats) -> Change:
    """Whether rows and columns go together in the same way, whatever became of the margins.

    This is the log-linear test of no three-way interaction. Beside it stands a test with one degree
    of freedom, that the same pattern grew weaker or stronger, which sees a fading relation sooner.
    """
    before, after = _shared_part(before, after)
    pooled = before + after
    filled = np.flatnonzero(pooled)
    freedom = len(filled) - (sum(pooled.shape) - 1)
    if min(pooled.shape) < 2 or freedom < 1:
        return Change(1.0, 0.0)
    hits, totals = after.ravel()[filled], pooled.ravel()[filled]
    margins = _margins(filled, pooled.shape)
    rate = _logistic_fit(hits, totals, margins)
    deviance = _deviance(hits, totals, rate)
    anything = min(deviance, _pearson(hits, totals, rate))

    direction = pattern(pooled).ravel()[filled]
    scaled = _logistic_fit(hits, totals, np.c_[margins, direction])
    explained = deviance - _deviance(hits, totals, scaled)
    fading = min(explained, _score(hits, totals, rate, margins, direction))

    p_value = min(2 * min(_tail(anything, freedom), _tail(fading, 1)), 1.0)
    excess = max(deviance - freedom, explained - 1, 0.0)
    return Change(p_value, float(excess / 2 * (1 / before.sum() + 1 / after.sum())))


def pattern(table: Floats) -> Floats:
    """How far each cell is above or below independence, from -1 to 1, shrunk where it is thin."""
    return shrunk_excess(table, independent(table))


def shrunk_excess(counts: Floats, expected: Floats) -> Floats:
    return np.asarray((counts - expected) / (counts + expected + 2))


def agreement(direction: Floats, tables: Floats) -> Floats:
    """How far each table leans in a pattern's direction; NaN if its margins leave it no room.

    Like a correlation, it is 0 under independence, with a variance of 1 / rows.
    """
    shares = tables / np.maximum(tables.sum(axis=(-2, -1), keepdims=True), 1)
    down, across = shares.sum(axis=-1, keepdims=True), shares.sum(axis=-2, keepdims=True)
    centred = direction - (direction * down).sum(axis=-2, keepdims=True)
    centred -= (centred * across).sum(axis=-1, keepdims=True)
    deviation = np.sqrt((centred**2 * down * across).sum(axis=(-2, -1)))
    lean = (centred * shares).sum(axis=(-2, -1))
    return np.asarray(lean / np.where(deviation > 1e-9, deviation, np.nan))


def independent(tables: Floats) -> Floats:
    """The counts that each table's margins would give if they had nothing to do with each other."""
    down, across = tables.sum(axis=-1, keepdims=True), tables.sum(axis=-2, keepdims=True)
    total = down.sum(axis=-2, keepdims=True)
    return np.asarray(down * across / np.where(total > 0, total, 1))


def retention(before: Floats, after: Floats) -> float:
    """How much of the first table's pattern the second has: 1 all, 0 none, -1 its opposite."""
    direction = pattern(before)
    then, now = (np.vdot(direction, t - independent(t)) / (t.sum() or 1) for t in (before, after))
    return float(now / then) if then > 0 else 1.0


def strength(table: Floats) -> float:
    """The information between rows and columns, less its small-sample bias."""
    return max(float(information(table)) - _freedom(table) / 2, 0.0) / float(table.sum() or 1)


def independence(table: Floats) -> float:
    """The p-value of no relation between rows and columns."""
    expected = independent(table)
    pearson = np.sum(np.square(table - expected)[expected > 0] / expected[expected > 0])
    return _tail(min(2 * float(information(table)), float(pearson)), _freedom(table))


def loss_is_detectable(before: Floats, rows: float, level: float) -> bool:
    """Whether `association_change` would usually reach `level` on `rows` rows with no relation."""
    own, freedom = float(before.sum()), _freedom(before)
    if min(own, rows, freedom) <= 0:
        return False
    shift = 2 * strength(before) / (1 / own + 1 / rows)
    margin = special.ndtri(POWER)
    anything = freedom + shift - margin * math.sqrt(2 * freedom + 4 * shift)
    # The one-degree test takes its direction from the pooled table, where noise blurs it.
    in_pooled = 2 * strength(before) * own**2 / (own + rows)
    fading = max(math.sqrt(shift * in_pooled / (in_pooled + freedom - 1 or 1)) - margin, 0) ** 2
    return 2 * min(_tail(anything, freedom), _tail(fading, 1)) <= level


def design_effect(cells: Ints, table: Floats, sampling: Sampling) -> float:
    """By how much weights and clusters inflate these tests (after Rao and Scott); 1 or more.

    `table` holds the weighted counts, and `cells` each row's flat position in it. A table of one
    column stands for `share_change`.
    """
    filled = np.flatnonzero(table)
    root = np.sqrt(table.ravel()[filled])
    place = np.searchsorted(filled, cells)
    units = np.arange(len(cells)) if sampling.clusters is None else sampling.clusters
    weights, count = sampling.shares * table.sum(), float(sampling.units)
    if sampling.has_design:
        # A heavy unit pulls the table towards itself, and so seems closer to it than it is.
        unfitted = sampling.unfitted(sampling.by_unit(sampling.shares)).clip(1e-4)
        weights *= np.sqrt(np.maximum((1 - 1 / count) / unfitted, 1))[units]
        count = min(count, sampling.freedom + 1)
    by_unit = sparse.csr_array((weights / root[place], (units, place)))
    fixed = _margins(filled, table.shape) if table.shape[1] > 1 else np.ones((len(filled), 1))
    vectors, sizes, _ = np.linalg.svd(root[:, None] * fixed, full_matrices=False)
    basis = vectors[:, sizes > 1e-9 * sizes[0]]

    # The covariance of what the margins leave is (1 - BB')C(1 - BB'); only its traces are needed.
    covariance = by_unit.T @ by_unit
    across = covariance @ basis
    within = basis.T @ across
    trace = covariance.trace() - np.trace(within)
    squares = np.square(covariance.data).sum() - 2 * np.square(across).sum() + np.sum(within**2)
    overall = squares / trace if trace > 1e-6 else 1.0

    direction = root * pattern(table).ravel()[filled]
    direction -= basis @ (basis.T @ direction)
    length = direction @ direction
    along = direction @ (covariance @ direction) / length if length > 1e-9 else 1.0
    # A variance taken from few units is itself unsure. This is Student's t near four errors.
    return max(float(max(overall, along)) * (1 + 8 / count), 1.0)


def _shared_part(before: Floats, after: Floats) -> tuple[Floats, Floats]:
    """Leave out the rows and columns that either sample lacks."""
    while True:
        rows, columns = (before.any(axis=axis) & after.any(axis=axis) for axis in (1, 0))
        if rows.all() and columns.all():
            return before, after
        before, after = before[rows][:, columns], after[rows][:, columns]


def _margins(cells: Ints, shape: tuple[int, ...]) -> Floats:
    """Indicators of each cell's row and, but for the first, its column."""
    rows, columns = np.divmod(cells, shape[1])
    return np.hstack([np.eye(shape[0])[rows], np.eye(shape[1])[columns, 1:]])


def _logistic_fit(hits: Floats, totals: Floats, design: Floats) -> Floats:
    log_odds = np.full(len(hits), special.logit(hits.sum() / totals.sum()))
    for _ in range(_NEWTON_STEPS):
        rate = special.expit(log_odds)
        errors = hits - totals * rate
        step = _projection(errors, totals * rate * (1 - rate), design)
        if step @ errors < 1e-6:
            break
        log_odds += step / max(np.abs(step).max() / 2, 1)
    return np.asarray(special.expit(log_odds).clip(1e-12, 1 - 1e-12))


def _projection(weighted: Floats, weights: Floats, design: Floats) -> Floats:
    """The weighted least-squares fit of `weighted / weights` on `design`."""
    normal = design.T @ (weights[:, None] * design) + 1e-8 * np.eye(design.shape[1])
    return np.asarray(design @ np.linalg.solve(normal, design.T @ weighted))


def _score(hits: Floats, totals: Floats, rate: Floats, design: Floats, direction: Floats) -> float:
    variances = totals * rate * (1 - rate)
    left = direction - _projection(variances * direction, variances, design)
    return float((left @ (hits - totals * rate)) ** 2 / (variances @ left**2 + 1e-9))


def _deviance(hits: Floats, totals: Floats, rate: Floats) -> float:
    misses = np.maximum(totals - hits, 0)
    parts = special.rel_entr(hits, totals * rate) + special.rel_entr(misses, totals * (1 - rate))
    return 2 * float(parts.sum())


def _pearson(hits: Floats, totals: Floats, rate: Floats) -> float:
    return float(np.sum((hits - totals * rate) ** 2 / (totals * rate * (1 - rate))))


def _freedom(table: Floats) -> int:
    rows, columns = (int(np.count_nonzero(table.any(axis=axis))) for axis in (1, 0))
    return max(rows - 1, 0) * max(columns - 1, 0)


def _tail(statistic: float, freedom: int) -> float:
    return float(special.chdtrc(freedom, max(statistic, 0.0))) if freedom else 1.0

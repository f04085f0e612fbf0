"""Tests of whether two samples' tables of counts come from one distribution.

Every test conditions on the pooled table, so it counts both samples' noise and holds whatever their
sizes. Each takes the smaller of the score and likelihood-ratio statistics: in sparse tables one or
the other is too large, and these p-values are read far into the tail.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from kxray.core import Floats, Ints
from kxray.stats.information import information
from kxray.stats.sampling import Sampling
from kxray.stats.significance import POWER

_MAX_NEWTON_STEPS = 40


@dataclass(frozen=True)
class AssociationChange:
    """A test's p-value, and the bias-corrected divergence between the two tables in nats."""

    p_value: float
    divergence: float


def equal_shares_p_value(before: Floats, after: Floats) -> float:
    """The p-value of the chi-squared test that two vectors of counts have the same proportions."""
    both = np.stack([before, after])
    both = both[:, both.sum(axis=0) > 0]
    if both.shape[1] < 2 or not both.sum(axis=1).all():
        return 1.0
    totals = both.sum(axis=0)
    rate = np.full(len(totals), both[1].sum() / totals.sum())
    statistic = min(_deviance(both[1], totals, rate), _pearson(both[1], totals, rate))
    return _chi2_p_value(statistic, len(totals) - 1)


def dispersion(counts: Floats, expected: Floats) -> Floats:
    """The quasi-Poisson dispersion: the mean squared Pearson residual along the first axis.

    Cells with an expected count of 0 are left out. It is about 1 for Poisson counts.
    """
    squares = np.square(counts - expected) / np.where(expected > 0, expected, np.inf)
    return np.asarray(squares.sum(axis=0) / np.maximum(np.count_nonzero(expected, axis=0), 1))


def association_change(before: Floats, after: Floats) -> AssociationChange:
    """The p-value and size of a change in association between two contingency tables.

    The margins may differ. It is the log-linear test of no three-way interaction, joined by
    Bonferroni's rule with a directional test on one degree of freedom: that the same association
    grew weaker or stronger. That one detects a weakening relation sooner.
    """
    before, after = _shared_categories(before, after)
    pooled = before + after
    filled = np.flatnonzero(pooled)
    degrees = len(filled) - (sum(pooled.shape) - 1)
    if min(pooled.shape) < 2 or degrees < 1:
        return AssociationChange(1.0, 0.0)
    # The model is fitted as a logistic regression of the sample that a cell's rows come from.
    hits, totals = after.ravel()[filled], pooled.ravel()[filled]
    margins = _margin_indicators(filled, pooled.shape)
    rate = _fitted_rates(hits, totals, margins)
    deviance = _deviance(hits, totals, rate)
    omnibus = min(deviance, _pearson(hits, totals, rate))

    direction = association_pattern(pooled).ravel()[filled]
    scaled = _fitted_rates(hits, totals, np.c_[margins, direction])
    explained = deviance - _deviance(hits, totals, scaled)
    directional = min(explained, _score_statistic(hits, totals, rate, margins, direction))

    p_value = min(2 * min(_chi2_p_value(omnibus, degrees), _chi2_p_value(directional, 1)), 1.0)
    excess = max(deviance - degrees, explained - 1, 0.0)
    return AssociationChange(p_value, float(excess / 2 * (1 / before.sum() + 1 / after.sum())))


def association_pattern(table: Floats) -> Floats:
    """Each cell's relative excess over its expected count under independence, from −1 to 1.

    The formula is that of `shrunk_excess`.
    """
    return shrunk_excess(table, expected_counts(table))


def shrunk_excess(counts: Floats, expected: Floats) -> Floats:
    """(count − expected) / (count + expected + 2): from −1 to 1, and near 0 for small counts."""
    return np.asarray((counts - expected) / (counts + expected + 2))


def pattern_correlation(direction: Floats, tables: Floats) -> Floats:
    """For each contingency table, the strength of its association along the pattern `direction`.

    `direction` holds a score for each cell, and is centred by row and by column. The result is the
    scores' mean over the table's observations, divided by their standard deviation under
    independence, or NaN if that is 0. Under independence it has mean 0 and variance 1 / n, for n
    observations.
    """
    shares = tables / np.maximum(tables.sum(axis=(-2, -1), keepdims=True), 1)
    row_totals = shares.sum(axis=-1, keepdims=True)
    column_totals = shares.sum(axis=-2, keepdims=True)
    centred = direction - (direction * row_totals).sum(axis=-2, keepdims=True)
    centred -= (centred * column_totals).sum(axis=-1, keepdims=True)
    deviation = np.sqrt((centred**2 * row_totals * column_totals).sum(axis=(-2, -1)))
    covariance = (centred * shares).sum(axis=(-2, -1))
    return np.asarray(covariance / np.where(deviation > 1e-9, deviation, np.nan))


def expected_counts(tables: Floats) -> Floats:
    """The expected counts under independence of the last two axes, given each table's margins."""
    row_totals = tables.sum(axis=-1, keepdims=True)
    column_totals = tables.sum(axis=-2, keepdims=True)
    total = row_totals.sum(axis=-2, keepdims=True)
    return np.asarray(row_totals * column_totals / np.where(total > 0, total, 1))


def retained_association(before: Floats, after: Floats) -> float:
    """The share of the first table's association that remains in the second table.

    It is 1 if all remains, 0 if none does, and −1 if the association is reversed.
    """
    direction = association_pattern(before)
    then, now = (
        np.vdot(direction, t - expected_counts(t)) / (t.sum() or 1) for t in (before, after)
    )
    return float(now / then) if then > 0 else 1.0


def corrected_information(table: Floats) -> float:
    """The mutual information of rows and columns in nats, less its first-order bias."""
    corrected = float(information(table)) - _degrees_of_freedom(table) / 2
    return max(corrected, 0.0) / float(table.sum() or 1)


def independence_p_value(table: Floats) -> float:
    """The p-value of the chi-squared test that rows and columns are independent."""
    expected = expected_counts(table)
    pearson = np.sum(np.square(table - expected)[expected > 0] / expected[expected > 0])
    likelihood_ratio = 2 * float(information(table))
    return _chi2_p_value(min(likelihood_ratio, float(pearson)), _degrees_of_freedom(table))


def loss_is_detectable(before: Floats, rows: float, level: float) -> bool:
    """Whether `association_change` would detect that the association in `before` has vanished.

    It must have a power of `POWER` at the significance `level`, given a new sample of `rows` rows.
    """
    baseline_rows, degrees = float(before.sum()), _degrees_of_freedom(before)
    if min(baseline_rows, rows, degrees) <= 0:
        return False
    noncentrality = 2 * corrected_information(before) / (1 / baseline_rows + 1 / rows)
    margin = special.ndtri(POWER)
    omnibus = degrees + noncentrality - margin * math.sqrt(2 * degrees + 4 * noncentrality)
    # The directional test estimates its direction from the pooled table, so it captures only a
    # part of the noncentrality.
    in_pooled = 2 * corrected_information(before) * baseline_rows**2 / (baseline_rows + rows)
    captured = in_pooled / (in_pooled + degrees - 1 or 1)
    directional = max(math.sqrt(noncentrality * captured) - margin, 0) ** 2
    return 2 * min(_chi2_p_value(omnibus, degrees), _chi2_p_value(directional, 1)) <= level


def design_effect(cells: Ints, table: Floats, sampling: Sampling) -> float:
    """Rao and Scott's design effect: how much weights and clusters inflate these chi-squares.

    It is at least 1. `table` holds the weighted counts, and `cells` each row's flat position in it.
    A table of one column gives the design effect for `equal_shares_p_value`.
    """
    filled = np.flatnonzero(table)
    root = np.sqrt(table.ravel()[filled])
    place = np.searchsorted(filled, cells)
    units = np.arange(len(cells)) if sampling.clusters is None else sampling.clusters
    weights, count = sampling.shares * table.sum(), float(sampling.units)
    if sampling.has_design:
        # A heavy unit pulls the table towards itself, and so seems closer to it than it is.
        factors = sampling.residual_variance_factors(sampling.by_unit(sampling.shares)).clip(1e-4)
        weights *= np.sqrt(np.maximum((1 - 1 / count) / factors, 1))[units]
        count = min(count, sampling.degrees_of_freedom + 1)
    by_unit = sparse.csr_array((weights / root[place], (units, place)))
    fixed = (
        _margin_indicators(filled, table.shape) if table.shape[1] > 1 else np.ones((len(filled), 1))
    )
    vectors, sizes, _ = np.linalg.svd(root[:, None] * fixed, full_matrices=False)
    basis = vectors[:, sizes > 1e-9 * sizes[0]]

    # The residuals from the margins have covariance (1 - BB')C(1 - BB'). Only traces are needed.
    covariance = by_unit.T @ by_unit
    projected = covariance @ basis
    within = basis.T @ projected
    trace = covariance.trace() - np.trace(within)
    squares = np.square(covariance.data).sum() - 2 * np.square(projected).sum() + np.sum(within**2)
    overall = squares / trace if trace > 1e-6 else 1.0

    direction = root * association_pattern(table).ravel()[filled]
    direction -= basis @ (basis.T @ direction)
    length = direction @ direction
    along = direction @ (covariance @ direction) / length if length > 1e-9 else 1.0
    # A variance from few units is itself uncertain. The last factor approximates (t / z)² for
    # Student's t at z = 4.
    return max(float(max(overall, along)) * (1 + 8 / count), 1.0)


def _shared_categories(before: Floats, after: Floats) -> tuple[Floats, Floats]:
    """Both tables without the rows and columns that are empty in either."""
    while True:
        rows, columns = (before.any(axis=axis) & after.any(axis=axis) for axis in (1, 0))
        if rows.all() and columns.all():
            return before, after
        before, after = before[rows][:, columns], after[rows][:, columns]


def _margin_indicators(cells: Ints, shape: tuple[int, ...]) -> Floats:
    """A design matrix of indicators of each cell's row and, except for the first, its column."""
    rows, columns = np.divmod(cells, shape[1])
    return np.hstack([np.eye(shape[0])[rows], np.eye(shape[1])[columns, 1:]])


def _fitted_rates(hits: Floats, totals: Floats, design: Floats) -> Floats:
    """The fitted rates of a binomial logistic regression, by damped Newton steps."""
    log_odds = np.full(len(hits), special.logit(hits.sum() / totals.sum()))
    for _ in range(_MAX_NEWTON_STEPS):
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


def _score_statistic(
    hits: Floats, totals: Floats, rate: Floats, design: Floats, direction: Floats
) -> float:
    """Rao's score statistic for adding `direction` to the design that gave `rate`."""
    variances = totals * rate * (1 - rate)
    residual = direction - _projection(variances * direction, variances, design)
    return float((residual @ (hits - totals * rate)) ** 2 / (variances @ residual**2 + 1e-9))


def _deviance(hits: Floats, totals: Floats, rate: Floats) -> float:
    misses = np.maximum(totals - hits, 0)
    parts = special.rel_entr(hits, totals * rate) + special.rel_entr(misses, totals * (1 - rate))
    return 2 * float(parts.sum())


def _pearson(hits: Floats, totals: Floats, rate: Floats) -> float:
    return float(np.sum((hits - totals * rate) ** 2 / (totals * rate * (1 - rate))))


def _degrees_of_freedom(table: Floats) -> int:
    rows, columns = (int(np.count_nonzero(table.any(axis=axis))) for axis in (1, 0))
    return max(rows - 1, 0) * max(columns - 1, 0)


def _chi2_p_value(statistic: float, degrees: int) -> float:
    return float(special.chdtrc(degrees, max(statistic, 0.0))) if degrees else 1.0

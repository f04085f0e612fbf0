"""Detects a target whose mean moves between periods, even if adjacent rows are little alike."""

import math
from dataclasses import dataclass

import numpy as np

from kxray.core import Floats
from kxray.data.dataset import Dataset
from kxray.design.clocks import clock_columns, known_times
from kxray.design.entities.variance import VarianceComponent
from kxray.design.order import ORDER, RowOrder
from kxray.models.encoded import EncodedDataset
from kxray.stats.binning import dense_codes, rank_bins


@dataclass(frozen=True)
class PeriodConstants:
    """Thresholds set by judgement, and checked by benchmarks/defaults.py."""

    min_periods: int = 12
    max_periods: int = 60  # into which the rows are cut, unless each date has enough of its own
    rows_per_period: int = 5  # the fewest rows that a period must have on average
    trend_degree: int = 2  # of a polynomial in time, which is taken for an ordinary input's effect
    min_share: float = 0.03  # the least between-period variance, as a share of the target's
    min_z_score: float = 4.0  # the least log F ratio, divided by its standard error


PERIODS = PeriodConstants()


def find_period_effects(dataset: Dataset, encoded: EncodedDataset) -> RowOrder | None:
    """A `RowOrder` for a date column if the target's mean differs between its periods, or None.

    The test is an analysis of variance of the detrended target. Of several significant date
    columns, the one whose periods explain the largest share of the variance is taken.
    """
    names = [n for n in clock_columns(dataset) if n in encoded.inputs.names][: ORDER.max_dates]
    if not names:
        return None
    rows = np.unique(encoded.splitter.units, return_index=True)[1]  # copies count once
    responses, shares = encoded.target.responses()[rows], {}
    for name in names:
        times = known_times(dataset.inputs[name])[encoded.order[rows]]
        component = _between_periods(responses[np.isfinite(times)], times[np.isfinite(times)])
        if component.is_significant(PERIODS.min_share, PERIODS.min_z_score):
            shares[name] = component.share
    if not shares:
        return None
    return RowOrder(encoded.target.name, "date", max(shares, key=shares.__getitem__), None)


def _between_periods(responses: Floats, times: Floats) -> VarianceComponent:
    """A one-way analysis of variance of the detrended `responses` [rows, outputs], by period."""
    distinct, most = len(np.unique(times)), len(times) // PERIODS.rows_per_period
    if min(distinct, most) < PERIODS.min_periods or not (total := responses.var(axis=0).sum()):
        return VarianceComponent()
    codes = dense_codes(
        times if distinct <= most else rank_bins(times, min(most, PERIODS.max_periods)).codes
    )
    trend = np.vander(codes / codes.max(), PERIODS.trend_degree + 1)
    residuals = responses - trend @ np.linalg.lstsq(trend, responses)[0]
    sizes = np.bincount(codes)
    between_df, within_df = len(sizes) - trend.shape[1], len(codes) - len(sizes)
    if between_df < 1:
        return VarianceComponent()
    between = sum(float((np.bincount(codes, each) ** 2 / sizes).sum()) for each in residuals.T)
    within = max((np.square(residuals).sum() - between) / within_df, 1e-9 * total)
    share = (between - between_df * within) / len(codes) / total
    error = math.sqrt(2 / between_df + 2 / within_df)
    return VarianceComponent(share, math.log(between / between_df / within + 1e-12) / error)

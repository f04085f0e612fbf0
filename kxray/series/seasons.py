"""Detects the seasonal periods of a set of series."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from kxray.core import Floats
from kxray.series.timeline import Timeline, ratio


@dataclass(frozen=True)
class SeasonConstants:
    """Thresholds for seasons, set by judgement and checked by benchmarks/series.py."""

    cycles_to_use: float = 1.25
    cycles_to_find: int = 3  # of a season that no calendar suggests
    standard_errors: float = 3.0
    least_correlation: float = 0.05  # from one cycle to the next
    # A correlation above this is accepted without a significance test.
    plain_correlation: float = 0.7
    least_share: float = 0.4  # of a season's variance, for a divisor of it to be a season too


SEASONS = SeasonConstants()


def whole_cycles(season: int, steps: int) -> int:
    """The smallest multiple of `season` that is at least `steps`."""
    return -(-steps // season) * season


def usable_seasons(timeline: Timeline, seasons: Iterable[int], horizon: int) -> list[int]:
    """The seasonal periods, in steps, of which the longest series covers enough cycles.

    It must cover `cycles_to_use` cycles plus `horizon` steps. Seasonality itself is not tested.
    """
    return [
        season
        for season in seasons
        if SEASONS.cycles_to_use * season <= timeline.ages.max() - horizon
    ]


def evident_seasons(timeline: Timeline, grid: Floats, seasons: Sequence[int]) -> list[int]:
    """The periods among `seasons` at which the values in `grid` are seasonal, shortest first.

    Before a period is tested, a moving average removes any shorter detected period that divides it
    or is much shorter, so that a daily cycle does not pass for a weekly one.
    """
    detected: list[int] = []
    for season in sorted(seasons):
        within = [shorter for shorter in detected if season % shorter == 0 or season > 20 * shorter]
        if _has_season(
            timeline, timeline.moving_average(grid, within[-1]) if within else grid, season
        ):
            detected.append(season)
    return detected


def find_other_seasons(timeline: Timeline, grid: Floats, expected: Sequence[int]) -> list[int]:
    """The season lengths found by autocorrelation that the `expected` ones do not explain."""
    known = timeline.step_codes[~np.isnan(grid)]
    longest = min(np.ptp(known), timeline.ages.max()) // SEASONS.cycles_to_find if len(known) else 0
    if longest < 2:
        return []
    lengths, correlations = np.arange(2, longest + 1), _prewhitened_autocorrelations(timeline, grid)
    # As in an analysis of variance by phase: a chi-square, less its degrees of freedom.
    reach = SEASONS.cycles_to_find * longest
    gains = np.array([2 * n * correlations[n:reach:n].sum() for n in lengths])
    gains *= len(known) / np.ptp(known)
    surplus = gains - lengths - SEASONS.standard_errors * np.sqrt(2 * lengths)
    if surplus[best := surplus.argmax()] <= 0:
        return []
    divides = (lengths[best] % lengths == 0) & (gains >= SEASONS.least_share * gains[best])
    detected = {int(lengths[best]), int(lengths[divides][0])}
    return evident_seasons(
        timeline, grid, [n for n in detected if not any(_is_multiple(n, m) for m in expected)]
    )


def _is_multiple(season: int, other: int) -> bool:
    """Whether the longer of two periods is within 2% of a whole multiple of the shorter."""
    times = max(season, other) / min(season, other)
    return abs(times / round(times) - 1) <= 0.02


def _standardized(timeline: Timeline, grid: Floats) -> Floats:
    """The values centred and scaled within each series, and clipped at ±5 to limit outliers."""
    centred = grid - timeline.series_means(grid)[timeline.series]
    return ratio(centred, timeline.series_means(np.abs(centred))[timeline.series]).clip(-5, 5)


def _prewhitened_autocorrelations(timeline: Timeline, grid: Floats) -> Floats:
    """The autocorrelations of AR(1) residuals, in which a drifting level cannot mask a season."""
    scores = _standardized(timeline, grid)
    before = timeline.shift(scores, 1)
    slope = np.nansum(scores * before) / (np.nansum((before + 0 * scores) ** 2) or 1)
    return _autocorrelations(np.nan_to_num(_standardized(timeline, scores - slope * before)))


def _autocorrelations(scores: Floats) -> Floats:
    size = 1 << (2 * len(scores)).bit_length()
    products = np.fft.irfft(np.abs(np.fft.rfft(scores, size)) ** 2)[: len(scores)]
    return np.asarray(products / (products[0] or 1))


def _has_season(timeline: Timeline, grid: Floats, season: int) -> bool:
    """Whether the detrended values are autocorrelated at a lag of one season."""
    scores = _standardized(
        timeline, timeline.shift(grid, season // 2) - timeline.moving_average(grid, season)
    )
    products = scores * timeline.shift(scores, season)
    if len(known := np.flatnonzero(~np.isnan(products))) < max(season / 2, 4):
        return False
    correlation = products[known].mean() / np.nanmean(scores**2)
    # The standard error allows for correlation across series, and over time (Bartlett's formula).
    by_step = np.bincount(timeline.step_codes[known], products[known] - products[known].mean())
    overlap = 2 * np.square(_autocorrelations(np.nan_to_num(scores))[: season // 2]).sum() - 1
    error = np.sqrt(max(overlap, 1) * (by_step @ by_step))
    is_sure = products[known].sum() > SEASONS.standard_errors * error
    return bool(
        correlation > SEASONS.plain_correlation
        or (correlation > SEASONS.least_correlation and is_sure)
    )

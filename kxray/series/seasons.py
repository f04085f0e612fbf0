"""Which cycles a set of series repeats."""

from collections.abc import Iterable, Sequence

import numpy as np

from kxray.core import Floats
from kxray.series.timeline import Timeline, ratio

# Judgements, which benchmarks/series.py checks.
_USABLE_CYCLES = 1.25
_FEWEST_CYCLES = 3  # of a season that no calendar suggests
_SURE = 3.0  # standard errors
_FAINTEST, _PLAIN = 0.05, 0.7  # correlations from one cycle to the next
_OF_THE_WHOLE = 0.4  # of a cycle's pattern, that a shorter one within it must hold to be named


def whole_cycles(season: int, steps: int) -> int:
    """The first multiple of the season that lies at least so many steps back."""
    return -(-steps // season) * season


def in_reach(line: Timeline, seasons: Iterable[int], horizon: int) -> list[int]:
    """Those that the history is long enough to use. This owes nothing to its values."""
    return [season for season in seasons if _USABLE_CYCLES * season <= line.ages.max() - horizon]


def evident(line: Timeline, grid: Floats, seasons: Sequence[int]) -> list[int]:
    """Those that show, each beyond the shorter ones that do."""
    found: list[int] = []
    for season in sorted(seasons):
        within = [shorter for shorter in found if season % shorter == 0 or season > 20 * shorter]
        if _repeats(line, line.trailing(grid, within[-1]) if within else grid, season):
            found.append(season)
    return found


def unexpected(line: Timeline, grid: Floats, expected: Sequence[int]) -> list[int]:
    """Seasons that the `expected` ones do not account for."""
    known = line.steps[~np.isnan(grid)]
    longest = min(np.ptp(known), line.ages.max()) // _FEWEST_CYCLES if len(known) else 0
    if longest < 2:
        return []
    lengths, correlations = np.arange(2, longest + 1), _autocorrelations(line, grid)
    # As in an analysis of variance by phase: a chi-square, less its degrees of freedom.
    gains = np.array(
        [2 * n * correlations[n : _FEWEST_CYCLES * longest : n].sum() for n in lengths]
    )
    gains *= len(known) / np.ptp(known)
    surplus = gains - lengths - _SURE * np.sqrt(2 * lengths)
    if surplus[best := surplus.argmax()] <= 0:
        return []
    divides = (lengths[best] % lengths == 0) & (gains >= _OF_THE_WHOLE * gains[best])
    found = {int(lengths[best]), int(lengths[divides][0])}
    return evident(line, grid, [n for n in found if not any(_fit(n, m) for m in expected)])


def _fit(season: int, other: int) -> bool:
    """Whether one is about a whole number of the other."""
    times = max(season, other) / min(season, other)
    return abs(times / round(times) - 1) <= 0.02


def _standardized(line: Timeline, grid: Floats) -> Floats:
    """Within each series, and cut where a wild value would otherwise decide."""
    centred = grid - line.by_series(grid)[line.series]
    return ratio(centred, line.by_series(np.abs(centred))[line.series]).clip(-5, 5)


def _autocorrelations(line: Timeline, grid: Floats) -> Floats:
    """Of what each value adds to the one before, so that a wandering level hides nothing."""
    scores = _standardized(line, grid)
    before = line.back(scores, 1)
    carried = np.nansum(scores * before) / (np.nansum((before + 0 * scores) ** 2) or 1)
    return _correlations(np.nan_to_num(_standardized(line, scores - carried * before)))


def _correlations(scores: Floats) -> Floats:
    size = 1 << (2 * len(scores)).bit_length()
    products = np.fft.irfft(np.abs(np.fft.rfft(scores, size)) ** 2)[: len(scores)]
    return np.asarray(products / (products[0] or 1))


def _repeats(line: Timeline, grid: Floats, season: int) -> bool:
    """Whether departures from the level around them come again a season later."""
    scores = _standardized(line, line.back(grid, season // 2) - line.trailing(grid, season))
    products = scores * line.back(scores, season)
    if len(known := np.flatnonzero(~np.isnan(products))) < max(season / 2, 4):
        return False
    correlation = products[known].mean() / np.nanmean(scores**2)
    # Series share their shocks, and steps their neighbours' (Bartlett's formula).
    by_step = np.bincount(line.steps[known], products[known] - products[known].mean())
    overlap = 2 * np.square(_correlations(np.nan_to_num(scores))[: season // 2]).sum() - 1
    error = np.sqrt(max(overlap, 1) * (by_step @ by_step))
    is_sure = products[known].sum() > _SURE * error
    return bool(correlation > _PLAIN or (correlation > _FAINTEST and is_sure))

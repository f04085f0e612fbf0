"""Forecasts by rule, and their mixture, which the learners then have only to correct.

Each is a grid of what would have been said of a slot `horizon` steps before it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from kxray.core import Floats
from kxray.series.seasons import whole_cycles
from kxray.series.timeline import Timeline, either, ratio

# Chosen on the calibration series of benchmarks/series.py.
_LEVEL_KEEPS = (0, 0.5, 0.8, 0.95)  # of a level, from one step to the next
_SEASON_KEEPS = (0.6, 0.9)  # of a season's pattern, from one cycle to the next
_LASTING_DRIFT, _RECENT_DRIFT, _DAMPING = 0.97, 0.6, 0.7
_MEMORY = 4  # seasons or horizons, over which a rule is judged
_SHARPNESS = 12  # the power of its squared error by which a rule counts
_HALF_SHARP = 5  # draws, at which that power is halved
_WORST = 4  # usual errors of the last value; a larger one counts as no more
_UNTRIED = 1.5  # times the error, for a rule whose season has not yet passed
_POOLING = 0.7  # the say that all series have in the weights of one
_LEAST_SIZE, _BORROWED = 0.02, 3  # a share of the usual error; rows' worth of other series


@dataclass(frozen=True)
class Rules:
    line: Timeline
    values: Floats
    horizon: int
    seasons: Sequence[int]

    @property
    def memory(self) -> int:
        """In steps."""
        return _MEMORY * max(6, self.horizon, *self.seasons[:1])

    def known(self, grid: Floats) -> Floats:
        """As of the horizon."""
        return self.line.back(grid, self.horizon)

    @cached_property
    def naive(self) -> Floats:
        return self.known(self.line.latest(self.values))

    def seasonal(self, season: int) -> Floats:
        """Or the last value, until a season has passed."""
        lag = whole_cycles(season, self.horizon)
        return either(self.line.back(self.line.latest(self.values, season), lag), self.naive)

    @cached_property
    def average(self) -> Floats:
        return self.known(self.line.smoothed(self.values, 1))

    @cached_property
    def by_hand(self) -> dict[int, dict[str, Floats]]:
        """What a planner would try, by the season that it goes by. A season of 1 is none."""
        found = {1: {"last": self.naive, "average": self.average}}
        if not self.seasons:
            found[1]["change"] = either(2 * self.naive - self.known(self.naive), self.naive)
        for season in self.seasons:
            lag, same = whole_cycles(season, self.horizon), self.seasonal(season)
            before = self.line.back(self.naive, lag)
            usual = self.line.back(self.line.smoothed(self.values, 0.7, season), lag)
            found[season] = {
                "same": same,
                "change": either(same + self.naive - before, same),
                "growth": either(same * _moderate(ratio(self.naive, before)), same),
                "usual": either(usual, same),
            }
        return found

    @cached_property
    def error_size(self) -> Floats:
        """Of the mixture, as far as is known. A young series borrows from the others."""
        line, keep = self.line, 1 - 1 / (2 * self.memory)
        errors, sizes = np.abs(self.values - self.mixture), np.abs(self.values)
        own, level = (self.known(line.smoothed(each, keep)) for each in (errors, sizes))
        # Where a series has collapsed, its old errors would dwarf it.
        recent = self.known(line.smoothed(errors + sizes, 1 - _MEMORY / self.memory))
        own = np.fmax(np.fmin(own, recent), _LEAST_SIZE * own)
        seen = np.nan_to_num(self.known(line.discounted(1.0 - np.isnan(errors), keep)))
        borrowed = either(level * line.pooled(np.minimum(ratio(own, level), 2)), own)
        size = (seen * np.nan_to_num(own) + _BORROWED * borrowed) / (seen + _BORROWED)
        return either(np.where(size > 0, size, _LEAST_SIZE * line.pooled(own)), 0)

    @cached_property
    def mixture(self) -> Floats:
        """Each rule counts by how it has done of late, in this series and in all."""
        line, total, weights, first = self.line, 0.0, 0.0, None
        keep = 1 - 1 / self.memory
        # Until a season has passed the rules are all alike, which would blur their differences.
        counts = np.where(line.ages < self.horizon + min(self.seasons, default=1), 0.001, 1)
        seen = self.known(line.discounted(counts * ~np.isnan(self.values - self.naive), keep))
        draws = np.nan_to_num(seen) / self.horizon**0.5
        sharpness = _SHARPNESS * draws / (draws + _HALF_SHARP)
        # One wild value would otherwise decide between the rules for many memories.
        worst = _WORST * line.smoothed(np.abs(self.values - self.naive), keep)
        for season, rule in self._all():
            rule = either(rule, self.naive)
            errors = np.minimum(np.abs(self.values - rule), worst)
            # Until its season has passed a rule is the last value, and must not live on that.
            errors *= np.where((line.ages < self.horizon + season) & (season > 1), _UNTRIED, 1)
            loss = self.known(line.smoothed(counts * errors**2, keep))
            first = loss if first is None else first
            lead = np.log(ratio(first, loss + 1e-4 * first).clip(1e-4))
            shared = line.pooled(lead)
            lead = either(either(lead + _POOLING * (shared - lead), shared), 0)
            weight = np.exp(sharpness * lead)
            total, weights = total + weight * rule, weights + weight
        return np.asarray(total / weights)

    def _all(self) -> Iterator[tuple[int, Floats]]:
        """Each with its season."""
        for season, plain in self.by_hand.items():
            smoothed = self._levels(self.values) if season == 1 else self._with_pattern(season)
            yield from ((season, rule) for rule in chain(plain.values(), smoothed))

    def _levels(self, values: Floats) -> Iterator[Floats]:
        """Exponential smoothing, without and with the recent drift."""
        line = self.line
        changes = values - line.back(values, 1)
        drift, recent = (
            line.smoothed(changes, keep ** (1 / self.horizon**0.5))
            for keep in (_LASTING_DRIFT, _RECENT_DRIFT)
        )
        yield self.known(line.latest(values) + _DAMPING * self.horizon * recent)
        for keep in _LEVEL_KEEPS:
            level = line.smoothed(values, keep)
            yield self.known(level)
            trails = np.minimum(keep / (1 - keep), line.ages / 2)
            yield self.known(level + np.nan_to_num(drift) * (self.horizon + trails))

    def _with_pattern(self, season: int) -> Iterator[Floats]:
        """As Holt and Winters: the pattern is taken off, added or multiplied, and put back."""
        line, half = self.line, season // 2
        level, middle = line.trailing(self.values, season), line.back(self.values, half)
        if season % 2 == 0:
            level = either((level + line.back(level, 1)) / 2, level)
        level, middle = np.where(np.isnan(level + middle), np.nan, [level, middle])
        # A pattern is centred, so it is known half a season after the step that it is about.
        lags = season - half, whole_cycles(season, self.horizon + half) - half
        for keep in _SEASON_KEEPS:
            high, usual = (line.smoothed(each, keep, season) for each in (middle, level))
            then, ahead = (line.back(high - usual, lag) for lag in lags)
            for each in self._levels(self.values - then):
                yield either(each + ahead, self.by_hand[season]["change"])
            then, ahead = (line.back(_moderate(ratio(high, usual)), lag) for lag in lags)
            for each in self._levels(self.values / then):
                yield either(each * ahead, self.by_hand[season]["growth"])


def _moderate(factor: Floats) -> Floats:
    """NaN where a factor is too wild to multiply by, as around zero."""
    return np.where((factor > 0.05) & (factor < 20), factor, np.nan)

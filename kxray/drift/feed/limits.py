"""What a figure should be in the next delivery, and how far from that it may lie.

The figure is forecast by the median of the latest deliveries of its kind, such as the same weekday.
Each past delivery is forecast likewise, from as far back, and the errors set the limits.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from kxray.core import Floats, Ints

# Judgements, which benchmarks/feeds.py checks as a set.
_WINDOW, _LATEST = 7, 3  # so a change that two deliveries confirm is the new normal
_BAD_SHARE = 0.04  # of the history's deliveries, and at least one, may be bad without harm
_LEVEL = 0.001  # of a limit, were the errors normal
_CLEARLY_LESS = 0.8  # the errors of a finer calendar, for it to be preferred
_FEWEST = 4


@dataclass(frozen=True)
class Usual:
    """Most errors are within `error`. Beyond `reach` of both forecasts, a figure is unusual."""

    centre: float
    latest: float
    error: float
    reach: float
    record: float  # the second largest error


@dataclass(frozen=True)
class Calendar:
    """`times` are those of the history. `now` is None if the delivery does not say."""

    times: Floats
    now: float | None
    is_dated: bool

    def usual(self, past: Floats) -> Usual | None:
        """`past` has NaN where a delivery lacks the figure. None if too few have it."""
        if (known := np.count_nonzero(~np.isnan(past))) < _FEWEST:
            return None
        best = None
        for near, far in self._sources:
            errors = _errors(past, near)
            if len(errors) >= max(0.8 * known, _FEWEST) and (near[-1] >= 0).any():
                typical = _typical(errors)
                if best is None or typical < _CLEARLY_LESS * best[0]:
                    best = typical, errors, near, far
        if best is None:
            return None
        _, errors, near, far = best
        error = _bound(errors)
        if far is not None and len(distant := _errors(past, far)) >= _FEWEST:
            error = self._extended(error, _bound(distant))
        centre, latest = (_forecasts(past, near[-1:, :count])[0] for count in (_WINDOW, _LATEST))
        centre = float(np.nanmedian(past) if np.isnan(centre) else centre)
        has_latest = np.count_nonzero((near[-1] >= 0) & ~np.isnan(past[near[-1]])) >= _LATEST
        latest = float(latest) if has_latest and not np.isnan(latest) else centre
        return Usual(centre, latest, error, error * _widening(len(errors)), float(errors[-2]))

    @cached_property
    def _step(self) -> float:
        return float(np.median(np.diff(self.times)))

    @cached_property
    def _ahead(self) -> float:
        """How many deliveries after the history's last this one is."""
        return 1.0 if self.now is None else max((self.now - self.times[-1]) / self._step, 1.0)

    @cached_property
    def _gap(self) -> int:
        """The same, or as much of it as the history can show."""
        return max(round(min(self._ahead, len(self.times) / 3)), 1)

    def _extended(self, near: float, far: float) -> float:
        """Errors that grew up to the gap go on growing at that rate, and at most in proportion."""
        if far <= near or not near:
            return max(near, far)
        next_age, gap_age, age = (steps + _WINDOW / 2 for steps in (1, self._gap, self._ahead))
        rate = min(math.log(far / near) / math.log(gap_age / next_age), 1)
        return float(far * max(age / gap_age, 1) ** rate)

    @cached_property
    def _sources(self) -> list[tuple[Ints, Ints | None]]:
        """For each calendar, coarsest first: what forecasts a delivery from near, and from afar."""
        return [
            (_neighbours(kinds, 1), _neighbours(kinds, self._gap) if self._gap > 1 else None)
            for kinds in self._kinds()
        ]

    def _kinds(self) -> list[Ints]:
        alike = np.zeros(len(self.times) + 1, int)
        if self.now is None:
            return [alike]
        if not self.is_dated:  # they may be numbered days
            return [alike, np.rint(np.append(self.times, self.now) / self._step % 7).astype(int)]
        hours = np.rint(24 * np.append(self.times, self.now)).astype(np.int64)
        weekday = (hours // 24 + 3) % 7  # 1970 began on a Thursday
        days = [alike, 1 * (weekday >= 5), weekday]
        if self._step < 1:
            return [alike, *(24 * day + hours % 24 for day in days)]
        if self._step < 7:
            return days
        months = hours.astype("datetime64[h]").astype("datetime64[M]").astype(np.int64)
        return [alike, months % 12] if self._step >= 28 else [alike]


def _neighbours(kinds: Ints, gap: int) -> Ints:
    """[deliveries and the next, _WINDOW]: the latest of its kind that are `gap` back; -1 for none.

    The earliest deliveries, which have too few, borrow those as far ahead.
    """
    count, turns = len(kinds) - 1, np.arange(_WINDOW)
    found = np.full((count + 1, _WINDOW), -1)
    for kind in np.unique(kinds[:-1]):
        alike, own = np.flatnonzero(kinds[:-1] == kind), np.flatnonzero(kinds == kind)
        before = alike.searchsorted(np.where(own == count, own, own - gap), side="right")[:, None]
        after = alike.searchsorted(own + gap)[:, None]
        places = np.where(turns < before, before - 1 - turns, after + turns - before)
        found[own] = np.append(alike, -1)[np.minimum(places, len(alike))]
    return found


def _forecasts(past: Floats, sources: Ints) -> Floats:
    """Each row's median. numpy.nanmedian is too slow for a replay."""
    ordered = np.sort(np.append(past, np.nan)[sources], axis=1)
    known, rows = np.count_nonzero(~np.isnan(ordered), axis=1), np.arange(len(ordered))
    return np.asarray((ordered[rows, (known - 1) // 2] + ordered[rows, known // 2]) / 2)


def _errors(past: Floats, sources: Ints) -> Floats:
    """Their sizes, in order."""
    sizes = np.abs(past - _forecasts(past, sources[:-1]))
    return np.sort(sizes[~np.isnan(sizes)])


def _spared(count: int) -> int:
    return count - math.ceil(_BAD_SHARE * count + 0.2)


def _bound(errors: Floats) -> float:
    return float(errors[_spared(len(errors)) - 1])


def _typical(errors: Floats) -> float:
    return float(np.sqrt(np.square(errors[: _spared(len(errors))]).mean()))


def _widening(count: int) -> float:
    """From `_bound` to a limit, by Student's law: more where the history is short."""
    bound = special.ndtri((1 + _spared(count) / (count + 1)) / 2)
    return float(special.stdtrit(0.6 * count + 1, 1 - _LEVEL / 2) / bound)

"""Puts raw columns on common scales, for the learners that are not trees."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from kxray.core.arrays import Bools, Floats, Ints

_SAMPLE_ROWS = 4000
_KNOTS = 65
_NEARLY_NORMAL = 0.93  # a column that correlates so well with its normal scores is left as it is


@dataclass(frozen=True)
class Scale:
    """One numeric column's distribution, as seen in training rows."""

    knots: Floats
    shares: Floats  # of rows below each knot, counting half of its ties
    mean: float
    deviation: float
    skewed: bool
    has_blanks: bool

    @staticmethod
    def of(column: Floats) -> "Scale":
        known = np.sort(column[~np.isnan(column)]).astype(float)
        has_blanks = len(known) < len(column)
        if not len(known):
            known = np.zeros(1)
        picks = special.ndtr(np.linspace(-3.3, 3.3, _KNOTS)) * len(known)
        knots = np.unique(known[picks.astype(int)])
        shares = (known.searchsorted(knots) + known.searchsorted(knots, "right")) / (2 * len(known))
        mean, deviation = float(known.mean()), float(known.std()) or 1.0
        normal = np.interp(known, knots, special.ndtri(shares))
        agreement = np.mean((known - mean) * normal) / (deviation * normal.std() + 1e-30)
        return Scale(knots, shares, mean, deviation, bool(agreement < _NEARLY_NORMAL), has_blanks)

    def plain(self, column: Floats) -> Floats:
        """Standardized, and bounded so that one wild value cannot decide a prediction."""
        return np.asarray(_filled((column - self.mean) / self.deviation).clip(-8, 8))

    def normal(self, column: Floats) -> Floats:
        return _filled(np.interp(column, self.knots, special.ndtri(self.shares)))

    def tamed(self, column: Floats) -> Floats:
        return self.normal(column) if self.skewed else self.plain(column)

    def position(self, column: Floats) -> Floats:
        """From 0 to 1, halfway between the value's rank and its place in the range."""
        along = (self.knots - self.knots[0]) / (np.ptp(self.knots) or 1)
        return _filled(np.interp(column, self.knots, (self.shares + along) / 2), 0.5)


def _filled(values: Floats, blank: float = 0.0) -> Floats:
    return np.where(np.isnan(values), blank, values).astype(np.float32)


@dataclass(frozen=True)
class Coordinates:
    """A coordinate for each number, for its blanks, and for each frequent category."""

    scales: dict[int, Scale]
    categories: dict[int, int]  # how many levels of each categorical column get a coordinate

    @staticmethod
    def of(features: Floats, levels: Ints, columns: Ints, most_levels: int) -> "Coordinates":
        sample = features[:_SAMPLE_ROWS]
        numeric: Bools = levels <= 2
        return Coordinates(
            {int(c): Scale.of(sample[:, c]) for c in columns if numeric[c]},
            {int(c): min(int(levels[c]), most_levels) for c in columns if not numeric[c]},
        )

    @property
    def owners(self) -> Ints:
        """The column that each coordinate comes from."""
        blanks = [column for column, scale in self.scales.items() if scale.has_blanks]
        labels = [column for column, count in self.categories.items() for _ in range(count)]
        return np.array([*self.scales, *blanks, *labels], int)

    def __call__(self, features: Floats) -> Floats:
        parts: list[Floats | Bools] = [
            scale.tamed(features[:, column]) for column, scale in self.scales.items()
        ]
        parts += [np.isnan(features[:, c]) for c, scale in self.scales.items() if scale.has_blanks]
        parts += [np.arange(n)[:, None] == features[:, c] for c, n in self.categories.items()]
        return np.vstack(parts, dtype=np.float32).T


@dataclass(frozen=True)
class Standardized:
    """Plain coordinates, for when there are too many columns to look at each."""

    columns: Ints
    means: Floats
    deviations: Floats

    @staticmethod
    def of(features: Floats, columns: Ints) -> "Standardized":
        sample = features[:_SAMPLE_ROWS, columns].astype(float)
        known = np.maximum((~np.isnan(sample)).sum(axis=0), 1)
        means = np.nansum(sample, axis=0) / known
        deviations = np.sqrt(np.nansum((sample - means) ** 2, axis=0) / known) + 1e-20
        return Standardized(columns, means.astype(np.float32), deviations.astype(np.float32))

    def __call__(self, features: Floats) -> Floats:
        return _filled((features[:, self.columns] - self.means) / self.deviations).clip(-8, 8)


@dataclass(frozen=True)
class Projection:
    """Coordinates seen along some directions, which are the columns of `axes`."""

    coordinates: Callable[[Floats], Floats]
    axes: Floats

    def __call__(self, features: Floats) -> Floats:
        return self.coordinates(features) @ self.axes

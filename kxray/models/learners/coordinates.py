"""Puts raw columns on common scales, for the learners that are not trees."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import special

from kxray.core import Bools, Floats, Ints
from kxray.stats.normal_scores import NormalScores


@dataclass(frozen=True)
class CoordinateConstants:
    """Constants set by judgement. benchmarks/constants.py measures the sensitivity to each."""

    sample_rows: int = 4000
    knots: int = 65  # of the map to normal scores
    # A column is treated as skewed if its correlation with its normal scores is below this.
    nearly_normal: float = 0.93


COORDINATES = CoordinateConstants()


@dataclass(frozen=True)
class ColumnScale:
    """One numeric column's distribution, as seen in training rows."""

    normal: NormalScores
    mean: float
    deviation: float
    skewed: bool
    has_blanks: bool

    @staticmethod
    @lru_cache(maxsize=1024)  # several learners fit the same rows
    def fit(cells: bytes) -> "ColumnScale":
        column = np.frombuffer(cells, np.float32)
        known = column[~np.isnan(column)].astype(float)
        has_blanks = len(known) < len(column)
        known = known if len(known) else np.zeros(1)
        normal = NormalScores.of(known).thinned(COORDINATES.knots)
        skewed = normal.normality(np.sort(known)) < COORDINATES.nearly_normal
        return ColumnScale(
            normal, float(known.mean()), float(known.std()) or 1.0, skewed, has_blanks
        )

    def z_scores(self, column: Floats) -> Floats:
        """Z scores cut at ±8, so that one outlier cannot decide a prediction. Blanks are 0."""
        return np.asarray(_filled((column - self.mean) / self.deviation).clip(-8, 8))

    def normalized(self, column: Floats) -> Floats:
        """Normal scores if the column is skewed, and otherwise z scores."""
        return _filled(self.normal(column)) if self.skewed else self.z_scores(column)

    def position(self, column: Floats) -> Floats:
        """Maps each value to [0, 1], by averaging its quantile rank and its min-max scaling."""
        knots, shares = self.normal.knots, special.ndtr(self.normal.scores)
        along = (knots - knots[0]) / (np.ptp(knots) or 1)
        return _filled(np.interp(column, knots, (shares + along) / 2), 0.5)


def _filled(values: Floats, blank: float = 0.0) -> Floats:
    return np.where(np.isnan(values), blank, values).astype(np.float32)


@dataclass(frozen=True)
class Coordinates:
    """A design matrix: normalized numbers, and indicators of blanks and frequent categories."""

    scales: dict[int, ColumnScale]
    categories: dict[int, int]  # how many levels of each categorical column get a coordinate

    @staticmethod
    def fit(features: Floats, levels: Ints, columns: Ints, most_levels: int) -> "Coordinates":
        sample = features[: COORDINATES.sample_rows].astype(np.float32)
        numeric: Bools = levels <= 2
        return Coordinates(
            {int(c): ColumnScale.fit(sample[:, c].tobytes()) for c in columns if numeric[c]},
            {int(c): min(int(levels[c]), most_levels) for c in columns if not numeric[c]},
        )

    @property
    def source_columns(self) -> Ints:
        """The column that each coordinate comes from."""
        blanks = [column for column, scale in self.scales.items() if scale.has_blanks]
        labels = [column for column, count in self.categories.items() for _ in range(count)]
        return np.array([*self.scales, *blanks, *labels], int)

    def __call__(self, features: Floats) -> Floats:
        parts: list[Floats | Bools] = [s.normalized(features[:, c]) for c, s in self.scales.items()]
        parts += [np.isnan(features[:, c]) for c, scale in self.scales.items() if scale.has_blanks]
        parts += [np.arange(n)[:, None] == features[:, c] for c, n in self.categories.items()]
        return np.vstack(parts, dtype=np.float32).T


@dataclass(frozen=True)
class Standardized:
    """Converts columns to z scores that are clipped at ±8, with 0 for a blank.

    It is a cheaper substitute for `Coordinates`, which looks at each column's distribution.
    """

    columns: Ints
    means: Floats
    deviations: Floats

    @staticmethod
    def fit(features: Floats, columns: Ints) -> "Standardized":
        sample = features[: COORDINATES.sample_rows, columns].astype(float)
        known = np.maximum((~np.isnan(sample)).sum(axis=0), 1)
        means = np.nansum(sample, axis=0) / known
        deviations = np.sqrt(np.nansum((sample - means) ** 2, axis=0) / known) + 1e-20
        return Standardized(columns, means.astype(np.float32), deviations.astype(np.float32))

    def __call__(self, features: Floats) -> Floats:
        terms = np.asarray(features.take(self.columns, axis=1), np.float32)
        terms -= self.means
        terms /= self.deviations
        terms[np.isnan(terms)] = 0
        return terms.clip(-8, 8, out=terms)


@dataclass(frozen=True)
class Projection:
    """A linear projection of the rescaled features: `coordinates(features) @ axes`."""

    coordinates: Callable[[Floats], Floats]
    axes: Floats

    def __call__(self, features: Floats) -> Floats:
        return self.coordinates(features) @ self.axes

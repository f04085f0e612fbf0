"""One column of a delivery, with its history and its habits."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from kxray.core import Floats
from kxray.drift.feed.history import Arrival
from kxray.drift.feed.measures import PLAIN, SHARE, Measure, Scale
from kxray.drift.findings import Code, Finding
from kxray.drift.profiles import FEWEST_ROWS
from kxray.drift.record import Profile

# Judgements, which benchmarks/feeds.py checks as a set.
REGULAR = 0.9  # of the deliveries
_ROWS_MISSED = 8  # a label that would fill fewer can be absent by chance
LEAST_SHIFT = 0.75  # of the usual spread
# Where a usual delivery differs from the whole history in this share of rows, as with weather, the
# column's bins are not watched, and its level gets more room.
_RESTLESS, _RESTLESS_LEEWAY = 0.2, 1.2


@dataclass(frozen=True)
class Watched:
    arrival: Arrival
    profile: Profile

    @property
    def is_target(self) -> bool:
        return self.profile is self.arrival.history.base.target

    @property
    def is_probability(self) -> bool:
        return self.profile.name in self.arrival.history.base.probability_columns

    def course(self, figure: str) -> Floats:
        return self.arrival.so_far(self.arrival.history.of(self.profile.name, figure))

    @cached_property
    def filled(self) -> Floats:
        return np.asarray(self.course("counts")[:, :-1].sum(axis=1))

    @cached_property
    def shares(self) -> Floats:
        """[deliveries, bins and the unlisted], of the filled cells."""
        filled = np.where(self.filled < FEWEST_ROWS, np.nan, self.filled)
        return np.asarray(self.course("counts")[:, :-1] / filled[:, None])

    @cached_property
    def past_shares(self) -> Floats:
        return np.asarray(self.shares[:-1][self.filled[:-1] >= FEWEST_ROWS])

    @cached_property
    def is_restless(self) -> bool:
        shares, rows = self.past_shares, float(np.median(self.filled[:-1]))
        mean = shares.mean(axis=0)
        by_chance = np.sqrt(mean * (1 - mean) / (2 * math.pi * max(rows, 1))).sum()
        return bool(np.quantile(np.abs(shares - mean).sum(axis=1) / 2, 0.8) - by_chance > _RESTLESS)

    @cached_property
    def is_stamp(self) -> bool:
        """Whether it describes the delivery and not its rows, as the name of the month does."""
        return bool((self.past_shares.max(axis=1) == 1).mean() >= REGULAR)

    @cached_property
    def is_sparse(self) -> bool:
        """Whether most rows usually share one value."""
        return bool((self.course("commonest")[:-1] > 0.5).mean() > 0.5)

    @cached_property
    def is_bursty(self) -> bool:
        """Whether its level varies between deliveries by more than its values do within one."""
        return bool(self.level.usual and self.level.usual.error > self.spread)

    @cached_property
    def gone(self) -> list[int]:
        """The bins that are empty now, and would not be in a delivery of this kind and size."""
        lately = self.past_shares[-14:, :-1].mean(axis=0) * self.filled[-1]
        empty = np.flatnonzero((self.shares[-1, :-1] == 0) & (lately >= _ROWS_MISSED / 2))
        return [at for at in empty.tolist() if self._is_missed(at)]

    def _is_missed(self, at: int) -> bool:
        if not (usual := self.share("", self.shares[:, at], 0).usual):
            return False
        lower = min(usual.centre, usual.latest)
        return lower > usual.error and SHARE.back(lower) * self.filled[-1] >= _ROWS_MISSED

    @property
    def turnover(self) -> float:
        """The share whose labels often leave from one delivery to the next, as teams a league."""
        shares = self.past_shares[:, :-1]
        was_sure = shares[:-1] * np.median(self.filled) >= _ROWS_MISSED
        was_sure[1:] &= was_sure[:-1]
        left = (shares[:-1] * was_sure * (shares[1:] == 0)).sum(axis=1)
        return float(np.median(left)) if len(left) else 0.0

    @cached_property
    def spread(self) -> float:
        spreads = self.course("spread")[:-1]
        return float(np.median(spreads[spreads > 0])) if (spreads > 0).any() else 0.0

    @cached_property
    def level(self) -> Measure:
        # A column that moves only now and then, such as a price list's, may do so by a quarter.
        least = LEAST_SHIFT * self.spread or abs(self.course("level")[-2]) / 4 or math.inf
        return self.measure("mean of", self.course("level"), PLAIN, least, 1.25 * self.spread)

    @property
    def cells(self) -> "pd.Series | None":
        return None if self.arrival.frame is None else self.arrival.frame[self.profile.name]

    def measure(
        self, label: str, course: Floats, scale: Scale, least: float, deviation: float
    ) -> Measure:
        noise = deviation * self.arrival.noise(self.filled)
        leeway = _RESTLESS_LEEWAY if self.is_restless else 1.0
        return self.arrival.measure(
            f"{label} {self.profile.name}", course, scale, least, noise, leeway
        )

    def share(self, label: str, course: Floats, least: float) -> Measure:
        return self.arrival.share(f"{self.profile.name}: {label}", course, least, self.filled)

    def found(self, code: Code, news: str, size: float, measure: Measure) -> Finding:
        name = self.profile.name
        return self.arrival.finding(code, [name], f"'{name}' {news}", size, measure)

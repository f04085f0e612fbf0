"""A feed's deliveries as arrays, and one of them beside those that came before it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from kxray.core import Floats
from kxray.drift.feed.limits import Calendar
from kxray.drift.feed.measures import SHARE, Measure, Scale
from kxray.drift.findings import Code, Finding
from kxray.drift.record import Baseline, Delivery, Feed, Summary

_OWN_NOISE = 0.2  # a judgement: a share that never varied still can


@dataclass(frozen=True)
class History:
    """Each array has a row for each delivery, with NaN where it lacks the figure."""

    base: Baseline
    feed: Feed
    deliveries: Sequence[Delivery]
    _figures: dict[tuple[str, str], Floats] = field(default_factory=dict)

    @cached_property
    def periods(self) -> list[str]:
        return [each.period for each in self.deliveries]

    @cached_property
    def own(self) -> dict[str, Floats]:
        names = ("time", "rows", "repeated")
        return {name: _array(getattr(each, name) for each in self.deliveries) for name in names}

    @cached_property
    def links(self) -> Floats:
        unknown = [None] * len(self.feed.links)
        return _array(each.links or unknown for each in self.deliveries)

    def of(self, column: str, figure: str) -> Floats:
        """A field of the column's summaries."""
        if (column, figure) not in self._figures:
            absent = Summary(counts=(0,) * len(self.base.profiles[column].counts))
            summaries = (each.columns.get(column, absent) for each in self.deliveries)
            self._figures[column, figure] = _array(getattr(each, figure) for each in summaries)
        return self._figures[column, figure]


@dataclass(frozen=True)
class Arrival:
    """The delivery at position `at`. `frame` holds its rows, where they are at hand."""

    history: History
    at: int
    calendar: Calendar
    frame: pd.DataFrame | None = None
    leeway: float = 1.0

    @property
    def delivery(self) -> Delivery:
        return self.history.deliveries[self.at]

    def so_far(self, course: Floats) -> Floats:
        return course[: self.at + 1]

    def measure(
        self,
        label: str,
        course: Floats,
        scale: Scale,
        least: float,
        noise: float,
        leeway: float = 1,
    ) -> Measure:
        return Measure(
            label, course, scale, least * self.leeway, noise, self.calendar, self.leeway * leeway
        )

    def share(self, label: str, course: Floats, least: float, rows: Floats) -> Measure:
        """A share of each delivery's `rows`."""
        return self.measure(label, course, SHARE, least, 0.5 * self.noise(rows))

    def noise(self, rows: Floats) -> float:
        """The standard error of a mean of unit values, less most of what the history's errors hold.

        They hold all of it at the usual size, and none if the same entities recur.
        """
        now, sizes = max(float(rows[-1]), 1), rows[:-1][rows[:-1] > 0]
        unusual = 1 - now / float(np.median(sizes)) if len(sizes) else 1
        return math.sqrt(max(unusual, _OWN_NOISE) / now)

    def finding(
        self, code: Code, columns: Sequence[str], message: str, size: float, measure: Measure
    ) -> Finding:
        trace = measure.trace(self.history.periods)
        return Finding(code, tuple(columns), message, min(float(size), 1.0), None, trace)


def _array(figures: Iterable[object]) -> Floats:
    return np.array(list(figures), float)

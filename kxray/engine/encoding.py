"""Turns typed columns into the one matrix that every learner reads."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from kxray.core.arrays import Floats, Ints


@dataclass(frozen=True)
class Inputs:
    """A matrix column for each input. A blank number is NaN; a blank label has its own code."""

    matrix: Floats
    names: tuple[str, ...]
    levels: Ints  # how many categories a column has, or 0 for a number
    calendars: Mapping[str, Floats] = field(default_factory=dict)  # a date's weekday, month, ...

    def columns(self, names: Iterable[str]) -> "Inputs":
        """The named columns, in the order in which they stand here."""
        wanted = set(names)
        kept = [position for position, name in enumerate(self.names) if name in wanted]
        return Inputs(
            self.matrix[:, kept],
            tuple(self.names[position] for position in kept),
            self.levels[kept],
            {name: parts for name, parts in self.calendars.items() if name in wanted},
        )

    def joined(self, other: "Inputs") -> "Inputs":
        return Inputs(
            np.hstack([self.matrix, other.matrix]),
            self.names + other.names,
            np.concatenate([self.levels, other.levels]),
            {**self.calendars, **other.calendars},
        )

    def arranged(self, rows: Ints, columns: Ints) -> "Inputs":
        return Inputs(
            self.matrix[np.ix_(rows, columns)],
            tuple(self.names[position] for position in columns),
            self.levels[columns],
            {name: parts[rows] for name, parts in self.calendars.items()},
        )

    def with_calendars(self) -> tuple[Floats, Ints]:
        """The matrix and its levels, with the parts of each date as further columns."""
        parts = [self.calendars[name] for name in self.names if name in self.calendars]
        if not parts:
            return self.matrix, self.levels
        matrix = np.hstack([self.matrix, *parts])
        return matrix, np.pad(self.levels, (0, matrix.shape[1] - len(self.levels)))


def encode(frame: pd.DataFrame) -> Inputs:
    matrix = np.empty(frame.shape, np.float32, order="F")
    levels = np.zeros(frame.shape[1], int)
    calendars = {}
    for position, (name, column) in enumerate(frame.items()):
        if pd.api.types.is_datetime64_any_dtype(column):
            days = (column - column.min()) / pd.Timedelta(days=1)
            matrix[:, position] = days.to_numpy(float, na_value=np.nan)
            calendars[str(name)] = _calendar(column)
        elif pd.api.types.is_numeric_dtype(column):
            matrix[:, position] = _fit_for_single_precision(column.to_numpy(float, na_value=np.nan))
        else:
            matrix[:, position], levels[position] = _label_codes(column)
    return Inputs(matrix, tuple(map(str, frame.columns)), levels, calendars)


def _fit_for_single_precision(values: Floats) -> Floats:
    """Leaves ordinary numbers alone; shifts or scales those that would lose their differences."""
    finite = values[np.isfinite(values)]
    if not len(finite):
        return np.sign(values)
    low, high = finite.min(), finite.max()
    size = max(abs(low), abs(high))
    if size > 1e15 or 0 < size < 1e-15:
        # Ranks keep the order of numbers that no one scale could hold.
        return pd.Series(values).rank(method="dense").to_numpy()
    span = high - low or 1.0
    values = np.clip(values, low - span, high + span)  # an infinity stays the most extreme
    return np.asarray(values - low if size > 1000 * span else values)


def _label_codes(column: "pd.Series[str]") -> tuple[Ints, int]:
    """Codes by falling frequency, so that the first few are the ones worth a column each."""
    labels = column.astype("category").cat
    codes = labels.codes.to_numpy().astype(np.int32) + 1
    counts = np.bincount(codes, minlength=len(labels.categories) + 1)
    spelled = np.array(["", *map(str, labels.categories)], dtype=object)
    by_label = np.argsort(spelled, kind="stable")
    by_count = by_label[np.argsort(-counts[by_label], kind="stable")]
    return np.argsort(by_count)[codes], int(np.count_nonzero(counts))


def _calendar(column: "pd.Series[pd.Timestamp]") -> Floats:
    dates = column.dt
    parts = pd.concat([dates.day_of_week, dates.month, dates.day, dates.hour], axis=1)
    return parts.loc[:, parts.nunique().to_numpy() > 1].to_numpy(np.float32, na_value=np.nan)

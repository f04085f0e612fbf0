"""A table read as regular time series, with one row for each series and time step."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from kxray.core import Floats, InputError, Ints, Notice, Options
from kxray.data.dataset import Dataset, build_dataset
from kxray.data.outcomes import Target
from kxray.data.typed_table import TypedTable
from kxray.series.clock import DAY, Clock, find_clock, read_times
from kxray.series.keys import refuse_repeats, series_codes
from kxray.series.opening_hours import closed_step_count
from kxray.series.summer_time import local_or_uniform_times, without_summer_shift
from kxray.series.timeline import Timeline, extents
from kxray.stats.binning import dense_codes

# These limits are set by judgement.
LEAST_FILLED_SHARE = 0.05  # the share of steps that must have a row
_GAPS_WORTH_A_WARNING = 0.02
_FEWEST_SAMPLED_SERIES = 10


@dataclass(frozen=True)
class History:
    """A dataset as regular time series. The arrays have an entry for each of its rows."""

    dataset: Dataset
    series: Ints  # codes from 0, in the sorted order of the series' names
    steps: Ints
    times: Floats  # seconds since 1970, for dates
    clock: Clock

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline.of(self.series, self.steps)

    @property
    def target(self) -> Target:
        assert self.dataset.target
        return self.dataset.target

    @property
    def ages(self) -> Ints:
        """For each row, the number of steps since its series began."""
        return self.timeline.ages[self.timeline.slots]

    @property
    def filled(self) -> float:
        """The share of steps that have a row, from each series' first to its last."""
        return len(self.steps) / float(extents(self.series, self.steps)[1].sum(dtype=float))

    @property
    def extent(self) -> str:
        """The first and the last time, as in "2020-01-01 to 2024-12-31"."""
        ends = self.times.argmin(), self.times.argmax()
        return " to ".join(self.moment_of(int(row)) for row in ends)

    def take(self, rows: Ints) -> "History":
        dataset = self.dataset.take(rows, self.target.narrowed(rows))
        steps = self.steps[rows] - self.steps[rows].min()
        return History(dataset, dense_codes(self.series[rows]), steps, self.times[rows], self.clock)

    def name_of(self, row: int) -> str:
        """The name of the row's series."""
        keys = self.dataset.requested[list(self.dataset.columns_by_request["series"])]
        return ", ".join(keys.iloc[row].astype(object).fillna("(blank)"))

    def moment_of(self, row: int) -> str:
        if not self.clock.is_dated:
            return f"{self.times[row]:.10g}"
        unit, ticks = ("us", 1e6) if self.clock.length < 1 else ("s", 1)
        moment = pd.Timestamp(np.int64(round(self.times[row] * ticks)).astype(f"M8[{unit}]"))
        return str(moment.date() if self.clock.length >= DAY else moment).removesuffix(":00")


def history_of(table: TypedTable) -> History:
    dataset, columns = build_dataset(table), table.assignment.column_by_role
    name, keys = columns["time"], list(dataset.columns_by_request["series"])
    for taken in set(keys) & set(columns.values()):
        raise InputError(f"'{taken}' cannot be both --series and the {table.roles[taken]}.")
    kept = table.rows.positions.searchsorted(dataset.inputs.index)
    times, is_dated = read_times(table.columns[name], kept)
    times = local_or_uniform_times(times, table.columns[name], kept)
    series = series_codes(dataset.requested[keys])
    refuse_repeats(dataset, series, times, is_dated, name)
    clock, steps = find_clock(
        without_summer_shift(times) if is_dated else times, series, is_dated, name
    )
    history = History(dataset, series, steps, times, clock)
    if history.filled < LEAST_FILLED_SHARE:
        raise InputError(
            f"'{name}' moves by {clock.span(1)}, and under {LEAST_FILLED_SHARE:.0%} of those "
            "steps have a row. Sum or average the rows by a longer step, or correct any stray "
            f"date: they run from {history.extent}."
        )
    sample = _sampled(history, table.rows.options)
    warnings = (*sample.dataset.warnings, *_notices(history, sample, name))
    dataset = replace(sample.dataset, warnings=warnings, is_sample=sample is not history)
    return replace(sample, dataset=dataset)


def _sampled(history: History, options: Options) -> History:
    """The history cut to at most `options.row_cap` rows, by keeping a random sample of its series.

    Long series are first cut to their latest rows, so that `_FEWEST_SAMPLED_SERIES` of them fit, or
    all of them if there are fewer.
    """
    series, steps, cap = history.series, history.steps, options.row_cap
    if len(steps) <= cap:
        return history
    from_end = pd.Series(steps).groupby(series).rank(ascending=False, method="max").to_numpy()
    is_recent = from_end <= max(cap // min(series.max() + 1, _FEWEST_SAMPLED_SERIES), 1)
    order = np.random.default_rng(options.seed).permutation(series.max() + 1)
    chosen = order[np.bincount(series, is_recent)[order].cumsum() <= cap]
    return history.take(np.flatnonzero(is_recent & np.isin(series, chosen)))


def _notices(whole: History, sample: History, name: str) -> Iterator[Notice]:
    if twice := len(whole.steps) - len(np.unique(whole.timeline.slots)):
        message = (
            f"'{name}' repeats in {twice:,} of the rows, as when clocks go back. Each was "
            "forecast, and later forecasts saw the mean of the two."
        )
        yield Notice("clock_change", (name,), message)
    yield from _empty_step_notices(whole, name)
    if sample is not whole:
        kept, count = (int(each.series.max()) + 1 for each in (sample, whole))
        part = f"{kept:,} of the {count:,} series" if kept < count else "the latest steps"
        if kept < count and np.bincount(sample.series).max() < np.bincount(whole.series).min():
            part = f"the latest steps of {part}"
        message = (
            f"Used {part}: {len(sample.steps):,} of {len(whole.steps):,} rows. Errors are those of "
            f"this part. --max-rows changes its size{', and --seed which series' * (kept < count)}."
        )
        yield Notice("sampled", (), message)


def _empty_step_notices(history: History, name: str) -> Iterator[Notice]:
    """Yields up to two warnings about time steps that have no row, if such steps are common.

    One is for times that are closed every week, and one for all other gaps. `name` is the name of
    the time column.
    """
    clock, total = history.clock, len(history.timeline.steps)
    cycles = {season: steps for steps, season in clock.seasons.items() if season in ("day", "week")}
    week = cycles.get("week")
    closed = closed_step_count(history.series, history.steps, week) if week else 0
    if (share := closed / total) >= _GAPS_WORTH_A_WARNING:
        lengths = " and ".join(f"a {season} has {steps:,}" for season, steps in cycles.items())
        message = (
            f"The opening hours in '{name}' differ between weekdays or series, so {share:.0%} of "
            "the steps are always closed. They are not forecast, but --horizon and the seasons "
            f"count them: {lengths} steps."
        )
        yield Notice("opening_hours", (name,), message)
    if (empty := 1 - len(history.steps) / (total - closed)) >= _GAPS_WORTH_A_WARNING:
        advice = "If no row means zero, as in sales, add those rows."
        if np.diff(np.unique(history.steps)).max() > np.ptp(history.steps) / 2:
            advice = f"Correct any stray date: the times run from {history.extent}."
        message = (
            f"{empty:.0%} of the steps of {clock.span(1)} have no row, and were taken as "
            f"unknown. {advice}"
        )
        yield Notice("gaps", (name,), message)

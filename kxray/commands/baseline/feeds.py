"""A history's deliveries: recording them, adding to them, and saying when a table is one."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kxray.commands.baseline.recording import Recording
from kxray.commands.baseline.result import Alarm, FeedSummary, Replay
from kxray.commands.check.options import CheckOptions
from kxray.core import InputError, Notice, Options, listed
from kxray.data.dataset import RawTable
from kxray.drift.expectation import Scored
from kxray.drift.feed import verdict
from kxray.drift.feed.deliveries import Summariser
from kxray.drift.feed.links import Crossing
from kxray.drift.feed.periods import Periods, dated_periods, later_periods
from kxray.drift.power import FEWEST_ROWS, LEVEL
from kxray.drift.record import FEWEST_PERIODS, Baseline, Delivery, Feed
from kxray.drift.relations import Binned
from kxray.drift.snapshot import Snapshot, design_columns, take_snapshot
from kxray.stats.homogeneity import corrected_information, independence_p_value
from kxray.stats.rates import rate
from kxray.stats.sampling import Sampling

MOST_PERIODS = 800  # two years of days; older ones say little about tonight
_ENOUGH_PERIODS = 21
_MOST_SCORED = 100  # deliveries on which the model's expected scores are tried
_NOTABLE = 0.01  # nats between a column and the period


def checked_periods(periods: Periods, column: str) -> Periods:
    count, sizes = len(periods.names), periods.sizes
    if count < FEWEST_PERIODS:
        shorter = ", or a shorter --every" if periods.unit in ("day", "week", "month") else ""
        raise InputError(
            f"Too few periods: '{column}' has {count}, and it takes {FEWEST_PERIODS} to see how "
            f"deliveries vary. Give a longer history{shorter}; or leave out --period."
        )
    if np.median(sizes) < 10:
        raise InputError(
            f"The {count:,} periods of '{column}' have about {np.median(sizes):.0f} rows each, too "
            "few to describe. Name the column that tells deliveries apart, or a longer --every."
        )
    return periods


def with_feed(
    base: Baseline, recording: Recording, periods: Periods
) -> tuple[Baseline, list[Notice]]:
    column, kept = str(recording.options.period), _latest(periods, recording.snapshot)
    links, agreements = Crossing(recording.binned, kept).find_links(recording.options.seed)
    summariser = Summariser(recording.binned, kept, agreements)
    deliveries = _scored(summariser, base, recording.snapshot, recording.options)
    feed = Feed(column=column, unit=kept.unit, links=links, deliveries=tuple(deliveries))
    return base.model_copy(update={"feed": feed}), [*_left_out(periods, column), *_limits(feed)]


def updated(
    base: Baseline, table: RawTable, options: Options
) -> tuple[Baseline, tuple[str, ...], list[Notice]]:
    """With the table's deliveries, whose periods are returned too."""
    feed = base.feed
    assert feed
    needed = (*(profile.name for profile in base.columns), *design_columns(options).values())
    if missing := [name for name in needed if name not in table.frame]:
        raise InputError(
            f"The table lacks {listed(missing)}. If that is to last, make the baseline again."
        )
    if not (
        feed.column in table.frame and (periods := later_periods(table, feed)) and periods.names
    ):
        raise InputError(
            f"--update needs '{feed.column}' as the history had it, to place the deliveries."
        )
    snapshot = take_snapshot(table, {name: p.read_as for name, p in base.profiles.items()}, options)
    binned = Binned(base.profiles, base.target_name, snapshot.frame, snapshot.design)
    kept = _latest(periods, snapshot)
    agreements = Crossing(binned, kept).agreements(feed.links)
    added = _scored(Summariser(binned, kept, agreements), base, snapshot, options)
    by_time = {each.time: each for each in (*feed.deliveries, *added)}
    deliveries = tuple(by_time[time] for time in sorted(by_time)[-MOST_PERIODS:])
    notices = list(_left_out(periods, feed.column))
    if again := [each.period for each in feed.deliveries if each.period in periods.names]:
        message = f"The baseline had {listed(again)} already, which this table replaces."
        notices.append(Notice("replaced_periods", (feed.column,), message))
    longer = feed.model_copy(update={"deliveries": deliveries})
    return base.model_copy(update={"feed": longer}), kept.names, notices


def summary(feed: Feed, added: tuple[str, ...] | None) -> FeedSummary:
    first, last = feed.deliveries[0].period, feed.deliveries[-1].period
    rows = round(np.median([each.rows for each in feed.deliveries]))
    return FeedSummary(feed.column, feed.unit, len(feed.deliveries), first, last, rows, added)


def replayed(base: Baseline, feed: Feed, confidence: float) -> Replay | None:
    if not (found := verdict.replay(base, feed, CheckOptions.tolerance)):
        return None
    firsts = {period: findings[0] for period, findings in found.items() if findings}
    alarms = tuple(Alarm(period, f.code, f.columns, f.message) for period, f in firsts.items())
    failed = np.array([period in firsts for period in found])
    share = rate(failed, Sampling(len(found), confidence=confidence))
    assert share
    return Replay(len(found), len(alarms), share, alarms)


def period_hint(recording: Recording) -> Iterator[Notice]:
    """For a table without --period, whose days differ by more than samples of it would."""
    table = recording.binned
    for name in (name for name, p in table.profiles.items() if p.kind == "datetime"):
        spans = (dated_periods(table.frame[name], unit) for unit in ("day", "week", "month"))
        periods = next(filter(_could_be_deliveries, spans), None)
        if periods and (differing := _differing(table, periods)):
            unit = periods.unit
            option = f"--period {name}" + f" --every {unit}" * (unit != "day")
            message = (
                f"The {unit}s of '{name}' differ by more than chance, most in "
                f"{listed(differing[:3])}, so a healthy {unit} may well fail `check`. If each is a "
                f"delivery, add {option}."
            )
            yield Notice("periods_differ", (name,), message)
            return


def _could_be_deliveries(periods: Periods) -> bool:
    return bool(len(periods.names) >= FEWEST_PERIODS and np.median(periods.sizes) >= FEWEST_ROWS)


def _differing(table: Binned, periods: Periods) -> list[str]:
    sizes = {}
    for name, profile in table.profiles.items():
        if profile.kind in ("numeric", "categorical") and not profile.ascending:
            shape = len(periods.names), len(profile.counts)
            counts = table.design.tally(periods.codes, table.codes[name], shape).effective
            if independence_p_value(counts) < LEVEL / len(table.profiles):
                sizes[name] = corrected_information(counts)
    return sorted((name for name in sizes if sizes[name] > _NOTABLE), key=lambda name: -sizes[name])


def _latest(periods: Periods, snapshot: Snapshot) -> Periods:
    """The periods that are kept, with a code for each of the snapshot's rows."""
    old = max(len(periods.names) - MOST_PERIODS, 0)
    codes = np.maximum(periods.codes[snapshot.dataset.inputs.index] - old, -1)
    return replace(periods, names=periods.names[old:], times=periods.times[old:], codes=codes)


def _scored(
    summariser: Summariser, base: Baseline, snapshot: Snapshot, options: Options
) -> list[Delivery]:
    """The deliveries, the latest of them with how far the model's expected scores were off."""
    deliveries = list(summariser.deliveries())
    if not base.model:
        return deliveries
    whole = Scored.of(base.model, base.profiles, snapshot, options)
    rows = [each for each in summariser.periods.rows() if len(each)]
    for at in range(len(deliveries))[-_MOST_SCORED:]:
        if labelled := whole.take(rows[at]).usable(labelled=True):
            hoped, real = labelled.expected(), labelled.realised()
            errors = {n: float(f"{real[n].value - hoped[n].value:.3g}") for n in real if n in hoped}
            deliveries[at] = deliveries[at].model_copy(update={"errors": errors})
    return deliveries


def _left_out(periods: Periods, column: str) -> Iterator[Notice]:
    if blank := np.count_nonzero(periods.codes < 0):
        yield Notice(
            "blank_time",
            (column,),
            f"{blank:,} rows are in no delivery, since '{column}' is blank there.",
        )
    if len(periods.names) > MOST_PERIODS:
        message = f"Kept the latest {MOST_PERIODS} of the {len(periods.names):,} periods."
        yield Notice("sampled", (column,), message)


def _limits(feed: Feed) -> Iterator[Notice]:
    if (count := len(feed.deliveries)) < _ENOUGH_PERIODS:
        message = (
            f"With only {count} periods the limits are wide, so small faults will pass. They "
            "narrow as you add deliveries with --update."
        )
        yield Notice("few_periods", (feed.column,), message)
    if (rows := summary(feed, None).rows) < FEWEST_ROWS:
        message = f"With about {rows} rows a delivery, only gross faults show. See --every."
        yield Notice("few_rows", (feed.column,), message)

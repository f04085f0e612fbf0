"""Records a feed's deliveries, adds to them, and suggests --period for a table that is a feed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from kxray.commands.baseline.builder import BaselineBuilder
from kxray.commands.baseline.result import Alarm, FeedSummary, Replay
from kxray.commands.check.options import CheckOptions
from kxray.core import InputError, Notice, Options, listed
from kxray.data.dataset import RawTable
from kxray.monitor.expected_scores import ScoredRows
from kxray.monitor.feed import verdict
from kxray.monitor.feed.deliveries import DeliverySummariser
from kxray.monitor.feed.links import PairCounts
from kxray.monitor.feed.periods import Periods, dated_periods, later_periods
from kxray.monitor.power import POWER
from kxray.monitor.record import FEWEST_PERIODS, Baseline, Delivery, Feed
from kxray.monitor.relations import BinnedTable
from kxray.monitor.table import MonitoredTable, design_columns, monitored_table
from kxray.stats.homogeneity import corrected_information, independence_p_value
from kxray.stats.rates import rate
from kxray.stats.sampling import Sampling


@dataclass(frozen=True)
class FeedConstants:
    """Limits and thresholds for a history of deliveries, chosen by judgement."""

    most_periods: int = 800  # two years of days; older ones say little about the next
    enough_periods: int = 21  # fewer get a warning that the limits are wide
    most_scored: int = 100  # deliveries on which the model's expected scores are backtested
    notable_information: float = 0.01  # nats between a column and the period


FEEDS = FeedConstants()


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
    base: Baseline, builder: BaselineBuilder, periods: Periods
) -> tuple[Baseline, list[Notice]]:
    column, kept = str(builder.options.period), _latest(periods, builder.monitored)
    links, agreements = PairCounts(builder.binned, kept).find_links(builder.options.seed)
    summariser = DeliverySummariser(builder.binned, kept, agreements)
    deliveries = _with_score_errors(summariser, base, builder.monitored, builder.options)
    feed = Feed(column=column, unit=kept.unit, links=links, deliveries=tuple(deliveries))
    warnings = [*_left_out_warnings(periods, column), *_short_history_warnings(feed)]
    return base.model_copy(update={"feed": feed}), warnings


def updated(
    base: Baseline, table: RawTable, options: Options
) -> tuple[Baseline, tuple[str, ...], list[Notice]]:
    """The baseline with the table's deliveries added, the names of those, and any warnings."""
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
    kinds = {name: profile.read_as for name, profile in base.profiles.items()}
    monitored = monitored_table(table, kinds, options)
    binned = monitored.binned(base.profiles, base.target_name)
    kept = _latest(periods, monitored)
    agreements = PairCounts(binned, kept).agreements(feed.links)
    summariser = DeliverySummariser(binned, kept, agreements)
    added = _with_score_errors(summariser, base, monitored, options)
    by_time = {delivery.time: delivery for delivery in (*feed.deliveries, *added)}
    deliveries = tuple(by_time[time] for time in sorted(by_time)[-FEEDS.most_periods :])
    notices = list(_left_out_warnings(periods, feed.column))
    if replaced := [past.period for past in feed.deliveries if past.period in periods.names]:
        message = f"The baseline had {listed(replaced)} already, which this table replaces."
        notices.append(Notice("replaced_periods", (feed.column,), message))
    longer = feed.model_copy(update={"deliveries": deliveries})
    return base.model_copy(update={"feed": longer}), kept.names, notices


def summary(feed: Feed, added: tuple[str, ...] | None) -> FeedSummary:
    first, last = feed.deliveries[0].period, feed.deliveries[-1].period
    rows = round(np.median([delivery.rows for delivery in feed.deliveries]))
    return FeedSummary(feed.column, feed.unit, len(feed.deliveries), first, last, rows, added)


def replayed(base: Baseline, feed: Feed, confidence: float) -> Replay | None:
    if not (by_period := verdict.replay(base, feed, CheckOptions.tolerance)):
        return None
    firsts = {period: findings[0] for period, findings in by_period.items() if findings}
    alarms = tuple(Alarm(period, f.code, f.columns, f.message) for period, f in firsts.items())
    failed = np.array([period in firsts for period in by_period])
    share = rate(failed, Sampling(len(by_period), confidence=confidence))
    assert share
    return Replay(len(by_period), len(alarms), share, alarms)


def period_hint(builder: BaselineBuilder) -> Iterator[Notice]:
    """A suggestion of --period, if the table's dates differ by more than sampling error."""
    table = builder.binned
    for name in (name for name, p in table.profiles.items() if p.kind == "datetime"):
        spans = (dated_periods(table.frame[name], unit) for unit in ("day", "week", "month"))
        periods = next(filter(_could_be_deliveries, spans), None)
        if periods and (differing := _columns_that_vary_by_period(table, periods)):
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
    sizes = periods.sizes
    return bool(len(sizes) >= FEWEST_PERIODS and np.median(sizes) >= POWER.fewest_rows)


def _columns_that_vary_by_period(table: BinnedTable, periods: Periods) -> list[str]:
    sizes = {}
    for name, profile in table.profiles.items():
        if profile.kind in ("numeric", "categorical") and not profile.ascending:
            shape = len(periods.names), len(profile.counts)
            counts = table.design.tally(periods.codes, table.codes[name], shape).effective
            if independence_p_value(counts) < POWER.alpha / len(table.profiles):
                sizes[name] = corrected_information(counts)
    notable = (name for name in sizes if sizes[name] > FEEDS.notable_information)
    return sorted(notable, key=lambda name: -sizes[name])


def _latest(periods: Periods, monitored: MonitoredTable) -> Periods:
    """The most recent periods, with each monitored row's period index (-1 if it is in none)."""
    old = max(len(periods.names) - FEEDS.most_periods, 0)
    codes = np.maximum(periods.codes[monitored.dataset.inputs.index] - old, -1)
    return replace(periods, names=periods.names[old:], times=periods.times[old:], codes=codes)


def _with_score_errors(
    summariser: DeliverySummariser, base: Baseline, monitored: MonitoredTable, options: Options
) -> list[Delivery]:
    """The deliveries, the latest of them with the model's realised minus expected scores."""
    deliveries = list(summariser.deliveries())
    if not base.model:
        return deliveries
    scored = ScoredRows.of(base.model, base.profiles, monitored, options)
    rows = [positions for positions in summariser.periods.rows() if len(positions)]
    for at in range(len(deliveries))[-FEEDS.most_scored :]:
        if labelled := scored.take(rows[at]).usable(labelled=True):
            expected, realised = labelled.expected(), labelled.realised()
            errors = {
                n: float(f"{realised[n].value - expected[n].value:.3g}")
                for n in realised
                if n in expected
            }
            deliveries[at] = deliveries[at].model_copy(update={"errors": errors})
    return deliveries


def _left_out_warnings(periods: Periods, column: str) -> Iterator[Notice]:
    if blank := np.count_nonzero(periods.codes < 0):
        message = f"{blank:,} rows are in no delivery, since '{column}' is blank there."
        yield Notice("blank_time", (column,), message)
    if len(periods.names) > FEEDS.most_periods:
        message = f"Kept the latest {FEEDS.most_periods} of the {len(periods.names):,} periods."
        yield Notice("sampled", (column,), message)


def _short_history_warnings(feed: Feed) -> Iterator[Notice]:
    if (count := len(feed.deliveries)) < FEEDS.enough_periods:
        message = (
            f"With only {count} periods the limits are wide, so small faults will pass. They "
            "narrow as you add deliveries with --update."
        )
        yield Notice("few_periods", (feed.column,), message)
    if (rows := summary(feed, None).rows) < POWER.fewest_rows:
        message = f"With about {rows} rows a delivery, only gross faults show. See --every."
        yield Notice("few_rows", (feed.column,), message)

"""Records a feed's deliveries, and suggests --period for a table that is a feed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kxray.commands.baseline.builder import BaselineBuilder
from kxray.commands.baseline.result import Alarm, FeedSummary, Replay
from kxray.core import Bools, InputError, Notice, Options, did_you_mean, listed
from kxray.core.shell import shell_word
from kxray.data.dataset import RawTable
from kxray.io.cells.labels import find_label
from kxray.io.formats.dated_files import DatedFilesReader
from kxray.io.formats.reader import Reader
from kxray.monitor.expected_scores import ScoredRows
from kxray.monitor.feed.links import PairCounts
from kxray.monitor.feed.periods import Periods, dated_periods, first_periods
from kxray.monitor.feed.regular_labels import regular_labels
from kxray.monitor.feed.strays import stray_in_history
from kxray.monitor.power import POWER
from kxray.monitor.profiles import common_values
from kxray.monitor.record import FEWEST_PERIODS, Baseline, Delivery, Feed
from kxray.monitor.relations import BinnedTable
from kxray.monitor.rules.table import replay
from kxray.monitor.summaries import DeliverySummariser
from kxray.monitor.table import MonitoredTable
from kxray.reporting.wording import counted
from kxray.stats.homogeneity import corrected_information, independence_p_value
from kxray.stats.rates import rate
from kxray.stats.sampling import Sampling


@dataclass(frozen=True)
class FeedConstants:
    """Limits and thresholds for a history of deliveries, chosen by judgement."""

    most_periods: int = 800  # two years of days; older ones say little about the next
    enough_periods: int = 21  # fewer get a warning that the limits are wide
    most_scored: int = 100  # deliveries on which the model's expected scores are backtested
    replayed_on_update: int = 10  # the latest deliveries, so that a night's work stays bounded
    notable_information: float = 0.01  # nats between a column and the period


FEEDS = FeedConstants()


def history_periods(
    table: RawTable, options: Options, forget: Sequence[str]
) -> tuple[Periods, list[Notice]]:
    """The periods of a new baseline's table, and warnings about the rows that are left out."""
    column = str(options.period)
    periods = first_periods(table, column, options.every)
    is_forgotten = np.isin(periods.names, named_periods(forget, periods.names, "The table"))
    is_stray = stray_in_history(periods.times, periods.sizes, periods.unit) & ~is_forgotten
    kept = periods.without(is_stray | is_forgotten)
    _refuse_too_little(kept, column)
    return kept, [*left_out_warnings(periods, is_stray, column)]


def named_periods(typed: Sequence[str], names: Sequence[str], holder: str) -> list[str]:
    """The period in `names` that each word `typed` after --forget refers to, without repeats.

    A word that matches none raises `InputError`. `holder` is that message's name for the table or
    file that has the periods.
    """
    found = []
    for word in typed:
        date, at = _padded_date(word), find_label(word, names)
        if (at := find_label(date, names) if at is None and date else at) is None:
            # A date that is spelled alike is another day, and must not be suggested for removal.
            ends = f"Its periods run from {names[0]} to {names[-1]}." if names else ""
            hint = ends if date else did_you_mean(word, names)
            raise InputError(f"--forget: {holder} has no period '{date or word}'. {hint}")
        found.append(names[at])
    return [*dict.fromkeys(found)]


def _padded_date(word: str) -> str | None:
    """A date such as 2025-3-2, 2025/03/02 or 20250302 in the form 2025-03-02, or else None."""
    separated = re.fullmatch(r"(\d{4})[-/._](\d\d?)(?:[-/._](\d\d?))?", word)
    match = separated or re.fullmatch(r"(\d{4})(\d\d)(\d\d)", word)
    return "-".join(part.zfill(2) for part in match.groups() if part) if match else None


def _refuse_too_little(periods: Periods, column: str) -> None:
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


def with_feed(
    base: Baseline, builder: BaselineBuilder, periods: Periods, reader: Reader
) -> tuple[Baseline, list[Notice]]:
    """The baseline with each delivery's statistics, and warnings if they are few or small."""
    column, kept = str(builder.options.period), latest(periods, builder.monitored)
    if periods.unit == "label":
        builder.policy.refuse_personal(column, periods.names, "--period", "Name another column")
    links, agreements = PairCounts(builder.binned, kept).find_links(builder.options.seed)
    frame, profiles = builder.monitored.frame, {}
    for name, profile in base.profiles.items():
        labels = regular_labels(profile, frame[name], kept, builder.policy)
        values = profile.common_values and common_values(
            frame[name], builder.policy.may_store, len(periods.names)
        )
        recurring = {"regular_labels": labels, "common_values": values}
        profiles[name] = profile.model_copy(update=recurring)
    binned = builder.monitored.binned(profiles, base.target_name)
    summariser = DeliverySummariser(binned, kept, agreements)
    deliveries = with_score_errors(summariser, base, builder.monitored, builder.options)
    feed = Feed(
        column=column,
        unit=kept.unit,
        links=links,
        deliveries=tuple(deliveries),
        file_dates=reader.order if isinstance(reader, DatedFilesReader) else None,
    )
    target = profiles[base.target.name] if base.target else None
    columns = tuple(profiles[profile.name] for profile in base.columns)
    base = base.revised(feed=feed, target=target, columns=columns)
    base = base.with_deliveries(without_absent_columns(deliveries, feed, reader))
    return base, [*_short_history_warnings(feed)]


def without_absent_columns(
    deliveries: list[Delivery], feed: Feed, reader: Reader
) -> list[Delivery]:
    """The deliveries without the statistics of columns that their own files lacked.

    When files with different columns are read together, such columns appear as blank.
    """
    if not isinstance(reader, DatedFilesReader) or feed.unit in ("number", "label"):
        return deliveries
    dates, names = zip(*reader.names_by_date(), strict=True)
    files = dated_periods(pd.Series(np.array(dates, "datetime64[s]")), feed.unit)
    lacking = {period: set(reader.names) for period in files.names}
    for code, present in zip(files.codes, names, strict=True):
        lacking[files.names[code]] -= {*present}
    return [d.without_columns(lacking[d.period], feed.links) for d in deliveries]


def summary(
    feed: Feed, added: tuple[str, ...] | None = None, forgotten: tuple[str, ...] | None = None
) -> FeedSummary:
    first, last = feed.deliveries[0].period, feed.deliveries[-1].period
    count, rows = len(feed.deliveries), round(np.median([d.rows for d in feed.deliveries]))
    return FeedSummary(feed.column, feed.unit, count, first, last, rows, added, forgotten)


def replayed(base: Baseline, feed: Feed, confidence: float, latest: int) -> Replay | None:
    """The alarms and alarm rate in a backtest of the `latest` deliveries; None if too few."""
    if not (by_period := replay(base, feed, latest)):
        return None
    firsts = {period: findings[0] for period, findings in by_period.items() if findings}
    alarms = tuple(Alarm(period, f.code, f.columns, f.message) for period, f in firsts.items())
    failed = np.array([period in firsts for period in by_period])
    share = rate(failed, Sampling(len(by_period), confidence=confidence))
    assert share
    return Replay(len(by_period), len(alarms), share, alarms)


def period_hint(builder: BaselineBuilder) -> Iterator[Notice]:
    """A warning that suggests --period, if the table's days, weeks or months differ notably."""
    table = builder.binned
    for name in (name for name, p in table.profiles.items() if p.read_as == "datetime"):
        spans = (dated_periods(table.frame[name], unit) for unit in ("day", "week", "month"))
        periods = next(filter(_could_be_deliveries, spans), None)
        if periods and (differing := _columns_that_vary_by_period(table, periods)):
            unit = periods.unit
            option = f"--period {shell_word(name, bare_if_plain=True)}"
            option += f" --every {unit}" * (unit != "day")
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


def latest(periods: Periods, monitored: MonitoredTable) -> Periods:
    """The last `FEEDS.most_periods` periods, with a period code for each row of `monitored`.

    Rows of older periods get the code -1.
    """
    old = max(len(periods.names) - FEEDS.most_periods, 0)
    codes = np.maximum(periods.codes[monitored.dataset.inputs.index] - old, -1)
    return replace(periods, names=periods.names[old:], times=periods.times[old:], codes=codes)


def with_score_errors(
    summariser: DeliverySummariser, base: Baseline, monitored: MonitoredTable, options: Options
) -> list[Delivery]:
    """Each delivery's statistics, with the monitored model's `errors` added to the recent ones.

    For each metric, the error is the score measured on the delivery's labelled rows minus the score
    that was expected for them without using the labels.
    """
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


def left_out_warnings(periods: Periods, is_stray: Bools, column: str) -> Iterator[Notice]:
    """Yields warnings about the rows that are left out of the stored history.

    These are rows of late or misdated periods (`is_stray`), rows whose period `column` is blank or
    invalid, and rows of periods older than the latest `FEEDS.most_periods`.
    """
    if is_stray.any():
        names = [periods.names[at] for at in np.flatnonzero(is_stray)]
        message = (
            f"Left {counted(int(periods.sizes[is_stray].sum()), 'row')} out of the history, as "
            f"late or misdated: '{column}' is {listed(names, most=3)} there."
        )
        yield Notice("stray_rows", (column,), message)
    if blank := np.count_nonzero(periods.codes < 0):
        message = f"Left {blank:,} rows out of the history, since '{column}' is blank or invalid."
        yield Notice("blank_time", (column,), message)
    if (count := np.count_nonzero(~is_stray)) > FEEDS.most_periods:
        message = f"Kept the latest {FEEDS.most_periods} of the {count:,} periods."
        yield Notice("sampled", (column,), message)


def _short_history_warnings(feed: Feed) -> Iterator[Notice]:
    if (count := len(feed.deliveries)) < FEEDS.enough_periods:
        message = (
            f"With only {count} periods the limits are wide, so small faults will pass. They "
            "narrow as you add deliveries with --update."
        )
        yield Notice("few_periods", (feed.column,), message)
    if (rows := summary(feed).rows) < POWER.fewest_rows:
        message = (
            f"With about {rows} rows a delivery, only large faults can be detected. A longer "
            "--every makes larger deliveries."
        )
        yield Notice("few_rows", (feed.column,), message)

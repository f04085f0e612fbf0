"""Places a checked table in its feed's history, as the next delivery."""

import numpy as np

from kxray.core import InputError
from kxray.monitor.checked_table import CheckedTable
from kxray.monitor.feed.history import FeedHistory, HistoryComparison
from kxray.monitor.feed.keyed_numbers import KeyChanges, KeyedNumbers, KeyedRows
from kxray.monitor.feed.links import PairCounts
from kxray.monitor.feed.periods import Periods, later_periods
from kxray.monitor.feed.strays import STRAYS, is_far_ahead
from kxray.monitor.record import Delivery, Feed
from kxray.monitor.summaries import DeliverySummariser


def as_next_delivery(checked: CheckedTable, feed: Feed) -> HistoryComparison:
    """The comparison of the checked table, as one more delivery, with the feed's history.

    It raises `InputError` if the table spans several periods.
    """
    name, time, forecast_time = "", 0.0, None
    if placed := _periods(checked, feed):
        is_ahead = is_far_ahead(placed.times, feed, is_to_be_added=checked.is_to_be_added)
        if not is_ahead.all():
            _refuse_several(placed.without(is_ahead), feed)
        main = placed.sizes.argmax()
        name, time = placed.names[main], float(placed.times[main])
        forecast_time = None if is_ahead[main] else time
    # Without its period, a delivery's other dates have nothing to count from.
    codes = np.zeros(len(checked.monitored.frame), int)
    whole = Periods(placed.unit if placed else "label", (name,), np.array([time]), codes)
    table = checked.monitored.binned(checked.base.profiles, checked.target)
    agreements = PairCounts(table, whole).agreements(feed.links)
    (delivery,) = DeliverySummariser(table, whole, agreements).deliveries()
    delivery = _scaled_to_whole_table(delivery, checked) if checked.is_sample else delivery
    is_new = not placed or time > feed.deliveries[-1].time
    if changes := _key_changes(checked, feed) if is_new else None:
        delivery = changes.recorded_in(delivery)
    return HistoryComparison(
        base=checked.base,
        checked=checked,
        history=FeedHistory(checked.base, feed, (*feed.deliveries, delivery)),
        at=len(feed.deliveries),
        time=forecast_time,
        placed=placed,
        key_changes=changes,
    )


def _key_changes(checked: CheckedTable, feed: Feed) -> KeyChanges | None:
    """The per-key changes since the last delivery, or None if either side's keys are unknown."""
    if not (last := feed.last_values) or last.period != feed.deliveries[-1].period:
        return None
    if not (rows := KeyedRows.of(checked.base, checked.scan, checked.table)):
        return None
    return KeyChanges(KeyedNumbers.restored(last), rows.delivery(np.arange(len(rows.hashes))), rows)


def _periods(checked: CheckedTable, feed: Feed) -> Periods | None:
    """The period, such as the day, that each row of the checked table belongs to.

    It is None if the feed's period column is absent, is skipped, or has no usable values.
    """
    if feed.column in checked.skipped or feed.column not in checked.table.frame:
        return None
    periods = later_periods(checked.table, feed)
    return periods if periods and periods.names else None


def _refuse_several(periods: Periods, feed: Feed) -> None:
    if periods.sizes.max() < (1 - STRAYS.other_period_share) * periods.sizes.sum():
        unit = f"{periods.unit}s" if feed.is_dated else "periods"
        raise InputError(
            f"This table spans {len(periods.names):,} {unit} of '{feed.column}', from "
            f"{periods.names[0]} to {periods.names[-1]}, and `check` takes one delivery. Pick "
            "one with --where, or make the baseline with a longer --every."
        )


def _scaled_to_whole_table(sample: Delivery, checked: CheckedTable) -> Delivery:
    """A sample's statistics with the row count scaled up to the whole table, and no sums."""
    # The history left out rows without weight too.
    rows = round(sample.rows * checked.table.matching / len(checked.table.frame))
    columns = {n: s.model_copy(update={"total": None}) for n, s in sample.columns.items()}
    return sample.model_copy(update={"rows": rows, "columns": columns})

"""Adds deliveries to a feed's baseline."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kxray.commands.baseline import feeds
from kxray.commands.baseline.new_columns import ColumnIntake
from kxray.commands.baseline.stored_rules import broken_rule_warnings
from kxray.core import InputError, Notice, Options, listed
from kxray.core.shell import shell_word
from kxray.data.dataset import RawTable
from kxray.monitor.feed import last_values
from kxray.monitor.feed.keyed_numbers import tracked_key
from kxray.monitor.feed.links import PairCounts
from kxray.monitor.feed.periods import Periods, later_periods
from kxray.monitor.feed.strays import ends_after_gap, is_far, stray_in_update
from kxray.monitor.misplaced import MisplacedValues
from kxray.monitor.privacy import StoragePolicy, without_personal_values
from kxray.monitor.record import PERIODS_WITH_REGULAR_COUNTS, Baseline, Delivery, Feed
from kxray.monitor.rule_scan import RuleScan
from kxray.monitor.summaries import DeliverySummariser
from kxray.monitor.table import design_columns, monitored_table

_IF_INTENDED = "If that is intended, pass --update with --replace."


@dataclass(frozen=True)
class Update:
    """A revised baseline, with the periods that were added to it."""

    base: Baseline
    added: tuple[str, ...]
    warnings: tuple[Notice, ...]


@dataclass(frozen=True)
class LaterDeliveries:
    """A table of one or more deliveries that are to be added to a feed's baseline.

    If `only` is set, just that period is added. If `trusted`, periods are added even if their
    dates, sizes or columns do not fit the history; only those much smaller than the table's largest
    can still be left out. No statistics are stored for the `skipped` columns, though `check` still
    requires them in later tables.
    """

    table: RawTable
    scan: RuleScan
    options: Options
    policy: StoragePolicy
    only: str | None = None
    trusted: bool = False
    skipped: frozenset[str] = frozenset()

    def added_to(self, base: Baseline) -> Update:
        assert base.feed
        stored, (periods, warnings) = base.feed, self._periods(base.feed)
        if stored.unit == "label":
            self.policy.refuse_personal(stored.column, periods.names, "--period", "Use dates")
        base, of_privacy = without_personal_values(base, self.policy)
        warnings += [*of_privacy, *broken_rule_warnings(self.scan, periods.codes)]
        if stored.last_values and any(map(self.policy.stated.get, tracked_key(base))):
            base, of_key = last_values.with_key_history_reset(
                base, self.policy
            )  # it is now private
            warnings += of_key
        found = MisplacedValues(base, self.table, self.policy).columns_by_delivery(
            [*periods.rows()]
        )
        misplaced = dict(zip(periods.names, found, strict=True))
        suspects, new_names = set[str]().union(*found), dict[str, str]()
        warnings += _misplaced_warnings(sorted(suspects))
        # An earlier period that is sent again says nothing about the columns to come.
        if periods.times[-1] >= stored.deliveries[-1].time:
            skipped = self.skipped | suspects
            intake = ColumnIntake(self.table, periods, self.options, self.policy, skipped)
            base, of_labels = intake.with_new_labels(base)
            new_names = intake.new_names(base)
            base, of_columns = intake.with_new_columns(base, new_names)
            base = intake.with_new_regular_labels(base)
            warnings += [*of_labels, *of_columns]
        self._refuse_another_table(base, periods)
        added = [
            _withholding(delivery, self.skipped | misplaced[delivery.period], base)
            for delivery in self._deliveries(base, periods)
        ]
        added[:1] = (d.model_copy(update={"renamed": (*new_names.items(),)}) for d in added[:1])
        longer = _with_added(base, added)
        longer = last_values.with_key_changes(longer, self.scan, self.table, periods)
        names = tuple(delivery.period for delivery in added)
        if replaced := [past.period for past in stored.deliveries if past.period in names]:
            message = f"The baseline had {listed(replaced)} already, which this table replaces."
            warnings.append(Notice("replaced_periods", (stored.column,), message))
        warnings += _gap_warnings(stored, longer)
        return Update(longer, names, (*warnings, *self._lost_column_warnings(base, longer)))

    def _periods(self, feed: Feed) -> tuple[Periods, list[Notice]]:
        """The periods to add, and warnings about the rows that are left out."""
        table = self.table
        if not (
            feed.column in table.frame and (periods := later_periods(table, feed)) and periods.names
        ):
            needed = "a file with a date in its name" if feed.file_dates else f"'{feed.column}'"
            raise InputError(
                f"Cannot tell which period these rows belong to. The baseline needs {needed}, in "
                "the same form as in the history."
            )
        is_stray = stray_in_update(periods, feed, trusted=self.trusted)
        if self.only:
            is_stray |= np.array(periods.names) != self.only
        if is_stray[main := int(periods.sizes.argmax())] and is_stray.all():
            raise InputError(f"Nothing was added: {_why_stray(periods, main, feed)} {_IF_INTENDED}")
        warnings = [*feeds.left_out_warnings(periods, is_stray, feed.column)]
        return periods.without(is_stray), warnings

    def _refuse_another_table(self, base: Baseline, periods: Periods) -> None:
        assert base.feed
        frame = self.table.frame
        if missing := [name for name in design_columns(self.options).values() if name not in frame]:
            raise InputError(
                f"The table lacks {listed(missing)}. If that is to last, make the baseline again."
            )
        # Columns that were only just taken in are in no delivery, and so are not expected.
        expected = [profile.name for profile in base.expected_columns]
        missing = [name for name in expected if name not in frame and name not in self.skipped]
        is_resent = {*periods.names} <= {delivery.period for delivery in base.feed.deliveries}
        if 2 * len(missing) > len(expected) and not (self.trusted or is_resent):
            raise InputError(
                f"The table lacks {listed(missing)}, and may belong to another feed. {_IF_INTENDED}"
            )

    def _deliveries(self, base: Baseline, periods: Periods) -> list[Delivery]:
        assert base.feed
        kinds = {name: profile.read_as for name, profile in base.profiles.items()}
        monitored = monitored_table(self.table, kinds, self.options)
        binned = monitored.binned(base.profiles, base.target_name)
        kept = feeds.latest(periods, monitored)
        agreements = PairCounts(binned, kept).agreements(base.feed.links)
        summariser = DeliverySummariser(binned, kept, agreements)
        deliveries = feeds.with_score_errors(summariser, base, monitored, self.options)
        return feeds.without_absent_columns(deliveries, base.feed, self.scan.source.reader)

    def _lost_column_warnings(self, before: Baseline, after: Baseline) -> Iterator[Notice]:
        present = {profile.name for profile in after.latest_columns}
        if lost := tuple(p.name for p in before.expected_columns if p.name not in present):
            message = (
                f"The latest delivery lacks {listed(lost)}, or has another type there. `check` no "
                "longer requires such a column, but its history is kept in case it returns."
            )
            yield Notice("dropped_column", lost, message)


def _withholding(delivery: Delivery, names: frozenset[str], base: Baseline) -> Delivery:
    """A copy of the delivery with these columns marked as skipped and their statistics removed."""
    assert base.feed
    skipped = tuple(name for name in base.profiles if name in names)
    changes: dict[str, object] = {"skipped": skipped}
    if not names.isdisjoint({base.target_name, *base.model_columns}):
        changes["errors"] = {}
    return delivery.without_columns(skipped, base.feed.links).model_copy(update=changes)


def _misplaced_warnings(names: Sequence[str]) -> Iterator[Notice]:
    if names:
        message = (
            f"Some cells of {listed(names)} look personal, as if columns were mixed up, so that "
            "delivery's statistics of them were not stored. To store them, update with --public."
        )
        yield Notice("personal", tuple(names), message)


def _gap_warnings(before: Feed, after: Baseline) -> Iterator[Notice]:
    assert after.feed
    previous, last = after.feed.deliveries[-2:]
    if last.time > before.deliveries[-1].time and ends_after_gap(after.feed):
        message = (
            f"The history has no delivery between {previous.period} and {last.period}. If that "
            f"date is a mistake, remove it with `baseline --forget {shell_word(last.period)}`."
        )
        yield Notice("skipped_periods", (before.column,), message)


def _with_added(base: Baseline, added: Sequence[Delivery]) -> Baseline:
    assert base.feed
    by_time = {delivery.time: delivery for delivery in base.feed.deliveries}
    for new in added:
        by_time[new.time] = _resent(by_time[new.time], new, base) if new.time in by_time else new
    times = sorted(by_time)[-feeds.FEEDS.most_periods :]
    deliveries = [by_time[time] for time in times]
    older = slice(-PERIODS_WITH_REGULAR_COUNTS)
    deliveries[older] = map(_without_regular_counts, deliveries[older])
    return base.with_deliveries(deliveries)


def _without_regular_counts(delivery: Delivery) -> Delivery:
    counted = (item for item in delivery.columns.items() if item[1].regular_counts is not None)
    cleared = {name: past.model_copy(update={"regular_counts": None}) for name, past in counted}
    return (
        delivery.model_copy(update={"columns": delivery.columns | cleared}) if cleared else delivery
    )


def _resent(old: Delivery, new: Delivery, base: Baseline) -> Delivery:
    """The `new` version of a delivery, with the `old` statistics of any columns that it lacks."""
    new = last_values.with_unchanged_key_statistics(old, new)
    skipped = {*new.skipped, *(name for name in old.skipped if name not in new.columns)}
    notes = {"renamed": old.renamed + new.renamed, "skipped": tuple(sorted(skipped))}
    new = new.model_copy(update=notes)
    if not (new.columns and (lacking := old.columns.keys() - new.columns.keys())):
        return new
    links = (was if now is None else now for was, now in zip(old.links, new.links, strict=False))
    whole = new if lacking == {base.target_name} else old
    kept = {
        "columns": old.columns | new.columns,
        "links": tuple(links) or new.links,
        "errors": old.errors | new.errors,
        "repeated": whole.repeated,
        "multiplicity": whole.multiplicity,
    }
    return new.model_copy(update=kept)


def _why_stray(periods: Periods, at: int, feed: Feed) -> str:
    name, rows = periods.names[at], periods.sizes[at]
    if stored := next((d for d in feed.deliveries if d.period == name), None):
        return f"{name} has {stored.rows:,} rows in the baseline, and only {rows:,} in this table."
    if is_far(periods.times[at : at + 1], feed)[0]:
        first, last = feed.deliveries[0].period, feed.deliveries[-1].period
        return f"{name} is in the future or far from the history, which runs {first} to {last}."
    return f"{name} has too few rows to be a delivery ({rows:,})."

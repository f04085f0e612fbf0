"""Removes deliveries from a feed's baseline, with the columns, names and labels they brought."""

from collections.abc import Collection, Iterable, Sequence
from itertools import compress, pairwise

from kxray.core import InputError, Notice, listed
from kxray.data.dataset import RawTable
from kxray.monitor import revision
from kxray.monitor.feed import last_values
from kxray.monitor.feed.periods import later_periods
from kxray.monitor.feed.strays import ends_after_gap, shows_last_misdated, without_stored_strays
from kxray.monitor.record import FEWEST_PERIODS, Baseline, ColumnProfile, Delivery, LastValues

Revised = tuple[Baseline, tuple[Notice, ...]]


def without_periods(base: Baseline, forgotten: Collection[str]) -> Revised:
    """The baseline without these periods, and warnings of what else was removed with them.

    Columns, labels and renamings that only those periods had are removed too.
    """
    assert base.feed
    deliveries = base.feed.deliveries
    gone = [delivery for delivery in deliveries if delivery.period in forgotten]
    if (count := len(deliveries) - len(gone)) < FEWEST_PERIODS:
        raise InputError(
            f"--forget would leave {count} periods, and a history needs {FEWEST_PERIODS}. Add "
            "deliveries with --update first, or make the baseline again with --replace."
        )
    # The delivery after a forgotten one loses its key statistics, which compared the two.
    followers = {later.period for past, later in pairwise(deliveries) if past.period in forgotten}
    kept, renamings = list[Delivery](), tuple[tuple[str, str], ...]()
    for delivery in deliveries:
        renamings += delivery.renamed
        if delivery.period in followers and delivery.period not in forgotten:
            # It uses the new column names too, so it inherits the record of the renamings.
            follower = last_values.without_key_statistics(delivery)
            kept.append(follower.model_copy(update={"renamed": renamings}))
        elif delivery.period not in forgotten:
            kept.append(delivery)
        renamings = renamings if delivery.period in forgotten else ()
    if (stored := base.feed.last_values) and stored.period in forgotten:
        base = base.with_last_values(LastValues(salt=stored.salt))
    base, of_columns = _without_columns_of(base.with_deliveries(kept), gone)
    base, of_labels = _without_labels_of(base, gone)
    base, of_names = _with_old_names(base, renamings)
    return base, (*of_columns, *of_labels, *of_names)


def without_old_strays(base: Baseline) -> Revised:
    """The baseline without periods of only a few late or misdated rows, and a warning of any.

    Only files of format 2 or older stored such periods.
    """
    base, strays = without_stored_strays(base)
    if not (strays and base.feed):
        return base, ()
    message = (
        f"Left out the baseline's periods {listed(strays, most=3)}, which hold only a few late or "
        "misdated rows. An update removes them from the file."
    )
    return base, (Notice("stray_rows", (base.feed.column,), message),)


def without_misdated(base: Baseline, table: RawTable) -> Revised:
    """The baseline without its last delivery if that seems misdated, and warnings if so.

    It seems misdated if it followed a gap in the dates, and the new `table` is dated early in that
    gap. For example, the history ends March 1, March 2, March 30, and `table` is for March 3.
    """
    feed = base.feed
    if not (feed and feed.column in table.frame and len(feed.deliveries) > FEWEST_PERIODS):
        return base, ()
    if not (ends_after_gap(feed) and (periods := later_periods(table, feed)) and periods.names):
        return base, ()
    if not shows_last_misdated(periods.times[main := periods.sizes.argmax()], feed):
        return base, ()
    previous, last = (delivery.period for delivery in feed.deliveries[-2:])
    message = (
        f"Left {last} out of the history as misdated, since this delivery is {periods.names[main]} "
        f"and follows on from {previous}. --accept removes {last} from the file. If its date was "
        "right, add it again with `baseline --update`."
    )
    base, notices = without_periods(base, [last])
    return base, (Notice("stray_rows", (feed.column,), message), *notices)


def _without_columns_of(base: Baseline, gone: Sequence[Delivery]) -> Revised:
    """The baseline without the inputs that only the `gone` deliveries had, and a warning."""
    assert base.feed
    had = {name for delivery in gone for name in delivery.columns}
    had -= {name for delivery in base.feed.deliveries for name in delivery.columns}
    had -= {name for link in base.feed.links for name in link.columns}
    had -= base.model.used_columns if base.model else set()
    names = tuple(profile.name for profile in base.columns if profile.name in had)
    if not 0 < len(names) < len(base.columns):
        return base, ()
    message = f"Also removed {listed(names)}, which no other delivery had."
    columns = tuple(profile for profile in base.columns if profile.name not in had)
    return base.revised(columns=columns), (Notice("dropped_column", names, message),)


def _without_labels_of(base: Baseline, gone: Sequence[Delivery]) -> Revised:
    """The baseline without the labels that only the `gone` deliveries had, and warnings."""
    assert base.feed
    kept, notices = base.feed.deliveries, []
    for name, profile in base.profiles.items():
        lost = _labels_in(gone, profile) - _labels_in(kept, profile)
        if name == base.target_name or name in base.model_columns:  # the first classes must stay
            counts = zip(profile.labels or (), profile.counts, strict=False)
            lost -= {label for label, rows in counts if rows}
        if lost.intersection(labels := profile.labels or ()):
            base = revision.with_labels(base, name, [x for x in labels if x not in lost])
        if lost.intersection(regular := profile.regular_labels):
            others = tuple(label for label in regular if label not in lost)
            base = revision.with_regular_labels(base, name, others)
        if lost:
            message = f"Also removed {listed(sorted(lost), most=3)} from the labels of '{name}'."
            notices.append(Notice("new_label", (name,), message))
    return base, tuple(notices)


def _labels_in(deliveries: Iterable[Delivery], profile: ColumnProfile) -> set[str]:
    """The column's stored labels that occur in at least one of these deliveries."""
    labels, found = profile.labels or (), set[str]()
    for past in (d.columns[profile.name] for d in deliveries if profile.name in d.columns):
        found.update(compress(labels, past.counts))
        found.update(compress(profile.regular_labels, past.regular_counts or ()))
    return found


def _with_old_names(base: Baseline, renamings: Sequence[tuple[str, str]]) -> Revised:
    """The baseline with these (old, new) renamings of columns undone, and a warning for each."""
    notices = []
    for old, new in reversed(renamings):
        if new in base.profiles and old not in base.profiles:
            base = revision.renamed(base, {new: old})
            notices.append(Notice("renamed_column", (old,), f"'{new}' is called '{old}' again."))
    return base, tuple(notices)

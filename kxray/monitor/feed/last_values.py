"""Updates the values that a feed's baseline stores for each --key, as deliveries are added."""

from collections.abc import Iterator
from dataclasses import replace
from hashlib import blake2b

import numpy as np

from kxray.core import Notice, listed
from kxray.data.dataset import RawTable
from kxray.monitor.feed.keyed_numbers import KeyChanges, KeyedNumbers, KeyedRows, tracked_key
from kxray.monitor.feed.periods import Periods
from kxray.monitor.privacy import StoragePolicy
from kxray.monitor.record import (
    FEWEST_PERIODS,
    MOST_KEYED_CELLS,
    Baseline,
    ColumnStatistics,
    Delivery,
    LastValues,
)
from kxray.monitor.rule_scan import RuleScan

_KEY_STATISTICS = ("key_jump", "key_ratio", "key_falls", "key_falling")
# A judgement: keys do not recur if a delivery usually lacks more than this share of the last one's.
_MOST_GONE = 0.9


def with_key_history_reset(base: Baseline, policy: StoragePolicy) -> tuple[Baseline, list[Notice]]:
    """The baseline with its per-key history cleared, ready to track its --key, and any warning.

    If a column of the key may hold personal data, the key is not tracked and the warning says so.
    Anyone who can guess a value could otherwise test it against the stored hashes.
    """
    assert base.feed
    key = tracked_key(base)
    personal = tuple(filter(policy.is_personal, key))
    # The salt differs between feeds, and yet the same history always gives the same file.
    salt = blake2b(base.model_dump_json(include={"columns"}).encode(), digest_size=16).hexdigest()
    base = base.with_deliveries(map(without_key_statistics, base.feed.deliveries))
    message = (
        f"The key {listed(personal)} may be personal, so no hashes of it are stored, and rows are "
        "not compared with their last values. To allow that, name it in --public."
    )
    return (
        base.with_last_values(LastValues(salt=salt) if key and not personal else None),
        [Notice("personal", personal, message)] if personal else [],
    )


def with_key_changes(base: Baseline, scan: RuleScan, table: RawTable, periods: Periods) -> Baseline:
    """The baseline with each new delivery's per-key changes, and the latest values by key.

    The baseline must already hold the deliveries of `periods`. A delivery's changes are known only
    if the one before it is in the table too, or was the baseline's latest.
    """
    assert base.feed
    if not (stored := base.feed.last_values):
        return base
    deliveries = list(base.feed.deliveries)
    places = {delivery.period: at for at, delivery in enumerate(deliveries)}
    known = {stored.period: KeyedNumbers.restored(stored)} if stored.period else {}
    if rows := KeyedRows.of(base, scan, table):
        for period, members in zip(periods.names, periods.rows(), strict=True):
            if (at := places.get(period)) is None:
                continue
            current = rows.delivery(members)
            kept = (n for n in current.numbers if n not in deliveries[at].skipped)
            current = replace(current, numbers={name: current.numbers[name] for name in kept})
            if at and (last := known.pop(deliveries[at - 1].period, None)):
                deliveries[at] = KeyChanges(last, current, rows).recorded_in(deliveries[at])
            if resent := known.get(period):  # it keeps the columns that it now lacks
                numbers = resent.numbers_at(current.hashes) | current.numbers
                current = replace(current, numbers=numbers)
            known[period] = current.within_limit()
    base, latest = base.with_deliveries(deliveries), deliveries[-1].period
    gone = [delivery.gone_keys for delivery in deliveries if delivery.gone_keys is not None]
    if len(gone) >= FEWEST_PERIODS - 1 and np.median(gone) > _MOST_GONE:
        return base.with_deliveries(map(without_key_statistics, deliveries)).with_last_values(None)
    if latest not in known:
        return base.with_last_values(LastValues(salt=stored.salt))
    return base.with_last_values(known[latest].stored(stored.salt, latest))


def without_key_statistics(delivery: Delivery) -> Delivery:
    if delivery.gone_keys is None:
        return delivery
    unknown = dict.fromkeys(_KEY_STATISTICS)
    columns = {name: past.model_copy(update=unknown) for name, past in delivery.columns.items()}
    return delivery.model_copy(update={"gone_keys": None, "columns": columns})


def with_unchanged_key_statistics(old: Delivery, resent: Delivery) -> Delivery:
    """The delivery `resent`, with the per-key statistics of the delivery `old` that it replaces.

    Nothing is copied unless both have the same number of rows. A column's statistics are copied
    only if its sum is also the same in both.
    """
    if old.gone_keys is None or old.rows != resent.rows:
        return resent

    def kept(name: str, new: ColumnStatistics) -> ColumnStatistics:
        if not (past := old.columns.get(name)) or past.total != new.total:
            return new
        return new.model_copy(update={key: getattr(past, key) for key in _KEY_STATISTICS})

    columns = {name: kept(name, new) for name, new in resent.columns.items()}
    return resent.model_copy(update={"gone_keys": old.gone_keys, "columns": columns})


def coverage_warnings(base: Baseline) -> Iterator[Notice]:
    """A warning if the next delivery's rows cannot all be compared with their last values."""
    if not (base.feed and (stored := base.feed.last_values)):
        return
    key = tracked_key(base)
    if stored.period is None:
        message = (
            f"The baseline has no numbers by {listed(key)} for its latest delivery, so rows are "
            "compared with their last values only after the next one is added."
        )
        yield Notice("skipped", key, message)
    elif len(stored.hashes) == MOST_KEYED_CELLS // (1 + len(stored.numbers)):
        message = (
            f"The baseline has room for the numbers of {len(stored.hashes):,} keys, so only that "
            "sample of rows is compared with its last values. With fewer --features it holds more."
        )
        yield Notice("sampled", key, message)

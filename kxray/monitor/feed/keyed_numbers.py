"""A delivery's numbers under hashed keys, and how they have changed since the delivery before."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b

import numpy as np
import pandas as pd

from kxray.core import Bools, Floats, Ints
from kxray.data.dataset import RawTable
from kxray.monitor.record import LARGEST, MOST_KEYED_CELLS, Baseline, Delivery, LastValues
from kxray.monitor.rule_scan import RuleScan
from kxray.monitor.table import as_kind
from kxray.stats.hashing import Hashes

_FEWEST_COMPARED = 3  # keys with a number in both deliveries; a judgement
_NEGLIGIBLE_SIZE = 0.1  # of a column's mean size; a judgement, and part of the file format


def tracked_key(base: Baseline) -> tuple[str, ...]:
    """The columns that match a row to its row in the next delivery: --key without the period."""
    return tuple(name for name in base.rules.key if base.feed and name != base.feed.column)


@dataclass(frozen=True)
class KeyedNumbers:
    """One delivery's numeric values for each distinct key, sorted by the key's hash.

    A key that occurs in several rows has NaN for its values.
    """

    hashes: Hashes
    numbers: dict[str, Floats]

    @classmethod
    def restored(cls, stored: LastValues) -> "KeyedNumbers":
        hashes = np.array([int(text, 16) for text in stored.hashes], np.uint64)
        return cls(hashes, {name: np.array(x, float) for name, x in stored.numbers.items()})

    def stored(self, salt: str, period: str) -> LastValues:
        numbers = {
            name: tuple(np.where(np.isnan(x), None, x).tolist())  # type: ignore[call-overload]
            for name, x in self.numbers.items()
        }
        hashes = tuple(f"{value:016x}" for value in self.hashes.tolist())
        return LastValues(salt=salt, period=period, hashes=hashes, numbers=numbers)

    def within_limit(self) -> "KeyedNumbers":
        """A copy with no more keys than a baseline may store.

        It keeps the lowest hashes, so that every delivery keeps the same sample of keys.
        """
        kept = slice(MOST_KEYED_CELLS // (1 + len(self.numbers)))
        return KeyedNumbers(self.hashes[kept], {name: x[kept] for name, x in self.numbers.items()})

    def numbers_at(self, hashes: Hashes) -> dict[str, Floats]:
        """Each column's values at the keys with these `hashes`, or NaN for an absent key."""
        at = pd.Index(self.hashes).get_indexer(pd.Index(hashes))
        return {name: np.append(x, np.nan)[at] for name, x in self.numbers.items()}


@dataclass(frozen=True)
class KeyedRows:
    """The hashed --key and the numeric values of every row of a table.

    If only a sample of the table was read, the other rows have their keys but NaN for their values.
    """

    scan: RuleScan
    key: tuple[str, ...]
    hashes: Hashes
    has_key: Bools
    numbers: dict[str, Floats]

    @classmethod
    def of(cls, base: Baseline, scan: RuleScan, table: RawTable) -> "KeyedRows | None":
        """The table's keyed rows, or None if the baseline tracks no key or the table lacks it."""
        if not (base.feed and base.feed.last_values and base.rules.key in scan.keys):
            return None
        key, salt = tracked_key(base), bytes.fromhex(base.feed.last_values.salt)
        distinct, codes = scan.key_codes(key)
        digests = (blake2b(x.encode(), digest_size=8, salt=salt) for x in distinct.to_pylist())
        hashes = np.frombuffer(b"".join(d.digest() for d in digests) + bytes(8), ">u8")
        numbers = {}
        for name, profile in base.profiles.items():
            is_watched = profile.read_as == "numeric" and not profile.ascending and name not in key
            column = as_kind(table, name, "numeric") if is_watched and name in table.frame else None
            if column is not None:
                values = column.reindex(scan.positions).to_numpy(float)
                numbers[name] = values.clip(-LARGEST, LARGEST)
        return cls(scan, key, hashes.astype(np.uint64)[codes], codes >= 0, numbers)

    def delivery(self, rows: Ints) -> KeyedNumbers:
        rows = rows[self.has_key[rows]]
        hashes, first, counts = np.unique(self.hashes[rows], return_index=True, return_counts=True)
        numbers = {n: np.where(counts > 1, np.nan, x[rows[first]]) for n, x in self.numbers.items()}
        return KeyedNumbers(hashes, numbers)


@dataclass(frozen=True)
class KeyChanges:
    """The changes, key by key, from the `last` delivery to the `current` one.

    `rows` are the rows of the table from which `current` was taken.
    """

    last: KeyedNumbers
    current: KeyedNumbers
    rows: KeyedRows

    @cached_property
    def gone(self) -> int:
        """The number of the last delivery's keys that the current one lacks."""
        is_still_there = np.isin(self.last.hashes, self.current.hashes, kind="sort")
        return int(np.count_nonzero(~is_still_there))

    @cached_property
    def now(self) -> dict[str, Floats]:
        """For each column in both deliveries, its current values at the keys of `last`.

        They are in the order of `last.hashes`, with NaN for a key that has gone.
        """
        numbers = self.current.numbers_at(self.last.hashes)
        return {name: x for name, x in numbers.items() if name in self.last.numbers}

    def differences(self, name: str) -> Floats:
        return self.now[name] - self.last.numbers[name]

    def jumps(self, name: str) -> dict[str, Floats]:
        """Each key's absolute change in a column, scaled in two ways.

        Under "key_jump" it is divided by the column's mean absolute value in the last delivery.
        Under "key_ratio" it is divided by the smaller of the key's own two absolute values, plus a
        tenth of that mean so that values near zero do not dominate.
        """
        last, now = np.abs(self.last.numbers[name]), np.abs(self.now[name])
        sizes, mean = np.abs(self.differences(name)), np.nanmean(last)
        own = np.minimum(last, now) + _NEGLIGIBLE_SIZE * mean
        return {"key_jump": sizes / mean, "key_ratio": sizes / own}

    def recorded_in(self, delivery: Delivery) -> Delivery:
        """A copy of the delivery with the statistics of these changes, such as `gone_keys`."""
        if not len(self.last.hashes):
            return delivery
        columns = {
            name: past.model_copy(update=self._statistics(name)) if name in self.now else past
            for name, past in delivery.columns.items()
        }
        gone = _rounded(self.gone / len(self.last.hashes))
        return delivery.model_copy(update={"gone_keys": gone, "columns": columns})

    def _statistics(self, name: str) -> dict[str, float]:
        changes = (every := self.differences(name))[~np.isnan(every)]
        falls, total = -changes[changes < 0], float(np.nansum(np.abs(self.last.numbers[name])))
        if len(changes) < _FEWEST_COMPARED or total < 1 / LARGEST:
            return {}
        jumps = self.jumps(name)
        statistics = {key: min(float(np.nanmax(jumps[key])), LARGEST / 2) for key in jumps}
        statistics["key_falls"] = min(float(falls.sum()) / total, 1)
        if changed := np.count_nonzero(changes):
            statistics["key_falling"] = len(falls) / changed
        return {key: _rounded(value) for key, value in statistics.items()}


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")

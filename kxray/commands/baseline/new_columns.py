"""Adds a later table's new columns and labels to a feed's baseline, and detects renamed columns."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import pandas as pd

from kxray.core import Kind, Notice, Options, listed
from kxray.data.dataset import RawTable
from kxray.io.names import matching_columns
from kxray.monitor import revision
from kxray.monitor.feed.periods import Periods, calendar_columns
from kxray.monitor.feed.regular_labels import regular_labels, with_regular_labels
from kxray.monitor.privacy import StoragePolicy, unstored_warnings
from kxray.monitor.profiles import (
    FEWEST_ROWS,
    RowDesign,
    bin_codes,
    common_labels,
    describe,
    label_codes,
)
from kxray.monitor.record import MOST_BINS, Baseline, ColumnProfile
from kxray.monitor.storage import with_conventions
from kxray.monitor.table import as_kind, input_names

# A judgement: the largest total variation distance between a column's bins in the last delivery
# and in the next, under a new name.
_RENAMED_DISTANCE = 0.25


@dataclass(frozen=True)
class ColumnIntake:
    """Finds the columns and labels of a later table that the baseline should start to watch.

    `periods` are the table's deliveries that are being added. The `skipped` columns are ignored.
    """

    table: RawTable
    periods: Periods
    options: Options
    policy: StoragePolicy
    skipped: frozenset[str]

    def new_names(self, base: Baseline) -> dict[str, str]:
        """A map from old to new name, for the columns that seem to have been renamed.

        A missing column is matched with a new column of the same kind and a similar distribution.
        If there are several, the one with the most similar name is taken.
        """
        kinds, matches = self._new_kinds(base), dict[str, str]()
        for old in self._gone(base):
            if old.name in base.model_columns or old.name in self.skipped:
                continue
            alike = [n for n in kinds if kinds[n] == old.kind and self._continues(base, old, n)]
            alike = alike if len(alike) == 1 else get_close_matches(old.name, alike, n=1)
            if alike:
                matches[old.name] = alike[0]
        claims = Counter(matches.values())
        return {old: new for old, new in matches.items() if claims[new] == 1}

    def with_new_columns(
        self, base: Baseline, new_names: dict[str, str]
    ) -> tuple[Baseline, list[Notice]]:
        """The baseline with the table's new columns added and `new_names` applied, and warnings."""
        kinds, gone = self._new_kinds(base), self._gone(base)
        notices = [
            Notice("renamed_column", (new,), f"Assumed that '{old}' was renamed to '{new}'.")
            for old, new in new_names.items()
        ]
        base = revision.renamed(base, new_names) if new_names else base
        # A personal column that has gone may be back under any of the new names.
        are_suspect = any(p.personal and p.name not in new_names for p in gone)
        added = [
            self._profile(name, kind, are_suspect)
            for name, kind in kinds.items()
            if name not in new_names.values()
        ]
        if not (names := tuple(profile.name for profile in added)):
            return base, notices
        message = (
            f"Added {listed(names)} to the baseline, to be watched and required after a few more "
            "deliveries."
        )
        notices.append(Notice("new_column", names, message))
        notices += unstored_warnings([profile.name for profile in added if profile.personal])
        reading = with_conventions(base.reading, self.table, names)
        return base.revised(columns=(*base.columns, *added), reading=reading), notices

    def with_new_labels(self, base: Baseline) -> tuple[Baseline, list[Notice]]:
        """The baseline with a bin for each new label that has recurred, and warnings of those."""
        notices = []
        for name, profile in base.profiles.items():
            if labels := [*self._lasting_labels(base, profile)][: MOST_BINS - profile.bins]:
                base = revision.with_labels(base, name, [*(profile.labels or ()), *labels])
                message = f"Added {listed(labels, most=3)} to the known labels of '{name}'."
                notices.append(Notice("new_label", (name,), message))
        return base, notices

    def with_new_regular_labels(self, base: Baseline) -> Baseline:
        """The baseline with this table's recurring labels added to each column's `regular_labels`.

        Those are the labels, or numeric codes, that have no histogram bin of their own but that
        deliveries regularly contain.
        """
        for name, profile in base.profiles.items():
            # As with a bin, a label's first delivery may be a single accident.
            is_first = profile.labels is not None and not _latest_counts(base, profile)[-2]
            if is_first or not self._has(name):
                continue
            if (column := as_kind(self.table, name, profile.read_as)) is not None:
                labels = regular_labels(profile, column, self.periods, self.policy)
                base = with_regular_labels(base, name, labels) if labels else base
        return base

    def _has(self, name: str) -> bool:
        return name in self.table.frame and name not in self.skipped

    def _gone(self, base: Baseline) -> list[ColumnProfile]:
        return [profile for profile in base.latest_columns if profile.name not in self.table.frame]

    def _column(self, name: str, kind: Kind) -> pd.Series:
        column = as_kind(self.table, name, kind)
        assert column is not None
        return column[self.periods.codes >= 0]

    def _new_kinds(self, base: Baseline) -> dict[str, Kind]:
        """The kind of each input that the baseline lacks, and that has values to describe."""
        table, known = self.table, {*base.profiles, *base.ignored, *self.table.unusable_reasons}
        known |= self.skipped
        kinds = {c.name: c.kind for c in table.summary.columns if c.name not in known}
        kinds = {
            name: kinds[name]
            for name in input_names([*kinds], self.options)
            if self._column(name, kinds[name]).count() >= FEWEST_ROWS
        }
        if kinds:
            calendar = calendar_columns(table, str(self.options.period)).intersection(kinds)
            kinds |= dict.fromkeys(matching_columns(self.options.text, [*kinds]), "text")
            kinds |= dict.fromkeys(calendar, "constant")
        return kinds

    def _profile(self, name: str, kind: Kind, is_suspect: bool) -> ColumnProfile:
        column, policy = self._column(name, kind), self.policy
        is_personal = policy.stated.get(name, is_suspect or policy.is_personal(name))
        return describe(
            column,
            kind,
            RowDesign(np.ones(len(column)), None),
            personal=is_personal,
            may_store=policy.may_store,
        )

    def _continues(self, base: Baseline, old: ColumnProfile, name: str) -> bool:
        """Whether the new column `name` is distributed much as the `old` one last was."""
        if old.has_bins and self.policy.is_personal(name):
            return False
        before = np.array(_latest_counts(base, old))
        after = np.bincount(bin_codes(old, self._column(name, old.read_as)), None, len(before))
        distance = np.abs(before / before.sum() - after / after.sum()).sum() / 2
        return bool(distance <= _RENAMED_DISTANCE)

    def _lasting_labels(self, base: Baseline, profile: ColumnProfile) -> Iterator[str]:
        """Yields a column's labels that are common in this table, lack a bin, and seem to recur.

        A label seems to recur if it is in at least two of this table's deliveries, or if the
        column's last stored delivery also had several rows with labels that lack a histogram bin.
        """
        name = profile.name
        if profile.labels is None or not self._has(name) or name in base.model_columns:
            return
        column, codes = self._column(name, "categorical"), self.periods.codes
        common = pd.Series(common_labels(column), dtype=object)
        had_unlisted = _latest_counts(base, profile)[-2] >= FEWEST_ROWS
        known = (*profile.labels, *profile.regular_labels)
        for label in common[label_codes(known, common) == len(known)]:
            deliveries = np.unique(codes[codes >= 0][column == label])
            if (had_unlisted or len(deliveries) > 1) and self.policy.may_store(name, label):
                yield label


def _latest_counts(base: Baseline, profile: ColumnProfile) -> Sequence[float]:
    """A column's histogram counts in the last delivery that has it, or else in the whole baseline.

    The last two counts are of the rows whose label has no bin, and of the blanks.
    """
    deliveries = reversed(base.feed.deliveries if base.feed else ())
    counts = (d.columns[profile.name].counts for d in deliveries if profile.name in d.columns)
    return next(counts, profile.counts)

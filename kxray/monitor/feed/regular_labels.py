"""Chooses a column's regular labels, whose rows are counted so that their absence is noticed.

They are the labels that recur in a feed but are too rare or too many for a bin each, and the whole
numbers that serve as codes.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kxray.core import Bools, Ints
from kxray.io.cells.labels import number_to_label
from kxray.monitor import revision
from kxray.monitor.feed.periods import Periods
from kxray.monitor.privacy import StoragePolicy
from kxray.monitor.profiles import FEWEST_ROWS, label_codes
from kxray.monitor.record import (
    FEWEST_PERIODS,
    MOST_REGULAR_LABELS,
    PERIODS_WITH_REGULAR_COUNTS,
    Baseline,
    ColumnProfile,
)


@dataclass(frozen=True)
class RegularLabelConstants:
    """Thresholds set by judgement."""

    # The share of rows that must have regular labels. Below it, a column of labels is taken to hold
    # short-lived ones such as customers, and a column of numbers to hold measurements.
    label_coverage: float = 0.5
    code_coverage: float = 0.98
    fewest_codes: int = 3
    fewest_rows: int = 2 * FEWEST_ROWS  # for a label of a table with too few periods for a run


REGULAR = RegularLabelConstants()


def run_lengths(is_present: Bools) -> Ints:
    """For each delivery and label, the number of consecutive deliveries so far that had it."""
    positions = np.arange(1, len(is_present) + 1)[:, None]
    return np.asarray(positions - np.maximum.accumulate(np.where(is_present, 0, positions), axis=0))


def regular_labels(
    profile: ColumnProfile, column: pd.Series, periods: Periods, policy: StoragePolicy
) -> tuple[str, ...]:
    """The column's labels that occur in several consecutive deliveries, and `profile` lacks.

    In a table of few deliveries, a label needs enough rows instead. Labels that may be personal
    data are left out. The result is empty if too many rows have labels that do not recur.
    """
    first = max(len(periods.names) - PERIODS_WITH_REGULAR_COUNTS, 0)
    is_used = (periods.codes >= first) & column.notna().to_numpy()
    is_numeric = profile.read_as == "numeric" and not profile.ascending
    if not (is_used.any() and (is_numeric or profile.read_as == "categorical")):
        return ()
    cells = column[is_used]
    if is_numeric and ((cells % 1).any() or cells.nunique() < REGULAR.fewest_codes):
        return ()
    codes, values = pd.factorize(cells, sort=True)
    pairs = np.unique(codes * len(periods.names) + periods.codes[is_used])
    labels, deliveries = np.divmod(pairs, len(periods.names))
    is_regular = np.zeros(len(values), bool)
    if len(periods.names) < FEWEST_PERIODS:
        is_regular = np.bincount(codes) >= REGULAR.fewest_rows
    else:  # the pairs are sorted, so in a run the same lag separates positions and periods
        lag = FEWEST_PERIODS - 1
        ends_run = (labels[lag:] == labels[:-lag]) & (deliveries[lag:] - deliveries[:-lag] == lag)
        is_regular[labels[lag:][ends_run]] = True
    if np.bincount(deliveries).max() > MOST_REGULAR_LABELS:
        return ()
    names = pd.Series(values, dtype=object).map(number_to_label if is_numeric else str)
    known = (*(profile.labels or ()), *profile.regular_labels)
    is_known = label_codes(known, names) < len(known)
    coverage = REGULAR.code_coverage if is_numeric else REGULAR.label_coverage
    if (is_regular | is_known)[codes].mean() < coverage:
        return ()
    new = (name for name in names[is_regular & ~is_known] if policy.may_store(profile.name, name))
    return tuple(new)[:MOST_REGULAR_LABELS]


def with_regular_labels(base: Baseline, name: str, new: tuple[str, ...]) -> Baseline:
    """The baseline with `new` added to a column's regular labels, less those long absent."""
    assert base.feed
    old = base.profiles[name].regular_labels
    statistics = (d.columns[name] for d in base.feed.deliveries if name in d.columns)
    counts = [past.regular_counts for past in statistics if past.regular_counts]
    kept = [label for label, *rows in zip(old, *counts, strict=True) if any(rows)]
    labels = (*kept, *new)[:MOST_REGULAR_LABELS]
    return base if labels == old else revision.with_regular_labels(base, name, labels)

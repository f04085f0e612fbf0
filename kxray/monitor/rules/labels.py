"""Rules for labels that are new, and for labels or numeric codes that have vanished."""

import math
from dataclasses import dataclass

import numpy as np

from kxray.core import Floats, listed
from kxray.monitor.feed.regular_labels import run_lengths
from kxray.monitor.findings import Finding, FindingCode
from kxray.monitor.power import POWER
from kxray.monitor.profiles import FEWEST_ROWS, unlisted_labels
from kxray.monitor.record import FEWEST_PERIODS, PERIODS_WITH_REGULAR_COUNTS
from kxray.monitor.sample import SAMPLING
from kxray.monitor.watched_column import COLUMNS, WatchedColumn, known_past
from kxray.stats.homogeneity import dispersion, equal_shares_p_value


@dataclass(frozen=True)
class LabelRuleConstants:
    """Thresholds set by judgement, and checked by feeds.py and monitoring.py in benchmarks/."""

    new_share: float = 0.05  # a notable share of unfamiliar labels
    open_ended_share: float = 0.2  # the same, where rare labels come and go
    least_new_share: float = 0.02  # so that one row counts in a small table, but not in a large one
    # A notable share of absent labels, if it is also `turnover_factor` times the share that
    # normally disappears between deliveries.
    absent_share: float = 0.03
    turnover_factor: int = 3
    long_run: int = 14  # a label is expected once it has been in this many deliveries in a row
    # A label's rows are fixed, as in a panel, if their variance is below this share of their mean.
    fixed_dispersion: float = 0.15


LABELS = LabelRuleConstants()


def new_labels(column: WatchedColumn) -> Finding | None:
    """A finding if unusually many rows have labels or numeric codes that the baseline lacks."""
    names, counts = _label_counts(column)
    is_coded = column.contents == "numbers"
    if is_coded and not names:
        return None
    shares = _unfamiliar_shares(column, counts)
    if not shares[-1] > 0 or not len(past := shares[:-1][~np.isnan(shares[:-1])]):
        return None
    lately = counts[:-1][column.filled[:-1] > 0][-COLUMNS.recent_periods :]
    # New values are normal if none recurs regularly, and in numbers that have ever had any.
    if not ((lately > 0).mean(axis=0) >= COLUMNS.regular_share).any() or (is_coded and past.any()):
        return None
    is_open_ended = np.median(past) > LABELS.new_share / 2
    least = (COLUMNS.fewest_faulty_rows - 0.5) / column.filled[-1]
    least = least if is_coded else min(least, LABELS.least_new_share)
    if past.any() and not column.has_history:
        # Labels were stored for being common in the baseline, which overstates their counts by
        # about a Poisson standard error each. So some rise in the others is expected.
        least = max(least, min(2 * np.sqrt(counts[0]).sum() / column.filled[0], 2 * past[0]))
    new = column.share(
        "unfamiliar labels",
        shares,
        notable=LABELS.open_ended_share if is_open_ended else LABELS.new_share,
        least=least,
        is_defect=True,
        rows=column.filled if past.any() or not column.has_history else None,
    )
    if new.side <= 0:
        return None
    examples, absent, cells = "", [] if is_coded else column.missing_bins, column.cells
    if cells is not None and (unlisted := unlisted_labels(column.profile, cells)):
        examples = f", such as {listed(unlisted, most=3)},"
    detail = f"has unfamiliar labels{examples} in {new.share_text}."
    if absent:
        is_renamed = 0.5 < column.usual_shares[absent].sum() / new.change < 2
        detail += f" It also lacks {listed([names[at] for at in absent], most=3)}."
        detail += " Check whether labels were renamed." * bool(is_renamed)
    code: FindingCode = "new_class" if column.is_target and not absent else "new_codes"
    return column.finding(code, detail, new.change, new)


def missing_labels(column: WatchedColumn) -> Finding | None:
    """A finding if a label or numeric code that is normally present has no rows now."""
    names, counts = _label_counts(column)
    if not (counts[-1] == 0).any():
        return None
    filled = np.where(column.filled < FEWEST_ROWS, np.nan, column.filled)
    # The shares are those of the labels that have a bin, or of all the numeric codes.
    shares = counts[:, : column.profile.bins if column.contents == "labels" else None]
    shares = shares / filled[:, None]
    missing, past = column.missing_among(shares), known_past(shares)
    if column.contents == "numbers":  # most numbers are no codes, so more evidence is needed
        regular = (at for at in missing if past[-COLUMNS.recent_periods :, at].all())
        missing = [
            at for at in regular if _probability_of_no_rows(counts[:, at], filled) <= POWER.alpha
        ]
    share = past[-COLUMNS.recent_periods :, missing].mean(axis=0).sum() if missing else 0.0
    if share <= max(LABELS.absent_share, LABELS.turnover_factor * _turnover(column, past)):
        missing = missing if not column.has_history and _is_only_change(column, missing) else []
    if column.has_history:
        missing = list(dict.fromkeys([*missing, *_absent_after_long_run(column, counts)]))
    if not missing:
        return None
    labels = listed([names[at] for at in missing], most=3)
    if not (part := column.share(labels, counts[:, missing].sum(axis=1) / filled)).is_significant:
        return None
    code: FindingCode = "missing_class" if column.is_target else "missing_category"
    detail = f"has no rows with {labels} ({part.usual_text} of rows)."
    return column.finding(code, detail, part.centre, part)


def _label_counts(column: WatchedColumn) -> tuple[tuple[str, ...], Floats]:
    """The labels whose counts the baseline stores, and those counts as [deliveries, labels].

    The labels that have a bin come first, and then the profile's `regular_labels`. A count that was
    not stored is NaN.
    """
    binned, regular = column.profile.labels or (), column.profile.regular_labels
    counts = column.series("counts")[:, : len(binned)]
    if regular:
        counts = np.hstack([counts, column.series("regular_counts")])
    return (*binned, *regular), counts


def _unfamiliar_shares(column: WatchedColumn, counts: Floats) -> Floats:
    """Each delivery's share of rows whose label is not stored, or occurs for the first time."""
    if np.count_nonzero(~np.isnan(counts).any(axis=1)) <= FEWEST_PERIODS:
        # The regular labels have too little history.
        counts = counts[:, : len(column.profile.labels or ())]
    is_known = ~np.isnan(counts).any(axis=1) & (column.filled >= FEWEST_ROWS)
    known, shares = counts[is_known], np.full(len(counts), np.nan)
    is_familiar = np.cumsum(known, axis=0) > known
    is_familiar[: FEWEST_PERIODS // 2] = True  # at the start, every label is a first
    # In a checked table, a label that an update has taken in may be without a past count.
    is_familiar[-1] |= column.comparison.checked is not None
    shares[is_known] = 1 - (known * is_familiar).sum(axis=1) / column.filled[is_known]
    return shares.round(9)


def _turnover(column: WatchedColumn, shares: Floats) -> float:
    """The usual share of a delivery's rows whose labels are absent from the next delivery.

    It is the median over the past `shares`, which are [deliveries, labels].
    """
    was_common = shares[:-1] * column.usual_filled >= COLUMNS.expected_rows
    was_common[1:] &= was_common[:-1]
    departed = (shares[:-1] * was_common * (shares[1:] == 0)).sum(axis=1)
    return float(np.median(departed)) if len(departed) else 0.0


def _probability_of_no_rows(counts: Floats, filled: Floats) -> float:
    """The probability that a category has no rows in the newest delivery by chance.

    Rows may come in clusters. With a Poisson number of clusters of geometric sizes (the
    Pólya-Aeppli distribution), it is exp(-2 m / (1 + d)), where m is the mean count and d is the
    ratio of the count's variance to its mean.
    """
    is_known = ~np.isnan(counts[:-1] + filled[:-1])
    past, sizes = counts[:-1][is_known], filled[:-1][is_known]
    share = past.sum() / sizes.sum()
    mean = filled[-1] * share / max(1 - share, 1e-9)  # given the rows of the other categories
    return math.exp(-2 * mean / (1 + max(float(dispersion(past, share * sizes)), 1)))


def _is_only_change(column: WatchedColumn, missing: list[int]) -> bool:
    """Whether the loss of the `missing` labels is the only change in the column's distribution.

    They must have held at least 1% of the baseline's non-blank cells, and the proportions among the
    other labels must not have changed significantly. A different population of rows would have
    changed those too.
    """
    others = np.delete(column.series("counts")[:, :-1], missing, axis=1)
    is_large = column.usual_shares[missing].sum() >= SAMPLING.least_share
    return bool(is_large and equal_shares_p_value(*others) > POWER.alpha)


def _absent_after_long_run(column: WatchedColumn, counts: Floats) -> list[int]:
    """The indices of the labels that are unexpectedly absent, after a run of deliveries had them.

    `counts` is [deliveries, labels]. The list is empty if such losses are normal in this feed. To
    judge that, each delivery is scored by the share of rows that its lost labels used to hold, and
    the newest score must be above its upper control limit.
    """
    is_used = column.filled >= FEWEST_ROWS
    is_used[: -PERIODS_WITH_REGULAR_COUNTS - 1] = False
    counts, filled = np.nan_to_num(counts[is_used]), column.filled[is_used]
    is_present = counts > 0
    needed = np.arange(1, len(counts)).clip(FEWEST_PERIODS // 2, LABELS.long_run)
    has_left = (run_lengths(is_present)[:-1] >= needed[:, None]) & ~is_present[1:]
    if not has_left[-1:].any():
        return []
    shares = counts[:-1].sum(axis=0) / (filled[:-1] @ is_present[:-1]).clip(1)
    # A label may have dwindled, so the lesser of its lasting and its latest share is expected.
    latest = slice(-FEWEST_PERIODS - 1, -1)
    expected = np.outer(filled[1:], shares)
    expected[-1] = filled[-1] * np.minimum(shares, counts[latest].sum(0) / filled[latest].sum())
    expected /= dispersion(counts[:-1], np.outer(filled[:-1], shares) * is_present[:-1]).clip(1)
    # In panel data a label's row count is fixed, so its absence cannot be sampling error.
    means = counts[:-1].sum(axis=0) / is_present[:-1].sum(axis=0).clip(1)
    is_fixed = dispersion(counts[:-1], means * is_present[:-1]) < LABELS.fixed_dispersion
    checked = column.comparison.checked
    is_fixed &= is_fixed[is_present[-2]].mean() > 0.5 and not (checked and checked.is_sample)
    has_left &= is_fixed | (expected >= _least_significant_count(expected[-1]))
    departures = np.full(len(is_used), np.nan)
    departures[is_used] = np.r_[0, has_left @ shares]
    # One departure in a long history may have been a fault, and does not make the next normal.
    if len(counts) > LABELS.long_run:
        departures[np.nanargmax(departures[:-1])] = 0
    chart = column.share("", departures, notable=LABELS.absent_share, rows=None, lenient=True)
    return np.flatnonzero(has_left[-1]).tolist() if chart.side > 0 else []


def _least_significant_count(expected: Floats) -> float:
    """The smallest expected count at which a label's absence is significant, given all `expected`.

    A Poisson count with mean m is 0 with probability exp(-m). Over the labels whose expected count
    reaches the result, these probabilities sum to at most `POWER.alpha` / 2 (Bonferroni's bound).
    The result is at least `COLUMNS.expected_rows`, and infinite if no label qualifies.
    """
    ordered = np.sort(expected)[::-1]
    are_sure = np.exp(-ordered).cumsum() <= POWER.alpha / 2
    return max(float(ordered[are_sure].min(initial=math.inf)), COLUMNS.expected_rows)

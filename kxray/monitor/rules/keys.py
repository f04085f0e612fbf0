"""Rules that compare each row of a feed with the row that had its --key in the last delivery."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from kxray.core import Bools, Floats, listed
from kxray.monitor.control_charts import LOG, SHARE, Measure
from kxray.monitor.feed.history import HistoryComparison
from kxray.monitor.feed.keyed_numbers import KeyChanges, tracked_key
from kxray.monitor.findings import MOST_LISTED_ROWS, Finding
from kxray.monitor.rules.numbers import NUMBERS
from kxray.monitor.watched_column import COLUMNS


@dataclass(frozen=True)
class KeyRuleConstants:
    """Thresholds set by judgement, which benchmarks/keyed_feeds.py checks together."""

    notable_gone: float = 0.01  # of the last delivery's keys
    # In a running total, at most this share of the keys that change usually fall, as corrections.
    most_falling: float = 0.08
    notable_falls: float = 0.005  # of the column's sum
    least_falls: float = 0.001  # the same, for a running total that has had corrections
    # A jump is at least this many times the usual largest change, after an offset is added to both.
    # The offset lets a column that hardly ever changes be corrected a little.
    jump_factor: float = 4
    jump_offset: float = 0.1
    ratio_offset: float = 0.5
    # Changes relative to a key's own size are judged only if, in `regular_share` of the deliveries,
    # none exceeds this. Where values often double or halve, those ratios have no useful bound.
    steady_ratio: float = 1
    # If some falls are usual, a row is listed only if its fall exceeds this share of the largest.
    listed_share: float = 0.1


KEYS = KeyRuleConstants()


def missing_keys(comparison: HistoryComparison) -> Iterator[Finding]:
    """A finding if more of the last delivery's keys are absent now than is usual."""
    if (share := comparison.delivery.gone_keys) is None:
        return
    gone, steps = comparison.series("gone_keys"), _steps(comparison)
    past, least = np.sort(gone[:-1][gone[:-1] > 0]), 0.0
    if len(past):
        least = (COLUMNS.fewest_faulty_rows - 0.5) / comparison.series("rows")[-2] / steps[-1]
    if len(past) > 1 and steps[-1] > 1:  # a period in between may have been one that loses keys
        least = max(least, past[-2])
    measure = Measure("keys gone", gone / steps, SHARE, KEYS.notable_gone, least, lenient=True)
    if (chart := comparison.chart(measure)).side > 0:
        key, changes = tracked_key(comparison.base), comparison.key_changes
        count = f"{changes.gone:,} of {len(changes.last.hashes):,}, " if changes else ""
        message = (
            f"{chart.formatted(share)} of the keys that {listed(key)} had in "
            f"{_last_period(comparison)} are missing now ({count}{chart.usual_text})."
        )
        yield chart.finding("missing_keys", key, message, share)


def changed_keys(comparison: HistoryComparison) -> Iterator[Finding]:
    """A finding for each column in which a key's running total fell, or its value jumped."""
    for name in comparison.names:
        if comparison.delivery.columns[name].key_jump is None:
            continue
        finding = _fall(comparison, name) or _jump(comparison, name, "key_jump", KEYS.jump_offset)
        if not finding and _is_steady(comparison, name):
            finding = _jump(comparison, name, "key_ratio", KEYS.ratio_offset)
        if finding:
            yield finding


def _is_steady(comparison: HistoryComparison, name: str) -> bool:
    """Whether, in 90% of past deliveries, no key's value more than doubled or halved.

    That is judged by a `key_ratio` of at most 1. It is False if no past delivery has one.
    """
    known = (ratios := comparison.series("key_ratio", name)[:-1])[~np.isnan(ratios)]
    return bool(len(known) and np.quantile(known, COLUMNS.regular_share) <= KEYS.steady_ratio)


def _fall(comparison: HistoryComparison, name: str) -> Finding | None:
    """A finding if keys' values fell by more than usual, in a column where they mostly rise."""
    falling = (shares := comparison.series("key_falling", name)[:-1])[~np.isnan(shares)]
    if len(falling) < NUMBERS.fewest_rises or falling.mean() > KEYS.most_falling:
        return None
    falls, has_fallen = comparison.series("key_falls", name), bool(falling.any())
    least = KEYS.least_falls * has_fallen
    chart = comparison.chart(Measure(f"{name}: falls", falls, SHARE, KEYS.notable_falls, least))
    if chart.side <= 0:
        return None
    usual = chart.usual_text if has_fallen else "none had ever fallen"
    message = (
        f"'{name}' normally only rises, but for some keys it has fallen since "
        f"{_last_period(comparison)}. The falls add up to {chart.value_text} of its sum ({usual})."
    )
    finding = chart.finding("changed_key", [name], message, chart.value)
    if not (changes := comparison.key_changes):
        return finding
    sizes = -changes.differences(name)
    is_listed = sizes > KEYS.listed_share * has_fallen * np.nanmax(sizes)
    return _with_rows(finding, changes, sizes, is_listed)


def _jump(
    comparison: HistoryComparison, name: str, statistic: str, offset: float
) -> Finding | None:
    """A finding if the largest change of any key's value is far above that in past deliveries.

    `statistic` is "key_jump", the change relative to the column's mean absolute value, or
    "key_ratio", the change relative to the key's own value. `offset` is added before logs are
    taken, so that a small change in a column that hardly ever changes is no finding.
    """
    jumps, steps = comparison.series(statistic, name), _steps(comparison)
    series, least = jumps / steps + offset, math.log(KEYS.jump_factor)
    label = f"{name}: largest change of a key"
    chart = comparison.chart(Measure(label, series, LOG, least=least, lenient=True))
    if chart.side <= 0 or not chart.limits:
        return None
    message = (
        f"For at least one key, '{name}' has changed far more since {_last_period(comparison)} "
        "than any key's value usually does."
    )
    finding = chart.finding("changed_key", [name], message, 1 - chart.centre / chart.value)
    if not (changes := comparison.key_changes):
        return finding
    sizes, limit = changes.jumps(name)[statistic], (chart.limits.high - offset) * steps[-1]
    return _with_rows(finding, changes, sizes, sizes >= min(limit, np.nanmax(sizes)))


def _with_rows(finding: Finding, changes: KeyChanges, sizes: Floats, is_listed: Bools) -> Finding:
    """A copy of the finding with the numbers of the rows at fault, and an example in its message.

    `sizes` and `is_listed` have an entry for each key of the last delivery: the size of its change,
    and whether it is at fault. The example is the key with the largest change.
    """
    (name,), rows, worst = finding.columns, changes.rows, int(np.nanargmax(sizes))
    row = int(np.argmax(rows.hashes == changes.last.hashes[worst]))
    # NumPy 2.0's other method, a lookup table, overflows on 64-bit hashes.
    has_listed_key = np.isin(rows.hashes, changes.last.hashes[is_listed], kind="sort")
    positions = rows.scan.positions[has_listed_key]
    others = f", the largest change among {len(positions):,} such rows" * (len(positions) > 1)
    example = (
        f" {rows.scan.quoted_key(rows.key, row)} (row {rows.scan.positions[row] + 1}) went from "
        f"{changes.last.numbers[name][worst]:,.10g} to {changes.now[name][worst]:,.10g}{others}."
    )
    numbers = tuple((positions[:MOST_LISTED_ROWS] + 1).tolist())
    return replace(finding, message=finding.message + example, rows=numbers)


def _steps(comparison: HistoryComparison) -> Floats:
    """For each delivery, the number of periods since the one before it, which is at least 1.

    A period is the median time between deliveries. Callers divide a change by this number, since
    changes accumulate over periods that are missing from the history.
    """
    gaps = np.diff(comparison.series("time"))
    steps = np.rint(gaps / np.median(gaps[:-1])).clip(1)
    return np.asarray(np.r_[1, steps[:-1], 1 if comparison.time is None else steps[-1]])


def _last_period(comparison: HistoryComparison) -> str:
    return comparison.periods[comparison.at - 1]

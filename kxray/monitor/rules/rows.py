"""Rules for a table's rows as a whole: their number, their copies and their period."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kxray.core import Floats, Kind
from kxray.monitor.comparison import Comparison
from kxray.monitor.control_charts import LOG, SHARE, ControlChart, Measure
from kxray.monitor.feed.history import HistoryComparison
from kxray.monitor.feed.strays import STRAYS, is_far_ahead
from kxray.monitor.findings import Finding
from kxray.monitor.rules.structure import retyped
from kxray.monitor.watched_column import COLUMNS


@dataclass(frozen=True)
class RowRuleConstants:
    """Thresholds set by judgement, which benchmarks/feeds.py checks together."""

    notable_factor: float = 1.4  # of the number of rows
    least_factor: float = 1.02
    # A change by this factor is a finding, unless such changes are common in the history or it is
    # within `poisson_errors` standard errors of a Poisson count.
    gross_factor: float = 1.7
    poisson_errors: int = 4
    widening: float = 0.8  # narrower limits, as this is one test and not one for each column
    repeated_share: float = 0.1
    # Copies that arise by chance grow with a table's size. This multiple of that growth is allowed.
    chance_factor: int = 3
    fewest_resent_rows: int = 30  # fewer could match an earlier delivery by chance


ROWS = RowRuleConstants()


def no_rows(source: str) -> Finding:
    """The finding of an empty table, to which no other rule can be applied."""
    return Finding("row_count", (), f"'{source}' has no rows.", 1.0, None)


def row_count_chart(comparison: Comparison) -> ControlChart:
    rows = comparison.series("rows")
    by_chance = ROWS.poisson_errors / math.sqrt(np.median(rows[:-1]))
    measure = Measure(
        "rows",
        rows,
        LOG,
        notable=math.log(ROWS.notable_factor),
        least=math.log(ROWS.least_factor),
        widening=ROWS.widening,
        gross_change=max(math.log(ROWS.gross_factor), by_chance),
    )
    return comparison.chart(measure)


def row_count(comparison: HistoryComparison) -> Iterator[Finding]:
    """A finding if a delivery has unusually few or many rows."""
    if (rows := row_count_chart(comparison)).side:
        ratio = rows.value / rows.centre
        size = f"{ratio:.0%} of" if ratio < 1.95 else f"{ratio:,.1f} times"
        usual = " to ".join(dict.fromkeys(f"{end:,.0f}" for end in rows.usual_range))
        message = f"The number of rows is {rows.value:,.0f}, {size} the usual ({usual})."
        yield rows.finding("row_count", (), message, 1 - min(ratio, 1 / ratio))


def repeats_chart(
    comparison: Comparison, label: str, shares: Floats, rows: Floats, notable: float
) -> ControlChart:
    """The control chart of a share of duplicates, whether of whole rows or of a column's values.

    `shares` has that share for each delivery, and `rows` its denominator. `notable` is the rise
    that matters in practice. The limits allow for more chance matches in a larger table.
    """
    least = 2 * (COLUMNS.fewest_faulty_rows - 0.5) / max(rows[-1], 1)
    if (is_known := ~np.isnan(shares[:-1])).any():
        usual, size = (np.median(x[:-1][is_known]) for x in (shares, rows))
        # In a table k times the usual size, a row has k times as many chances to match another.
        by_chance = (1 - usual) * (usual + 2 / size) * (rows[-1] / size - 1)
        least = max(least, by_chance, min(ROWS.chance_factor * by_chance, notable))
    return comparison.chart(
        Measure(label, shares, SHARE, notable=notable, least=least, rows=rows, is_defect=True)
    )


def duplicate_rows(comparison: Comparison) -> Iterator[Finding]:
    """A finding if unusually many rows are duplicates, or the whole table is there repeatedly."""
    shares, rows = _comparable(comparison, "repeated"), comparison.series("rows")
    copies = repeats_chart(comparison, "repeated rows", shares, rows, ROWS.repeated_share)
    # Where copies are normal, only their exact multiples show a double load.
    *before, multiplicity = _comparable(comparison, "multiplicity")
    if known := [past for past in before if not math.isnan(past)]:
        times = multiplicity / np.quantile(known, COLUMNS.regular_share, method="higher")
    else:
        times = multiplicity if copies.side > 0 else 1
    if times >= 2:
        often = "twice" if times == 2 else f"{times:.0f} times"
        message = (
            f"Every row occurs {often} as often as it should. Check whether the table was loaded "
            f"{often}."
        )
        trace = copies.trace() if copies.side > 0 else None
        yield Finding(
            "duplicate_rows", (), message, float(max(1 - 1 / times, copies.change)), None, trace
        )
    elif copies.side > 0:
        message = f"{copies.value_text} of the rows are duplicates ({copies.usual_text})."
        yield copies.finding("duplicate_rows", (), message, copies.change)


def _comparable(comparison: Comparison, statistic: str) -> Floats:
    """Each delivery's value of the duplicate-row `statistic`, "repeated" or "multiplicity".

    A delivery gets NaN if it had a column, other than an identifier, that the checked table lacks,
    since duplicates were then judged on different columns.
    """
    series, checked = comparison.series(statistic).copy(), comparison.checked
    present = checked.monitored.frame if checked else comparison.names
    for profile in comparison.base.columns:
        if profile.name not in present and profile.kind != "identifier":
            if not comparison.periods:
                return series * np.nan
            series[comparison.series("counts", profile.name).any(axis=1)] = np.nan
    return series


def resent_rows(comparison: HistoryComparison) -> Iterator[Finding]:
    """A finding if the checked table seems to be a copy of a past delivery, perhaps redated.

    A copy has the same bin counts and mean in every column of numbers, labels or text. There is no
    finding if the table is very small, or if past deliveries often match each other in this way.
    """
    at, profiles, rows = comparison.at, comparison.base.profiles, comparison.series("rows")
    valued = ("numeric", "categorical", "text")
    names = [name for name in comparison.delivery.columns if profiles[name].read_as in valued]
    if not names or rows[-1] < ROWS.fewest_resent_rows or rows[-1] not in rows[:-1]:
        return
    statistics = [comparison.series(key, name) for name in names for key in ("counts", "level")]
    keys = [row.tobytes() for row in np.column_stack(statistics)]
    matches = [comparison.periods[past] for past in range(at) if keys[past] == keys[-1]]
    if matches and len(set(keys[:-1])) >= at - max(1, at // 50):
        message = (
            f"The rows have the same statistics as those of {matches[-1]}. Check whether that "
            "delivery was sent again."
        )
        yield Finding("stale", (), message, 1.0, None)


def wrong_period(comparison: HistoryComparison) -> Iterator[Finding]:
    """A finding if the column that gives the delivery's period is faulty.

    It may be missing, blank or unreadable, or give a period that is no later than the last one in
    the history, or far beyond it.
    """
    checked, feed, placed = comparison.checked, comparison.history.feed, comparison.placed
    if not checked or (name := feed.column) in checked.skipped:
        return
    last = feed.deliveries[-1]
    if name not in checked.table.frame:
        message = f"'{name}' is missing. If deliveries do not carry it, add --drop for it."
        yield Finding("missing_column", (name,), message, 1.0, None)
    elif (blank := checked.table.frame[name].isna().mean()) > STRAYS.other_period_share:
        message = f"'{name}' is blank in {blank:.0%} of rows."
        yield Finding("emptied_column", (name,), message, blank, None)
    elif not placed:
        kind: Kind = "datetime" if feed.is_dated else "numeric"
        yield retyped(name, kind, checked.table)
    else:
        is_ahead = is_far_ahead(placed.times, feed, is_to_be_added=checked.is_to_be_added)
        if (share := placed.sizes[is_ahead].sum() / placed.sizes.sum()) > STRAYS.other_period_share:
            period = placed.names[(placed.sizes * is_ahead).argmax()]
            message = (
                f"'{name}' is {period}{f' in {share:.0%} of rows' * bool(share < 1)}, far ahead of "
                f"the history, which ends with {last.period}. If that is right, add it with "
                "`baseline --update --replace`."
            )
            yield Finding("future_period", (name,), message, float(share), None)
        elif comparison.delivery.time <= last.time:
            period = comparison.delivery.period
            message = f"'{name}' is {period}, and the history already runs to {last.period}."
            if period not in comparison.periods[:-1]:
                message += f" If {last.period} is a mistake, remove it with `baseline --forget`."
            yield Finding("stale", (name,), message, 1.0, None)

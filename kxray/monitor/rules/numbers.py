"""Rules for a column of numbers: its unit, range, mean, spread, extremes and total."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kxray.core import Floats
from kxray.monitor.control_charts import IDENTITY, LOG, ControlChart, Measure
from kxray.monitor.findings import Finding
from kxray.monitor.profiles import FEWEST_ROWS
from kxray.monitor.record import FEWEST_PERIODS
from kxray.monitor.rules.rows import row_count_chart
from kxray.monitor.summaries import outlying_values
from kxray.monitor.watched_column import COLUMNS, WatchedColumn


@dataclass(frozen=True)
class NumberRuleConstants:
    """Thresholds set by judgement, and checked by feeds.py and monitoring.py in benchmarks/."""

    unit_factor: float = 1.4
    # A change by more than this factor counts as a new unit, even if the shape changed too.
    sure_unit_factor: int = 5
    same_factor: float = 0.05  # log tolerance for matching `_UNITS`; tripled from a factor of 10
    stray_share: float = 0.05  # a notable share of one value far out of range
    outside_share: float = 0.1  # a notable share of values outside the usual range
    least_inversion: float = 0.1  # the change in a mean probability
    least_shift: float = 0.1  # of the mean, in mean absolute deviations
    spread_factor: int = 2
    # An extreme is a finding if its tail probability is below `extreme_chance`, and it is this many
    # times as far from the mean as any before it. `sure_extreme_factor` applies instead when there
    # are too few past extremes to estimate that probability.
    extreme_chance: float = 1e-4
    extreme_factor: float = 2
    sparse_extreme_factor: int = 10  # in a column that is mostly one value
    sure_extreme_factor: int = 1000
    least_total_change: float = 0.01  # as a share of the total
    notable_total_change: float = 1
    most_total_error: float = 0.2  # a total with a larger relative forecast error is not watched
    fewest_rises: int = 7  # a total's first fall counts only after it has risen this often


NUMBERS = NumberRuleConstants()

# Maps a conversion factor to two units: multiplying by it converts the first to the second.
_UNITS = {
    1.609: ("miles", "kilometres"),
    2.205: ("kilograms", "pounds"),
    2.54: ("inches", "centimetres"),
    3.281: ("metres", "feet"),
    60: ("minutes", "seconds"),
    100: ("whole units", "cents or percent"),
    1000: ("whole units", "thousandths"),
}


def inverted_probability(column: WatchedColumn) -> Finding | None:
    """A finding if a model's probabilities seem to be 1 - p, those of the other class."""
    if not column.is_probability:
        return None
    mean = column.mean(least=NUMBERS.least_inversion)
    if not mean.side or abs(1 - mean.value - mean.centre) > abs(mean.change) / 3:
        return None
    # Without a history to show how far the mean moves in healthy rows, the shape must agree too.
    if not column.has_history and column.distance_left_by(lambda cells: 1 - cells) > 1 / 3:
        return None
    detail = (
        f"averages {mean.value_text} ({mean.usual_text}). Check whether it now holds the "
        "probability of the other class."
    )
    return column.finding("reversed", detail, 1, mean)


def changed_unit(column: WatchedColumn) -> Finding | None:
    """A finding if all the values seem multiplied by one factor, as after a change of unit."""
    size = column.magnitude("typical size of", NUMBERS.unit_factor)
    if not (size and size.side) or column.is_probability:
        return None
    shift = min(max(math.log(size.value) - math.log(size.centre), -700), 700)
    if not _has_kept_its_shape(column, shift):
        return None
    factor, shown = math.exp(shift), mean if (mean := column.mean()).side else size
    if shown is not size and shown.centre and 0.9 < shown.value / shown.centre / factor < 1.1:
        factor = shown.value / shown.centre  # so that it agrees with the figures beside it
    times = f"{_rounded(factor)} times" if factor > 0.1 else f"1/{_rounded(1 / factor)} of"
    figures = f"{'typically' if shown is size else 'mean'} {shown.value_text}; {shown.usual_text}"
    detail = f"is {times} its usual level ({figures}).{_likely_unit(factor, size.error)}"
    return column.finding("changed_unit", detail, -math.expm1(-abs(shift)), shown)


def _has_kept_its_shape(column: WatchedColumn, shift: float) -> bool:
    """Whether the distribution looks like the usual one multiplied by exp(`shift`)."""
    sure_shift = math.log(NUMBERS.sure_unit_factor)
    if column.is_sparse and column.series("commonest")[-1] <= 0.5:
        return abs(shift) > 2 * sure_shift
    if abs(shift) > sure_shift:
        return True
    if not column.has_history:
        return column.distance_left_by(lambda cells: cells / math.exp(shift)) <= 0.5
    # A feed's level may have left the first history's bins, so its spread is compared instead.
    stretch = math.log(column.series("spread")[-1] / (column.spread or 1) or 1e-9)
    allowed = abs(shift) * (1.5 if column.is_volatile else 0.6)
    return not column.spread or abs(stretch - shift) <= allowed


def _likely_unit(factor: float, error: float) -> str:
    """A sentence that names the units which `factor` converts between, or "" if none fits.

    No units are named if `error`, the usual variation on the log scale, is too large to tell.
    """
    for known, units in _UNITS.items():
        allowed = NUMBERS.same_factor * (1 if known < 10 else 3)
        if abs(abs(math.log(factor)) - math.log(known)) < allowed and error < 3 * allowed:
            old, new = units if factor > 1 else units[::-1]
            return f" Check whether it is now in {new} instead of {old}."
    return ""


def _rounded(factor: float) -> str:
    return f"{float(f'{factor:.3g}'):,g}"


def sentinel_value(column: WatchedColumn) -> Finding | None:
    """A finding if one value far out of range, such as -999, has become common."""
    shares, span = column.series("stray"), column.profile.span
    if not (span and shares[-1] * column.filled[-1] >= FEWEST_ROWS):
        return None
    notable = NUMBERS.stray_share * (2 if column.is_sparse else 1)
    chart = column.share("one value out of range", shares, notable=notable, is_defect=True)
    # A seasonal column may leave its range, but then all its values move and the spread holds.
    is_seasonal = column.is_volatile and column.series("spread")[-1] < 1.5 * column.spread
    if chart.side <= 0 or is_seasonal:
        return None
    value = "one value"
    if column.cells is not None:
        value = f"{pd.Series(outlying_values(column.cells.to_numpy(), span)).mode()[0]:,g}"
    detail = f"is {value} in {chart.value_text} of rows, which is {_out_of_range(column)}."
    if shares[-1] > column.series("outside")[-1] / 2:
        detail += " Check whether that is a code for missing values."
    return column.finding("out_of_range", detail, chart.change, chart)


def out_of_range(column: WatchedColumn) -> Finding | None:
    """A finding if unusually many values lie outside the column's usual range."""
    shares, notable = column.series("outside"), NUMBERS.outside_share
    if column.is_volatile or not shares[-1] * column.filled[-1] >= FEWEST_ROWS:
        return None
    chart = column.share("out of range", shares, least=notable, lenient=True)
    if chart.side <= 0:
        return None
    detail = f"is {_out_of_range(column)} in {chart.share_text}."
    return column.finding("out_of_range", detail, chart.change, chart)


def _out_of_range(column: WatchedColumn) -> str:
    span = column.profile.span
    assert span
    return f"outside its usual range of {span.low:,g} to {span.high:,g}"


def shifted_mean(column: WatchedColumn) -> Finding | None:
    """A finding if the winsorized mean is outside its control limits."""
    traits = {"least": NUMBERS.least_shift * column.spread} if column.spread else {}
    mean, span = column.mean(drifts=True, **traits), column.profile.span
    if not (mean.side and span):
        return None
    # In a column that is mostly one value, like rainfall, any mean within the range is normal.
    if column.is_sparse and (mean.error > column.spread or span.low <= mean.value <= span.high):
        return None
    # A few huge values move the mean, but the spread more.
    change, spread = abs(mean.change), column.series("spread")[-1]
    if spread > 1.5 * column.spread and change < COLUMNS.notable_shift * spread:
        return None
    detail = (
        f"is {mean.formatted(change)} {'higher' if mean.side > 0 else 'lower'} than usual (mean "
        f"{mean.value_text}; {mean.usual_text})."
    )
    return column.finding("shifted", detail, change / (change + 3 * column.spread), mean)


def wider_spread(column: WatchedColumn) -> Finding | None:
    """A finding if the mean absolute deviation has at least doubled, and is above its limits."""
    spreads = column.series("spread")
    is_regular = (spreads[:-1][column.was_present] > 0).mean() >= COLUMNS.regular_share
    if not (is_regular and spreads[-1]):
        return None
    spread = column.average(
        "spread of",
        np.where(spreads > 0, spreads, np.nan),
        LOG,
        least=math.log(NUMBERS.spread_factor),
        deviation=2,
        lenient=True,
        drifts=True,
    )
    if spread.side <= 0:
        return None
    detail = (
        f"varies more than usual: its mean absolute deviation is {spread.value_text} "
        f"({spread.usual_text})."
    )
    return column.finding("shifted", detail, (1 - spread.centre / spread.value) / 4, spread)


def new_extreme(column: WatchedColumn) -> Finding | None:
    """A finding if the minimum or maximum lies far beyond all past ones and their trend."""
    checked = column.comparison.checked
    if checked and checked.table.frame[column.profile.name].dtype.kind != "f":
        return None  # a leading zero shows that the numbers are codes
    for statistic, sign in (("minimum", -1), ("maximum", 1)):
        extremes = column.series(statistic)
        past = sign * extremes[:-1][~np.isnan(extremes[:-1])]
        if not (len(past) and sign * extremes[-1] > past.max()):
            continue
        bound = _extreme_bound(
            column, past, sign, is_first_negative=extremes[-1] < 0 <= -past.max()
        )
        if sign * extremes[-1] <= bound:
            continue
        least = bound - past.max()
        chart = column.average(f"{statistic} of", extremes, IDENTITY, least=least, rows=None)
        if chart.side == sign:
            detail = (
                f"goes as {'high' if sign > 0 else 'low'} as about {chart.value:,g}, and was never "
                f"{'above' if sign > 0 else 'below'} {sign * past.max():z,g} before."
            )
            excess = sign * chart.value - past.max()
            return column.finding("out_of_range", detail, excess / (excess + least) / 4, chart)
    return None


def _extreme_bound(
    column: WatchedColumn, past: Floats, sign: int, is_first_negative: bool
) -> float:
    """The upper limit for the column's next maximum, given its `past` maxima.

    For minima, `sign` is -1, and both `past` and the result are negated. `is_first_negative` says
    that the new minimum is the column's first negative value, which gets a smaller margin.

    Under a Pareto tail, the log distances of n maxima from the mean follow Gumbel's law with some
    scale s. The largest is about s (log n + 0.2) above their median, which gives an estimate of s.
    The next one exceeds the largest by c s with probability about exp(-c) / n, and c is chosen to
    make that at most `NUMBERS.extreme_chance`.
    """
    levels = column.series("level")[:-1]
    mean = sign * float(np.median(levels[~np.isnan(levels)][-COLUMNS.recent_periods :]))
    if not len(logs := np.log(past[past > mean] - mean)):
        return math.inf
    if (count := len(logs)) < FEWEST_PERIODS:
        growth = max(column.filled[-1] / column.usual_filled, 1)
        return float(mean + math.exp(logs.max()) * NUMBERS.sure_extreme_factor * growth)
    scale = (logs.max() - np.median(logs)) / (math.log(count) + 0.2)
    margin = -scale * math.log(NUMBERS.extreme_chance * count)
    # A floor at zero is common, and a first value below it needs no further margin.
    has_floor = sign < 0 and is_first_negative and not column.is_volatile
    factor = NUMBERS.sparse_extreme_factor if column.is_sparse else NUMBERS.extreme_factor
    margin = max(margin, 0.01 if has_floor else math.log(factor))
    return mean + math.exp(min(logs.max() + margin, 700))


def changed_total(column: WatchedColumn) -> Finding | None:
    """A finding if the column's sum is outside the limits forecast from past deliveries' sums.

    A sum that has only ever risen, like a running total, can also be reported for falling. A sum
    that cannot be forecast to within 20% is not judged.
    """
    totals = column.series("total")
    past = totals[:-1][~np.isnan(totals[:-1])]
    if math.isnan(totals[-1]) or len(past) < FEWEST_PERIODS:
        return None
    if column.is_target and column.series("counts")[-1, -1]:  # some outcomes are still to come
        return None
    steps = np.diff(past)
    never_falls = bool((steps >= 0).all() and (steps > 0).sum() >= NUMBERS.fewest_rises)
    total = _total_chart(column, totals, abs(past[-1]), never_falls)
    if not total.side or total.error > NUMBERS.most_total_error * abs(total.centre):
        return None
    if never_falls and total.value < past[-1]:
        before = past[-1]
        detail = f"down from {total.formatted(before)}, although its sum had never fallen."
    else:
        before, detail = total.centre, f"where {total.usual_range_text} was expected."
    size = abs(total.value - before) / max(abs(total.value), abs(before))
    return column.finding("changed_total", f"sums to {total.value_text}, {detail}", size, total)


def _total_chart(
    column: WatchedColumn, totals: Floats, usual: float, never_falls: bool
) -> ControlChart:
    # A total that changes only as much as the row count is left to the rule for row counts.
    rows = row_count_chart(column.comparison)
    least = usual * (NUMBERS.least_total_change + abs(rows.change) / rows.centre)
    label, notable = f"total of {column.profile.name}", usual * NUMBERS.notable_total_change
    return column.comparison.chart(
        Measure(label, totals, IDENTITY, notable=notable, least=least, never_falls=never_falls)
    )

"""Rules for the faults that show in one column of a delivery, the most specific cause first."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kxray.core import listed
from kxray.monitor.feed.column_history import COLUMNS, ColumnHistory
from kxray.monitor.feed.control_charts import IDENTITY, LOG
from kxray.monitor.feed.deliveries import outlying_values
from kxray.monitor.findings import (
    LEAST_RESIZING,
    Finding,
    FindingCode,
    likely_resizing,
    likely_unit,
)
from kxray.monitor.profiles import FEWEST_ROWS, unlisted_labels


@dataclass(frozen=True)
class ColumnRuleConstants:
    """The smallest changes that count: judgements, checked by benchmarks/feeds.py and text.py."""

    blank_share: float = 0.1
    unlisted_share: float = 0.05
    moved_share: float = 0.2
    repeated_share: float = 0.05
    unit_factor: float = 1.4
    # A change by more than this factor counts as a new unit, even if the shape changed too.
    sure_unit_factor: int = 5
    spread_factor: int = 2
    # Absent labels count if their usual share is this many times the share that normally disappears
    # between deliveries.
    turnover_factor: int = 3
    overdispersion: float = 0.1  # a share's forecast error beyond sampling error, in arcsine units
    age_widening: float = 1.2  # of the limits on a date's age
    leak_r2: float = 0.25
    one_length_share: float = 0.15
    text_r2: float = 0.05
    # A text has lost its signal if its R² is at most this share of the usual.
    text_r2_retained: float = 0.25


RULES = ColumnRuleConstants()


def column_finding(column: ColumnHistory) -> Finding | None:
    return next(filter(None, (rule(column) for rule in _rules(column))), None)


def _rules(column: ColumnHistory) -> tuple[Callable[[ColumnHistory], Finding | None], ...]:
    blanks, kind = () if column.is_target else (_emptied,), column.profile.kind
    if column.filled[-1] < FEWEST_ROWS or not len(column.past_shares):
        return blanks
    if column.profile.personal:
        return (*blanks, _repeated)
    if kind == "numeric" and not column.profile.ascending:
        causes = _constant, _inverted, _leaking, _rescaled, _outlying_value
        return (*blanks, *causes, _point_mass, _changed_share, _shifted_mean, _wider_spread)
    if column.profile.read_as == "text":
        return (*blanks, _one_length, _resized, _lost_text_signal, _leaking)
    if kind == "categorical" and not column.is_delivery_label:
        return (*blanks, _unlisted_labels, _constant, _missing_labels, _leaking, _changed_share)
    return (*blanks, *{"identifier": [_repeated], "datetime": [_changed_age]}.get(kind, []))


def _emptied(column: ColumnHistory) -> Finding | None:
    counts, name = column.series("counts"), column.profile.name
    rows = np.where(counts.any(axis=1), counts.sum(axis=1), np.nan)
    shares = counts[:, -1] / rows
    blank = column.current.share(f"{name}: blank", shares, RULES.blank_share / 2, rows)
    if blank.side <= 0 or (rise := blank.change) * rows[-1] < FEWEST_ROWS:
        return None
    if (size := rise / (1 - blank.centre)) < RULES.blank_share:
        return None
    detail = f"is blank in {blank.share_text}: did its source arrive?"
    return column.finding("emptied_column", detail, size, blank)


def _constant(column: ColumnHistory) -> Finding | None:
    if (series := column.series("commonest"))[-1] < 1:
        return None
    if (mode := column.share("its commonest value", series, RULES.blank_share)).side <= 0:
        return None
    detail = (
        f"has only one value{_commonest(column)}, where its commonest is {mode.usual_text} of "
        "rows: a default, or a stuck source?"
    )
    return column.finding("constant_column", detail, 1 - mode.centre, mode)


def _outlying_value(column: ColumnHistory) -> Finding | None:
    least = RULES.moved_share / 2 if column.is_sparse else RULES.unlisted_share
    chart = column.share("one value out of range", column.series("stray"), least)
    # A seasonal column may leave its range, but then all its values move and the spread holds.
    is_seasonal_shift = column.is_volatile and column.series("spread")[-1] < 1.5 * column.spread
    span, rows = column.profile.span, chart.value * column.filled[-1]
    if chart.side <= 0 or not span or is_seasonal_shift or rows < FEWEST_ROWS:
        return None
    value = "one value"
    if column.cells is not None:
        value = f"{pd.Series(outlying_values(column.cells.to_numpy(), span)).mode()[0]:,g}"
    detail = (
        f"is {value} in {chart.value_text} of rows, out of its range of {span.low:,g} to "
        f"{span.high:,g}: a stand-in for blanks?"
    )
    return column.finding("out_of_range", detail, chart.change, chart)


def _point_mass(column: ColumnHistory) -> Finding | None:
    shares = column.series("commonest")
    mode = column.share("its commonest value", shares, RULES.moved_share, lenient=True)
    if column.is_volatile or mode.side <= 0 or column.missing_bins:
        return None
    detail = (
        f"has one value{_commonest(column)}, in {mode.value_text} of rows (its commonest is "
        f"{mode.usual_text}): a default for blanks?"
    )
    return column.finding("shifted", detail, mode.change, mode)


def _inverted(column: ColumnHistory) -> Finding | None:
    if not column.is_probability:
        return None
    mean = column.mean_chart
    if not mean.side or abs(1 - mean.value - mean.centre) > abs(mean.change) / 3:
        return None
    detail = f"averages {mean.value_text} ({mean.usual_text}): the probability of the other class?"
    return column.finding("reversed", detail, 1, mean)


def _rescaled(column: ColumnHistory) -> Finding | None:
    magnitudes, usual = np.exp(column.series("magnitude")), column.profile.magnitude
    if not usual or column.is_probability:
        return None
    least = math.log(RULES.unit_factor)
    size = column.chart("typical size of", magnitudes, LOG, least, usual.sd_log)
    if not size.side:
        return None
    shift = min(max(math.log(size.value) - math.log(size.centre), -700), 700)
    if not _has_kept_its_shape(column, shift):
        return None
    factor, shown = math.exp(shift), column.mean_chart if column.mean_chart.side else size
    if shown is not size and shown.centre and 0.9 < shown.value / shown.centre / factor < 1.1:
        factor = shown.value / shown.centre  # so that it agrees with the figures beside it
    times = f"{_rounded(factor)} times" if factor > 0.1 else f"1/{_rounded(1 / factor)} of"
    figures = f"{'typically' if shown is size else 'mean'} {shown.value_text}; {shown.usual_text}"
    detail = f"is {times} its usual level ({figures}): {likely_unit(factor)}"
    return column.finding("changed_unit", detail, -math.expm1(-abs(shift)), shown)


def _has_kept_its_shape(column: ColumnHistory, shift: float) -> bool:
    """Whether the spread has scaled as it would under a new unit, by the factor exp(`shift`)."""
    if column.is_sparse and column.series("commonest")[-1] <= 0.5:
        return abs(shift) > 2 * math.log(RULES.sure_unit_factor)
    if abs(shift) > math.log(RULES.sure_unit_factor) or not column.spread:
        return True
    stretch = math.log(column.series("spread")[-1] / column.spread or 1e-9)
    return abs(stretch - shift) <= abs(shift) * (1.5 if column.is_volatile else 0.6)


def _rounded(factor: float) -> str:
    return f"{float(f'{factor:.3g}'):,g}"


def _changed_share(column: ColumnHistory) -> Finding | None:
    """A finding for the label, or the part of the range, whose share has changed most."""
    if column.is_volatile:
        return None
    profile, shares = column.profile, column.shares
    if profile.edges is None:
        parts, shares = [f"'{label}'" for label in profile.labels or ()], shares[:, :-1]
    else:
        parts = [f"under {edge:,g}" for edge in profile.edges]
        shares = shares.cumsum(axis=1)[:, :-2]
    changes = np.abs(shares[-1] - np.nanmean(shares[:-1], axis=0))
    lacks_bins = bool(column.missing_bins)
    most_error = 1 / math.sqrt(max(column.usual_filled, 1)) + RULES.overdispersion
    least = RULES.moved_share * (1 if lacks_bins else 1.5)
    for at in np.argsort(-changes)[:2]:
        part = column.share(parts[at], shares[:, at], least, lenient=True)
        # A share that is usually overdispersed, as with group bookings, raises no alarm.
        if part.side and part.forecast and (lacks_bins or part.forecast.error < most_error):
            cause = "part of the load missing?" if lacks_bins else "a changed source or filter?"
            detail = f"is {parts[at]} in {part.share_text}: {cause}"
            return column.finding("shifted", detail, abs(part.change), part)
    return None


def _shifted_mean(column: ColumnHistory) -> Finding | None:
    mean, span = column.mean_chart, column.profile.span
    if not (mean.side and span):
        return None
    # In a column that is mostly one value, like rainfall, any mean within the range is normal.
    is_in_range = span.low <= mean.value <= span.high
    if column.is_sparse and (column.varies_between_deliveries or is_in_range):
        return None
    # A few huge values move the mean, but the spread more.
    if (change := abs(mean.change)) < COLUMNS.least_shift * column.series("spread")[-1]:
        return None
    detail = (
        f"is {mean.formatted(change)} {'higher' if mean.side > 0 else 'lower'} than usual (mean "
        f"{mean.value_text}; {mean.usual_text}): a changed source, offset or unit?"
    )
    return column.finding("shifted", detail, change / (change + 3 * column.spread), mean)


def _wider_spread(column: ColumnHistory) -> Finding | None:
    spreads = column.series("spread")
    if (
        not (spreads[:-1][column.was_present] > 0).mean() >= COLUMNS.regular_share
        or not spreads[-1]
    ):
        return None
    spreads = np.where(spreads > 0, spreads, np.nan)
    least = math.log(RULES.spread_factor)
    spread = replace(column.chart("spread of", spreads, LOG, least, 2), lenient=True)
    if spread.side <= 0:
        return None
    detail = f"is spread wider: {spread.value_text} from its mean ({spread.usual_text})"
    detail += ": two units mixed?"
    return column.finding("shifted", detail, (1 - spread.centre / spread.value) / 4, spread)


def _unlisted_labels(column: ColumnHistory) -> Finding | None:
    # Labels that were too rare to be stored come and go, and so does their share.
    is_open_ended = np.median(column.past_shares[:, -1]) > RULES.unlisted_share / 2
    least = RULES.moved_share if is_open_ended else RULES.unlisted_share
    if (unlisted := column.share("unfamiliar labels", column.shares[:, -1], least)).side <= 0:
        return None
    if not ((column.past_shares[:, :-1] > 0).mean(axis=0) >= COLUMNS.regular_share).any():
        return None  # no label recurs regularly, so new ones are normal
    new, absent = "", column.missing_bins
    if column.cells is not None:
        new = f", such as {listed(unlisted_labels(column.profile, column.cells), most=3)},"
    cause = (
        f" and lacks {_labels(column, absent)}: renamed codes?" if absent else ": a new category?"
    )
    detail = f"has unfamiliar labels{new} in {unlisted.share_text}{cause}"
    code: FindingCode = "new_class" if column.is_target and not absent else "new_codes"
    return column.finding(code, detail, unlisted.change, unlisted)


def _missing_labels(column: ColumnHistory) -> Finding | None:
    if not (missing := column.missing_bins):
        return None
    labels = _labels(column, missing)
    part = column.share(labels, column.shares[:, missing].sum(axis=1), 0)
    if not part.centre > RULES.turnover_factor * column.turnover:
        return None
    detail = f"has no {labels} ({part.usual_text} of rows): is a source missing?"
    code: FindingCode = "missing_class" if column.is_target else "missing_category"
    return column.finding(code, detail, part.centre, part)


def _repeated(column: ColumnHistory) -> Finding | None:
    repeats = column.share("repeats", column.series("repeated"), RULES.repeated_share)
    if repeats.side <= 0:
        return None
    detail = f"is repeated in {repeats.share_text}: joined on a repeated key?"
    return column.finding("duplicate_rows", detail, repeats.change, repeats)


def _changed_age(column: ColumnHistory) -> Finding | None:
    if math.isnan(column.series("level")[-1]):
        return None
    least, ages = max(2 * column.spread, 1.5), -column.series("level")
    label = f"age of {column.profile.name} in days"
    age = column.current.chart(label, ages, IDENTITY, least, RULES.age_widening)
    if not age.side:
        return None
    cause = "has its source stopped?" if age.side > 0 else "a wrong clock or date format?"
    detail = f"is on average {age.value_text} days before the delivery ({age.usual_text}): {cause}"
    return column.finding("stale" if age.side > 0 else "shifted", detail, 0.5, age)


def _leaking(column: ColumnHistory) -> Finding | None:
    target = column.current.history.base.target_name
    r2 = column.share(f"R² for {target}", column.series("r2"), RULES.leak_r2, lenient=True)
    if r2.side <= 0:
        return None
    detail = f"alone explains {r2.value_text} of '{target}' ({r2.usual_text}): a leak?"
    return column.finding("gained_signal", detail, r2.change, r2)


def _labels(column: ColumnHistory, bins: list[int]) -> str:
    return listed([(column.profile.labels or ())[at] for at in bins], most=3)


def _commonest(column: ColumnHistory) -> str:
    if (cells := column.cells) is None:
        return ""
    value = cells.mode().iloc[0]
    return f", {value:,g}" if isinstance(value, float) else f", '{value[:40]}'"


def _one_length(column: ColumnHistory) -> Finding | None:
    mode = column.share("its commonest length", column.series("commonest"), RULES.one_length_share)
    if mode.side <= 0:
        return None
    detail = f"has one length in {mode.share_text}: cut short, or a stock text?"
    return column.finding("shifted", detail, mode.change, mode)


def _resized(column: ColumnHistory) -> Finding | None:
    if not (usual := column.profile.magnitude):
        return None
    lengths, least = np.exp(column.series("magnitude")), math.log(LEAST_RESIZING)
    length = column.chart("typical length of", lengths, LOG, least, usual.sd_log)
    if not length.side:
        return None
    factor = length.value / length.centre
    cause = likely_resizing(factor)
    detail = f"is typically {length.value_text} characters ({length.usual_text}): {cause}"
    return column.finding("shifted", detail, 1 - min(factor, 1 / factor), length)


def _lost_text_signal(column: ColumnHistory) -> Finding | None:
    target = column.current.history.base.target_name
    r2 = column.share(f"R² for {target}", column.series("r2"), RULES.text_r2, lenient=True)
    if r2.side >= 0 or r2.value > RULES.text_r2_retained * r2.centre:
        return None
    detail = f"explains {r2.value_text} of '{target}' ({r2.usual_text}): joined to the wrong rows?"
    return column.finding("lost_signal", detail, 1 - r2.value / r2.centre, r2)

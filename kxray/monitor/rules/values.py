"""Rules for faults that a column of any kind can have: blanks, defaults, repeats and shifts."""

import math
from dataclasses import dataclass

import numpy as np

from kxray.core import Floats
from kxray.monitor.control_charts import IDENTITY, SHARE, ControlChart
from kxray.monitor.findings import Finding
from kxray.monitor.profiles import FEWEST_ROWS
from kxray.monitor.record import FEWEST_PERIODS
from kxray.monitor.rules.recoding import recodings
from kxray.monitor.rules.rows import repeats_chart
from kxray.monitor.watched_column import COLUMNS, WatchedColumn
from kxray.stats.homogeneity import dispersion
from kxray.stats.information import generalized_r2


@dataclass(frozen=True)
class ValueRuleConstants:
    """Thresholds set by judgement, and checked by feeds.py and monitoring.py in benchmarks/."""

    blank_share: float = 0.1  # a notable rise in blanks, as a share of the usually filled cells
    no_blank_chance: float = 0.01  # having no blanks is a finding if it is less probable than this
    constant_share: float = 0.03  # a constant is a finding if this share used to have other values
    repeated_share: float = 0.05
    default_share: float = 0.2
    # A label's share must also grow by this multiple of itself to be taken for a default.
    default_growth: float = 1.5
    # A number that was rare must gain this share of the rows, and this multiple of the share that
    # the commonest rare number usually has.
    rare_default_share: float = 0.15
    rare_default_growth: float = 2
    moved_share: float = 0.3  # or `default_share`, if part of the range is gone
    least_moved_share: float = 0.05
    overdispersion: float = 0.1  # a share's forecast error beyond sampling error, in arcsine units
    age_days: float = 1.5
    age_widening: float = 1.2
    leak_r2: float = 0.25


VALUES = ValueRuleConstants()


def emptied(column: WatchedColumn) -> Finding | None:
    """A finding if an input has unusually many blank or unreadable cells."""
    if column.is_target or not column.series("counts")[-1, -1]:
        return None
    blanks, rows = _blanks(column)
    usual = np.nanmedian(blanks[:-1]) if column.was_present.any() else 0.0
    notable = VALUES.blank_share * max(1 - usual, 0.5)
    least = (COLUMNS.fewest_faulty_rows - 0.5) / rows[-1]
    blank = column.share("blank", blanks, rows=rows, notable=notable, least=least, is_defect=True)
    if blank.side <= 0:
        return None
    state = "blank or unreadable" if column.profile.kind in ("numeric", "datetime") else "blank"
    size = blank.change / (1 - blank.centre)
    return column.finding("emptied_column", f"is {state} in {blank.share_text}.", size, blank)


def lost_blanks(column: WatchedColumn) -> Finding | None:
    """A finding if a column that regularly has blanks now has none, as if they were filled in."""
    counts = column.series("counts")[:, -1]
    if column.is_target or counts[-1] or not counts[:-1].any():
        return None
    blanks, rows = _blanks(column)
    blank = column.share("blank", blanks, rows=rows, notable=VALUES.blank_share, drifts=True)
    if not (blank.side < 0 or (column.has_history and _should_have_blanks(column, blank, rows))):
        return None
    if blank.centre > COLUMNS.regular_share:  # a column that was all but empty has come into use
        return None
    detail = f"has no blanks ({blank.usual_text} of rows). Check whether they were filled in."
    return column.finding("shifted", detail, blank.centre, blank)


def _should_have_blanks(column: WatchedColumn, blank: ControlChart, rows: Floats) -> bool:
    """Whether past deliveries had blanks so steadily that having none is unlikely to be chance."""
    counts, sizes = (x[:-1][column.was_present] for x in (column.series("counts")[:, -1], rows))
    is_regular = len(counts) >= FEWEST_PERIODS and np.count_nonzero(counts == 0) <= 1
    if not (is_regular and blank.limits and blank.limits.lowest > SHARE.inverse(2 * blank.error)):
        return False
    counts, sizes = counts[-COLUMNS.recent_periods :], sizes[-COLUMNS.recent_periods :]
    share = counts.sum() / sizes.sum()
    # The variance of a binomial count is 1 - share times that of a Poisson count.
    inflation = max(dispersion(counts, share * sizes) / max(1 - share, 1e-9), 1)
    return bool((1 - share) ** (rows[-1] / inflation) < VALUES.no_blank_chance)


def constant(column: WatchedColumn) -> Finding | None:
    """A finding if a column that normally varies has a single value in every filled cell."""
    shares, cells = column.series("commonest"), column.cells
    if shares[-1] < 1 or (column.contents == "text" and (cells is None or cells.nunique() > 1)):
        return None
    # A rare flag can be all 0 in one table, which matters only if it carries signal.
    signal = generalized_r2(column.profile.information or 0.0)
    notable = VALUES.blank_share if column.has_history else VALUES.constant_share
    notable *= signal <= VALUES.constant_share
    least = min(COLUMNS.expected_rows / column.filled[-1], VALUES.blank_share)
    if (
        mode := column.share("its commonest value", shares, notable=notable, least=least)
    ).side <= 0:
        return None
    detail = (
        f"has only one value{_commonest(column)}. Its commonest value usually fills "
        f"{mode.usual_range_text} of rows."
    )
    return column.finding("constant_column", detail, max(1 - mode.centre, signal), mode)


def default_value(column: WatchedColumn) -> Finding | None:
    """A finding if the commonest value fills far more rows than usual, as a default would."""
    is_binary = column.profile.bins <= 2 and column.usual_shares[-1] < 0.5
    if is_binary or column.is_volatile:
        return None
    shares, least = column.series("commonest"), COLUMNS.expected_rows / column.filled[-1]
    if column.contents == "labels":  # a new mix of rows changes their shares too
        least = max(least, VALUES.default_growth * float(np.nanmedian(shares[:-1])))
    mode = column.share(
        "its commonest value", shares, notable=VALUES.default_share, least=least, lenient=True
    )
    if mode.side <= 0 or column.missing_bins:
        return None
    is_new = column.contents == "numbers" and mode.value > 3 * mode.centre
    detail = (
        f"has one value{_commonest(column, ',')} in {mode.value_text} of rows. Its commonest value "
        f"usually fills {mode.usual_range_text}."
    )
    if is_new:
        detail += " Check whether this one is a default."
    return column.finding("shifted", detail, mode.change, mode)


def rare_value_as_default(column: WatchedColumn) -> Finding | None:
    """A finding if a number that used to be rare or absent now fills many rows."""
    shares = column.series("commonest_rare")
    past = shares[:-1][~np.isnan(shares[:-1])]
    if column.is_volatile or not (len(past) and shares[-1] > VALUES.rare_default_share):
        return None
    least = max(
        VALUES.rare_default_share,
        VALUES.rare_default_growth * float(np.median(past)),
        COLUMNS.expected_rows / column.filled[-1],
    )
    mode = column.share("its commonest rare value", shares, least=least, lenient=True)
    if mode.side <= 0:
        return None
    value = ""
    if (cells := column.cells) is not None:
        value = f", {cells[~cells.isin(column.profile.common_values)].mode().iloc[0]:,g},"
    detail = (
        f"has one value{value} in {mode.value_text} of rows, although it used to be rare (such "
        f"values usually fill at most {mode.usual_range_text}). Check whether it is a default."
    )
    return column.finding("shifted", detail, mode.change, mode)


def swapped_shares(column: WatchedColumn) -> Finding | None:
    """A finding if the column's distribution has changed as if its values had been recoded.

    The change must be large, and swapping two bins or reversing the order of all bins must remove
    at least 80% of the total variation distance from the usual distribution.
    """
    shares = column.shares
    if (distance := column.distance(shares[-1])) < VALUES.moved_share or column.is_volatile:
        return None
    changes = np.abs(shares[-1] - column.usual_shares)
    for recoding in recodings(column.profile, changes):
        if column.distance(recoding.undo(shares[-1])) <= distance / 5:
            part = column.share("its most changed bin", shares[:, changes.argmax()], lenient=True)
            detail = f"{recoding.detail}, judging by how common its values are."
            return column.finding(recoding.code, detail, distance, part) if part.side else None
    return None


def swapped_codes(column: WatchedColumn) -> Finding | None:
    """A finding if the codes of a column with three or more bins seem swapped or reversed.

    Binary columns are skipped, since their two shares can change places in healthy data.
    """
    return swapped_shares(column) if column.profile.bins > 2 else None


def changed_share(column: WatchedColumn) -> Finding | None:
    """A finding if the share of rows with some label, or below some value, has changed greatly."""
    if column.is_volatile:
        return None
    profile, shares = column.profile, column.shares
    if profile.edges is None:
        parts, shares = [f"'{label}'" for label in profile.labels or ()], shares[:, :-1]
    else:
        parts = [f"under {edge:,g}" for edge in profile.edges]
        shares = shares.cumsum(axis=1)[:, :-2].clip(max=1)
    changes = np.abs(shares[-1] - np.nanmean(shares[:-1], axis=0))
    lacks_bins = bool(column.missing_bins)
    most_error = 1 / math.sqrt(column.usual_filled) + VALUES.overdispersion
    notable = VALUES.default_share if lacks_bins else VALUES.moved_share
    # This is the largest of many changes, so it is compared with the largest past one of any bin.
    steps = np.abs(np.diff(shares[:-1][column.filled[:-1] >= FEWEST_ROWS], axis=0))
    least = np.clip(2 * steps.max(initial=0), VALUES.least_moved_share, notable)
    for at in np.argsort(-changes)[:2]:
        part = column.share(
            parts[at],
            shares[:, at],
            notable=notable,
            least=least,
            lenient=True,
            drifts=True,
        )
        # A share that is usually overdispersed, as with group bookings, raises no alarm.
        if part.side and (lacks_bins or part.error < most_error):
            detail = f"is {parts[at]} in {part.share_text}."
            return column.finding("shifted", detail, abs(part.change), part)
    return None


def repeated_values(column: WatchedColumn) -> Finding | None:
    """A finding if an identifier or personal column has unusually many repeated values."""
    label, shares = f"{column.profile.name}: repeats", column.series("repeated")
    repeats = repeats_chart(column.comparison, label, shares, column.filled, VALUES.repeated_share)
    if repeats.side <= 0:
        return None
    detail = f"has a repeated value in {repeats.share_text}."
    return column.finding("duplicate_rows", detail, repeats.change, repeats)


def changed_age(column: WatchedColumn) -> Finding | None:
    """A finding if a column's dates are unusually old or new relative to the delivery's date."""
    age = column.average(
        "age in days of",
        -column.series("level"),
        IDENTITY,
        least=max(2 * column.spread, VALUES.age_days),
        rows=None,
        widening=VALUES.age_widening,
    )
    if not age.side:
        return None
    detail = f"is on average {age.value_text} days before the delivery ({age.usual_text})."
    return column.finding("stale" if age.side > 0 else "shifted", detail, 0.5, age)


def leaking(column: WatchedColumn) -> Finding | None:
    """A finding if a column's R² for the target is far above its usual value, as with a leak."""
    if (r2 := r2_chart(column, VALUES.leak_r2)).side <= 0:
        return None
    target = column.comparison.base.target_name
    detail = f"alone explains {r2.value_text} of '{target}' ({r2.usual_text}). Check for a leak."
    return column.finding("gained_signal", detail, r2.change, r2)


def r2_chart(column: WatchedColumn, least: float) -> ControlChart:
    """The control chart of the target's generalized R² on this column alone, by delivery.

    A change smaller than `least` is within the limits. Only a feed's baseline stores this R².
    """
    label = f"R² for {column.comparison.base.target_name}"
    return column.share(label, column.series("r2"), least=least, lenient=True)


def _blanks(column: WatchedColumn) -> tuple[Floats, Floats]:
    """Each delivery's share of blanks and number of rows, both NaN where it lacked the column."""
    counts = column.series("counts")
    rows = np.where(counts.any(axis=1), counts.sum(axis=1), np.nan)
    return counts[:, -1] / rows, rows


def _commonest(column: WatchedColumn, closing: str = "") -> str:
    """The column's commonest value as a phrase for a message, or "" if the cells are unknown."""
    if (cells := column.cells) is None:
        return ""
    value = cells.mode().iloc[0]
    return (f", {value:,g}" if isinstance(value, float) else f", '{value[:40]}'") + closing

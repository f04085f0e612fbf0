"""Rules for the faults that show in a column's own values, without labels.

Healthy distributions drift, so a shift alone is only a warning. A finding needs the pattern of a
fault: blanks, one value, a new unit, values far out of range, or codes renamed or swapped.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from kxray.commands.check.recoding import recodings
from kxray.core import Floats, Notice, listed
from kxray.monitor import profiles
from kxray.monitor.findings import (
    LEAST_RESIZING,
    Finding,
    FindingCode,
    likely_resizing,
    likely_unit,
)
from kxray.monitor.power import POWER
from kxray.monitor.profiles import CountTable, RowDesign, distribution, magnitude
from kxray.monitor.record import ColumnProfile, Magnitude
from kxray.stats.homogeneity import equal_shares_p_value
from kxray.stats.information import generalized_r2
from kxray.stats.significance import holm


@dataclass(frozen=True)
class ValueRuleConstants:
    """Minimum effect sizes, chosen by judgement and checked by benchmarks/monitoring.py."""

    share: float = 0.1  # of the rows
    unit_factor: float = 1.4
    swap_distance: float = 0.3  # total variation
    sure_unit_factor: int = 5  # a new unit, even if the distribution's shape has changed too
    warned_share: float = 0.02  # of blanks
    open_ended_share: float = 0.01  # of unlisted labels in the baseline
    expected_rows: int = 8  # a label expected in fewer can be absent by chance


RULES = ValueRuleConstants()


@dataclass(frozen=True)
class ColumnComparison:
    """One column now, beside its profile in the baseline."""

    profile: ColumnProfile
    column: pd.Series
    design: RowDesign
    is_target: bool
    is_probability: bool  # a model's
    needs_every_label: bool

    @cached_property
    def tally(self) -> CountTable:
        return distribution(self.profile, self.column, self.design)

    @cached_property
    def before(self) -> Floats:
        """Effective counts of the bins, then the unlisted labels, then the blanks."""
        return np.asarray(np.divide(self.profile.counts, self.profile.design_effect))

    @cached_property
    def after(self) -> Floats:
        return self.tally.effective

    @cached_property
    def numbers(self) -> Floats:
        return profiles.as_numbers(self.column)

    @cached_property
    def distance(self) -> float:
        return self.distance_of(self.after)

    @cached_property
    def p_value(self) -> float:
        return equal_shares_p_value(self.before[:-1], self.after[:-1])

    @property
    def is_open_ended(self) -> bool:
        """Whether the stored labels were picked from many, which overstates their shares."""
        return bool(_shares(self.before[:-1])[-1] > RULES.open_ended_share)

    @cached_property
    def has_advanced(self) -> bool:
        """Whether this is a date, clock or counter that now covers another range."""
        profile = self.profile
        if profile.kind == "datetime":
            return self.p_value <= POWER.alpha
        if not (profile.ascending and profile.edges and profile.span and self.after[:-1].any()):
            return False
        known = self.numbers[~np.isnan(self.numbers)]
        pace = (known[-1] - known[0]) / max(len(known) / sum(profile.counts), 1)
        same_unit = pace < 3 * (profile.span.high - profile.span.low)
        return bool(profiles.ascends(known) and known[0] >= profile.edges[-1] and same_unit)

    def distance_of(self, counts: Floats) -> float:
        """The total variation distance of the filled cells' bins from the baseline's."""
        return float(np.abs(_shares(counts[:-1]) - _shares(self.before[:-1])).sum() / 2)

    def finding(self, code: FindingCode, detail: str, size: float, p_value: float) -> Finding:
        name = self.profile.name
        return Finding(code, (name,), f"'{name}' {detail}", size, p_value)


def value_findings(columns: Sequence[ColumnComparison], tolerance: float) -> list[Finding]:
    """Each column's first finding that is large enough, and significant after Holm's correction."""
    outcomes = [rule(values) for values in columns for rule in _rules(values)]
    suspected = [finding for finding in outcomes if finding]
    p_values = [finding.p_value or 0.0 for finding in suspected]
    adjusted = holm(p_values + [1.0] * (len(outcomes) - len(suspected)))
    first: dict[tuple[str, ...], Finding] = {}
    for finding, p_value in zip(suspected, adjusted, strict=False):
        if p_value <= POWER.alpha and finding.size > tolerance:
            first.setdefault(finding.columns, replace(finding, p_value=p_value))
    return list(first.values())


def drift_notices(columns: Sequence[ColumnComparison]) -> Iterator[Notice]:
    level = POWER.alpha / max(len(columns), 1)
    stationary = [values for values in columns if not (values.has_advanced or values.is_open_ended)]
    changes = {
        "The values of {} have shifted, though not in the way of a known fault.": [
            v for v in stationary if v.p_value <= level and v.distance >= RULES.share / 2
        ],
        "The share of blanks has changed in {}.": [
            v for v in columns if not v.is_target and _has_changed(v.before, v.after, -1, level)
        ],
        "There are more unfamiliar labels in {}.": [
            v
            for v in stationary
            if _unlisted_rise(v) > 0 and equal_shares_p_value(*_unlisted(v)) <= level
        ],
    }
    for wording, changed in changes.items():
        if names := tuple(values.profile.name for values in changed):
            yield Notice("drift", names, wording.format(listed(names)))


def _rules(values: ColumnComparison) -> tuple[Callable[[ColumnComparison], Finding | None], ...]:
    blanks = () if values.is_target else (_emptied,)
    if not values.profile.bins or not values.after[:-1].any() or values.has_advanced:
        return blanks
    if values.is_probability:
        return (*blanks, _constant, _inverted, _out_of_range)
    if values.profile.kind == "numeric":
        return (*blanks, _constant, _rescaled, _out_of_range, _swapped)
    if values.profile.kind == "datetime":
        return blanks
    if values.profile.kind == "text":
        return (*blanks, _constant, _cut_short, _resized)
    classes = (_new_class,) if values.is_target else ()
    missing = (_missing_label,) if values.needs_every_label else ()
    return (*blanks, _renamed, _constant, _swapped, *classes, *missing)


def _emptied(values: ColumnComparison) -> Finding | None:
    then, now = _shares(values.before)[-1], _shares(values.after)[-1]
    size = (now - then) / (1 - then)
    if size < RULES.share:
        return None
    p_value = equal_shares_p_value(_split(values.before, -1), _split(values.after, -1))
    state = "blank or unreadable" if values.profile.kind in ("numeric", "datetime") else "blank"
    detail = f"is {state} in {now:.0%} of rows, up from {then:.0%}."
    return values.finding("emptied_column", detail, float(size), p_value)


def _constant(values: ColumnComparison) -> Finding | None:
    if values.column.nunique() != 1:
        return None
    only = values.column.dropna().iloc[0]
    detail = f"has only one value, {f'{only:g}' if isinstance(only, float) else repr(only[:40])}."
    # A rare flag can be all 0 in one table, which matters only if it carries signal.
    size = max(values.distance, generalized_r2(values.profile.information or 0.0))
    return values.finding("constant_column", detail, size, values.p_value)


def _rescaled(values: ColumnComparison) -> Finding | None:
    then, now = values.profile.magnitude, magnitude(values.numbers, values.design)
    if not (then and now):
        return None
    shift = now.mean_log - then.mean_log
    if not math.log(RULES.unit_factor) <= abs(shift) <= 700:
        return None
    factor = math.exp(shift)
    if abs(shift) < math.log(RULES.sure_unit_factor):
        restored = distribution(values.profile, values.column / factor, values.design)
        if values.distance_of(restored.counts) > values.distance / 2:
            return None
    p_value = _magnitude_p_value(values, then, now)
    times = float(f"{math.exp(abs(shift)):.2g}")
    detail = (
        f"is about {times:,g} times {'larger' if shift > 0 else 'smaller'}: {likely_unit(factor)}"
    )
    return values.finding("changed_unit", detail, -math.expm1(-abs(shift)), p_value)


def _magnitude_p_value(values: ColumnComparison, then: Magnitude, now: Magnitude) -> float:
    """The two-sided p-value of a t test that the mean of log |x| is unchanged."""
    inflation = max(values.profile.design_effect, values.tally.design_effect)
    error = max(then.sd_log, now.sd_log) * math.sqrt(inflation * (1 / then.rows + 1 / now.rows))
    degrees_of_freedom = max(min(then.rows, now.rows) - 1, 1)
    t = abs(now.mean_log - then.mean_log) / max(error, 1e-9)
    return 2 * float(special.stdtr(degrees_of_freedom, -t))


def _cut_short(values: ColumnComparison) -> Finding | None:
    longest, edges = np.nanmax(values.numbers), np.array(values.profile.edges)
    lost = float(_shares(values.before[:-1])[1:-1][edges > longest].sum())
    if lost < RULES.share:
        return None
    detail = (
        f"has no text over {longest:,.0f} characters, where {lost:.0%} or more were longer: "
        "cut short?"
    )
    return values.finding("shifted", detail, max(lost, values.distance), values.p_value)


def _resized(values: ColumnComparison) -> Finding | None:
    then, now = values.profile.magnitude, magnitude(values.numbers, values.design)
    if not (then and now) or abs(shift := now.mean_log - then.mean_log) < math.log(LEAST_RESIZING):
        return None
    detail = (
        f"is typically {math.exp(now.mean_log):,.0f} characters, and was "
        f"{math.exp(then.mean_log):,.0f}: {likely_resizing(math.exp(shift))}"
    )
    p_value = _magnitude_p_value(values, then, now)
    return values.finding("shifted", detail, -math.expm1(-abs(shift)), p_value)


def _inverted(values: ColumnComparison) -> Finding | None:
    restored = distribution(values.profile, 1 - values.column, values.design)
    remaining = values.distance_of(restored.counts)
    if values.distance < RULES.swap_distance or remaining > values.distance / 3:
        return None
    detail = "looks like 1 minus what it was: the probability of the other class?"
    return values.finding("reversed", detail, values.distance, values.p_value)


def _out_of_range(values: ColumnComparison) -> Finding | None:
    if not (span := values.profile.span):
        return None
    outside = profiles.share_outside(values.numbers, span.low, span.high, values.design)
    if outside - span.outside < RULES.share:
        return None
    p_value = equal_shares_p_value(
        values.before[:-1].sum() * np.array([span.outside, 1 - span.outside]),
        values.after[:-1].sum() * np.array([outside, 1 - outside]),
    )
    detail = (
        f"has {outside:.0%} of its values outside {span.low:,g} to {span.high:,g}, up from "
        f"{span.outside:.0%}: a changed unit, or a stand-in for blanks?"
    )
    return values.finding("out_of_range", detail, outside - span.outside, p_value)


def _renamed(values: ColumnComparison) -> Finding | None:
    missing = _missing_bins(values)
    size = min(float(_shares(values.before[:-1])[missing].sum()), _unlisted_rise(values))
    if size <= 0:
        return None
    lost, gained = _label_names(values, missing), _unlisted_names(values)
    detail = f"has lost {lost} and gained {gained}: renamed codes?"
    return values.finding("new_codes", detail, size, equal_shares_p_value(*_unlisted(values)))


def _swapped(values: ColumnComparison) -> Finding | None:
    if values.distance < RULES.swap_distance:
        return None
    tried = recodings(values.profile, np.abs(_shares(values.after) - _shares(values.before)))
    for recoding in tried:
        if values.distance_of(recoding.undo(values.after)) <= values.distance / 5:
            detail = f"{recoding.detail}, going by how common its values are."
            return values.finding(recoding.code, detail, values.distance, values.p_value)
    return None


def _new_class(values: ColumnComparison) -> Finding | None:
    if (rise := _unlisted_rise(values)) <= 0 or values.is_open_ended:
        return None
    detail = f"has {_unlisted_names(values)} in {rise:.0%} more of its rows: a new class."
    return values.finding("new_class", detail, rise, equal_shares_p_value(*_unlisted(values)))


def _missing_label(values: ColumnComparison) -> Finding | None:
    missing = _missing_bins(values)
    share = float(_shares(values.before[:-1])[missing].sum())
    # Which classes are absent was seen in the data, so the test is of all the classes.
    detail = f"no longer has {_label_names(values, missing)}, which made up {share:.0%} of it."
    code: FindingCode = "missing_class" if values.is_target else "missing_category"
    return values.finding(code, detail, share, values.p_value) if missing else None


def _missing_bins(values: ColumnComparison) -> list[int]:
    expected = _shares(values.before[:-1])[:-1] * values.after[:-1].sum()
    return np.flatnonzero((values.after[:-2] == 0) & (expected >= RULES.expected_rows)).tolist()


def _label_names(values: ColumnComparison, bins: list[int]) -> str:
    return listed([(values.profile.labels or ())[at] for at in bins], most=3)


def _unlisted_names(values: ColumnComparison) -> str:
    return listed(profiles.unlisted_labels(values.profile, values.column), most=3)


def _unlisted(values: ColumnComparison) -> tuple[Floats, Floats]:
    return _split(values.before[:-1], -1), _split(values.after[:-1], -1)


def _unlisted_rise(values: ColumnComparison) -> float:
    return float(_shares(values.after[:-1])[-1] - _shares(values.before[:-1])[-1])


def _has_changed(before: Floats, after: Floats, at: int, level: float) -> bool:
    notable = abs(_shares(after)[at] - _shares(before)[at]) >= RULES.warned_share
    return bool(notable) and equal_shares_p_value(_split(before, at), _split(after, at)) <= level


def _split(counts: Floats, at: int) -> Floats:
    return np.array([counts[at], max(counts.sum() - counts[at], 0)])


def _shares(counts: Floats) -> Floats:
    return np.asarray(counts / (counts.sum() or 1))

"""Faults that show in a column's own values, with no need of labels.

Values drift for honest reasons, so a shift alone is only a warning. A finding needs the shape of
a fault: blanks, one value, a new unit, values far out of range, or codes renamed or swapped.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from kxray.commands.check.recoding import recodings
from kxray.commands.check.result import confirmed
from kxray.core import Floats, Notice, listed
from kxray.drift import profiles
from kxray.drift.findings import LEAST_RESIZING, Code, Finding, likely_resizing, likely_unit
from kxray.drift.power import LEVEL
from kxray.drift.profiles import Design, Tally, distribution, magnitude
from kxray.drift.record import Magnitude, Profile
from kxray.stats.homogeneity import equal_shares_p_value
from kxray.stats.information import generalized_r2

# Judgements, which benchmarks/monitoring.py checks as a set.
# Below these, a change is within what healthy tables do, whatever the tolerance.
_LEAST_SHARE = 0.1
_LEAST_FACTOR = 1.4
_LEAST_SWAP = 0.3
# From this factor on, a unit has changed even if the shape has too.
_PLAIN_FACTOR = 5
_NOTABLE_SHARE = 0.02
_OPEN_ENDED = 0.01
# A label that would fill fewer rows than this can be absent by chance.
_ROWS_MISSED = 8


@dataclass(frozen=True)
class Values:
    """One column now, beside its profile in the baseline."""

    profile: Profile
    column: pd.Series
    design: Design
    is_target: bool
    is_probability: bool  # a model's
    needs_every_label: bool

    @cached_property
    def tally(self) -> Tally:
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
        return bool(_shares(self.before[:-1])[-1] > _OPEN_ENDED)

    @cached_property
    def has_moved_on(self) -> bool:
        """Whether this is a date, clock or counter that now covers another stretch."""
        profile = self.profile
        if profile.kind == "datetime":
            return self.p_value <= LEVEL
        if not (profile.ascending and profile.edges and profile.span and self.after[:-1].any()):
            return False
        known = self.numbers[~np.isnan(self.numbers)]
        pace = (known[-1] - known[0]) / max(len(known) / sum(profile.counts), 1)
        same_unit = pace < 3 * (profile.span.high - profile.span.low)
        return bool(profiles.ascends(known) and known[0] >= profile.edges[-1] and same_unit)

    def distance_of(self, counts: Floats) -> float:
        """The share of filled cells that would have to change bin to match the baseline."""
        return float(np.abs(_shares(counts[:-1]) - _shares(self.before[:-1])).sum() / 2)

    def finding(self, code: Code, news: str, size: float, p_value: float) -> Finding:
        name = self.profile.name
        return Finding(code, (name,), f"'{name}' {news}", size, p_value)


def value_findings(columns: Sequence[Values], tolerance: float) -> list[Finding]:
    """At most one finding a column: the first in the order of the rules."""
    suspected = [found for values in columns for rule in _rules(values) if (found := rule(values))]
    tests = sum(len(_rules(values)) for values in columns)
    kept = confirmed(suspected, tests, tolerance)
    return list({finding.columns: finding for finding in reversed(kept)}.values())[::-1]


def drift_notices(columns: Sequence[Values]) -> list[Notice]:
    level = LEVEL / max(len(columns), 1)
    still = [values for values in columns if not (values.has_moved_on or values.is_open_ended)]
    changes = {
        "The values of {} have shifted, though not in the way of a known fault.": [
            v for v in still if v.p_value <= level and v.distance >= _LEAST_SHARE / 2
        ],
        "The share of blanks has changed in {}.": [
            v for v in columns if not v.is_target and _has_changed(v.before, v.after, -1, level)
        ],
        "There are more unfamiliar labels in {}.": [
            v
            for v in still
            if _unlisted_rise(v) > 0 and equal_shares_p_value(*_unlisted(v)) <= level
        ],
    }
    named = {wording: tuple(v.profile.name for v in found) for wording, found in changes.items()}
    return [Notice("drift", own, text.format(listed(own))) for text, own in named.items() if own]


def _rules(values: Values) -> tuple[Callable[[Values], Finding | None], ...]:
    blanks = () if values.is_target else (_emptied,)
    if not values.profile.bins or not values.after[:-1].any() or values.has_moved_on:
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


def _emptied(values: Values) -> Finding | None:
    then, now = _shares(values.before)[-1], _shares(values.after)[-1]
    size = (now - then) / (1 - then)
    if size < _LEAST_SHARE:
        return None
    p_value = equal_shares_p_value(_split(values.before, -1), _split(values.after, -1))
    state = "blank or unreadable" if values.profile.kind in ("numeric", "datetime") else "blank"
    news = f"is {state} in {now:.0%} of rows, up from {then:.0%}."
    return values.finding("emptied_column", news, float(size), p_value)


def _constant(values: Values) -> Finding | None:
    if values.column.nunique() != 1:
        return None
    only = values.column.dropna().iloc[0]
    news = f"has only one value, {f'{only:g}' if isinstance(only, float) else repr(only[:40])}."
    # A rare flag may well stay down for a night, which matters only if it carries signal.
    size = max(values.distance, generalized_r2(values.profile.information or 0.0))
    return values.finding("constant_column", news, size, values.p_value)


def _rescaled(values: Values) -> Finding | None:
    then, now = values.profile.magnitude, magnitude(values.numbers, values.design)
    if not (then and now):
        return None
    shift = now.mean_log - then.mean_log
    if not math.log(_LEAST_FACTOR) <= abs(shift) <= 700:
        return None
    factor = math.exp(shift)
    if abs(shift) < math.log(_PLAIN_FACTOR):
        restored = distribution(values.profile, values.column / factor, values.design)
        if values.distance_of(restored.counts) > values.distance / 2:
            return None
    p_value = _same_magnitude(values, then, now)
    times = float(f"{math.exp(abs(shift)):.2g}")
    news = (
        f"is about {times:,g} times {'larger' if shift > 0 else 'smaller'}: {likely_unit(factor)}"
    )
    return values.finding("changed_unit", news, -math.expm1(-abs(shift)), p_value)


def _same_magnitude(values: Values, then: Magnitude, now: Magnitude) -> float:
    """A p-value."""
    inflation = max(values.profile.design_effect, values.tally.design_effect)
    error = max(then.sd_log, now.sd_log) * math.sqrt(inflation * (1 / then.rows + 1 / now.rows))
    freedom = max(min(then.rows, now.rows) - 1, 1)
    return 2 * float(special.stdtr(freedom, -abs(now.mean_log - then.mean_log) / max(error, 1e-9)))


def _cut_short(values: Values) -> Finding | None:
    longest, edges = np.nanmax(values.numbers), np.array(values.profile.edges)
    lost = float(_shares(values.before[:-1])[1:-1][edges > longest].sum())
    if lost < _LEAST_SHARE:
        return None
    news = (
        f"has no text over {longest:,.0f} characters, where {lost:.0%} or more were longer: "
        "cut short?"
    )
    return values.finding("shifted", news, max(lost, values.distance), values.p_value)


def _resized(values: Values) -> Finding | None:
    then, now = values.profile.magnitude, magnitude(values.numbers, values.design)
    if not (then and now) or abs(shift := now.mean_log - then.mean_log) < math.log(LEAST_RESIZING):
        return None
    news = (
        f"is typically {math.exp(now.mean_log):,.0f} characters, and was "
        f"{math.exp(then.mean_log):,.0f}: {likely_resizing(math.exp(shift))}"
    )
    p_value = _same_magnitude(values, then, now)
    return values.finding("shifted", news, -math.expm1(-abs(shift)), p_value)


def _inverted(values: Values) -> Finding | None:
    restored = distribution(values.profile, 1 - values.column, values.design)
    if values.distance < _LEAST_SWAP or values.distance_of(restored.counts) > values.distance / 3:
        return None
    news = "looks like 1 minus what it was: the probability of the other class?"
    return values.finding("reversed", news, values.distance, values.p_value)


def _out_of_range(values: Values) -> Finding | None:
    if not (span := values.profile.span):
        return None
    outside = profiles.share_outside(values.numbers, span.low, span.high, values.design)
    if outside - span.outside < _LEAST_SHARE:
        return None
    p_value = equal_shares_p_value(
        values.before[:-1].sum() * np.array([span.outside, 1 - span.outside]),
        values.after[:-1].sum() * np.array([outside, 1 - outside]),
    )
    news = (
        f"has {outside:.0%} of its values outside {span.low:,g} to {span.high:,g}, up from "
        f"{span.outside:.0%}: a changed unit, or a stand-in for blanks?"
    )
    return values.finding("out_of_range", news, outside - span.outside, p_value)


def _renamed(values: Values) -> Finding | None:
    gone = _gone(values)
    size = min(float(_shares(values.before[:-1])[gone].sum()), _unlisted_rise(values))
    if size <= 0:
        return None
    news = f"has lost {_named(values, gone)} and gained {_newcomers(values)}: renamed codes?"
    return values.finding("new_codes", news, size, equal_shares_p_value(*_unlisted(values)))


def _swapped(values: Values) -> Finding | None:
    if values.distance < _LEAST_SWAP:
        return None
    tried = recodings(values.profile, np.abs(_shares(values.after) - _shares(values.before)))
    for recoding in tried:
        if values.distance_of(recoding.undo(values.after)) <= values.distance / 5:
            news = f"{recoding.news}, going by how common its values are."
            return values.finding(recoding.code, news, values.distance, values.p_value)
    return None


def _new_class(values: Values) -> Finding | None:
    if (rise := _unlisted_rise(values)) <= 0 or values.is_open_ended:
        return None
    news = f"has {_newcomers(values)} in {rise:.0%} more of its rows: a new class."
    return values.finding("new_class", news, rise, equal_shares_p_value(*_unlisted(values)))


def _missing_label(values: Values) -> Finding | None:
    gone = _gone(values)
    share = float(_shares(values.before[:-1])[gone].sum())
    # Which classes are absent was seen in the data, so the test is of all the classes.
    news = f"no longer has {_named(values, gone)}, which made up {share:.0%} of it."
    code: Code = "missing_class" if values.is_target else "missing_category"
    return values.finding(code, news, share, values.p_value) if gone else None


def _gone(values: Values) -> list[int]:
    expected = _shares(values.before[:-1])[:-1] * values.after[:-1].sum()
    return np.flatnonzero((values.after[:-2] == 0) & (expected >= _ROWS_MISSED)).tolist()


def _named(values: Values, bins: list[int]) -> str:
    return listed([(values.profile.labels or ())[at] for at in bins], most=3)


def _newcomers(values: Values) -> str:
    return listed(profiles.unlisted_labels(values.profile, values.column), most=3)


def _unlisted(values: Values) -> tuple[Floats, Floats]:
    return _split(values.before[:-1], -1), _split(values.after[:-1], -1)


def _unlisted_rise(values: Values) -> float:
    return float(_shares(values.after[:-1])[-1] - _shares(values.before[:-1])[-1])


def _has_changed(before: Floats, after: Floats, at: int, level: float) -> bool:
    notable = abs(_shares(after)[at] - _shares(before)[at]) >= _NOTABLE_SHARE
    return bool(notable) and equal_shares_p_value(_split(before, at), _split(after, at)) <= level


def _split(counts: Floats, at: int) -> Floats:
    return np.array([counts[at], max(counts.sum() - counts[at], 0)])


def _shares(counts: Floats) -> Floats:
    return np.asarray(counts / (counts.sum() or 1))

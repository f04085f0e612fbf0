"""Faults that show in one column of a delivery. The rules run from the plainest cause on."""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from kxray.core import listed
from kxray.drift.feed import text
from kxray.drift.feed.deliveries import strays
from kxray.drift.feed.measures import LOG, PLAIN
from kxray.drift.feed.watched import LEAST_SHIFT, REGULAR, Watched
from kxray.drift.findings import Code, Finding, likely_unit
from kxray.drift.profiles import FEWEST_ROWS, unlisted_labels

# Judgements, which benchmarks/feeds.py checks as a set. The smallest changes that matter:
_LEAST_BLANK, _LEAST_UNLISTED, _LEAST_MOVED, _LEAST_REPEATED = 0.1, 0.05, 0.2, 0.05
_LEAST_FACTOR, _PLAIN_FACTOR, _LEAST_STRETCH = 1.4, 5, 2
_BEYOND_TURNOVER = 3
_BURSTS = 0.1  # of a share's error, on its scale
_AGES_LEEWAY = 1.2
_LEAST_LEAK = 0.25  # generalized R²


def column_finding(column: Watched) -> Finding | None:
    return next(filter(None, (rule(column) for rule in _rules(column))), None)


def _rules(column: Watched) -> tuple[Callable[[Watched], Finding | None], ...]:
    blanks, kind = () if column.is_target else (_emptied,), column.profile.kind
    if column.filled[-1] < FEWEST_ROWS or not len(column.past_shares):
        return blanks
    if kind == "numeric" and not column.profile.ascending:
        causes = _constant, _inverted, _leaking, _rescaled, _stray
        return (*blanks, *causes, _heaped, _moved, _shifted, _stretched)
    if column.profile.read_as == "text":
        return (*blanks, *text.RULES, _leaking)
    if kind == "categorical" and not column.is_stamp:
        return (*blanks, _unfamiliar, _constant, _missing, _leaking, _moved)
    return (*blanks, *{"identifier": [_repeated], "datetime": [_lagging]}.get(kind, []))


def _emptied(column: Watched) -> Finding | None:
    counts, name = column.course("counts"), column.profile.name
    rows = np.where(counts.any(axis=1), counts.sum(axis=1), np.nan)
    blank = column.arrival.share(f"{name}: blank", counts[:, -1] / rows, _LEAST_BLANK / 2, rows)
    if blank.side <= 0 or (rise := blank.value - blank.centre) * rows[-1] < FEWEST_ROWS:
        return None
    if (size := rise / (1 - blank.centre)) < _LEAST_BLANK:
        return None
    news = f"is blank in {blank.now} of rows ({blank.usually}): did its source arrive?"
    return column.found("emptied_column", news, size, blank)


def _constant(column: Watched) -> Finding | None:
    if (course := column.course("commonest"))[-1] < 1:
        return None
    if (top := column.share("its commonest value", course, _LEAST_BLANK)).side <= 0:
        return None
    news = (
        f"has only one value{_commonest(column)}, where its commonest is {top.usually} of rows: "
        "a default, or a stuck source?"
    )
    return column.found("constant_column", news, 1 - top.centre, top)


def _stray(column: Watched) -> Finding | None:
    least, span = _LEAST_MOVED / 2 if column.is_sparse else _LEAST_UNLISTED, column.profile.span
    stray = column.share("one value out of range", column.course("stray"), least)
    # Weather may well fall below 0 for the first time, but then the other values fall with it.
    is_cold = column.is_restless and column.course("spread")[-1] < 1.5 * column.spread
    if stray.side <= 0 or not span or is_cold or stray.value * column.filled[-1] < FEWEST_ROWS:
        return None
    value = "one value"
    if column.cells is not None:
        value = f"{pd.Series(strays(column.cells.to_numpy(), span)).mode()[0]:,g}"
    news = (
        f"is {value} in {stray.now} of rows, out of its range of {span.low:,g} to {span.high:,g}: "
        "a stand-in for blanks?"
    )
    return column.found("out_of_range", news, stray.value - stray.centre, stray)


def _heaped(column: Watched) -> Finding | None:
    top = column.share("its commonest value", column.course("commonest"), _LEAST_MOVED).unheard_of()
    if column.is_restless or top.side <= 0 or column.gone:
        return None
    news = (
        f"has one value{_commonest(column)}, in {top.now} of rows (its commonest is "
        f"{top.usually}): a default for blanks?"
    )
    return column.found("shifted", news, top.value - top.centre, top)


def _inverted(column: Watched) -> Finding | None:
    if not column.is_probability:
        return None
    level = column.level
    if not level.side or abs(1 - level.value - level.centre) > abs(level.value - level.centre) / 3:
        return None
    news = f"averages {level.now} ({level.usually}): the probability of the other class?"
    return column.found("reversed", news, 1, level)


def _rescaled(column: Watched) -> Finding | None:
    magnitudes, usual = np.exp(column.course("magnitude")), column.profile.magnitude
    if not usual or column.is_probability:
        return None
    size = column.measure("typical size of", magnitudes, LOG, math.log(_LEAST_FACTOR), usual.sd_log)
    if not size.side:
        return None
    shift = min(max(math.log(size.value) - math.log(size.centre), -700), 700)
    if not _has_kept_its_shape(column, shift):
        return None
    factor, shown = math.exp(shift), column.level if column.level.side else size
    if shown is not size and shown.centre and 0.9 < shown.value / shown.centre / factor < 1.1:
        factor = shown.value / shown.centre  # so that it agrees with the figures beside it
    times = f"{_rounded(factor)} times" if factor > 0.1 else f"1/{_rounded(1 / factor)} of"
    figures = f"{'typically' if shown is size else 'mean'} {shown.now}; {shown.usually}"
    news = f"is {times} its usual level ({figures}): {likely_unit(factor)}"
    return column.found("changed_unit", news, -math.expm1(-abs(shift)), shown)


def _has_kept_its_shape(column: Watched, shift: float) -> bool:
    """As under a new unit, whose factor has the logarithm `shift`."""
    if column.is_sparse and column.course("commonest")[-1] <= 0.5:
        return abs(shift) > 2 * math.log(_PLAIN_FACTOR)
    if abs(shift) > math.log(_PLAIN_FACTOR) or not column.spread:
        return True
    stretch = math.log(column.course("spread")[-1] / column.spread or 1e-9)
    return abs(stretch - shift) <= abs(shift) * (1.5 if column.is_restless else 0.6)


def _rounded(factor: float) -> str:
    return f"{float(f'{factor:.3g}'):,g}"


def _moved(column: Watched) -> Finding | None:
    """The label, or the part of the range, whose share has moved most."""
    if column.is_restless:
        return None
    profile, shares = column.profile, column.shares
    if profile.edges is None:
        parts, shares = [f"'{label}'" for label in profile.labels or ()], shares[:, :-1]
    else:
        parts = [f"under {edge:,g}" for edge in profile.edges]
        shares = shares.cumsum(axis=1)[:, :-2]
    moves = np.abs(shares[-1] - np.nanmean(shares[:-1], axis=0))
    is_cut, by_chance = bool(column.gone), 1 / math.sqrt(max(float(np.median(column.filled)), 1))
    least = _LEAST_MOVED * (1 if is_cut else 1.5)
    for at in np.argsort(-moves)[:2]:
        part = column.share(parts[at], shares[:, at], least).unheard_of()
        # A share that wanders far beyond chance comes in bursts, such as storms or group bookings.
        if part.side and part.usual and (is_cut or part.usual.error < by_chance + _BURSTS):
            cause = "part of the load missing?" if is_cut else "a changed source or filter?"
            news = f"is {parts[at]} in {part.now} of rows ({part.usually}): {cause}"
            return column.found("shifted", news, abs(part.value - part.centre), part)
    return None


def _shifted(column: Watched) -> Finding | None:
    level, span = column.level, column.profile.span
    if not (level.side and span):
        return None
    # Rain is mostly nothing, and any amount within the known range is no news.
    if column.is_sparse and (column.is_bursty or span.low <= level.value <= span.high):
        return None
    # A few huge values move the mean, but the spread more.
    if (change := abs(level.value - level.centre)) < LEAST_SHIFT * column.course("spread")[-1]:
        return None
    news = (
        f"is {level.written(change)} {'higher' if level.side > 0 else 'lower'} than usual (mean "
        f"{level.now}; {level.usually}): a changed source, offset or unit?"
    )
    return column.found("shifted", news, change / (change + 3 * column.spread), level)


def _stretched(column: Watched) -> Finding | None:
    spreads = column.course("spread")
    if not (spreads[:-1] > 0).mean() >= REGULAR or not spreads[-1]:
        return None
    spreads = np.where(spreads > 0, spreads, np.nan)
    spread = column.measure("spread of", spreads, LOG, math.log(_LEAST_STRETCH), 2).unheard_of()
    if spread.side <= 0:
        return None
    news = f"is spread wider: {spread.now} from its mean ({spread.usually}): two units mixed?"
    return column.found("shifted", news, (1 - spread.centre / spread.value) / 4, spread)


def _unfamiliar(column: Watched) -> Finding | None:
    # Labels that were too rare to be stored come and go, and so does their share.
    is_open_ended = np.median(column.past_shares[:, -1]) > _LEAST_UNLISTED / 2
    least = _LEAST_MOVED if is_open_ended else _LEAST_UNLISTED
    if (unlisted := column.share("unfamiliar labels", column.shares[:, -1], least)).side <= 0:
        return None
    if not ((column.past_shares[:, :-1] > 0).mean(axis=0) >= REGULAR).any():
        return None  # its labels belong to their time, as the seasons' do
    new, gone = "", column.gone
    if column.cells is not None:
        new = f", such as {listed(unlisted_labels(column.profile, column.cells), most=3)},"
    cause = f" and lacks {_labels(column, gone)}: renamed codes?" if gone else ": a new category?"
    news = f"has unfamiliar labels{new} in {unlisted.now} of rows ({unlisted.usually}){cause}"
    code: Code = "new_class" if column.is_target and not gone else "new_codes"
    return column.found(code, news, unlisted.value - unlisted.centre, unlisted)


def _missing(column: Watched) -> Finding | None:
    if not (gone := column.gone):
        return None
    labels = _labels(column, gone)
    part = column.share(labels, column.shares[:, gone].sum(axis=1), 0)
    if not part.centre > _BEYOND_TURNOVER * column.turnover:
        return None
    news = f"has no {labels} ({part.usually} of rows): is a source missing?"
    return column.found(
        "missing_class" if column.is_target else "missing_category", news, part.centre, part
    )


def _repeated(column: Watched) -> Finding | None:
    if (repeats := column.share("repeats", column.course("repeated"), _LEAST_REPEATED)).side <= 0:
        return None
    news = f"is repeated in {repeats.now} of rows ({repeats.usually}): joined on a repeated key?"
    return column.found("duplicate_rows", news, repeats.value - repeats.centre, repeats)


def _lagging(column: Watched) -> Finding | None:
    if math.isnan(column.course("level")[-1]):
        return None
    least, ages = max(2 * column.spread, 1.5), -column.course("level")
    age = column.arrival.measure(
        f"age of {column.profile.name} in days", ages, PLAIN, least, 0, _AGES_LEEWAY
    )
    if not age.side:
        return None
    cause = "has its source stopped?" if age.side > 0 else "a wrong clock or date format?"
    news = f"is on average {age.now} days before the delivery ({age.usually}): {cause}"
    return column.found("stale" if age.side > 0 else "shifted", news, 0.5, age)


def _leaking(column: Watched) -> Finding | None:
    target = column.arrival.history.base.target_name
    r2 = column.share(f"R² for {target}", column.course("r2"), _LEAST_LEAK).unheard_of()
    if r2.side <= 0:
        return None
    news = f"alone explains {r2.now} of '{target}' ({r2.usually}): a leak?"
    return column.found("gained_signal", news, r2.value - r2.centre, r2)


def _labels(column: Watched, bins: list[int]) -> str:
    return listed([(column.profile.labels or ())[at] for at in bins], most=3)


def _commonest(column: Watched) -> str:
    if (cells := column.cells) is None:
        return ""
    value = cells.mode().iloc[0]
    return f", {value:,g}" if isinstance(value, float) else f", '{value[:40]}'"

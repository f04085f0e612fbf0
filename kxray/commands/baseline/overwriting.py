"""Refuses to overwrite a file with a new baseline if a feed's history would be lost."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from kxray.core import InputError, Notice, listed
from kxray.core.files import is_stream
from kxray.monitor.feed.periods import dated_periods
from kxray.monitor.feed.strays import without_stored_strays
from kxray.monitor.record import Baseline, Feed
from kxray.monitor.storage import read_baseline


@dataclass(frozen=True)
class OverwritingConstants:
    """How far a new history may differ from a stored one and still overwrite it, by judgement."""

    # How much shorter than the stored history a new one may be, as a share and in periods. A
    # moving window of days holds a varying number of deliveries.
    shorter_share: float = 0.1
    shorter_periods: int = 3
    least_columns: float = 0.5  # the share of the stored columns that the same feed still has


OVERWRITING = OverwritingConstants()
_REMEDY = "Name another file with -o, or overwrite it with --replace."


def history_at_risk(path: str, *, has_period: bool) -> Baseline | None:
    """The feed's baseline that is stored at `path`, or None if no history is there to lose.

    It raises `InputError` if the file is not a baseline, or holds a history while the new baseline
    has no periods. Call it before reading the table, so that a refusal comes quickly.
    """
    target = Path(path).expanduser()
    if is_stream(path) or not target.exists() or not target.stat().st_size:
        return None
    try:
        old = read_baseline(path)
    except InputError:
        raise InputError(
            f"'{path}' exists, and is not a baseline that this kxray can read: it may be another "
            f"kind of file, damaged, or from a later release. {_REMEDY}"
        ) from None
    if old.feed and not has_period:
        raise InputError(
            f"'{path}' holds a history of {len(old.feed.deliveries):,} deliveries, which this "
            "would erase. Add to it with --update, or overwrite it with --replace."
        )
    return without_stored_strays(old)[0] if old.feed else None


def lost_period_warnings(old: Baseline, new: Baseline, path: str) -> Iterator[Notice]:
    """A warning that names the periods which `old` has and `new` lacks, if there are any.

    It raises `InputError` if the new history is clearly shorter, or has mostly other columns.
    """
    assert old.feed
    assert new.feed
    kept = np.mean([name in (*new.profiles, *new.ignored) for name in old.profiles])
    if kept < OVERWRITING.least_columns:
        raise InputError(f"'{path}' holds the history of a table with other columns. {_REMEDY}")
    before, after = _periods_in_common_unit(old.feed, new.feed)
    if not (lost := [period for period in before if period not in after]):
        return
    allowed = min(OVERWRITING.shorter_share * len(before), OVERWRITING.shorter_periods)
    if len(before) - len(after) > allowed:
        raise InputError(
            f"'{path}' holds a longer history, and this would erase {listed(lost, most=3)}. Add to "
            "it with --update, or overwrite it with --replace."
        )
    message = f"'{path}' had {listed(lost, most=3)}, which the new history lacks."
    yield Notice("replaced_periods", (new.feed.column,), message)


def _periods_in_common_unit(*feeds: Feed) -> list[tuple[str, ...]]:
    """The names of each feed's periods, converted to the coarsest time unit among the feeds.

    A daily and a monthly feed both give months. If any feed is undated, no names are converted.
    """
    if not all(feed.is_dated for feed in feeds):
        return [tuple(delivery.period for delivery in feed.deliveries) for feed in feeds]
    units = {feed.unit for feed in feeds}
    unit = next(unit for unit in ("month", "week", "day", "hour") if unit in units)
    seconds = (np.rint([86_400 * d.time for d in feed.deliveries]) for feed in feeds)
    return [dated_periods(pd.Series(s.astype("datetime64[s]")), unit).names for s in seconds]

"""The windows before a cutoff in which events are aggregated, chosen to suit their time scale."""

import math
import re
from dataclasses import dataclass

import numpy as np

from kxray.core import Floats, InputError
from kxray.related.times import DAY

# The length of each unit of a span such as 90d, in microseconds.
UNITS = {"s": DAY // 86_400, "min": DAY // 1440, "h": DAY // 24, "d": DAY, "w": 7 * DAY}
_YEARS = range(1500, 2201)


@dataclass(frozen=True)
class WindowConstants:
    """Set by judgement, and checked by benchmarks/related.py."""

    most_spans: int = 5
    # A span is too short if fewer than this share of the rows with any event have one within it,
    # and too long if fewer have one before it.
    least_share: float = 0.1
    usual_spans: str = "1s 10s 1min 10min 1h 6h 1d 7d 30d 90d 365d 1095d 3650d"
    further_spans: str = "180d 14d 730d 3d 60d 3h 30min 12h 5min 30s 1825d"  # if those are too few
    latest_times: int = 5


WINDOWS = WindowConstants()


@dataclass(frozen=True)
class Window:
    """Which of the events before a cutoff are aggregated.

    With `span`, they are those at most that long before it. With `latest` = n, they are those at
    the n latest distinct times before it. With neither, they are all the earlier events.
    """

    name: str
    span: float | None = None
    latest: int | None = None


ALL = Window("all")
LAST = Window("last", latest=1)
LAST_FEW = Window(f"last{WINDOWS.latest_times}", latest=WINDOWS.latest_times)


def read_span(text: str, is_date: bool, flag: str) -> float:
    """The length of time that `text` gives, such as "60d" for dates or "2" for numeric times.

    If `is_date`, the result is in microseconds. Invalid text raises an error about the option
    `flag`.
    """
    parts = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*([a-z]*)\s*", text.lower())
    unit = parts and parts[2]
    if parts and float(parts[1]) > 0 and (unit in UNITS if is_date else not unit):
        return float(parts[1]) * UNITS.get(parts[2], 1)
    expected = (
        f"a number and one of the units {', '.join(UNITS)}, as in 60d"
        if is_date
        else "a plain number above 0, since the times are numbers"
    )
    raise InputError(f"{flag} must be {expected}, not '{text}'.")


def suitable_spans(
    since_last: Floats, since_first: Floats, cutoffs: Floats, is_date: bool
) -> list[Window]:
    """Up to five look-back windows of round lengths, such as 7d and 30d, shortest first.

    `since_last` and `since_first` are the times from a row's latest and earliest event to its
    cutoff, for the rows that have an earlier event. The lengths run from the 10% quantile of
    `since_last` to below the 90% quantile of `since_first`, so that a window is neither nearly
    always empty nor nearly always the whole history.
    """
    shortest = float(np.quantile(since_last, WINDOWS.least_share, method="higher"))
    longest = float(np.quantile(since_first, 1 - WINDOWS.least_share, method="lower"))
    if is_date:
        usual, further = (
            [Window(name, read_span(name, True, "")) for name in names.split()]
            for names in (WINDOWS.usual_spans, WINDOWS.further_spans)
        )
    else:
        usual, further = _round_numbers(shortest, longest, cutoffs)

    def suitable(windows: list[Window]) -> list[Window]:
        return [window for window in windows if shortest <= (window.span or 0) < longest]

    usual = suitable(usual)
    spread = np.linspace(0, len(usual) - 1, min(len(usual), WINDOWS.most_spans)).round()
    chosen = [*(usual[int(at)] for at in spread), *suitable(further)][: WINDOWS.most_spans]
    return sorted(chosen, key=lambda window: window.span or 0)


def _round_numbers(
    shortest: float, longest: float, cutoffs: Floats
) -> tuple[list[Window], list[Window]]:
    """Two lists of windows for numeric times: the preferred ones, and those held in reserve.

    The first has lengths of 1 and 3 times a power of ten, and the second of 2 and 5 times. The
    powers are the orders of magnitude from `shortest` to `longest`. If the `cutoffs` look like
    years, the windows get names such as "3y".
    """
    are_years = cutoffs.min() >= _YEARS.start and cutoffs.max() < _YEARS.stop
    powers = range(math.floor(math.log10(shortest)), math.floor(math.log10(longest)) + 1)

    def windows(*digits: int) -> list[Window]:
        spans = (float(f"{digit}e{power}") for power in powers for digit in digits)
        return [Window(f"{s:.15g}y" if are_years else f"past{s:.15g}", s) for s in spans]

    return windows(1, 3), windows(2, 5)

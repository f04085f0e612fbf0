"""Finds the dates whose day and month a spreadsheet swapped.

A spreadsheet that expects the month first reads 04/05/2023 as 5 April, and keeps 13/05/2023 as
text. The column then has converted dates, written here as 2023-04-05, whose days are all 12 or
less, and text whose days are all 13 or more.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from kxray.core import Floats
from kxray.io.cells.dates import NAT, read_dates
from kxray.io.cells.strings import DistinctStrings, full_matches

_CONVERTED = r"\d{4}-\d\d-\d\d.*"
_CONVERTED_EARLY_DAY = r"\d{4}-\d\d-(0\d|1[0-2]).*"
_DAY_AND_MONTH = r"\d\d?[-/.]\d\d?[-/.]\d\d.*"
_CONVERTIBLE = r"(0?\d|1[0-2])[-/.](0?\d|1[0-2])[-/.]\d\d.*"


@dataclass(frozen=True)
class SwapRules:
    """Thresholds, set by judgement, for deciding whether a spreadsheet swapped day and month."""

    # One reading is preferred if its total change from row to row is below this share of the
    # other's.
    max_change_ratio: float = 0.8
    # The share of the dates that must be text, to confirm a swap in unsorted rows. In a whole
    # month it is about 0.6.
    min_text_share: float = 0.2


SWAP_RULES = SwapRules()


class SwappedDates(NamedTuple):
    finding: str  # a sentence for the user
    is_confirmed: bool  # by the dates' order or range; otherwise the swap is only possible

    @property
    def refusal(self) -> str:
        return (
            f"{self.finding} Go back to the file that the spreadsheet opened, or fix the "
            "dates and save them in a CSV as 2024-01-31."
        )


def find_swapped_dates(name: str, strings: DistinctStrings) -> SwappedDates | None:
    """The evidence that a spreadsheet swapped day and month, or None if there is none."""
    text = strings.text
    if not (is_converted := full_matches(text, _CONVERTED)).any():
        return None
    if (is_converted != full_matches(text, _CONVERTED_EARLY_DAY)).any():
        return None
    if len(text) > 12 and full_matches(text, r"\d{4}-01-\d\d").all():
        finding = (
            f"In '{name}', every date is between 1 and 12 January, as when a spreadsheet has "
            "swapped day and month in monthly dates."
        )
        return SwappedDates(finding, is_confirmed=False)
    is_text = full_matches(text, _DAY_AND_MONTH)
    if not is_text.any() or full_matches(text, _CONVERTIBLE).any():
        return None
    stored, swapped = _steps(strings, text), _steps(strings, with_day_and_month_swapped(text))
    stored_change, swapped_change = np.abs(stored).sum(), np.abs(swapped).sum()
    ratio = SWAP_RULES.max_change_ratio
    if np.array_equal(stored, swapped) or _is_sorted(stored):
        return None
    if stored_change <= ratio * swapped_change:
        return None
    days = pc.utf8_slice_codeunits(text.filter(is_converted), 8, 10).unique()
    if len(days) == 1 == is_text.sum() and not _is_sorted(swapped):
        return None  # monthly dates, one of which was typed by hand
    text_share = strings.counts[is_text].sum() / strings.counts[is_text | is_converted].sum()
    is_likely = _is_sorted(swapped) or text_share >= SWAP_RULES.min_text_share
    finding = (
        f"In '{name}', only the dates after the 12th of a month are written like "
        f"'{strings.first_occurrence(is_text)[1]}', as when a spreadsheet has swapped day and "
        "month in all the others."
    )
    return SwappedDates(finding, bool(is_likely and swapped_change < ratio * stored_change))


def with_day_and_month_swapped(text: Any) -> Any:
    """Arrow strings with 2023-04-05 changed to 2023-05-04, and other spellings as they were."""
    return pc.replace_substring_regex(text, r"^(\d{4})-(\d\d)-(\d\d)", r"\1-\3-\2")


def _steps(strings: DistinctStrings, text: Any) -> Floats:
    """The differences in days between the dates of successive rows, skipping rows with no date.

    `text` has the spelling to parse in place of each of the distinct `strings`.
    """
    readings = read_dates(text).readings
    either = np.where(np.isnat(readings["dmy"]), readings["mdy"], readings["dmy"])
    dates = strings.per_row(either, NAT)
    return np.asarray(np.diff(dates[~np.isnat(dates)]) / np.timedelta64(1, "D"))


def _is_sorted(steps: Floats) -> bool:
    return bool((steps >= 0).all() or (steps <= 0).all())

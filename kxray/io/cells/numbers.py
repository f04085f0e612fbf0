"""Numbers as people write them: 1.234,5 and $1,234.50 and 12% and (3)."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kxray.core import Floats
from kxray.io.cells.blanks import blanked, flags, has_padded_dash, is_marker
from kxray.io.cells.marks import FLAG, SUPERSCRIPTS
from kxray.io.cells.words import matches

MARKS = (".", ",")
CURRENCY = r"(?:US|R|C|A)?[$€£¥₹₩₽]|USD|EUR|GBP|CHF|JPY|INR"
EXACT_WHOLE_NUMBERS = 2**53  # a float cannot tell larger ones apart

_GROUP_MARKS = {".": "[, '’]", ",": "[. '’]"}
_CODE = r"0\d+"
_COULD_BE_GROUPED = r"[-+]?(\d+|[1-9]\d{0,2}\.\d{3})"
_DASH_FOR_ZERO = rf"^(?:{CURRENCY})\s*[-–—]$|^[-–—]\s*(?:{CURRENCY})$"
_COULD_BE_NUMBER = re.compile(
    rf"(?:[-+−(.,\s]|{CURRENCY})*\d[^a-df-zA-DF-Z:/]*(?:{CURRENCY})?\)?(?:{FLAG})?|{_DASH_FOR_ZERO}"
)
_PROBE = 30  # cells tried first: enough that blanks and a few strays cannot fill them all


def plain_numbers(cells: Any) -> Floats | None:
    """The cells as floats, if they are all blank or written as programs write numbers.

    This is the quick way through a clean column. It declines what needs a closer look.
    """
    cells, values = _cleaned_and_cast(cells)
    if values is None or cells.null_count == len(cells):
        return None
    probe = [cell for cell in cells[:_PROBE].to_pylist() if cell]
    if not all(re.fullmatch(_COULD_BE_GROUPED, cell) for cell in probe):
        return values
    if not pc.any(pc.match_substring(cells, ".")).as_py():
        return None if _may_hold_codes(cells, values) else values
    return None if matches(cells.drop_null(), _COULD_BE_GROUPED).all() else values


def cast_numbers(cells: Any) -> Floats | None:
    """As `plain_numbers`, for a column that is already known to have decimal points."""
    return _cleaned_and_cast(cells)[1]


def may_be_numbers(text: pa.Array) -> bool:
    """A cheap look at a few words, which spares columns of labels the full parse."""
    probe = text[:: max(len(text) // _PROBE, 1)].to_pylist()
    return any(_COULD_BE_NUMBER.fullmatch(word) for word in probe)


def read_numbers(text: pa.Array, mark: str) -> Floats:
    """Each word as a number with this decimal mark, or NaN if it is none."""
    # Normalizing would turn a footnote's ¹ into a digit.
    text = pc.replace_substring_regex(text, f"[{SUPERSCRIPTS}]", "*")
    text = pc.replace_substring(pc.utf8_normalize(text, "NFKD"), "−", "-")
    for dressed, bare in (
        (_DASH_FOR_ZERO, "0"),
        (rf"\s*(?:{CURRENCY})\s*", ""),
        (r"^\((.+)\)$", r"-\1"),
        (r"(\d[.,])[-–—]+$", r"\10"),  # a price without cents, as in 12,-
        (r"^([\d.,]+)-$", r"-\1"),
    ):
        text = pc.replace_substring_regex(text, dressed, bare)
    is_percent = pc.ends_with(text, "%")
    text = pc.replace_substring_regex(text, r"\s*%$", "")
    point, group = re.escape(mark), _GROUP_MARKS[mark]
    # India groups by twos before the last three digits: 12,34,567.
    by_twos = r"|[1-9]\d?(,\d\d)+,\d{3}" if mark == "." else ""
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+{by_twos})"
    number = rf"[-+]?(({whole}({point}\d*)?|{point}\d+)([eE][-+]?\d+)?|(?i:inf|infinity))"
    text = pc.if_else(matches(text, number), text, None)
    text = pc.replace_substring(pc.replace_substring_regex(text, group, ""), ",", ".")
    values = np.asarray(text.cast(pa.float64()), dtype=float)
    return np.where(flags(is_percent), values / 100, values)


def number_readings(text: pa.Array) -> dict[str, Floats]:
    return {mark: read_numbers(text, mark) for mark in MARKS}


def are_codes(text: Any, values: Floats) -> bool:
    """Whether digits would lose something as numbers: leading zeros, or the last of very many."""
    if (np.abs(values[np.isfinite(values)]) >= EXACT_WHOLE_NUMBERS).any():
        return bool(matches(text.filter(np.isfinite(values)), r"-?\d+").all())
    return bool(matches(text, _CODE).any())


def _may_hold_codes(cells: Any, values: Floats) -> bool:
    padded = pc.not_equal(cells.filter(pc.starts_with(cells, "0")), "0")
    return bool(pc.any(padded).as_py() or (np.abs(values) >= EXACT_WHOLE_NUMBERS).any())


def _cleaned_and_cast(cells: Any) -> tuple[Any, Floats | None]:
    if (values := _cast(cells)) is not None:
        return cells, values
    if _cast(_cleaned(cells[:_PROBE])) is None or has_padded_dash(cells):
        return cells, None
    return (cells := _cleaned(cells)), _cast(cells)


def _cleaned(cells: Any) -> Any:
    trimmed = pc.utf8_trim_whitespace(cells)
    return blanked(trimmed, is_marker(trimmed))


def _cast(cells: Any) -> Floats | None:
    try:
        # A cast that fails does so slowly, so a few cells go first.
        cells[:_PROBE].cast(pa.float64())
        return np.asarray(cells.cast(pa.float64()), dtype=float)
    except pa.ArrowInvalid:
        return None

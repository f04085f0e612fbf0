"""Parses numbers as people write them, such as 1.234,5 or $1,234.50 or 12% or (3)."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kxray.core import Floats
from kxray.io.cells.blanks import (
    any_contains,
    any_true,
    has_padded_dash,
    is_marker,
    nulled,
    numpy_mask,
)
from kxray.io.cells.marks import FLAG, SUPERSCRIPTS
from kxray.io.cells.strings import evenly_spaced, full_matches

DECIMAL_MARKS = (".", ",")
CURRENCY = r"(?:US|R|C|A)?[$€£¥₹₩₽]|USD|EUR|GBP|CHF|JPY|INR"
EXACT_INTEGER_LIMIT = 2**53  # from here on, a float cannot tell neighbouring integers apart

_THOUSANDS_SEPARATORS = {".": "[, '’]", ",": "[. '’]"}  # for each decimal mark
LEADING_ZERO = r"0\d+"
_INTEGER_OR_DOTTED_THOUSANDS = r"[-+]?(\d+|[1-9]\d{0,2}\.\d{3})"
_DASH_FOR_ZERO = rf"^(?:{CURRENCY})\s*[-–—]$|^[-–—]\s*(?:{CURRENCY})$"
_COULD_BE_NUMBER = re.compile(
    rf"(?:[-+−(.,\s]|{CURRENCY})*\d[^a-df-zA-DF-Z:/]*(?:{CURRENCY})?\)?(?:{FLAG})?|{_DASH_FOR_ZERO}"
)
# How many cells are tested before a whole column is parsed as numbers. A judgement: enough that the
# sample is unlikely to hold only blanks and stray words.
_NUMBER_SAMPLE_SIZE = 30


def plain_numbers(cells: Any) -> Floats | None:
    """Arrow strings as floats, if each is missing or is a plain number such as -12.5 or 1e6.

    Otherwise the result is None. It is also None if all cells are missing, if the digits may be
    codes (007), or if every point may be a thousands separator (1.234). Unlike `read_numbers`, this
    needs no hashing and few copies, so it can be applied to each batch of a large file.
    """
    cells, values = _cast_with_missing(cells)
    if values is None or cells.null_count == len(cells):
        return None
    first_cells = [cell for cell in cells[:_NUMBER_SAMPLE_SIZE].to_pylist() if cell]
    if not all(re.fullmatch(_INTEGER_OR_DOTTED_THOUSANDS, cell) for cell in first_cells):
        return values
    if not any_contains(cells, "."):
        return None if _may_hold_codes(cells, values) else values
    return None if full_matches(cells.drop_null(), _INTEGER_OR_DOTTED_THOUSANDS).all() else values


def cast_numbers(cells: Any) -> Floats | None:
    """Arrow strings as floats, as in `plain_numbers` but with no test for codes or thousands."""
    return _cast_with_missing(cells)[1]


def may_be_numbers(text: pa.Array) -> bool:
    """Whether any of a small sample of the strings looks like a number."""
    return any(map(_COULD_BE_NUMBER.fullmatch, evenly_spaced(text, _NUMBER_SAMPLE_SIZE)))


def read_numbers(text: pa.Array, mark: str) -> Floats:
    """Each string as a float under this decimal mark, or NaN if it is not a number.

    Currency signs and thousands separators are dropped, (3) and 3- are negative, and 12% is 0.12.
    """
    # Normalizing would turn a footnote's ¹ into a digit.
    text = pc.replace_substring_regex(text, f"[{SUPERSCRIPTS}]", "*")
    text = pc.replace_substring(pc.utf8_normalize(text, "NFKD"), "−", "-")
    for pattern, replacement in (
        (_DASH_FOR_ZERO, "0"),
        (r"^'([-+])", r"\1"),  # an exporter's guard against formulas, as in '-47
        (rf"\s*(?:{CURRENCY})\s*", ""),
        (r"^\((.+)\)$", r"-\1"),
        (r"(\d[.,])[-–—]+$", r"\10"),  # a price without cents, as in 12,-
        (r"^([\d.,]+)-$", r"-\1"),
    ):
        text = pc.replace_substring_regex(text, pattern, replacement)
    is_percent = pc.ends_with(text, "%")
    text = pc.replace_substring_regex(text, r"\s*%$", "")
    point, separator = re.escape(mark), _THOUSANDS_SEPARATORS[mark]
    # India groups by twos before the last three digits: 12,34,567.
    by_twos = r"|[1-9]\d?(,\d\d)+,\d{3}" if mark == "." else ""
    whole = rf"(\d+|[1-9]\d{{0,2}}({separator}\d{{3}})+{by_twos})"
    number = rf"[-+]?(({whole}({point}\d*)?|{point}\d+)([eE][-+]?\d+)?|(?i:inf|infinity))"
    text = pc.if_else(full_matches(text, number), text, None)
    text = pc.replace_substring(pc.replace_substring_regex(text, separator, ""), ",", ".")
    values = np.asarray(text.cast(pa.float64()), dtype=float)
    return np.where(numpy_mask(is_percent), values / 100, values)


def number_readings(text: pa.Array) -> dict[str, Floats]:
    """For each decimal mark, the value of every string under it."""
    return {mark: read_numbers(text, mark) for mark in DECIMAL_MARKS}


def are_codes(text: Any, values: Floats) -> bool:
    """Whether the strings are codes, which as floats would lose leading zeros or last digits."""
    if (np.abs(values[np.isfinite(values)]) >= EXACT_INTEGER_LIMIT).any():
        return bool(full_matches(text.filter(np.isfinite(values)), r"-?\d+").all())
    return bool(full_matches(text, LEADING_ZERO).any())


def _may_hold_codes(cells: Any, values: Floats) -> bool:
    """Whether any of these integers has a leading zero, or is too large for a float."""
    padded = pc.not_equal(cells.filter(pc.starts_with(cells, "0")), "0")
    return any_true(padded) or bool((np.abs(values) >= EXACT_INTEGER_LIMIT).any())


def _cast_with_missing(cells: Any) -> tuple[Any, Floats | None]:
    """A pair of the Arrow strings and their values as floats, which are None if not all numbers.

    If the strings cannot be cast as they are, they may be trimmed and have markers such as NA made
    null for a second attempt. The cleaned strings are then returned in their place.
    """
    if (values := _cast(cells)) is not None:
        return cells, values
    first_cells = _trimmed_without_markers(cells[:_NUMBER_SAMPLE_SIZE])
    if _cast(first_cells) is None or has_padded_dash(cells):
        return cells, None
    return (cells := _trimmed_without_markers(cells)), _cast(cells)


def _trimmed_without_markers(cells: Any) -> Any:
    trimmed = pc.utf8_trim_whitespace(cells)
    return nulled(trimmed, is_marker(trimmed))


def _cast(cells: Any) -> Floats | None:
    try:
        # Arrow is slow to fail on a long column of words, so a few cells go first.
        cells[:_NUMBER_SAMPLE_SIZE].cast(pa.float64())
        return np.asarray(cells.cast(pa.float64()), dtype=float)
    except pa.ArrowInvalid:
        return None

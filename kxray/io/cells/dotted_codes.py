"""Tells codes with a point, such as the diagnoses 250.0 and 250.00, from decimal numbers."""

import re
from typing import Any

import numpy as np
import pyarrow.compute as pc

from kxray.core import Floats
from kxray.io.cells.blanks import any_true
from kxray.io.cells.strings import full_matches

_CODE_NAME = re.compile(
    r"(?i)icd|diagnos|procedure|version|(^|[^a-z])(dx|diag|codes?|section|clause|release)($|[^a-z])"
)
# Judgements: how many cells show the width of a column's codes, and the most digits before a point.
_CELLS_EXAMINED, _WIDEST_CODE = 30, 8


def may_be_dotted_codes(name: str, cells: Any, values: Floats) -> bool:
    """Whether strings that parse as the floats `values` might be codes such as 250.0 and 250.00.

    They might if the column is named as a code, or if zeros pad its numbers to one width before the
    point. This is a fast first test for every batch, and `are_dotted_codes` is the full one.
    """
    if np.fmin.reduce(values, initial=0) < 0:
        return False
    if _CODE_NAME.search(name) and (np.floor(values) < values).any():
        return True
    first_cells = (cell.strip() for cell in cells[:_CELLS_EXAMINED].to_pylist() if cell)
    widths = {len(cell.partition(".")[0]) for cell in first_cells if cell[:1].isdigit()}
    if len(widths) != 1 or not 2 <= (width := widths.pop()) <= _WIDEST_CODE:
        return False
    if not (is_short := values < 10 ** (width - 1)).any():
        return False
    return any_true(pc.match_substring_regex(cells.filter(is_short), r"^\s*0\d"))


def are_dotted_codes(name: str, text: Any) -> bool:
    """Whether a column's distinct strings are codes, so that 250.0 and 250.00 must be kept apart.

    It is True in either of two cases:
    - The column is named as a code, and has two spellings of one number, such as 1.1 and 1.10.
    - Some strings start with a zero or a letter, as 038.1 and V45.8 do, and those without a letter
      all have equally many digits before the point but not after it. Padded measurements, such as
      007.50, have equally many after it too.
    """
    if _CODE_NAME.search(name) and differ_only_in_final_zeros(text):
        return True
    if not full_matches(text, r"0\d+(\.\d+)?|[A-Z]\d\d+\.\d+").any():
        return False
    # The letter of E849.0 adds to the width, and that of V45.8 does not, so neither is measured.
    digits = text.filter(full_matches(text, r"\d+(\.\d+)?"))
    if not len(digits):
        return False
    points = np.asarray(pc.find_substring(digits, "."))
    lengths = np.asarray(pc.binary_length(digits))
    return bool(np.ptp(lengths) > 0 and np.ptp(np.where(points < 0, lengths, points)) == 0)


def differ_only_in_final_zeros(text: Any) -> bool:
    """Whether two distinct strings are one decimal number, as 250.0 and 250.00 are.

    It is False if every number is whole, since programs write 7 as 7.0 in a column with blanks.
    """
    digits = text.filter(full_matches(text, r"[0-9]+(\.[0-9]+)?"))
    shortest = pc.replace_substring_regex(digits, r"\.0+$|(\.\d*[1-9])0+$", r"\1")
    return len(shortest.unique()) < len(digits) and any_true(pc.match_substring(shortest, "."))

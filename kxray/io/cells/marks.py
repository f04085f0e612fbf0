"""What stands beside a number without changing it: a statistical office's flag, or a bound."""

from typing import Any

import pyarrow.compute as pc

from kxray.core import Bools
from kxray.io.cells.words import matches

SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
# Eurostat's letters, but for m, which is also metres and millions. Without a space only estimated,
# provisional and revised, since 12a and 12b are seats or flats.
_LETTERS = r" +[bcdefinprsuz]{1,3}| ?[EPRepr]"
_SIGNS = rf" ?(?:[*†‡{SUPERSCRIPTS}]+⁾?|\([A-Za-z]{{1,3}}\)|\[[\w ,]{{1,8}}\])"
FLAG = f"{_LETTERS}|{_SIGNS}"
# A colon, perhaps with the reason, and what other offices put for a figure that they withhold.
_WITHHELD = r": ?[@A-Za-z]{1,4}|\([A-Z]{1,2}\)|\[[a-z]{1,3}\]"


def without_flags(text: Any) -> Any:
    return pc.replace_substring_regex(text, rf"([\d%)])(?:{FLAG})$", r"\1")


def are_withheld(text: Any) -> Bools:
    return matches(text, _WITHHELD)


def without_bounds(text: Any) -> Any:
    """Each of <1, >= 20 and 65+ as its number."""
    return pc.replace_substring_regex(text, r"^(?:[<>]=?|[≤≥])\s*(.+)$|^(.*\d)\s*\+$", r"\1\2")

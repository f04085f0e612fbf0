"""Annotations written beside a number: a statistical office's flags, and bounds such as <1."""

from typing import Any

import pyarrow.compute as pc

from kxray.core import Bools
from kxray.io.cells.strings import full_matches

SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
# Eurostat's flag letters, except m, which also means metres and millions. With no space before it,
# only e (estimated), p (provisional) or r (revised) counts, since 12a and 12b are seats or flats.
_FLAG_LETTERS = r" +[bcdefinprsuz]{1,3}| ?[EPRepr]"
_FOOTNOTE_SIGNS = rf" ?(?:[*†‡{SUPERSCRIPTS}]+⁾?|\([A-Za-z]{{1,3}}\)|\[[\w ,]{{1,8}}\])"
FLAG = f"{_FLAG_LETTERS}|{_FOOTNOTE_SIGNS}"
# What is printed in place of a withheld figure: Eurostat's ": c", or codes such as (D) and [x].
_WITHHELD = r": ?[@A-Za-z]{1,4}|\([A-Z]{1,2}\)|\[[a-z]{1,3}\]"


def without_flags(text: Any) -> Any:
    """Arrow strings with any flag or footnote sign after a number removed: 12.3 for 12.3 p."""
    return pc.replace_substring_regex(text, rf"([\d%)])(?:{FLAG})$", r"\1")


def are_withheld(text: Any) -> Bools:
    """A mask of the strings that stand for a withheld figure."""
    return full_matches(text, _WITHHELD)


def without_bounds(text: Any) -> Any:
    """Arrow strings with the sign of a bound removed: 1 for <1, 20 for >= 20 and 65 for 65+."""
    return pc.replace_substring_regex(text, r"^(?:[<>]=?|[≤≥])\s*(.+)$|^(.*\d)\s*\+$", r"\1\2")

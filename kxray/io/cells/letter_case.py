"""Decides whether labels that differ only in case, such as AA and Aa, are different labels."""

import re
from collections.abc import Collection

# Genotypes and credit ratings: aaa, AaBb.
_REPEATED_LETTERS = re.compile(r"(?:([^\W\d])\1+[\W\d]*)+")
_SHORT_WORDS = frozenset({"no", "ok", "na", "n/a", "n.a", "mr", "ms", "dr", "si", "ja"})
# Single letters are initials, whose case does not matter, if the column has one of these pairs and
# no other single letter except those of `_INITIALS_OF_OTHER`.
_INITIALS = ({"y", "n"}, {"m", "f"}, {"t", "f"})
_INITIALS_OF_OTHER = {"u", "x", "o"}
_LONGEST_SYMBOL = 4  # characters, as in mWh and MWh


def case_may_matter(spellings: Collection[str], letters: Collection[str] = ()) -> bool:
    """Whether labels that differ only in case may be different things.

    They may if they have one or two characters (a, A; mW, MW), repeat their letters (AaBb), or
    have inner capitals as symbols and generated ids do (mPa, MPa; x7Qj, x7qJ). `letters` are the
    column's labels of one character, in lower case.
    """
    word = next(iter(spellings)).lower()
    characters = sum(map(str.isalnum, word))
    if word in _SHORT_WORDS or (len(word) == 1 and _are_initials({*letters})):
        return False
    if characters <= 2 or _REPEATED_LETTERS.fullmatch(word):
        return True
    irregular = sum(map(_has_inner_capital, spellings))
    if " " in word or not irregular:
        return False
    return any(map(str.isdigit, word)) or (irregular > 1 and characters <= _LONGEST_SYMBOL)


def _are_initials(letters: set[str]) -> bool:
    return any(pair <= letters <= pair | _INITIALS_OF_OTHER for pair in _INITIALS)


def _has_inner_capital(spelling: str) -> bool:
    """Whether a spelling is none of lower case, upper case and a capital at the start."""
    return spelling not in (spelling.lower(), spelling.upper(), spelling.capitalize())

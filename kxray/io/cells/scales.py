"""Numbers with a letter or word for thousands, millions or billions, such as 1.38M or $2bn."""

import re
from typing import Any, Literal

import pyarrow.compute as pc

from kxray.io.cells.numbers import CURRENCY
from kxray.io.cells.strings import full_matches

# The suffixes of each power of ten. A b after a space is left out: Eurostat uses it as a flag.
_SUFFIXES = {
    3: r"\s?(?:[Kk]|[Tt]housand|Tsd\.?)",
    6: r"\s?(?:[Mm]|MM|[Mm]l?n|[Mm]illions?|Mio\.?)",
    9: r"(?:b|\s?(?:B|[Bb]l?n|[Bb]illions?|Mrd\.?))",
    12: r"\s?(?:T|[Tt]r?n|[Tt]rillions?)",
}
_END = rf"(\s?(?:{CURRENCY})?\)?)"
_ANY_SUFFIX = f"(?:{'|'.join(_SUFFIXES.values())})"
# In a column with such a name, K or M alone is a unit: kelvin, months, molar or megabytes.
_UNIT_NAME = re.compile(
    r"(?i)temp|kelvin|tenor|maturity|duration|molar|memory|(^|[^a-z])(age|term|conc\w*)($|[^a-z])"
)
SCALED_NUMBER = rf"['(+−-]*(?:{CURRENCY})?[ -]?[\d.,]*\d{_ANY_SUFFIX}{_END}"


def with_exponents(text: Any) -> Any:
    """Arrow strings with each suffix as an exponent: 1.38e6 for 1.38M."""
    for power, suffix in _SUFFIXES.items():
        text = pc.replace_substring_regex(text, rf"(\d){suffix}{_END}$", rf"\1e{power}\2")
    return text


def scale_evidence(name: str, text: Any) -> Literal["clear", "doubtful"] | None:
    """How strongly the strings suggest that suffixes such as K and M mean thousands and millions.

    The result is "clear" given a currency sign, a word such as million, or several different
    suffixes. It is "doubtful" if the only suffix is K or M, which may be a unit, or is B after a
    decimal number. Otherwise it is None, as when the only suffix is m or T, or is B after whole
    numbers (seat 12B).
    """
    scaled = text.filter(full_matches(text, SCALED_NUMBER))
    if full_matches(scaled, r".* bn").all() and 2 * len(scaled) < len(text):
        return None  # after a minority of the numbers, these are Eurostat's flags b and n
    if full_matches(scaled, rf".*(?:{CURRENCY}).*|.*(?:[Bb]n|[a-zA-Z][a-z]{{2,}}\.?)\)?").any():
        return "clear"
    used = [s for s in _SUFFIXES.values() if full_matches(scaled, rf".*\d{s}\)?").any()]
    if full_matches(scaled, r".*B").any() and not full_matches(scaled, r".*[.,]\d+ ?B").any():
        # In 512B and 1.2K, the B is for bytes.
        return "clear" if len(used) > 1 and _SUFFIXES[3] not in used else None
    if len(used) > 1:
        return "clear"
    may_be_scale = full_matches(scaled, r".*\d ?[KkMB]\)?").any() and not _UNIT_NAME.search(name)
    return "doubtful" if may_be_scale else None

"""Numbers with a letter or word for thousands, millions or billions, such as 1.38M or $2bn."""

from typing import Any, Literal

import pyarrow.compute as pc

from kxray.io.cells.numbers import CURRENCY
from kxray.io.cells.strings import full_matches

# For each power of ten, what is written for it. A b after a space is one of Eurostat's flags.
_SUFFIXES = {
    3: r"\s?(?:[Kk]|[Tt]housand|Tsd\.?)",
    6: r"\s?(?:[Mm]|MM|[Mm]l?n|[Mm]illions?|Mio\.?)",
    9: r"(?:b|\s?(?:B|[Bb]l?n|[Bb]illions?|Mrd\.?))",
    12: r"\s?(?:T|[Tt]r?n|[Tt]rillions?)",
}
_END = rf"(\s?(?:{CURRENCY})?\)?)"
_ANY_SUFFIX = f"(?:{'|'.join(_SUFFIXES.values())})"
SCALED_NUMBER = rf"['(+−-]*(?:{CURRENCY})?[ -]?[\d.,]*\d{_ANY_SUFFIX}{_END}"


def with_exponents(text: Any) -> Any:
    """Arrow strings with each suffix as an exponent: 1.38e6 for 1.38M."""
    for power, suffix in _SUFFIXES.items():
        text = pc.replace_substring_regex(text, rf"(\d){suffix}{_END}$", rf"\1e{power}\2")
    return text


def scale_evidence(text: Any) -> Literal["clear", "doubtful"] | None:
    """How well these strings show that their letters are scales, or None if they are not.

    It is clear beside a currency, in a word such as million, or if there are several scales. K or M
    alone may be a unit, and B alone needs decimals, since 12B is a seat. m or T alone is a unit.
    """
    scaled = text.filter(full_matches(text, SCALED_NUMBER))
    if full_matches(scaled, r".* bn").all() and 2 * len(scaled) < len(text):
        return None  # two of Eurostat's flags
    if full_matches(scaled, rf".*(?:{CURRENCY}).*|.*(?:[Bb]n|[a-zA-Z][a-z]{{2,}}\.?)\)?").any():
        return "clear"
    used = [s for s in _SUFFIXES.values() if full_matches(scaled, rf".*\d{s}\)?").any()]
    if full_matches(scaled, r".*B").any() and not full_matches(scaled, r".*[.,]\d+ ?B").any():
        # In 512B and 1.2K, the B is for bytes.
        return "clear" if len(used) > 1 and _SUFFIXES[3] not in used else None
    if len(used) > 1:
        return "clear"
    return "doubtful" if full_matches(scaled, r".*\d ?[KkMB]\)?").any() else None

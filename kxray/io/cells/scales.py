"""Numbers with a letter or word for thousands, millions or billions, such as 1.38M or $2bn."""

from typing import Any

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


def are_scales(text: Any) -> bool:
    """Whether the letters after these numbers are scales, and not units or parts of labels.

    They are beside a currency, or if there are several, or K, or words such as million. M or B
    alone needs decimals, since 6M may be months and 12B a seat, and m or T alone is a unit.
    """
    scaled = text.filter(full_matches(text, SCALED_NUMBER))
    if full_matches(scaled, rf".*(?:{CURRENCY}).*|.*\d\s?[A-Za-z][a-z.]+\)?").any():
        return True
    used = {
        power: found
        for power, suffix in _SUFFIXES.items()
        if len(found := scaled.filter(full_matches(scaled, rf".*\d{suffix}\)?")))
    }
    with_decimals = {power for power in used if full_matches(used[power], r".*\d[.,]\d.*").any()}
    if 3 in used:
        return 9 not in used or 9 in with_decimals  # in 512B and 1.2K, the B is for bytes
    has_capitals = full_matches(scaled, r".*[MB]\)?").any()
    return len(used) > 1 or bool(with_decimals and has_capitals)

"""Personal values that can be recognized by their format, such as emails and card numbers."""

import re
from collections.abc import Callable, Iterator
from ipaddress import ip_address

Span = tuple[int, int]  # the start and the end of a part of a string

_CARD_ISSUERS = re.compile(
    r"4\d{12}(\d{3}){0,2}|(5[1-5]|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12}|(35|6\d)\d{14,17}"
)


def _digits(text: str) -> str:
    return re.sub(r"\D", "", text)


def _is_card_number(text: str) -> bool:
    """Whether the digits have an issuer's prefix and length, and pass Luhn's check."""
    digits = _digits(text)
    terms = (int(digit) * (1 + at % 2) for at, digit in enumerate(reversed(digits)))
    return bool(_CARD_ISSUERS.fullmatch(digits)) and sum(t // 10 + t % 10 for t in terms) % 10 == 0


def _is_iban(text: str) -> bool:
    """Whether the check digits are right: the remainder modulo 97 is 1 (ISO 13616)."""
    compact = text.replace(" ", "")
    return int("".join(str(int(sign, 36)) for sign in compact[4:] + compact[:4])) % 97 == 1


def _is_phone_number(text: str) -> bool:
    return 9 <= len(_digits(text)) <= 15 and not re.fullmatch(r"\+\d+\.\d+", text)


def _is_ip_address(text: str) -> bool:
    try:
        ip_address(text)
    except ValueError:
        return False
    return len(text) > len("1.2.10.4")  # a shorter one is likelier to be a version


def _is_email(text: str) -> bool:
    """False for a path into a report that has the form of an address: metrics.lift@0.1.reached."""
    return not re.search(r"\.[a-z_]+@(?:0\.\d+|1)\.[a-z_.]+$", text)


# Each form's pattern, and the test that a match must pass as well.
_FORMS: dict[str, tuple[str, Callable[[str], bool]]] = {
    "email": (r"\w[\w.+%'-]{0,63}@(?:[\w-]+\.)+[^\W\d_]{2,}", _is_email),
    "card": (r"\d{13,19}|\d{4}(?:[ -]\d{4,6}){2}(?:[ -]\d{4})?", _is_card_number),
    "iban": (r"[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?", _is_iban),
    "national_id": (  # of the United States, Brazil and the United Kingdom
        r"\d{3}-\d\d-\d{4}|\d{3}\.\d{3}\.\d{3}-\d\d|[A-Z]{2}(?: ?\d\d){3} ?[A-D]",
        bool,
    ),
    "phone": (
        r"\+[1-9]\d{0,14}(?:[ .-]?\(\d{1,4}\))?(?:[ .-]?\d){0,14}"
        r"|(?:(?:00)?1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}(?: ?x\d+)?"
        r"|\(?0\d{1,4}\)?[ /-]\d{3,4}[ -]?\d{3,4}|0\d(?:[ .]\d\d){4}",
        _is_phone_number,
    ),
    "ip_address": (r"\d{1,3}(?:\.\d{1,3}){3}|(?:[0-9a-fA-F]{0,4}:){2,7}\w{1,4}", _is_ip_address),
    "street_address": (
        r"\d{1,5}[A-Za-z]? (?:[A-Z0-9][\w.]* ){1,3}"
        r"(?i:street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd|court|ct|way|place)",
        bool,
    ),
    "secret": (  # a password's hash, a JSON web token, or a key with a vendor's prefix
        r"\$(?:2[aby]|argon2\w*)\$[\w$./+=,]+|eyJ[\w-]{10,}[\w.-]*|(?:sk_live_|ghp_|AKIA)\w{12,}",
        bool,
    ),
}
_WHOLE_WORDS = r"(?<!\w)(?<!\d[.,-])(?:{})(?!\w|[.,-]\d)"
_PATTERNS = [(re.compile(_WHOLE_WORDS.format(form)), test) for form, test in _FORMS.values()]
_IN_EVERY_FORM = re.compile(r"[\d@]|eyJ")


def form_spans(text: str) -> Iterator[Span]:
    """The spans of the text that match a personal format, such as an email. They may overlap."""
    for pattern, test in _PATTERNS if len(text) > 5 and _IN_EVERY_FORM.search(text) else ():
        yield from (match.span() for match in pattern.finditer(text) if test(match[0]))

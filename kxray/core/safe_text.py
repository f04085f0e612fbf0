"""Keeps users' text harmless: no control characters, credentials or spreadsheet formulas."""

import re

_FORMULA_START = re.compile(r"\s*[=+@-]")
# Signs alone, as in the grades ++ and +/-, and signed numbers: -1e-05, -$1,200.50, +5 %.
_NO_FORMULA = re.compile(r"[=+@/-]+|[+-][$€£¥]?\.?[0-9][0-9.,]*([eE][+-]?[0-9]+)?( ?[%€])?")
_BLANKS = re.compile("[\t\n\r\u2028\u2029]+")
# Controls, marks that reverse the text's direction, and what UTF-8 or XML cannot hold.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """One line, with control characters spelled out."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], _BLANKS.sub(" ", text))


def without_secrets(source: str) -> str:
    """A path as it is, or a URL without its user, password and query, which may be secret."""
    if "://" not in source:
        return source
    return re.sub(r"(?<=://)[^/]*@", "", source).partition("?")[0]


def escape_formula(text: str) -> str:
    """The text, after an apostrophe if it would pass for a formula. A sign or number is safe."""
    is_formula = _FORMULA_START.match(text) and not _NO_FORMULA.fullmatch(text.strip())
    return f"'{text}" if is_formula else text

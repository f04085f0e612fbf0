"""Sanitizes users' text for output: control characters, credentials and spreadsheet formulas."""

import re

from kxray.core.addresses import PostgresAddress, exists, is_postgres

_FORMULA_START = re.compile(r"\s*[=+@-]")
# Signs alone, as in the grades ++ and +/-, and signed numbers: -1e-05, -$1,200.50, +5 %.
_NO_FORMULA = re.compile(r"[=+@/-]+|[+-][$€£¥]?\.?[0-9][0-9.,]*([eE][+-]?[0-9]+)?( ?[%€])?")
_BLANKS = re.compile("[\t\n\r\u2028\u2029]+")
# Controls, marks that reverse the text's direction, and what UTF-8 or XML cannot hold.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """The text on one line, with control characters replaced by escape sequences."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], _BLANKS.sub(" ", text))


def without_secrets(source: str) -> str:
    """A file path or URL with any credentials removed, so that it is safe to print.

    A URL loses its user, password and query. The path of an existing file is unchanged. Any other
    string may be a mistyped URL, so what looks like a password in it is replaced by "...".
    """
    if is_postgres(source):
        address = PostgresAddress.of(source)
        return address.shown if address else "postgresql://..."
    if "://" not in source and exists(source):
        return source
    source = re.sub(r"(?is)\b(\w*password|pwd)\s*=.*", r"\1=...", source)
    if "://" not in source:
        return re.sub(r"(?s)(?<=\w\w:).*@", "...@", source)
    return re.sub(r"(?s)(?<=://)([^/:]*:.*|[^/]*)@", "", source).partition("?")[0]


def without_passwords(message: str) -> str:
    """A message without the password of any address that it quotes."""
    message = re.sub(r"(?<=://)[^\s/:']*:\S*@", "", message)
    return re.sub(r"(?i)([?&]\w*password=)\S*", r"\1...", message)


def escape_formula(text: str) -> str:
    """The text, with a leading apostrophe if a spreadsheet would otherwise run it as a formula."""
    is_formula = _FORMULA_START.match(text) and not _NO_FORMULA.fullmatch(text.strip())
    return f"'{text}" if is_formula else text

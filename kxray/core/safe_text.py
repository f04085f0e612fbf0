"""Keeps users' text harmless: no credentials in a report, and no formulas in a CSV."""

import re

_FORMULA = re.compile(r"\s*(?![+-](\d+(\.\d+)?)?\Z)[=+@-]")


def without_secrets(source: str) -> str:
    """An address may carry credentials, which must not reach a report."""
    if "://" not in source:
        return source
    return re.sub(r"(?<=://)[^/]*@", "", source).partition("?")[0]


def defused(text: str) -> str:
    """The text, after an apostrophe if it would pass for a formula. A sign or number is safe."""
    return f"'{text}" if _FORMULA.match(text) else text

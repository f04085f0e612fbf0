"""Keeps users' text from running when a CSV is opened in a spreadsheet."""

import re

_FORMULA = re.compile(r"\s*(?![+-]\d+(\.\d+)?\Z)[=+@-]")


def defused(text: str) -> str:
    """The text, after an apostrophe if it would pass for a formula. A signed number is safe."""
    return f"'{text}" if _FORMULA.match(text) else text

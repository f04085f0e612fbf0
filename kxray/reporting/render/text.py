"""Fits text to what a terminal can show: its width and its encoding."""

import re
from dataclasses import dataclass

from kxray.core.safe_text import printable

_PLAIN_FORMS = {
    "█": "#", "▓": "%", "▒": "+", "░": ":", "─": "-", "━": "=", "●": "o", "·": ".", "…": "...",
    "−": "-", "–": "-", "—": "-", "≥": ">=", "≤": "<=", "≠": "!=", "≈": "~", "±": "+/-", "×": "x",
    "²": "2", "χ": "chi", "σ": "sd", "α": "alpha", "→": "->", "←": "<-", "’": "'",
}  # fmt: skip


@dataclass(frozen=True)
class Terminal:
    """An output stream's width in characters, encoding and use of colour. Defaults suit a file."""

    width: int = 80
    encoding: str = "utf-8"
    colour: bool = False
    one_screen: bool = False  # whether tables that would not fit on a screen are left out


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def to_encodable(text: str, encoding: str) -> str:
    """Replace what a stream in `encoding` cannot show."""

    def shown(match: re.Match[str]) -> str:
        if match[0].encode(encoding, errors="ignore"):
            return match[0]
        return _PLAIN_FORMS.get(match[0]) or ascii(match[0])[1:-1]

    return re.sub("[^\x00-\x7f]", shown, text)


def shorten_middle(text: str, most: int) -> str:
    """The text cut to at most `most` characters, by replacing its middle with "…".

    Both ends are kept, since that is where long names tend to differ.
    """
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}…{text[len(text) - (most - 1) // 2 :]}"

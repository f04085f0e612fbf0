"""Keeps users' text harmless, wherever it is shown."""

import re
from dataclasses import dataclass

_BLANKS = re.compile("[\t\n\r\u2028\u2029]+")
# Controls, marks that reverse the text's direction, and what UTF-8 or XML cannot hold.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")

_PLAIN_FORMS = {
    "█": "#", "▓": "%", "▒": "+", "░": ":", "─": "-", "━": "=", "●": "o", "·": ".", "…": "...",
    "−": "-", "–": "-", "—": "-", "≥": ">=", "≤": "<=", "≠": "!=", "≈": "~", "±": "+/-", "×": "x",
    "²": "2", "χ": "chi", "σ": "sd", "α": "alpha", "→": "->", "←": "<-", "’": "'",
}  # fmt: skip


@dataclass(frozen=True)
class Screen:
    """What a stream can show. The defaults are those of a file."""

    width: int = 80
    encoding: str = "utf-8"
    colour: bool = False


def printable(text: str) -> str:
    """One line, with control characters spelled out."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], _BLANKS.sub(" ", text))


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def encodable(text: str, encoding: str) -> str:
    """Replace what a stream in `encoding` cannot show."""

    def shown(match: re.Match[str]) -> str:
        if match[0].encode(encoding, errors="ignore"):
            return match[0]
        return _PLAIN_FORMS.get(match[0]) or ascii(match[0])[1:-1]

    return re.sub("[^\x00-\x7f]", shown, text)


def shortened(text: str, most: int) -> str:
    """Cut from the middle, since long names tend to differ at their ends."""
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}…{text[len(text) - (most - 1) // 2 :]}"

"""Infers a file's text encoding, and opens the file as text."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from charset_normalizer import from_bytes

from kxray.core import InputError, Notice
from kxray.io.formats.files import File

_ENCODING_SAMPLE_BYTES = 8_000_000  # a later byte that does not fit the encoding is an error
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # the first that can decode the file is taken
# The detector's measure of implausible characters, above which text is not taken for Windows-1252.
# Its own default, 0.2, refuses narrow tables of prices in pounds or euros.
_MOST_CHAOS = 0.3
_NON_ASCII_WORD = re.compile(r"[A-Za-z]{0,12}[^\0-\x7f][^\0-@]{0,20}")
_OTHER_ENCODINGS = (
    "cp1250 (Central European), cp1251 (Cyrillic), cp1253 (Greek), cp1255 (Hebrew), cp1256 "
    "(Arabic), cp932 (Japanese), cp949 (Korean) or gbk (Chinese)"
)


def find_encoding(file: File, given: str | None) -> tuple[str, list[Notice]]:
    """The `given` or inferred encoding, with a warning if Windows-1252 was only a guess."""
    if given is not None:
        return given, []
    # The detector is designed for prose: when it may choose any encoding, it misreads a third of
    # Western European tables. So it is restricted to these three. Its threshold would also reject
    # valid UTF-8 that is rich in symbols, and is applied to Windows-1252 alone.
    matches = from_bytes(
        file.first_lines(_ENCODING_SAMPLE_BYTES),
        cp_isolation=_ENCODINGS,
        threshold=float("inf"),
        preemptive_behaviour=False,
    )
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None or (match.encoding == "cp1252" and match.chaos > _MOST_CHAOS):
        raise InputError(
            f"'{file.name}' is not text in UTF-8 or UTF-16, nor Parquet, Feather or Excel, and it "
            "does not read like Windows-1252. If it is text, name its encoding with --encoding, "
            f"such as cp1252 (Western European), {_OTHER_ENCODINGS}."
        )
    if match.encoding != "cp1252" or not (word := _NON_ASCII_WORD.search(str(match))):
        return match.encoding.replace("_", "-"), []
    message = (
        f"The text is not UTF-8, and was read as cp1252 (Western European), which gives "
        f"'{word[0]}'. Pass --encoding cp1252 if that is right, or else another, such as "
        f"{_OTHER_ENCODINGS}."
    )
    return match.encoding, [Notice("encoding", (), message)]


@contextmanager
def open_text(file: File, encoding: str) -> Iterator[IO[str]]:
    """The file as text, with every kind of line end as a line feed."""
    with file.open() as content:
        try:
            text = io.TextIOWrapper(content, encoding)
        except LookupError:
            raise InputError(
                f"--encoding '{encoding}' is unknown. Try utf-8, utf-16 or cp1252."
            ) from None
        try:
            yield text
        except UnicodeError as error:
            raise InputError(
                f"Not all of '{file.name}' is {encoding} text. Name its encoding with --encoding, "
                "such as cp1252 or utf-8."
            ) from error

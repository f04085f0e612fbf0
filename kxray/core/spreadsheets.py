"""Writes CSV that both spreadsheets and other programs read correctly."""

import csv
from collections.abc import Iterable
from types import SimpleNamespace

from kxray.core.files import PathLike, is_stream, write_file
from kxray.core.safe_text import escape_formula


def csv_text(rows: Iterable[Iterable[object]], exact: bool = False) -> str:
    """The rows as CSV text, with None as a blank. Formulas are escaped unless `exact` is set."""
    if not exact:
        rows = (
            [escape_formula(cell) if isinstance(cell, str) else cell for cell in row]
            for row in rows
        )
    # Before Python 3.13, a lone \r is quoted only if lines end in one. Unquoted, it starts a row.
    lines: list[str] = []
    csv.writer(SimpleNamespace(write=lines.append), lineterminator="\r\n").writerows(rows)
    return "".join(f"{line[:-2]}\n" for line in lines)


def write_csv(path: PathLike, text: str, inputs: Iterable[object] = ()) -> None:
    """Write CSV text as UTF-8, with a byte order mark if Excel needs one to read it correctly.

    The mark is left out if the text is plain ASCII or `path` is a pipe, since some programs take it
    for data. `inputs` are the files that were read, which must not be overwritten.
    """
    needs_mark = not (text.isascii() or is_stream(path))
    write_file(path, "\ufeff" * needs_mark + text, inputs)

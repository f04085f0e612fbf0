"""Derives the columns' names from a header of one row or of several."""

import re
from collections import Counter
from collections.abc import Sequence

from kxray.core import InputError
from kxray.io.formats.footer import opens_like_note
from kxray.io.formats.records import Record


def best_header_row(header_rows: Sequence[Record]) -> Record:
    """The header row with the most distinct names.

    On a tie, prefer a row that is not worded as a note, then one without values, then one with no
    empty line under it.
    """

    def preference(at: int) -> tuple[int, bool, bool, bool]:
        row = header_rows[at]
        stands_apart = at + 1 < len(header_rows) and header_rows[at + 1].is_separated_from(row)
        return len(set(row.filled)), not opens_like_note(row), not row.has_value, not stands_apart

    return header_rows[max(range(len(header_rows)), key=preference)]


def naming_rows(header_rows: Sequence[Record], best: Record) -> list[Record]:
    """The header rows from which to build the columns' names.

    The result is `[best]` if that row has a different name for every column. Otherwise it is all
    the header rows that have as many cells as `best`.
    """
    levels = [record for record in header_rows if len(record.cells) == len(best.cells)]
    named = sum(map(any, zip(*(record.cells for record in levels), strict=True)))
    return [best] if len(set(best.filled)) == named else levels


def joined_names(levels: Sequence[Record]) -> list[str]:
    """Each column's name: its top cell, then as many lower ones as make it unique.

    An empty upper cell continues the name to its left, as under a merged cell.
    """
    paths: list[list[str]] = []
    for column in zip(*(record.cells for record in levels), strict=True):
        first_filled = next((at for at, cell in enumerate(column) if cell), 0)
        is_spanned = paths and any(paths[-1][first_filled : first_filled + 1])
        inherited = paths[-1][:first_filled] if is_spanned else [""] * first_filled
        paths.append([*inherited, *column[first_filled:]])
    names = [""] * len(paths)
    for level in range(len(levels)):
        counts = Counter(names)
        names = [
            name if name and counts[name] == 1 else f"{name} {path[level]}".strip()
            for name, path in zip(names, paths, strict=True)
        ]
    return names


def single_row_names(header: Record, below: Sequence[Record], width: int, unit: str) -> list[str]:
    """The names in a header of one row, without a leading # that marks it as a comment.

    A header that is one cell short is refused, unless the first column holds row numbers.
    """
    names = list(header.cells)
    if header.is_comment and len(names[0]) > 2 and not names[0].startswith("# of"):
        names[0] = names[0].lstrip("# ")
    full_rows = [record for record in below if len(record.cells) == width]
    if len(names) != width - 1 or not any(record.cells[-1] for record in full_rows):
        return names
    # R writes row numbers with no cell above them.
    has_row_numbers = all(row.cells[0] == str(number) for number, row in enumerate(full_rows, 1))
    names_row_numbers = re.search(r"id$|^(row|index|no)", names[0].casefold())
    if has_row_numbers and len(full_rows) > 2 and not names_row_numbers:
        return ["", *names]
    raise InputError(
        f"The header on {unit} {header.line} has {len(names)} cells, but {unit} "
        f"{full_rows[0].line} and most others have {width}. Add the missing name (R writes none "
        f"above its row names), or pass --skip-rows {header.line} --no-header."
    )

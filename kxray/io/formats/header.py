"""The columns' names, from a header of one row or of several."""

import re
from collections import Counter
from collections.abc import Sequence

from kxray.core import InputError
from kxray.io.formats.footer import opens_like_note
from kxray.io.formats.records import Record


def fullest_names(stack: Sequence[Record]) -> Record:
    def merit(at: int) -> tuple[int, bool, bool, bool]:
        stands_apart = at + 1 < len(stack) and stack[at + 1].is_set_off_from(stack[at])
        row = stack[at]
        return len(set(row.filled)), not opens_like_note(row), not row.has_value, not stands_apart

    return stack[max(range(len(stack)), key=merit)]


def naming_rows(stack: Sequence[Record], best: Record) -> list[Record]:
    """That row alone if it tells the columns apart, and otherwise the others too."""
    levels = [record for record in stack if len(record.cells) == len(best.cells)]
    named = sum(map(any, zip(*(record.cells for record in levels), strict=True)))
    return [best] if len(set(best.filled)) == named else levels


def joined_names(levels: Sequence[Record]) -> list[str]:
    """Each column's upper name, and as many of the lower ones as it takes to tell it apart."""
    paths: list[list[str]] = []
    for column in zip(*(record.cells for record in levels), strict=True):
        own = next((at for at, cell in enumerate(column) if cell), 0)
        is_spanned = paths and any(paths[-1][own : own + 1])
        paths.append([*(paths[-1][:own] if is_spanned else [""] * own), *column[own:]])
    names = [""] * len(paths)
    for level in range(len(levels)):
        counts = Counter(names)
        names = [
            name if name and counts[name] == 1 else f"{name} {path[level]}".strip()
            for name, path in zip(names, paths, strict=True)
        ]
    return names


def own_names(header: Record, below: Sequence[Record], width: int, unit: str) -> list[str]:
    names = list(header.cells)
    if header.is_comment and len(names[0]) > 2 and not names[0].startswith("# of"):
        names[0] = names[0].lstrip("# ")
    full = [record for record in below if len(record.cells) == width]
    if len(names) != width - 1 or not any(record.cells[-1] for record in full):
        return names
    # R writes row numbers with no cell above them.
    counts = all(record.cells[0] == str(number) for number, record in enumerate(full, 1))
    if counts and len(full) > 2 and not re.search(r"id$|^(row|index|no)", names[0].casefold()):
        return ["", *names]
    raise InputError(
        f"The header on {unit} {header.line} has {len(names)} cells, but {unit} {full[0].line} "
        f"and most others have {width}. Add the missing name, or pass "
        f"--skip-rows {header.line} --no-header."
    )

"""Finds the header among the rows above the data: titles, notes, names and units."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from kxray.core import InputError, Options
from kxray.io.formats.header import best_header_row, joined_names, naming_rows, single_row_names
from kxray.io.formats.metadata_rows import (
    are_all_metadata,
    last_metadata_row,
    names_times,
    row_of_names,
)
from kxray.io.formats.records import (
    BodyProfile,
    Record,
    are_counter_or_years,
    is_value,
    names_years,
    table_width,
)
from kxray.io.table_format import TableFormat

_DATE = re.compile(r"\d+[-/]\d")
_YEAR = re.compile(r"(19|20)\d\d")
# What survey tools and data loggers write under the names: "Response", or a unit in brackets.
_SUBHEADING = re.compile(r"(Open-Ended )?Response|\[.{1,12}\]|\(\D{1,12}\)")
_QUALTRICS_IDS = '{"ImportId"'  # starts the cells in the third row of a Qualtrics export


@dataclass(frozen=True)
class HeaderRules:
    """Thresholds for telling the rows of a header from rows of data. All are judgements."""

    max_extra_rows: int = 8  # of names, questions or units, under the first row of names
    min_rows_to_compare: int = 8  # with fewer data rows, any one may be unlike the others
    min_rows_always_filled: int = 3  # to conclude that a column is never blank
    min_signs_of_header: int = 3  # unknown labels and question-like wording, in a row of words


HEADER_RULES = HeaderRules()


@dataclass(frozen=True)
class HeaderLayout:
    """Where a table's header and data are, and the names that the header gives."""

    names: list[str]  # "" where the header has none
    header: list[Record]  # the rows that gave the names
    first_line: int  # of the data
    skipped: list[Record]  # the other rows above the data
    stack: Sequence[Record] = ()  # the header with the rows of units and the like under it


def find_layout(
    head: Sequence[Record], options: Options, unit: str, known: TableFormat
) -> HeaderLayout:
    """The layout of a table, given its first non-empty rows. `unit` is "line" or "row"."""
    width = table_width(head)
    start = 0
    if options.skip_rows is None:
        start = _first_row_after_titles(head, width, options.no_header)
    if options.no_header:
        names = [f"column_{number + 1}" for number in range(width)]
        return HeaderLayout(names, header=[], first_line=head[start].line, skipped=[*head[:start]])
    first = last = start
    if not options.header:
        first, last = _as_before(head, known) or _header_span(head, start, width, unit)
    stack = head[first : last + 1]
    if last + 2 < len(head) and _is_underline(head[last + 1]):
        last += 1
    end = last if options.header else last_metadata_row(head, last)
    below = head[end + 1 :]

    def names_in(rows: list[Record]) -> list[str]:
        return joined_names(rows) if rows[1:] else single_row_names(rows[0], below, width, unit)

    best = stack[0] if options.skip_rows is not None else best_header_row(stack)
    names = names_in(header := naming_rows(stack, best))
    # An earlier table's names are kept, if its header has given them.
    if not {*filter(None, names)} <= known.columns.keys():
        has_metadata = end > last or (0 < first < end and are_all_metadata(head, end))
        if has_metadata and options.skip_rows is None:
            row = row_of_names([row for row in head[: end + 1] if not row.is_comment])
            names = names_in(header := [row] if row else header)
        # A last row such as "Date,," names the first columns, and nothing else.
        has_time_name = end > first and not head[end].filled[1:] and names_times(head[end])
        may_be_from_pandas = end > first + 1 and not has_metadata
        if has_time_name or (may_be_from_pandas and _is_pandas_index_row(head, end)):
            names[: len(head[end].filled)] = head[end].filled
    return HeaderLayout(
        names=names,
        header=header,
        first_line=below[0].line if below else head[end].line + 1,
        skipped=[record for record in head[: end + 1] if record not in header],
        stack=stack,
    )


def _as_before(head: Sequence[Record], known: TableFormat) -> tuple[int, int] | None:
    """The first and last positions in `head` of an earlier table's multi-row header, or None.

    A short table may not show by itself that its header has several rows.
    """
    rows, count = [tuple(record.cells) for record in head], len(known.header)
    places = (at for at in range(len(rows)) if tuple(rows[at : at + count]) == known.header)
    return next(((at, at + count - 1) for at in places), None) if count else None


def _is_underline(record: Record) -> bool:
    """Whether a row is only dashes, as under the header of a query's output."""
    are_dashes = len(record.filled) > 1 and not "".join(record.filled).strip("-–—=:+ ")
    return are_dashes or record.is_ruled_line


def _first_row_after_titles(head: Sequence[Record], width: int, no_header: bool) -> int:
    """The position in `head` of the first row that belongs to the table, not to its titles."""
    most_filled = max(len(record.filled) for record in head if len(record.cells) == width)
    # Rows may stop short of the header's last columns, if those are blank.
    with_values = [record for record in head if record.has_value]
    is_numeric_table = (
        4 * len(with_values) >= len(head) or len(with_values) >= HEADER_RULES.min_rows_to_compare
    )
    widths = Counter(len(record.cells) for record in (with_values if is_numeric_table else head))

    def is_title_or_note(record: Record) -> bool:
        filled = len(record.filled)
        is_title = filled == 1 < most_filled and record.cells[0] and not is_value(record.cells[0])
        is_sparse = filled * 2 < most_filled and not no_header
        is_wide = filled > width and widths[len(record.cells)] <= (
            record.has_value or not is_numeric_table
        )
        # "#" alone, above a full row of names, is the name of a column of row numbers.
        is_comment = record.is_comment and not (record.cells[0] == "#" and filled == width > 1)
        return bool(is_comment or is_title or is_sparse or is_wide or len(record.cells) < width - 1)

    rows = [at for at, record in enumerate(head) if not is_title_or_note(record)]
    if not rows or no_header:
        return rows[0] if rows else 0
    start, body = rows[0], BodyProfile(head[rows[0] + 1 :], width)
    # A note can have as many commas as a row. If so, a later row has better names.
    for previous, at in pairwise(rows):
        record, extra_cells = head[at], len(head[at].filled) - len(head[start].filled)
        stands_apart = at > previous + 1 or len(record.cells) != len(head[previous].cells)
        has_years = record.is_separated_from(head[at - 1]) and names_years(record)
        has_names = has_years or _has_words_for_values(record, body)
        if has_names and not any(body.label_matches(record)):
            is_better = extra_cells > 0 or (extra_cells == 0 and stands_apart)
            start = at if is_better and at > start + 1 else start
        elif extra_cells > 0 or len(record.filled) == most_filled:
            break
    return start


def _header_span(head: Sequence[Record], start: int, width: int, unit: str) -> tuple[int, int]:
    """The positions of the header's first and last rows. Raises if there seems to be no header."""
    body = BodyProfile(head[start + 1 :], max(width, len(head[start].cells)))
    first = last = start
    while first and _names_column_groups(head[first - 1], head[first]):
        first -= 1
    lower_rows = (at for at in (start, start + 1) if first < at < len(head))
    if _looks_like_data(head[start], body) and not any(
        _names_spanned_columns(head, at, body) for at in lower_rows
    ):
        # What passed for a title may be a header that is sparse, wide or starts with "#".
        above = head[start - 1]
        if not (start and len(above.cells) >= len(head[start].cells) and above.filled[1:]):
            raise _no_header_error(head[start], unit)
        # Repeats show that a commented row has units, so the names are in the comment above it.
        has_units = start > 1 and above.is_comment and _has_repeats(above)
        has_names_above = has_units and len(head[start - 2].cells) == len(above.cells)
        return start - 1 - has_names_above, start - 1
    while (
        last + 2 < len(head)
        and last - start < HEADER_RULES.max_extra_rows
        and (
            _continues_header(head, last + 1, body)
            or (last > first and _is_pandas_index_row(head, last + 1))
        )
    ):
        last += 1
    return first, last


def _names_column_groups(upper: Record, lower: Record) -> bool:
    """Whether the upper row names groups of the lower row's columns, and is not a title."""
    is_adjacent_and_as_wide = upper.line + 1 == lower.line and len(upper.cells) == len(lower.cells)
    return (
        is_adjacent_and_as_wide
        and any(upper.cells[1:])
        and not upper.cells[0].endswith(":")
        and not upper.is_comment
    )


def _looks_like_data(record: Record, body: BodyProfile) -> bool:
    """Whether a row looks like one more row of data."""
    value_cells = body.cells_in_value_columns(record)
    if not all(map(is_value, value_cells)) or are_counter_or_years(value_cells):
        return False
    columns = zip(record.cells, body.cells, body.is_value_column, strict=False)
    # A date above a column of numbers is a name.
    if any(
        has_values and _DATE.match(cell) and not any(map(_DATE.match, cells))
        for cell, cells, has_values in columns
    ):
        return False
    label_matches = body.label_matches(record)
    if label_matches and 2 * sum(label_matches) >= len(label_matches):
        return True
    # If the row's labels are mostly absent from the data, then a single year or increasing numbers
    # in it may be column names.
    return bool(value_cells) and not (label_matches and _could_be_names(value_cells))


def _has_words_for_values(record: Record, body: BodyProfile) -> bool:
    """Whether the row has words, and only words, in the columns that hold numbers or dates."""
    words = body.cells_in_value_columns(record)
    return bool(words) and not any(map(is_value, words))


def _continues_header(head: Sequence[Record], at: int, body: BodyProfile) -> bool:
    """Whether the row `head[at]` belongs to the header above it, and is not the first row of data.

    Such a row may hold sub-headings, units or the wording of a survey's questions.
    """
    record, previous, words = head[at], head[at - 1], body.cells_in_value_columns(head[at])
    is_level = _has_repeats(previous) and _is_pandas_index_row(head, at + 1)
    if is_level or _names_spanned_columns(head, at, body):
        return True
    # A row with numbers is data. So is one that recurs below, as with labels such as <6 and 6-8.
    if any(map(is_value, words)) or any(row.cells == record.cells for row in head[at + 1 :]):
        return False
    is_separated = record.is_separated_from(previous) or previous.has_value
    if len(words) >= (1 if is_separated else 2):
        return True
    if any(cell.startswith(_QUALTRICS_IDS) for row in head[at : at + 2] for cell in row.cells):
        return True
    later = BodyProfile(head[at + 1 :], body.width)
    has_subheading = any(
        _SUBHEADING.fullmatch(cell) and not any(map(_SUBHEADING.fullmatch, others))
        for cell, others in zip(record.cells, later.cells, strict=False)
    )
    if has_subheading and (words or all(map(_SUBHEADING.fullmatch, record.filled))):
        return True
    if len(later.rows) < HEADER_RULES.min_rows_to_compare:
        return False
    label_matches = later.label_matches(record)
    unknown_labels = 0 if any(label_matches) else len(label_matches)
    if words:
        return bool(unknown_labels) or (_has_unusual_blank(record, later) and not label_matches)
    # The first rows of a sorted table may have unknown labels too, so it takes several signs.
    has_header_wording = has_subheading or any(cell.endswith("?") for cell in record.cells)
    has_enough_signs = unknown_labels + has_header_wording >= HEADER_RULES.min_signs_of_header
    return has_enough_signs and (has_header_wording or not any(later.is_value_column))


def _names_spanned_columns(head: Sequence[Record], at: int, body: BodyProfile) -> bool:
    """Whether a row holds sub-headings for a heading above it that spans several columns."""
    upper, lower = head[at - 1], head[at]
    if all(map(_SUBHEADING.fullmatch, upper.filled)):
        return False
    if not all(_YEAR.fullmatch(c) or not is_value(c) for c in lower.filled):
        return False
    pairs = enumerate(zip(upper.cells, lower.cells, strict=False))
    is_spanned = any(
        cell and at and (not name or name == upper.cells[at - 1]) and any(upper.cells[:at])
        for at, (name, cell) in pairs
    )
    return is_spanned and (
        _has_words_for_values(lower, body)
        or _has_unusual_blank(lower, BodyProfile(head[at + 1 :], body.width))
    )


def _has_unusual_blank(record: Record, body: BodyProfile) -> bool:
    """Whether a row is blank in a column that is always filled."""
    pairs = zip(record.cells, body.is_always_filled, strict=False)
    has_blank = any(is_always_filled and not cell for cell, is_always_filled in pairs)
    return has_blank and len(body.rows) >= HEADER_RULES.min_rows_always_filled


def _is_pandas_index_row(head: Sequence[Record], at: int) -> bool:
    """Whether this is the row in which pandas names the index, under a header of several rows."""
    cells, count = head[at].cells, len(head[at].filled)
    if any(cells[count:]) or count == len(cells) or head[at].has_value:
        return False
    if not any(head[at - 1].cells[:count]):
        return True
    # If the levels have names, those fill the cells above. The row is then known by the repeated
    # labels of the levels, and by being the only one that is blank beyond the index.
    has_repeats = any(map(_has_repeats, head[max(at - 2, 0) : at]))
    return has_repeats and all(any(row.cells[count:]) for row in head[at + 1 :])


def _has_repeats(record: Record) -> bool:
    return len({*record.filled}) < len(record.filled)


def _could_be_names(cells: Sequence[str]) -> bool:
    """Whether numbers could name columns: a single year, or three or more that increase."""
    if len(cells) == 1:
        return _YEAR.fullmatch(cells[0]) is not None
    numbers = [float(cell) for cell in cells if re.fullmatch(r"[0-9]+(\.[0-9]+)?", cell)]
    return len(numbers) == len(cells) > 2 and all(a < b for a, b in pairwise(numbers))


def _no_header_error(record: Record, unit: str) -> InputError:
    return InputError(
        f"The table seems to have no header: {unit} {record.line} looks like data "
        f"({record.quoted()}). Pass --no-header to have the columns named column_1, column_2, "
        "..., or --header if these are the names."
    )

"""Infers the kind of a column, which decides whether it can be an input."""

import re
from dataclasses import dataclass

import numpy as np

from kxray.core import Kind
from kxray.data.text import has_text_name, mean_word_count
from kxray.io.cells.column import ParsedColumn
from kxray.io.cells.digit_dates import are_calendar_numbers

INPUT_KINDS: tuple[Kind, ...] = ("numeric", "categorical", "datetime", "text")

_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W\d_])(id|uuid|guid)$|^(row|record)[\W_]?(id|no|num|number)$)|[a-z](Id|ID)$"
)
# Measurements have these names too: a price index, a school record, the price per key.
_POSSIBLE_IDENTIFIER_NAME = re.compile(r"(?i)(^|[^a-z])key$|^id[^a-z]|^(row|record|index|idx)$")


@dataclass(frozen=True)
class KindRules:
    """The thresholds that tell identifiers and free text from other columns. All are judgements."""

    # In a very small sample, ordinary labels can all differ by chance. So a column is tested for
    # being an identifier or text only if its number of non-missing cells is at least half its rows,
    # with that threshold clipped to lie between these two counts.
    min_filled_cells: int = 10
    enough_filled_cells: int = 50
    unique_share: float = 0.9  # below 1, so that a few copied rows do not hide an identifier
    counter_unique_share: float = 0.97  # the same for a row counter, recognized by values alone
    max_rows_per_index_value: int = 20  # in an unnamed index, which restarts if frames were stacked
    largest_calendar_part: int = 53  # unnamed numbers that restart below this may be weeks or hours
    # An unnamed index of stacked tables must have every number, unless it goes beyond this. It may
    # then have lost some to sampling.
    largest_complete_index: int = 1_000
    min_identifiers: int = 20  # distinct values, for a warning about an input with such a name
    # Mean words in a label that make it free text. Names of people and places are mostly shorter.
    words_in_text: float = 2.75
    words_in_text_by_name: float = 1.5  # if the column has a name such as "title"
    words_in_repeated_text: float = 8  # if most labels repeat, as the names of categories do
    max_sentence_categories: int = 64  # up to this many distinct sentences are survey categories


KIND_RULES = KindRules()


def infer_kind(column: ParsedColumn, source_rows: int, *, unnamed: bool) -> Kind:
    """The column's kind. No rule looks at the order of rows, so a shuffled table keeps its kinds.

    `source_rows` counts the rows of the file, of which the column may be a sample. `unnamed` says
    that the file gave the column no name.
    """
    filled = len(column.values) - column.missing
    if not filled:
        return "empty"
    # A column with one value and some blanks, such as a tick box, is binary and not constant.
    if column.distinct == 1 and not column.missing:
        return "constant"
    limits = KIND_RULES.min_filled_cells, KIND_RULES.enough_filled_cells
    can_judge = filled >= np.clip(len(column.values) / 2, *limits)
    if column.is_labels:
        if not can_judge:
            return "categorical"
        if _is_free_text(column, filled):
            return "text"
        return "identifier" if is_unique(column) else "categorical"
    if not column.is_numbers:
        return "datetime"
    if can_judge and (is_unique(column) or unnamed) and column.is_whole:
        is_named_identifier = (
            is_unique(column) and has_identifier_name(column.name) and not _looks_measured(column)
        )
        is_counter = (unnamed and _is_index(column)) or _is_row_counter(column, source_rows)
        if is_named_identifier or (is_counter and not _are_times(column)):
            return "identifier"
    return "numeric"


def is_unique(column: ParsedColumn) -> bool:
    """Whether nearly all non-missing values of the column are distinct."""
    return column.distinct >= KIND_RULES.unique_share * (len(column.values) - column.missing)


def has_identifier_name(name: str) -> bool:
    return bool(_IDENTIFIER_NAME.search(name) or _POSSIBLE_IDENTIFIER_NAME.search(name))


def _is_free_text(column: ParsedColumn, filled: int) -> bool:
    rules, labels = KIND_RULES, column.values.categories
    if 2 * column.distinct > filled:
        fewest = rules.words_in_text_by_name if has_text_name(column.name) else rules.words_in_text
        return mean_word_count(labels) >= fewest
    has_many = column.distinct > rules.max_sentence_categories
    return has_many and mean_word_count(labels) >= rules.words_in_repeated_text


def _looks_measured(column: ParsedColumn) -> bool:
    """Whether whole numbers look like measurements, though the column is named as an identifier.

    Identifiers have many consecutive values with few ties, or are long and equal in length.
    """
    values = np.unique(column.values[np.isfinite(column.values)])
    if len(values) < 2:
        return True
    # In measured data, ties would be about as common as pairs of values that differ by 1.
    neighbours = np.count_nonzero(np.diff(values) == 1)
    repeats = len(column.values) - column.missing - len(values)
    has_clear_name = _IDENTIFIER_NAME.search(column.name) is not None
    if neighbours >= 10 + 6 * repeats or (has_clear_name and len(column.name) > 2):
        return False
    if repeats >= 2 and neighbours >= repeats:
        return True
    is_one_length = values[0] >= 1e5 and len(f"{values[0]:.0f}") == len(f"{values[-1]:.0f}")
    return not (has_clear_name or is_one_length)


def _is_index(column: ParsedColumn) -> bool:
    """Whether an unnamed column of integers is a row index, such as pandas or R writes.

    The index of sampled or filtered rows is spread evenly from near zero, or has many consecutive
    values and no ties, which is rare among measurements. In the index of stacked tables, the values
    start at 0 or 1, and each is at least as frequent as the next.
    """
    rules, values = KIND_RULES, column.values[np.isfinite(column.values)]
    for_its_rows = len(column.values) // rules.max_rows_per_index_value
    if column.distinct < max(for_its_rows, rules.min_filled_cells):
        return False
    low, middle, high = np.quantile(np.unique(values), (0, 0.5, 1))
    if low < 0 or (low >= 1700 and high <= 2100):  # years
        return False
    is_even_from_zero = low <= max(high / 10, 1) and high / 4 <= middle <= 3 * high / 4
    if is_unique(column):
        return bool(is_even_from_zero) or not _looks_measured(column)
    if high > rules.largest_complete_index:
        return bool(is_even_from_zero)
    counts = np.bincount(values.astype(int))[int(low) :]
    return bool(low <= 1 and high > rules.largest_calendar_part and (np.diff(counts) <= 0).all())


def _are_times(column: ParsedColumn) -> bool:
    """Whether whole numbers are days, weeks or months, such as 20240131 or 202401."""
    return are_calendar_numbers(column.values[np.isfinite(column.values)])


def _is_row_counter(column: ParsedColumn, source_rows: int) -> bool:
    """Whether a column of integers is a row counter: densely packed, yet almost without ties.

    Its range must be at most twice `source_rows`, the number of rows in the file. n measurements
    drawn from a range of s would have about n² / 2s ties (the birthday problem). Where five are
    expected, the probability of none is exp(-5), under 1%.
    """
    filled = len(column.values) - column.missing
    if column.distinct < KIND_RULES.counter_unique_share * filled:
        return False
    low, high = float(np.nanmin(column.values)), float(np.nanmax(column.values))
    if (span := high - low + 1) > 2 * source_rows:
        return False
    are_years = low >= 1500 and high <= 2200
    return filled**2 / (2 * span) >= 5 + 5 * (filled - column.distinct) and not are_years

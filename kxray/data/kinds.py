"""The kind of a column, which decides whether it can be an input."""

import re

import numpy as np

from kxray.core import Kind
from kxray.data.text import has_text_name, usual_words
from kxray.io.cells.column import Column

INPUT_KINDS: tuple[Kind, ...] = ("numeric", "categorical", "datetime", "text")

_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W\d_])(id|uuid|guid)$|^(row|record)[\W_]?(id|no|num|number)$)|[a-z](Id|ID)$"
)
# Measurements have these names too: a price index, a school record, the price per key.
_LOOSE_NAME = re.compile(r"(?i)(^|[^a-z])key$|^id[^a-z]|^(row|record|index|idx)$")
_DATE_NAME = re.compile(r"(?i:(^|[^a-z])(date|datum)($|[^a-z]))|[a-z]Date$")
_SERIAL_DATES = (18_000, 55_000)  # 1949 to 2050, in days since 1900
# The rest are judgements. In a handful of cells, honest labels are all distinct by chance.
_FEWEST_TO_JUDGE, _ENOUGH_TO_JUDGE = 10, 50
_NEARLY_ALL = 0.9  # a few copied rows must not let an identifier pass for an input
# Words in the usual label. Names of people and places are mostly shorter than prose, and the
# names of categories than sentences.
_PROSE, _NAMED_AS_PROSE, _SENTENCES = 2.75, 1.5, 8
_FEW_SENTENCES = 64  # as in the answers to a survey's question


def kind_of(column: Column, source_rows: int, *, unnamed: bool) -> Kind:
    """No rule looks at the order of the rows, so a shuffled table keeps its kinds."""
    present = len(column.values) - column.missing
    if not present:
        return "empty"
    # One value and blanks, as in a column of ticks, are two states.
    if column.distinct == 1 and not column.missing:
        return "constant"
    can_judge = present >= np.clip(len(column.values) / 2, _FEWEST_TO_JUDGE, _ENOUGH_TO_JUDGE)
    if column.is_labels:
        if not can_judge:
            return "categorical"
        if _is_prose(column, present):
            return "text"
        return "identifier" if is_unique(column) else "categorical"
    if not column.is_numbers:
        return "datetime"
    if can_judge and (is_unique(column) or unnamed) and column.is_whole:
        is_named_so = (
            is_unique(column) and has_identifier_name(column.name) and not _is_measured(column)
        )
        # An index without a name may restart, as when frames were stacked.
        if is_named_so or (unnamed and _is_varied(column)) or _counts_rows(column, source_rows):
            return "identifier"
    return "numeric"


def is_unique(column: Column) -> bool:
    return column.distinct >= _NEARLY_ALL * (len(column.values) - column.missing)


def has_identifier_name(name: str) -> bool:
    return bool(_IDENTIFIER_NAME.search(name) or _LOOSE_NAME.search(name))


def looks_like_serial_dates(column: Column) -> bool:
    if not column.is_numbers or not column.distinct or not _DATE_NAME.search(column.name):
        return False
    earliest, latest = _SERIAL_DATES
    return bool(earliest <= np.nanmin(column.values) and np.nanmax(column.values) <= latest)


def _is_prose(column: Column, present: int) -> bool:
    labels = column.values.categories
    if 2 * column.distinct > present:
        return usual_words(labels) >= (_NAMED_AS_PROSE if has_text_name(column.name) else _PROSE)
    return column.distinct > _FEW_SENTENCES and usual_words(labels) >= _SENTENCES


def _is_measured(column: Column) -> bool:
    """Whether whole numbers are unlike ids, in spite of their name.

    Ids do not repeat however close they lie, or are long and of one length.
    """
    values = np.unique(column.values[np.isfinite(column.values)])
    if len(values) < 2:
        return True
    # The birthday problem again: a value with a neighbour one away might as well have had a twin.
    neighbours = np.count_nonzero(np.diff(values) == 1)
    repeats = len(column.values) - column.missing - len(values)
    is_sure_name = _IDENTIFIER_NAME.search(column.name) is not None
    if neighbours >= 10 + 6 * repeats or (is_sure_name and len(column.name) > 2):
        return False
    if repeats >= 2 and neighbours >= repeats:
        return True
    is_one_length = values[0] >= 1e5 and len(f"{values[0]:.0f}") == len(f"{values[-1]:.0f}")
    return not (is_sure_name or is_one_length)


def _span(column: Column) -> float:
    return float(np.nanmax(column.values)) - float(np.nanmin(column.values)) + 1


def _is_varied(column: Column) -> bool:
    """Whether there are too many values for codes or counts: at most 20 rows to each."""
    return column.distinct >= max(len(column.values) // 20, _FEWEST_TO_JUDGE)


def _counts_rows(column: Column, source_rows: int) -> bool:
    """Whole numbers packed so closely that measurements would have repeated, and these do not."""
    present = len(column.values) - column.missing
    if column.distinct < 0.97 * present or (span := _span(column)) > 2 * source_rows:
        return False
    # The birthday problem. Where five repeats are expected, none occurs with chance e^-5 < 1%.
    expected_repeats = present**2 / (2 * span)
    are_years = np.nanmin(column.values) >= 1500 and np.nanmax(column.values) <= 2200
    return bool(expected_repeats >= 5 + 5 * (present - column.distinct) and not are_years)

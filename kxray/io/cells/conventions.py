"""Determines a column's conventions: its decimal mark, its order of day and month and the like.

They come from the options, the column itself, other columns, or an earlier table.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from kxray.core import Bools, Floats, InputError, Options
from kxray.core.shell import shell_word
from kxray.io.cells.categories import merged_labels
from kxray.io.cells.column import ParsedColumn
from kxray.io.cells.dates import may_be_dates, read_dates
from kxray.io.cells.dotted_codes import are_dotted_codes
from kxray.io.cells.numbers import (
    DECIMAL_MARKS,
    are_codes,
    may_be_numbers,
    number_readings,
)
from kxray.io.cells.strings import DistinctStrings
from kxray.io.names import matching_columns
from kxray.io.table_format import ColumnFormat, Convention, NumberRange, TableFormat

Readings = dict[Any, Any]  # for each of two conventions, the value of each string under it

# A judgement: a few words among this many distinct numbers are typing errors or codes for missing.
# Among fewer numbers they are labels, as in 1, 2, 3+.
MANY_VALUES = 20


@dataclass(frozen=True)
class ConventionRules:
    """Thresholds for inferring a column's type and conventions. All are judgements."""

    max_stray_words: int = 5  # distinct, among `MANY_VALUES` or more numbers or dates
    cells_per_stray: int = 200  # among fewer values, a word must be this rare not to be a label
    # How much of the table is searched for a decimal mark or date order, to bound the time.
    searched_rows: int = 2_000
    searched_columns: int = 200


CONVENTION_RULES = ConventionRules()

CONVENTION_WORDING = {
    "dmy": "the day first", "mdy": "the month first", ".": "decimal points", ",": "decimal commas",
}  # fmt: skip


class Conventions:
    """The decimal marks, date orders and other parsing rules that apply to one table.

    `known` is the format of an earlier table. `preview` returns this table's first batch of rows.
    """

    def __init__(
        self,
        options: Options,
        known: TableFormat,
        preview: Callable[[], pa.Table],
        decimal_point_is_usual: bool,
    ) -> None:
        if options.decimal not in (None, *DECIMAL_MARKS):
            raise InputError(f"--decimal must be . or , and not {options.decimal!r}.")
        self.options, self._known, self._preview = options, known, preview
        self.decimal_point_is_usual = decimal_point_is_usual
        # --where reads a column batch by batch, before it is read whole. What earlier rows showed
        # is kept by column, so that every reading agrees.
        self.number_ranges: dict[str, NumberRange] = {}
        self.date_numberings: dict[str, Convention | None] = {}  # "serial", or a digit layout

    @property
    def are_binding(self) -> bool:
        """Whether a column that contradicts the earlier table's format cannot be used."""
        return self._known.binding

    @property
    def earlier_table(self) -> str:
        """What a message calls the table whose format is known."""
        return self._known.learned_from

    def earlier_conventions(self, name: str) -> tuple[Convention, ...]:
        """The conventions that the column had in the earlier table."""
        return self._known.columns[name].conventions if name in self._known.columns else ()

    def earlier_format(self, name: str) -> ColumnFormat | None:
        return self._known.columns.get(name)

    def may_infer(self, name: str, convention: Convention) -> bool:
        """Whether a convention, such as reading 1.38M as a number, may be tried on this column.

        It is usually True. When the table is checked against a baseline, it is True only if the
        column had that convention in the baseline, so that a new spelling is reported as a change.
        """
        return self.are_binding or convention in self.earlier_conventions(name)

    def may_become_dates(self, name: str) -> bool:
        """Whether values such as 2024-W05 or 2023090414 may be read as dates in this column.

        They stay as written in a target, weight or prediction, and in a --period without --every.
        """
        period = None if self.options.every else self.options.period
        names_deliveries = period is not None and bool(matching_columns([period], [name]))
        return not (names_deliveries or self.is_scored(name))

    def keeps_numbers(self, name: str) -> bool:
        """Whether --numeric names the column, so that none of its numbers is a code or a date."""
        return bool(matching_columns(self.options.numeric, [name]))

    def is_scored(self, name: str) -> bool:
        """Whether the column enters a score directly: the target, the weight or a prediction."""
        options = self.options
        typed = [x for x in (options.target, options.weight, *options.prediction) if x]
        return bool(matching_columns(typed, [name]))

    def may_merge_any_case(self, name: str) -> bool:
        """Whether labels that differ only in letter case are always merged, even AA and Aa.

        It is True for the --group column, since splitting a group would put it in two folds. It is
        also True when checking against a baseline that kept no such labels apart in this column.
        """
        group = self.options.group
        is_group = group is not None and bool(matching_columns([group], [name]))
        return is_group or not (self.are_binding or "cased" in self.earlier_conventions(name))

    def expected_mark(self, known: ColumnFormat) -> str | None:
        """The decimal mark from the `known` format, --decimal or the delimiter; None if unknown."""
        by_delimiter = "." if self.decimal_point_is_usual else None
        if self.options.decimal and not self.are_binding:
            return self.options.decimal
        return known.decimal_mark or self.options.decimal or by_delimiter

    def allows_plain_numbers(self, known: ColumnFormat) -> bool:
        """Whether the `known` format is numeric, with a decimal point and no dashes for zero."""
        has_points = known.type == "numbers" and self.expected_mark(known) == "."
        return has_points and "dashes" not in known.conventions

    def decimal_mark(self, name: str) -> Any:
        """The decimal mark, "." or ",", to assume for a column whose own numbers are ambiguous.

        It comes from --decimal, or else from other columns or an earlier table. It is None if none
        of these settles it.
        """
        given = self.options.decimal
        return given or self._choose(name, DECIMAL_MARKS, lambda: self._table_decimal_mark)

    def date_order(self, name: str) -> Any:
        """The date order, "dmy" or "mdy", to assume for a column whose own dates are ambiguous.

        It comes from other columns or an earlier table, and is None if neither settles it.
        """
        return self._choose(name, ("dmy", "mdy"), lambda: self._table_date_order)

    def _choose(self, name: str, choices: tuple[str, ...], in_this_table: Callable[[], Any]) -> Any:
        in_earlier_column = next((c for c in choices if c in self.earlier_conventions(name)), None)
        formats = self._known.columns.values()
        in_earlier_table = {c for known in formats for c in known.conventions if c in choices}
        # Where the earlier table's columns differed, one column says nothing about another.
        if len(in_earlier_table) > 1:
            return in_earlier_column or in_this_table()
        return in_this_table() or min(in_earlier_table, default=None)

    @cached_property
    def _table_decimal_mark(self) -> str | None:
        columns = filter(may_be_numbers, self._sampled_columns)
        return _required_convention(map(number_readings, columns))

    @cached_property
    def _table_date_order(self) -> str | None:
        columns = filter(may_be_dates, self._sampled_columns)
        return _required_convention(read_dates(text).readings for text in columns)

    @cached_property
    def _sampled_columns(self) -> list[pa.Array]:
        """For each text column, the distinct strings in a sample of the first batch of rows.

        Missing-value markers, such as NA, are left out.
        """
        table, rules = self._preview(), CONVENTION_RULES
        rows = np.arange(0, len(table), max(len(table) // rules.searched_rows, 1))
        texts = [cells for cells in table.columns if pa.types.is_string(cells.type)]
        columns = (DistinctStrings.of(text.take(rows)) for text in texts[: rules.searched_columns])
        return [strings.text.filter(~strings.markers) for strings in columns]


@dataclass(frozen=True)
class UnparsedColumn:
    """A column of text that is yet to be parsed. Masks are over its distinct strings."""

    name: str
    strings: DistinctStrings
    conventions: Conventions
    place: Callable[[int], str]  # a row's location in the source, such as "line 12"

    @property
    def earlier_conventions(self) -> tuple[Convention, ...]:
        return self.conventions.earlier_conventions(self.name)

    @property
    def dash_is_zero(self) -> bool:
        """Whether a dash means 0, as shown by Excel's accounting format or the earlier table."""
        return self.strings.has_padded_dash or "dashes" in self.earlier_conventions

    def as_labels(self) -> ParsedColumn:
        """The column as a categorical, with variants such as "London" and "london " merged."""
        any_case = self.conventions.may_merge_any_case(self.name)
        return merged_labels(self.name, self.strings, any_case=any_case)

    def are_codes(self, numbers: Floats) -> bool:
        """Whether the strings are codes such as 007, which conversion to `numbers` would alter."""
        if are_codes(text := self.strings.text, numbers):
            return True
        # Against a baseline, a column of dotted codes has already been read as labels.
        return self.conventions.are_binding and are_dotted_codes(self.name, text)

    def example(self, chosen: Bools) -> str:
        """The start of a message about the first cell that holds a string in the mask `chosen`.

        An example is "In 'age', 'ten' (line 7)".
        """
        row, word = self.strings.first_occurrence(chosen)
        return f"In '{self.name}', '{word}' ({self.place(row)})"

    def unparsed(self, values: Any) -> Bools:
        """A mask of the strings whose parsed value is missing, other than markers such as NA."""
        return np.asarray(pd.isna(values) & ~self.strings.markers)

    def best_fitting(self, readings: Readings) -> list[Any]:
        """A list with the decimal mark or date order under which the most cells can be parsed.

        `readings` has the parsed values under each of two candidates. Both are listed if they parse
        equally many cells and give different values for some cell.
        """
        counts = self.strings.counts
        unparsed = {name: counts[self.unparsed(values)].sum() for name, values in readings.items()}
        best = [name for name, count in unparsed.items() if count == min(unparsed.values())]
        return best if ambiguous_strings(readings).any() else best[:1]

    def are_exceptions(self, strays: Bools) -> bool:
        """Whether the unparsed strings `strays` are rare enough to be errors among valid values.

        If not, the column is more likely to hold labels, such as 1, 2 and 3+.
        """
        words = self.strings
        is_value = ~strays & ~words.markers
        cells, stray_cells = words.counts[is_value].sum(), words.counts[strays].sum()
        if not stray_cells:
            return bool(cells)
        if strays.sum() <= CONVENTION_RULES.max_stray_words and is_value.sum() >= MANY_VALUES:
            return True
        most_strays = max(1, cells // CONVENTION_RULES.cells_per_stray)
        return bool(cells >= 4 and is_value.sum() >= 2 and stray_cells <= most_strays)

    def with_unparsed_noted(
        self, column: ParsedColumn, strays: Bools, held: str, *, excused: bool
    ) -> ParsedColumn:
        """The column marked as unusable because of the unparsed strings `strays`.

        If `excused` (by --numeric) and some cells were parsed, it gets a warning instead. `held`
        names the column's type in the message: "numbers" or "dates".
        """
        row, word = self.strings.first_occurrence(strays)
        count, shown = int(self.strings.counts[strays].sum()), word[:40]
        others = f" ({count:,} such cells in all)" if count > 1 else ""
        finding = f"'{column.name}' holds {held}, but {self.place(row)} has '{shown}'{others}."
        if excused and column.distinct:
            message = f"{finding} As --numeric asks, what is not a number is read as blank."
            return column.with_warning("not_a_number", message)
        if excused:
            finding = f"'{column.name}' holds no numbers: {self.place(row)} has '{shown}'."
            return column.as_unusable(f"{finding} Leave it out of --numeric.")
        if word == column.name:
            return column.as_unusable(f"{finding} Remove that copy of the header.")
        return column.as_unusable(f"{finding} {self.remedy_for(shown)}")

    def remedy_for(self, stray: str) -> str:
        return (
            f"Fix it, pass --na {shell_word(stray)} to read it as blank, or pass "
            f"--categorical {shell_word(self.name)} to read the column as labels."
        )

    def with_thousands_warning(self, column: ParsedColumn, chosen: Bools) -> ParsedColumn:
        advice = "is read as thousands. If its comma is decimal, pass --decimal ,"
        return column.with_warning("ambiguous", f"{self.example(chosen)} {advice}")

    def with_convention_noted(
        self, column: ParsedColumn, chosen: Convention, readings: Readings
    ) -> ParsedColumn:
        """The column with the `chosen` decimal mark or date order added to its conventions.

        `readings` has the parsed values under `chosen` and under its alternative. If these are
        equal, the column is returned unchanged. Otherwise it also gets a warning if it had the
        alternative in the earlier table.
        """
        one, other = readings.values()
        if np.array_equal(one, other, equal_nan=True):
            return column
        (unused,) = readings.keys() - {chosen}
        if unused in self.earlier_conventions:
            message = (
                f"'{self.name}' has {CONVENTION_WORDING[chosen]}, "
                f"where the baseline had {CONVENTION_WORDING[unused]}."
            )
            column = column.with_warning("layout", message)
        return column.with_conventions(chosen)


def ambiguous_strings(readings: Readings) -> Bools:
    """A mask of the strings that are valid under two rival conventions, with different values.

    `readings` has the parsed values under each of the two decimal marks, or under each of the two
    date orders. For example, 04/05/2023 is ambiguous and 13/05/2023 is not.
    """
    one, other = readings.values()
    return np.asarray((one != other) & ~pd.isna(one) & ~pd.isna(other))


def _required_convention(columns: Iterator[Readings]) -> str | None:
    """The decimal mark or date order without which some column cannot be parsed.

    None if no column needs one, or if different columns need different ones.
    """
    demanded: set[str] = set()
    for readings in columns:
        possible = [name for name, values in readings.items() if not pd.isna(values).any()]
        demanded.update(possible if len(possible) == 1 else ())
    return demanded.pop() if len(demanded) == 1 else None

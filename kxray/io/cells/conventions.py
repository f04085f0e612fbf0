"""Which reading of a column to believe: its own cells' choice, the table's or an earlier one's."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from kxray.core import Bools, InputError, Options
from kxray.io.cells.column import Column
from kxray.io.cells.dates import may_be_dates, read_dates
from kxray.io.cells.numbers import MARKS, may_be_numbers, number_readings
from kxray.io.cells.words import Words
from kxray.io.table_format import Convention, TableFormat

Readings = dict[Any, Any]  # for each convention, each word's value under it

# Judgements. A few words among many distinct numbers are typing errors or codes for missing, which
# must not turn a measurement into labels; among few numbers they are labels, as in 1, 2, 3+.
MANY_VALUES = 20
_FEW_WORDS = 5
# The most that are looked at, to bound the time. What they leave open is put to the user.
_ROWS, _COLUMNS = 2_000, 200
NAMES = {
    "dmy": "the day first", "mdy": "the month first", ".": "decimal points", ",": "decimal commas",
}  # fmt: skip


class Conventions:
    def __init__(
        self,
        options: Options,
        known: TableFormat,
        preview: Callable[[], pa.Table],
        decimal_point_is_usual: bool,
    ) -> None:
        if options.decimal not in (None, *MARKS):
            raise InputError(f"--decimal must be . or , and not {options.decimal!r}.")
        self.options, self._known, self._preview = options, known, preview
        self.decimal_point_is_usual = decimal_point_is_usual

    def usual(self, name: str) -> tuple[Convention, ...]:
        return self._known.columns[name].conventions if name in self._known.columns else ()

    def decimal_mark(self, name: str) -> Any:
        """For a column whose own numbers do not show it."""
        return self.options.decimal or self._settled(name, MARKS, lambda: self._decimal_mark)

    def date_order(self, name: str) -> Any:
        return self._settled(name, ("dmy", "mdy"), lambda: self._date_order)

    def _settled(self, name: str, choices: tuple[str, ...], shown: Callable[[], str | None]) -> Any:
        own = next((choice for choice in choices if choice in self.usual(name)), None)
        earlier = {
            c for known in self._known.columns.values() for c in known.conventions if c in choices
        }
        # Where the earlier table's columns differed, one says nothing about another.
        return (
            (own or shown()) if len(earlier) > 1 else (shown() or own or min(earlier, default=None))
        )

    @cached_property
    def _decimal_mark(self) -> str | None:
        return _agreed(map(number_readings, filter(may_be_numbers, self._columns)))

    @cached_property
    def _date_order(self) -> str | None:
        return _agreed(read_dates(text).readings for text in filter(may_be_dates, self._columns))

    @cached_property
    def _columns(self) -> list[pa.Array]:
        table = self._preview()
        rows = np.arange(0, len(table), max(len(table) // _ROWS, 1))
        texts = [cells for cells in table.columns if pa.types.is_string(cells.type)]
        columns = (Words.of(cells.take(rows)) for cells in texts[:_COLUMNS])
        return [words.text.filter(~words.markers) for words in columns]


@dataclass(frozen=True)
class Cells:
    """One column's words. `place` says where the user will find each row."""

    name: str
    words: Words
    conventions: Conventions
    place: Callable[[int], str]

    @property
    def usual(self) -> tuple[Convention, ...]:
        return self.conventions.usual(self.name)

    def example(self, chosen: Bools) -> str:
        row, word = self.words.first(chosen)
        return f"In '{self.name}', '{word}' ({self.place(row)})"

    def strays(self, values: Any) -> Bools:
        """The words that have no value and do not stand for a blank either."""
        return np.asarray(pd.isna(values) & ~self.words.markers)

    def best_fitting(self, readings: Readings) -> list[Any]:
        """The convention that reads the most cells; or both, if they tie and give other values."""
        lost = {c: self.words.counts[self.strays(values)].sum() for c, values in readings.items()}
        best = [name for name, count in lost.items() if count == min(lost.values())]
        return best if differing(readings).any() else best[:1]

    def are_exceptions(self, strays: Bools) -> bool:
        """Whether these words are exceptions among values, rather than labels like "3+"."""
        words = self.words
        is_value = ~strays & ~words.markers
        cells, stray_cells = words.counts[is_value].sum(), words.counts[strays].sum()
        if not stray_cells:
            return bool(cells)
        if strays.sum() <= _FEW_WORDS and is_value.sum() >= MANY_VALUES:
            return True
        # Among few values, only a word too rare to be a label: one cell, or one in 200.
        return bool(cells >= 4 and is_value.sum() >= 2 and stray_cells <= max(1, cells // 200))

    def with_strays(self, column: Column, strays: Bools, held: str, *, excused: bool) -> Column:
        row, word = self.words.first(strays)
        count, shown = int(self.words.counts[strays].sum()), word[:40]
        others = f" ({count:,} such cells in all)" if count > 1 else ""
        finding = f"'{column.name}' holds {held}, but {self.place(row)} has '{shown}'{others}."
        if excused and column.distinct:
            message = f"{finding} As --numeric asks, what is not a number is read as blank."
            return column.warned("not_a_number", message)
        if excused:
            finding = f"'{column.name}' holds no numbers: {self.place(row)} has '{shown}'."
            return replace(column, doubt=f"{finding} Leave it out of --numeric.")
        if word == column.name:
            return replace(column, doubt=f"{finding} Remove that copy of the header.")
        return replace(
            column,
            doubt=f"{finding} Mend it, pass --na '{shown}' to read it as blank, or pass "
            f"--categorical '{column.name}' to read the column as labels.",
        )

    def read_by(self, column: Column, chosen: Convention, readings: Readings) -> Column:
        """Records a convention that made a difference, and says if an earlier table had another."""
        one, other = readings.values()
        if np.array_equal(one, other, equal_nan=True):
            return column
        if earlier := next((c for c in self.usual if c in readings and c != chosen), None):
            message = f"'{self.name}' has {NAMES[chosen]}, where the baseline had {NAMES[earlier]}."
            column = column.warned("layout", message)
        return column.following(chosen)


def differing(readings: Readings) -> Bools:
    one, other = readings.values()
    return np.asarray((one != other) & ~pd.isna(one) & ~pd.isna(other))


def _agreed(columns: Iterator[Readings]) -> str | None:
    """The convention that some column can only be read by, if no column demands the other."""
    demanded: set[str] = set()
    for readings in columns:
        possible = [name for name, values in readings.items() if not pd.isna(values).any()]
        demanded.update(possible if len(possible) == 1 else ())
    return demanded.pop() if len(demanded) == 1 else None

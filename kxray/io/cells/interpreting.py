"""Decides whether a column holds numbers, dates or labels, and says when it cannot be sure."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kxray.core import Bools, InputError, Notice, Options, listed
from kxray.io.cells.blanks import declared_numbers
from kxray.io.cells.categories import merged_labels, number_labels, verbatim_labels
from kxray.io.cells.column import Column
from kxray.io.cells.dates import NO_MOMENT, may_be_clocks, may_be_dates, read_clocks, read_dates
from kxray.io.cells.labels import spelled
from kxray.io.cells.numbers import (
    CURRENCY,
    EXACT_WHOLE_NUMBERS,
    MARKS,
    are_codes,
    may_be_numbers,
    plain_numbers,
    read_numbers,
    without_bounds,
)
from kxray.io.cells.words import Words

Readings = dict[Any, Any]  # for each convention, each word's value under it

# The most that are looked at, to bound the time. What they leave open is put to the user.
_ROWS, _COLUMNS = 2_000, 200
# "labels" merges the spellings of one value, and "verbatim" keeps them apart.
Wanted = Literal["any", "numbers", "labels", "verbatim"]

# Judgements. A few words among many distinct numbers are typing errors or codes for missing, which
# must not turn a measurement into labels; among few numbers they are labels, as in 1, 2, 3+.
_MANY_VALUES = 20
_FEW_WORDS = 5
_ORDER_NAMES = {"dmy": "day first", "mdy": "month first"}


class Conventions:
    def __init__(
        self, options: Options, preview: Callable[[], pa.Table], decimal_point_is_usual: bool
    ) -> None:
        if options.decimal not in (None, *MARKS):
            raise InputError(f"--decimal must be . or , and not {options.decimal!r}.")
        self.options, self._preview = options, preview
        self.decimal_point_is_usual = decimal_point_is_usual

    @cached_property
    def decimal_mark(self) -> str | None:
        columns = filter(may_be_numbers, self._columns)
        return self.options.decimal or _agreed(map(number_readings, columns))

    @cached_property
    def date_order(self) -> str | None:
        columns = filter(may_be_dates, self._columns)
        return self.options.date_order or _agreed(map(read_dates, columns))

    @cached_property
    def _columns(self) -> list[pa.Array]:
        table = self._preview()
        rows = np.arange(0, len(table), max(len(table) // _ROWS, 1))
        texts = [cells for cells in table.columns if pa.types.is_string(cells.type)]
        columns = (Words.of(cells.take(rows)) for cells in texts[:_COLUMNS])
        return [words.text.filter(~words.markers) for words in columns]


def number_readings(text: pa.Array) -> Readings:
    return {mark: read_numbers(text, mark) for mark in MARKS}


def _agreed(columns: Iterator[Readings]) -> str | None:
    """The convention that some column can only be read by, if no column demands the other."""
    demanded: set[str] = set()
    for readings in columns:
        possible = [name for name, values in readings.items() if not pd.isna(values).any()]
        demanded.update(possible if len(possible) == 1 else ())
    return demanded.pop() if len(demanded) == 1 else None


@dataclass(frozen=True)
class Interpreter:
    """Interprets the columns of some rows. `place` says where the user will find each row."""

    conventions: Conventions
    place: Callable[[int], str]

    def column(self, name: str, cells: Any, wanted: Wanted = "any") -> Column:
        if not pa.types.is_string(cells.type):
            return _already_typed(name, cells, wanted)
        if wanted in ("any", "numbers") and (values := plain_numbers(cells)) is not None:
            return Column(name, self._without_declared(values))
        words = Words.of(cells)
        if wanted == "verbatim":
            return verbatim_labels(name, words)
        if wanted == "labels":
            return self._labels(name, words)
        if words.markers.all() and (len(words.text) < 2 or wanted == "numbers"):
            return Column(name, np.full(len(cells), np.nan))
        return (
            self._numbers(name, words, insist=wanted == "numbers")
            or self._dates(name, words)
            or _clocks(name, words)
            or merged_labels(name, words)
        )

    def _labels(self, name: str, words: Words) -> Column:
        if may_be_numbers(words.text):
            for numbers in number_readings(words.text).values():
                if not _strays(words, numbers).any() and not are_codes(words.text, numbers):
                    return number_labels(name, words, self._without_declared(numbers))
        return merged_labels(name, words)

    def _numbers(self, name: str, words: Words, *, insist: bool) -> Column | None:
        if not insist and not may_be_numbers(words.text):
            return None
        readings = number_readings(words.text)
        marks = _best_fitting(words, readings)
        settled = marks[0] if len(marks) == 1 else self.conventions.decimal_mark
        mark = settled or "."
        numbers, strays = readings[mark], _strays(words, readings[mark])
        if not insist and are_codes(words.text, numbers):
            return None if strays.any() else self._codes(name, words, numbers)
        are_numbers = insist or _are_stray(words, strays)
        bounds = np.zeros(len(strays), bool)
        if strays.any() and (are_numbers or _are_mostly_numbers(words, strays)):
            bounded = read_numbers(without_bounds(words.text), mark)
            bounds = strays & ~np.isnan(bounded)
            numbers, strays = np.where(bounds, bounded, numbers), strays & ~bounds
        if not are_numbers and not _are_stray(words, strays):
            return _mixed(name, words, strays)
        column = Column(name, self._without_declared(words.spread(numbers, np.nan)))
        if strays.any():
            column = self._with_strays(column, words, strays, "numbers", excused=insist)
        elif settled is None:
            column = self._with_unsettled_mark(column, words, readings)
        else:
            column = _with_dressing_noted(column, words, mark)
        return _with_bounds_noted(column, words, bounds)

    def _codes(self, name: str, words: Words, numbers: Any) -> Column:
        labels = words.categories(np.where(np.isnan(numbers), -1, np.arange(len(numbers))))
        return Column(
            name, labels, decisions=("Digits kept as labels (leading zeros, or too many)",)
        )

    def _dates(self, name: str, words: Words) -> Column | None:
        if not may_be_dates(words.text):
            return None
        readings: Readings = read_dates(words.text)
        orders = _best_fitting(words, readings)
        given = self.conventions.options.date_order
        settled = given or (orders[0] if len(orders) == 1 else self.conventions.date_order)
        moments = readings[settled or orders[0]]
        strays = _strays(words, moments)
        in_neither = _strays(words, readings["dmy"]) & _strays(words, readings["mdy"])
        if not _are_stray(words, in_neither):
            return None
        column = Column(name, words.spread(moments, NO_MOMENT))
        if strays.any():
            return self._with_strays(column, words, strays, "dates", excused=False)
        if not (differing := _differing(readings)).any():
            return column
        if settled:
            return replace(column, decisions=(f"Dates with the {_ORDER_NAMES[settled]}",))
        row, word = words.first(differing)
        return replace(
            column,
            doubt=f"In '{name}', '{word}' ({self.place(row)}) could have the day or the month "
            "first, and no date in the table settles it. Pass --date-order dmy or mdy.",
        )

    def _with_strays(
        self, column: Column, words: Words, strays: Bools, held: str, *, excused: bool
    ) -> Column:
        row, word = words.first(strays)
        count, shown = int(words.counts[strays].sum()), word[:40]
        others = f" ({count:,} such cells in all)" if count > 1 else ""
        finding = f"'{column.name}' holds {held}, but {self.place(row)} has '{shown}'{others}."
        if excused and column.distinct:
            message = f"{finding} As --numeric asks, what is not a number is read as blank."
            return replace(column, warnings=(Notice("not_a_number", (column.name,), message),))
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

    def _with_unsettled_mark(self, column: Column, words: Words, readings: Readings) -> Column:
        row, word = words.first(_differing(readings))
        finding = f"In '{column.name}', '{word}' ({self.place(row)})"
        if not self.conventions.decimal_point_is_usual:
            return replace(
                column,
                doubt=f"{finding} could have decimals or thousands, and no number in the table "
                "settles it. Pass the decimal mark: --decimal . or --decimal ,",
            )
        if "," not in word:
            return column
        message = f"{finding} is read as thousands. If its comma is decimal, pass --decimal ,"
        return replace(column, warnings=(Notice("ambiguous", (column.name,), message),))

    def _without_declared(self, values: Any) -> Any:
        declared = declared_numbers(self.conventions.options.na)
        return np.where(np.isin(values, declared), np.nan, values) if declared else values


def _already_typed(name: str, cells: Any, wanted: Wanted) -> Column:
    as_labels = wanted in ("labels", "verbatim")
    if pa.types.is_integer(cells.type):
        ends = pc.min_max(cells).as_py().values()
        is_long = any(abs(end or 0) >= EXACT_WHOLE_NUMBERS for end in ends)
        if is_long and wanted != "numbers":
            return verbatim_labels(name, Words.of(cells.cast(pa.string())))
    if not pa.types.is_timestamp(cells.type):
        cells = cells.cast(pa.float64(), safe=False)
    values = np.asarray(cells)
    return Column(name, spelled(pd.Series(values)).array if as_labels else values)


def _clocks(name: str, words: Words) -> Column | None:
    if not may_be_clocks(words.text) or _strays(words, seconds := read_clocks(words.text)).any():
        return None
    return Column(name, words.spread(seconds, np.nan), decisions=("Times of day as seconds",))


def _strays(words: Words, values: Any) -> Bools:
    """The words that have no value and do not stand for a blank either."""
    return np.asarray(pd.isna(values) & ~words.markers)


def _differing(readings: Readings) -> Bools:
    one, other = readings.values()
    return np.asarray((one != other) & ~pd.isna(one) & ~pd.isna(other))


def _best_fitting(words: Words, readings: Readings) -> list[Any]:
    """The convention that reads the most cells; or both, if they tie and give other values."""
    lost = {name: words.counts[_strays(words, values)].sum() for name, values in readings.items()}
    best = [name for name, count in lost.items() if count == min(lost.values())]
    return best if _differing(readings).any() else best[:1]


def _are_stray(words: Words, strays: Bools) -> bool:
    """Whether these words are exceptions in a column of values, rather than labels like "3+"."""
    is_value = ~strays & ~words.markers
    cells, stray_cells = words.counts[is_value].sum(), words.counts[strays].sum()
    if not stray_cells:
        return bool(cells)
    if strays.sum() <= _FEW_WORDS and is_value.sum() >= _MANY_VALUES:
        return True
    # Among few values, only a word too rare to be a label: one cell, or one in 200.
    return bool(cells >= 4 and is_value.sum() >= 2 and stray_cells <= max(1, cells // 200))


def _are_mostly_numbers(words: Words, strays: Bools) -> bool:
    share = words.counts[~strays].sum() / words.counts.sum()
    return bool(share >= 0.5 and (~strays).sum() >= _MANY_VALUES)


def _mixed(name: str, words: Words, strays: Bools) -> Column | None:
    """Labels with a warning, if most of the cells are nevertheless numbers."""
    if not _are_mostly_numbers(words, strays):
        return None
    column = merged_labels(name, words)
    message = (
        f"'{name}' is read as labels, though most of it is numbers: it also has "
        f"{listed(sorted(words.text.filter(strays).to_pylist()), most=2)}. "
        "--numeric reads those as blanks instead."
    )
    return replace(column, warnings=(*column.warnings, Notice("not_a_number", (name,), message)))


def _with_bounds_noted(column: Column, words: Words, bounds: Bools) -> Column:
    if not bounds.any():
        return column
    written = listed(sorted(words.text.filter(bounds).to_pylist()), most=3)
    message = (
        f"In '{column.name}', bounds are read as their numbers: {written}, in "
        f"{words.counts[bounds].sum():,} of the rows. --categorical reads the column as labels."
    )
    notice = Notice("bounds", (column.name,), message)
    return replace(column, warnings=(*column.warnings, notice))


def _with_dressing_noted(column: Column, words: Words, mark: str) -> Column:
    found = pc.struct_field(pc.extract_regex(words.text, f"(?P<sign>{CURRENCY})"), "sign")
    currencies = sorted(found.drop_null().unique().to_pylist())
    applies = {
        "Decimal commas": mark == ",",
        "Thousands separators": mark == "." and _any_contains(words, ","),
        "Currency signs left off": bool(currencies),
        "Percentages as fractions (12% is 0.12)": _any_contains(words, "%"),
    }
    column = replace(column, decisions=tuple(text for text, holds in applies.items() if holds))
    if len(currencies) < 2:
        return column
    message = f"'{column.name}' mixes {listed(currencies)}. The amounts are not converted."
    return replace(column, warnings=(Notice("ambiguous", (column.name,), message),))


def _any_contains(words: Words, sign: str) -> bool:
    return bool(pc.any(pc.match_substring(words.text, sign)).as_py())

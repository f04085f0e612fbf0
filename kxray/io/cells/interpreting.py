"""Decides whether a column holds numbers, dates or labels."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kxray.io.cells.as_dates import as_clocks, as_dates
from kxray.io.cells.as_numbers import as_numbers
from kxray.io.cells.blanks import blank_words, with_declared_blanks
from kxray.io.cells.categories import merged_labels, number_labels, verbatim_labels
from kxray.io.cells.column import Column
from kxray.io.cells.conventions import Cells, Conventions
from kxray.io.cells.labels import spelled
from kxray.io.cells.numbers import (
    EXACT_WHOLE_NUMBERS,
    are_codes,
    may_be_numbers,
    number_readings,
    plain_numbers,
)
from kxray.io.cells.words import Words, matches

# "labels" merges the spellings of one value, and "verbatim" keeps them apart.
Wanted = Literal["any", "numbers", "labels", "verbatim"]


@dataclass(frozen=True)
class Interpreter:
    """Interprets the columns of some rows. `place` says where the user will find each row."""

    conventions: Conventions
    place: Callable[[int], str]

    def column(self, name: str, cells: Any, wanted: Wanted = "any") -> Column:
        column, declared = self._column(name, cells, wanted), self.conventions.options.na
        if not declared or column.is_labels:
            return column
        values = with_declared_blanks(column.values, blank_words(declared, name))
        return replace(column, values=values)

    def _column(self, name: str, stored: Any, wanted: Wanted) -> Column:
        if not pa.types.is_string(stored.type):
            return _already_typed(name, stored, wanted)
        were_labels = wanted == "any" and "labels" in self.conventions.usual(name)
        is_open = wanted in ("any", "numbers") and not were_labels
        may_be_plain = is_open and "dashes" not in self.conventions.usual(name)
        if may_be_plain and (values := plain_numbers(stored)) is not None:
            column = Column(name, values)
            is_telling = not self.conventions.decimal_point_is_usual and not column.is_whole
            return column.following(".") if is_telling else column
        words = Words.of(stored)
        cells = Cells(name, words, self.conventions, self.place)
        if wanted == "verbatim":
            return verbatim_labels(name, words)
        if not is_open:
            return merged_labels(name, words) if were_labels else self._labels(cells)
        is_blank = words.markers.all() and (len(words.text) < 2 or wanted == "numbers")
        if is_blank or (len(words.text) < 10 and matches(words.text, ":( ?[a-z]{1,3})?").all()):
            is_zero = words.has_padded_dash or "dashes" in cells.usual
            zeros = np.where(pc.equal(words.text, "-"), 0 if is_zero else np.nan, np.nan)
            return Column(name, words.spread(zeros, np.nan))
        return (
            as_numbers(cells, insist=wanted == "numbers")
            or as_dates(cells)
            or as_clocks(cells)
            or merged_labels(name, words)
        )

    def _labels(self, cells: Cells) -> Column:
        name, words = cells.name, cells.words
        if may_be_numbers(words.text):
            declared = blank_words(self.conventions.options.na, name)
            for numbers in number_readings(words.text).values():
                if not cells.strays(numbers).any() and not are_codes(words.text, numbers):
                    return number_labels(name, words, with_declared_blanks(numbers, declared))
        return merged_labels(name, words)


def _already_typed(name: str, cells: Any, wanted: Wanted) -> Column:
    ahead = None
    if pa.types.is_integer(cells.type):
        ends = pc.min_max(cells).as_py().values()
        is_long = any(abs(end or 0) >= EXACT_WHOLE_NUMBERS for end in ends)
        if is_long and wanted != "numbers":
            return verbatim_labels(name, Words.of(cells.cast(pa.string())))
    if not pa.types.is_timestamp(cells.type):
        cells = cells.cast(pa.float64(), safe=False)
    elif cells.type.tz:
        in_utc, cells = np.asarray(cells.cast(pa.timestamp("us"))), pc.local_timestamp(cells)
        ahead = np.where(np.isnat(in_utc), np.timedelta64(0, "us"), np.asarray(cells) - in_utc)
    values = np.asarray(cells)
    if wanted in ("labels", "verbatim"):
        return Column(name, spelled(pd.Series(values)).array)
    return Column(name, values, ahead=ahead)

"""Settles what one column alone leaves open: by an option, or by the table's other columns."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from kxray.core.errors import InputError
from kxray.core.options import Options
from kxray.data.cells.dates import may_be_dates, read_dates
from kxray.data.cells.numbers import MARKS, may_be_numbers, read_numbers
from kxray.data.cells.words import Words

Readings = dict[Any, Any]  # for each convention, each word's value under it

_ROWS, _COLUMNS = 2_000, 200  # the most that are looked at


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

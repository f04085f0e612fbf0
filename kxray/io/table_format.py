"""How a table's cells were read, so that those of a second table can be read in the same way."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import pyarrow as pa

CellType = Literal["numbers", "dates", "labels"]
Convention = Literal[
    ".",  # the decimal mark
    ",",
    "dmy",  # the order of day, month and year
    "mdy",
    "ymd",
    "labels",  # labels, though some of them look like numbers or dates
    "marked",  # numbers may carry flags or bounds, as in "7 p" and "<1"
    "dashes",  # a dash is zero, as in accounts
    "months",  # Mar-12 is March 2012
    "clock",  # the numbers are times of day or durations, in seconds
    "minutes",  # 59:30 is minutes and seconds
]


@dataclass(frozen=True)
class ColumnFormat:
    """What is needed to read each cell of a column without looking at the others.

    Without a `type`, the cells decide it, and `conventions` settle only what they leave open.
    """

    type: CellType | None = None
    conventions: tuple[Convention, ...] = ()
    decimal_mark: str | None = None  # None if the table did not show one
    date_order: str | None = None  # likewise
    century_pivot: int | None = None  # the latest year that two digits can stand for
    labels: pa.Array = field(default_factory=lambda: pa.array([], pa.string()))  # sorted


@dataclass(frozen=True)
class TableFormat:
    """The layout of a table, and the format of each of its columns.

    If it is `binding`, a column of another table that contradicts its format cannot be used, and
    names match in any letter case. If not, such a column is read as its own cells suggest and
    names must be exact, so that the caller can report what has changed.
    """

    sheet: str | None = None
    header: tuple[tuple[str, ...], ...] = ()  # its rows, if there were several
    columns: Mapping[str, ColumnFormat] = field(default_factory=dict)
    binding: bool = True

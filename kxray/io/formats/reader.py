"""The base class of the readers of all formats."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import pyarrow as pa

from kxray.core import InputError, Notice
from kxray.io.cells.labels import row_name
from kxray.io.limits import MOST_COLUMNS

SMALL_BYTES = 16_000_000  # in a file up to this size, even unused columns are read and described
BATCH_CELLS = 2_000_000  # 16 MB of floats


class NoRowsError(InputError):
    """A source has no rows. For `check` that is a finding, and for other commands bad input."""

    def __init__(self, source: str, detail: str) -> None:
        super().__init__(f"'{source}' {detail}")
        self.source = source


class Reader(ABC):
    """A table that can be streamed any number of times, and a record of how it was read."""

    def __init__(self, name: str, *, small: bool) -> None:
        self.name = name
        self.small = small  # whether the source is small enough to read even unused columns
        self.names: tuple[str, ...] = ()
        self.unnamed: set[str] = set()  # columns to which the source gave no name
        self.nested: set[str] = set()  # columns of lists or records, read as a placeholder
        self.categorical: set[str] = set()  # columns that the source declares to be categorical
        self.zoned: set[str] = set()  # columns of timestamps whose type has a time zone
        self.unusable_reasons: dict[str, str] = {}  # column -> why its cells cannot be relied on
        self.decimal_point_is_usual = True  # False for text with a delimiter other than a comma
        self.writes_numbers_as_text = False  # True for delimited text, which has a decimal mark
        self.sheet: str | None = None
        self.table: str | None = None  # of a database, if the user named it
        self.is_query = False  # whether the rows come from a --query
        self.header: tuple[tuple[str, ...], ...] = ()  # its rows, if there are several
        self.decisions: list[str] = []  # in words, for `kxray inspect`
        self.warnings: list[Notice] = []

    @abstractmethod
    def batches(self, names: Sequence[str]) -> Iterator[pa.Table]:
        """The rows in order, with these columns as strings, numbers or timestamps."""

    def fix_rows(self) -> None:  # noqa: B027 (a file needs nothing)
        """Make all later reads return the same rows in the same order, which databases need.

        Call it before the rows of several reads are matched by their positions.
        """

    def place(self, position: int) -> str:
        """The location in the source of a row that has been streamed, such as "line 12"."""
        return row_name(position)

    def type_of(self, name: str) -> pa.DataType:
        """The type of a column in `batches`, or the null type if it has no values."""
        return pa.string()

    def rows_at_least(self, enough: int) -> int:
        """A lower bound on the number of rows, without parsing. Counting may stop at `enough`."""
        return 0

    def most_cells(self) -> float:
        """An upper bound on the number of cells, from the source's size, or infinity if unknown."""
        return math.inf

    def note(self, decision: str) -> None:
        if decision not in self.decisions:
            self.decisions.append(decision)

    def warn(self, message: str, columns: Sequence[str] = ()) -> None:
        """Record a warning about the layout, once."""
        if (notice := Notice("layout", tuple(columns), message)) not in self.warnings:
            self.warnings.append(notice)

    def name_columns(self, given: Sequence[str], remedy: str = "Rename one of them.") -> None:
        """Set `names` to the `given` names, trimmed, with column_N for an empty name in column N.

        A duplicate name raises an InputError whose message ends with the advice `remedy`.
        """
        if len(given) > MOST_COLUMNS:
            raise InputError(
                f"'{self.name}' has {len(given):,} columns, and kxray reads up to "
                f"{MOST_COLUMNS:,}. Check that rows and columns are not swapped."
            )
        numbers: dict[str, int] = {}
        for number, name in enumerate(map(str.strip, given), 1):
            if not name or re.fullmatch(r"Unnamed: \d+|__index_level_\d+__", name):
                name = name or f"column_{number}"
                self.unnamed.add(name)
            if name in numbers:
                raise InputError(
                    f"Columns {numbers[name]} and {number} of '{self.name}' have a duplicate "
                    f"name, '{name}'. {remedy}"
                )
            numbers[name] = number
        self.names = tuple(numbers)


def batch_rows(columns: int) -> int:
    """The number of rows in a batch of this many columns."""
    return max(BATCH_CELLS // max(columns, 1), 1)

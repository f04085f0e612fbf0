"""What the readers of all formats have in common."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import pyarrow as pa

from kxray.core import InputError, Notice
from kxray.io.cells.labels import row_name
from kxray.io.limits import MOST_COLUMNS

SMALL_BYTES = 16_000_000  # up to here every column is read and described, needed or not
BATCH_CELLS = 2_000_000  # 16 MB of floats


class Reader(ABC):
    """A table that can be streamed in batches, more than once, and what was decided to read it."""

    def __init__(self, name: str, *, small: bool) -> None:
        self.name = name
        self.small = small  # so small that columns nobody needs may as well be read and described
        self.names: tuple[str, ...] = ()
        self.unnamed: set[str] = set()  # the file gave these no name
        self.nested: set[str] = set()  # lists and records, whose cells say only that they are there
        self.labelled: set[str] = set()  # the file itself declares these to be categories
        self.doubts: dict[str, str] = {}  # why a column's cells cannot be relied on
        self.fractional: frozenset[str] = frozenset()  # set by io.rows; no reader uses it
        self.decimal_point_is_usual = True
        self.sheet: str | None = None
        self.header: tuple[tuple[str, ...], ...] = ()  # its rows, if there are several
        self.decisions: list[str] = []
        self.warnings: list[Notice] = []

    @abstractmethod
    def batches(self, names: Sequence[str]) -> Iterator[pa.Table]:
        """The rows in order, with these columns as strings, numbers or timestamps."""

    def place(self, position: int) -> str:
        """Where a user will find a row that has been streamed."""
        return row_name(position)

    def note(self, decision: str) -> None:
        if decision not in self.decisions:
            self.decisions.append(decision)

    def warn(self, message: str, columns: Sequence[str] = ()) -> None:
        if (notice := Notice("layout", tuple(columns), message)) not in self.warnings:
            self.warnings.append(notice)

    def name_columns(self, given: Sequence[str], remedy: str = "Rename one of them.") -> None:
        """Take the names that the file gives, trimmed, and make up those that it leaves out."""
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
    return max(BATCH_CELLS // max(columns, 1), 1)

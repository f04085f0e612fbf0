"""The types of options whose values are text with a meaning: columns, labels, files and tables.

To a type checker each is a plain `str`. Its annotation tells the command line, batch configs and
the Python API how to treat the value.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real
from os import PathLike
from typing import TYPE_CHECKING, Annotated, Any, Literal

from kxray.core.errors import InputError
from kxray.core.safe_text import without_secrets


@dataclass(frozen=True)
class TextKind:
    """What an option's text names, such as a column or a file, and how to validate and show it."""

    metavar: str | None = None  # the placeholder in the help
    python_type: Any = str  # the hint in the Python API
    once: bool = False  # a second value is refused, where otherwise the last would win
    advice_if_repeated: str = "Give it once."
    file_access: Literal["read", "write"] | None = None
    names_table: bool = False  # whether it may name a table of the main source's database
    # From Python, these objects may stand in place of the text.
    accepts_object: Callable[[Any], bool] = lambda value: False
    number_wording: str = "a number"  # what a mistyped number should have been


def is_frame(value: Any) -> bool:
    """Whether a value is a DataFrame, judged by its attributes to avoid importing pandas."""
    return hasattr(value, "columns")


@dataclass(frozen=True)
class NamedTable:
    """A related table under the name that a Python caller gave it."""

    name: str
    source: Any  # a path or a DataFrame


def _may_be_estimator(value: Any) -> bool:
    return not isinstance(value, str | Real | list | tuple | dict)


def _is_median(value: Any) -> bool:
    return isinstance(value, str) and value == "median"


def reference_parts(text: str) -> tuple[str, str, str]:
    """The (column, file, file's column) in the text COL=FILE:COL. FILE may contain = and :."""
    column, _, rest = text.partition("=")
    file, _, file_column = rest.rpartition(":")
    # If a column is left out, a part of an address, which may be its password, takes its place.
    is_in_address = "://" in column or ("://" in text and re.search("[@/?]", file_column))
    if not (column.strip() and file and file_column.strip()) or is_in_address:
        raise InputError(
            "--references takes COL=FILE:COL, as in store=stores.csv:code, and not "
            f"'{without_secrets(text)}'."
        )
    return column.strip(), file.strip(), file_column.strip()


def with_reference_file(text: str, change: Callable[[str], str]) -> str:
    """The text COL=FILE:COL, with FILE replaced by `change(FILE)`."""
    column, file, file_column = reference_parts(text)
    return f"{column}={change(file)}:{file_column}"


_FILE = TextKind("FILE", str | PathLike[str], once=True)
COLUMN_OR_VALUES = TextKind("COL", Any, once=True)
_TABLE_FILE = replace(_FILE, file_access="read", names_table=True)
INPUT_TABLE = replace(_TABLE_FILE, python_type=Any, accepts_object=is_frame)
RELATED_TABLE = replace(INPUT_TABLE, accepts_object=lambda value: isinstance(value, NamedTable))
FOLDER_OR_NAME = TextKind("MODEL")
REFERENCE = TextKind("COL=FILE:COL", names_table=True)

ColumnName = Annotated[str, TextKind("COL", str | int, once=True)]
# A name, a comma list or a glob.
ColumnPattern = Annotated[str, TextKind("COLS")]
# From Python, an array may be given. It is added to the table, and named here.
ColumnOrValues = Annotated[str, COLUMN_OR_VALUES]
Label = Annotated[str, TextKind("LABEL", str | float)]
Threshold = Annotated[
    float,
    TextKind("T", float | str, accepts_object=_is_median, number_wording="a number or median"),
]
Expression = Annotated[
    str, TextKind("EXPR", once=True, advice_if_repeated="Join the conditions with 'and'.")
]
# Files are relative to a batch's config, no output may replace an input, and the credentials in
# an address are kept out of reports.
InputFile = Annotated[str, replace(_FILE, file_access="read")]
OutputFile = Annotated[str, replace(_FILE, file_access="write")]
# An input file, or a table of a database.
TableFile = Annotated[str, _TABLE_FILE]
# A column, and the column of an input file that lists its values.
Reference = Annotated[str, REFERENCE]
# A folder if there is one of that name, and otherwise a name to look up.
FolderOrName = Annotated[str, FOLDER_OR_NAME]
EstimatorOrName = Annotated[Any, TextKind("NAME", Any, accepts_object=_may_be_estimator)]

# An input file or, from Python, any table or pair (X, y), which arrives as a DataFrame.
if TYPE_CHECKING:
    import pandas as pd

    InputTable = str | pd.DataFrame
    RelatedTable = str | NamedTable
else:
    InputTable = Annotated[str, INPUT_TABLE]
    RelatedTable = Annotated[str, RELATED_TABLE]

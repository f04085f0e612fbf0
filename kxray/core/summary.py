"""The records that describe a table in a report: its columns, its row counts and warnings."""

from dataclasses import dataclass

from kxray.core.vocabulary import Kind, Role, WarningCode


@dataclass(frozen=True)
class Notice:
    """A warning: something that could make the result mislead, and what to do about it."""

    code: WarningCode
    columns: tuple[str, ...]
    message: str


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    kind: Kind
    role: Role
    missing: int
    distinct: int


@dataclass(frozen=True)
class InputSummary:
    source: str
    rows: int
    rows_used: int
    columns: tuple[ColumnSummary, ...]

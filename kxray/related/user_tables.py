"""SQL that reads keys, times and values from the user's own tables, as kxray read them."""

import math
from collections.abc import Sequence
from typing import Literal

from kxray.related.events import EventTable, SourceColumn
from kxray.related.links import Link
from kxray.related.sources import LinkedSource
from kxray.related.store import loosely
from kxray.related.tables import RelatedTables
from kxray.related.times import TimeFormat
from kxray.related.totals import Label

LINE_BREAK_IN_NAME = "\0"  # replaces a newline in a name, so that indenting leaves it intact


class UserTables:
    """The `Dialect` of the tables as the user has them. It repeats the cleaning of their cells."""

    def __init__(self, tables: RelatedTables) -> None:
        self._tables, self.main = tables, quoted(tables.main.name)
        self.formatted: dict[str, None] = {}  # columns of numbers or dates that SQL cannot read

    def table(self, name: str) -> str:
        return quoted(name)

    def keys(self, link: Link, side: Literal["table", "parent"]) -> list[str]:
        own, parent = self._source(link.table), self._source(link.parent)
        is_loose, keys = self._tables.store.matches[link].is_loose, []
        for pair in zip(link.columns, link.parent_columns, strict=True):
            columns = [(own, pair[0]), (parent, pair[1])]
            as_text = is_loose or any(source.column(name).is_labels for source, name in columns)
            source, name = columns[side == "parent"]
            self._note_format(source, name)
            key = _key(source, name, as_text)
            keys.append(loosely(key) if is_loose else key)
        return keys

    def time(self, table: str) -> str:
        time = self._tables.store.times[table]
        expression = self._time(self._source(table), time.name, time.format)
        for placeholder in time.placeholders:
            expression = f"nullif({expression}, {_time_literal(placeholder, time.format)})"
        return expression

    def cutoff(self, events: EventTable) -> str:
        cutoff = self._tables.cutoff
        assert cutoff and events.time
        if cutoff.column:
            time = self._time(self._tables.main, cutoff.column, cutoff.format)
        else:
            time = _time_literal(cutoff.time, cutoff.format)
        return events.time.resolution.sql(time) if events.time.resolution else time

    def value(self, column: SourceColumn, labels: Sequence[Label] | None) -> str:
        """An SQL expression for the column's values, cleaned as kxray cleaned them on reading.

        Variant spellings are mapped to their label: for all labels if `labels` is None, and
        otherwise only for those given.
        """
        source = self._source(column.table)
        if source.column(column.name).is_numbers:
            return self._number(source, column.name)
        cells, cleaning = _cells(source, column.name), source.cleanings[column.name]
        if source.is_personal(column.name):  # no spelling may be quoted
            return f"nullif(lower(trim({cells})), '')" if cleaning.respelled else cells
        spellings: dict[str | None, list[str]] = {}
        for spelling, label in sorted(cleaning.respelled.items()):
            if (labels is None or label is None or label in labels) and spelling.strip(
                " "
            ) != label:
                spellings.setdefault(label, []).append(spelling)
        text = f"CAST({cells} AS VARCHAR)"
        others = f"trim({text})" if cleaning.respelled else cells
        cases = (
            f"WHEN {text} IN ({', '.join(map(literal, each))}) THEN {literal(label)}"
            for label, each in spellings.items()
        )
        return f"CASE {' '.join(cases)} ELSE {others} END" if spellings else others

    def _number(self, source: LinkedSource, name: str) -> str:
        number = self._cast(source, name, "DOUBLE")
        for blank in sorted({*map(literal, source.cleanings[name].blank_numbers)}):
            number = f"nullif({number}, {blank})"
        return number

    def _time(self, source: LinkedSource, name: str, time_format: TimeFormat) -> str:
        if time_format.written_as == "number":
            return self._number(source, name)
        if time_format.written_as == "yyyymmdd":
            return f"strptime(CAST({self._cast(source, name, 'BIGINT')} AS VARCHAR), '%Y%m%d')"
        if time_format.ticks_per_second:
            microseconds = f"{self._number(source, name)} * {10**6 // time_format.ticks_per_second}"
            return f"make_timestamp(CAST({microseconds} AS BIGINT))"
        if time_format.zone == "none":
            return self._cast(source, name, "TIMESTAMP")
        return f"timezone('UTC', {self._cast(source, name, 'TIMESTAMPTZ')})"

    def _cast(self, source: LinkedSource, name: str, sql_type: str) -> str:
        """SQL that casts the column to `sql_type`, with NULL for missing-value words such as NA.

        If the column has a format that SQL cannot read, such as 1.234,5, the cast is strict
        instead, so that the query fails rather than silently giving NULLs.
        """
        cleaning = source.cleanings[name]
        self._note_format(source, name)
        has_words = cleaning.has_blank_words and not cleaning.is_formatted
        return _cast(_cells(source, name), sql_type, has_words)

    def _note_format(self, source: LinkedSource, name: str) -> None:
        if source.cleanings[name].is_formatted:
            self.formatted[f"{source.name}.{name}"] = None

    def _source(self, table: str | None) -> LinkedSource:
        return self._tables.main if table is None else self._tables.sources[table]


def _time_literal(time: float, time_format: TimeFormat) -> str:
    text = time_format.as_text(time)
    return f"TIMESTAMP {literal(text)}" if time_format.is_date else text


def _key(source: LinkedSource, name: str, as_text: bool) -> str:
    cells, column = _cells(source, name), source.column(name).as_stored or source.column(name)
    if column.is_labels:
        return f"trim(CAST({cells} AS VARCHAR))"
    if not column.is_whole:
        return f"CAST({cells} AS VARCHAR)" if as_text else cells
    is_text = source.sample.rows.reader.writes_numbers_as_text
    number = _cast(cells, "BIGINT", has_blank_words=is_text and column.missing > 0)
    return f"CAST({number} AS VARCHAR)" if as_text else number if is_text else cells


def _cast(cells: str, sql_type: str, has_blank_words: bool) -> str:
    """SQL that casts the expression `cells` to `sql_type`.

    With `has_blank_words`, an unreadable cell such as NA becomes NULL. Without, it is an SQL error.
    """
    if has_blank_words:  # without `trim`, DuckDB 2.0 casts while it reads a CSV, and fails there
        return f"TRY_CAST(trim(CAST({cells} AS VARCHAR)) AS {sql_type})"
    return f"CAST({cells} AS {sql_type})"


def _cells(source: LinkedSource, column: str) -> str:
    return f"{quoted(source.name)}.{quoted(column)}"


def quoted(name: str) -> str:
    """A quoted identifier."""
    return '"' + name.replace('"', '""').replace("\n", LINE_BREAK_IN_NAME) + '"'


def literal(value: str | float | None) -> str:
    """The value as an SQL literal: NULL for None, and chr(n) for any unprintable character."""
    if value is None:
        return "NULL"
    if not isinstance(value, str):
        return (
            repr(value).removesuffix(".0") if math.isfinite(value) else f"CAST('{value}' AS DOUBLE)"
        )
    quoted = "".join(
        character if character.isprintable() else f"' || chr({ord(character)}) || '"
        for character in value.replace("'", "''")
    )
    return f"'{quoted}'" if value.isprintable() else f"('{quoted}')"

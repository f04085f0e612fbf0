"""One readable DuckDB query that rebuilds derived columns from the user's own tables."""

import math
from collections.abc import Iterator, Mapping, Sequence
from textwrap import wrap
from typing import Literal

from kxray.core import listed
from kxray.core.safe_text import printable
from kxray.related.aggregates import STATISTICS, Aggregate
from kxray.related.events import EventTable, SourceColumn
from kxray.related.history import Label
from kxray.related.links import Link
from kxray.related.sources import LinkedSource
from kxray.related.store import loosely
from kxray.related.tables import RelatedTables
from kxray.related.times import DAY, TimeFormat
from kxray.related.windows import UNITS, Window

_LINE_BREAK_IN_NAME = "\0"  # stands for one until the query has been indented
_INTERVAL_UNITS = {
    "DAY": UNITS["d"],
    "HOUR": UNITS["h"],
    "MINUTE": UNITS["min"],
    "SECOND": UNITS["s"],
}


def rebuilding_query(tables: RelatedTables, aggregates: Mapping[str, Aggregate]) -> str:
    """A query for the main table's rows with these columns added."""
    dialect, steps, joins, added = _UserTables(tables), list[str](), list[str](), {}
    main = dialect.main
    for events in dict.fromkeys(each.events for each in aggregates.values()):
        own = {name: each for name, each in aggregates.items() if each.events == events}
        part = _EventsQuery(dialect, events, own)
        steps += part.steps()
        joins.append(f"LEFT JOIN {part.result}\n  ON {part.matching(part.result)}")
        for name, each in own.items():
            added[name] = f"{part.result}.{_name(name)}"
            is_count = each.statistic != "value" and not each.versus
            if is_count and STATISTICS[each.statistic].is_zero_without_events:
                added[name] = f"coalesce({added[name]}, 0) AS {_name(name)}"
    lines = [*_comment(_explanation(tables, dialect))]
    lines += ["WITH " + ",\n\n".join(steps), ""] if steps else []
    lines += [_select([f"{main}.*", *(added[name] for name in aggregates)]), f"FROM {main}", *joins]
    return "\n".join(lines).replace(_LINE_BREAK_IN_NAME, "\n") + ";\n"


class _UserTables:
    """The `Dialect` of the tables as the user has them. It repeats the cleaning of their cells."""

    def __init__(self, tables: RelatedTables) -> None:
        self._tables, self.main = tables, _name(tables.main.name)
        self.formatted: dict[str, None] = {}  # columns of numbers or dates that SQL cannot read

    def table(self, name: str) -> str:
        return _name(name)

    def keys(self, link: Link, side: Literal["table", "parent"]) -> list[str]:
        own, parent = self._source(link.table), self._source(link.parent)
        is_loose, keys = self._tables.store.matches[link].is_loose, []
        for pair in zip(link.columns, link.parent_columns, strict=True):
            columns = [(own, pair[0]), (parent, pair[1])]
            as_text = is_loose or any(source.column(name).is_labels for source, name in columns)
            key = _key(*columns[side == "parent"], as_text)
            keys.append(loosely(key) if is_loose else key)
        return keys

    def time(self, table: str) -> str:
        time = self._tables.store.times[table]
        return self._time(self._source(table), time.name, time.format)

    def cutoff(self, events: EventTable) -> str:
        cutoff = self._tables.cutoff
        assert cutoff and events.time
        if cutoff.column is None:
            text = cutoff.format.as_text(
                cutoff.time // DAY * DAY if events.time.has_only_days else cutoff.time
            )
            return f"TIMESTAMP {_literal(text)}" if cutoff.format.is_date else text
        time = self._time(self._tables.main, cutoff.column, cutoff.format)
        return f"date_trunc('day', {time})" if events.time.has_only_days else time

    def value(self, column: SourceColumn, labels: Sequence[Label] | None) -> str:
        """A column's cleaned values. If only some `labels` are needed, only those are cleaned."""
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
            f"WHEN {text} IN ({', '.join(map(_literal, each))}) THEN {_literal(label)}"
            for label, each in spellings.items()
        )
        return f"CASE {' '.join(cases)} ELSE {others} END" if spellings else others

    def _number(self, source: LinkedSource, name: str) -> str:
        number = self._cast(source, name, "DOUBLE")
        for blank in sorted({*map(_literal, source.cleanings[name].blank_numbers)}):
            number = f"nullif({number}, {blank})"
        return number

    def _time(self, source: LinkedSource, name: str, time_format: TimeFormat) -> str:
        if time_format.written_as == "number":
            return self._number(source, name)
        if time_format.written_as == "yyyymmdd":
            return f"strptime(CAST({self._cast(source, name, 'BIGINT')} AS VARCHAR), '%Y%m%d')"
        if {"dmy", "mdy", "serial", "months"} & {*source.column(name).conventions}:
            source.cleanings[name].is_formatted = True
        if time_format.zone == "none":
            return self._cast(source, name, "TIMESTAMP")
        return f"timezone('UTC', {self._cast(source, name, 'TIMESTAMPTZ')})"

    def _cast(self, source: LinkedSource, name: str, sql_type: str) -> str:
        """A cast of the column, under which cells in a format that SQL lacks raise an error."""
        cleaning = source.cleanings[name]
        if cleaning.is_formatted:
            self.formatted[f"{source.name}.{name}"] = None
        has_words = cleaning.has_blank_words and not cleaning.is_formatted
        return _cast(_cells(source, name), sql_type, has_words)

    def _source(self, table: str | None) -> LinkedSource:
        return self._tables.main if table is None else self._tables.sources[table]


class _EventsQuery:
    """The steps that aggregate one table of events."""

    def __init__(
        self, dialect: _UserTables, events: EventTable, aggregates: Mapping[str, Aggregate]
    ) -> None:
        self._dialect, self._events, self._aggregates = dialect, events, aggregates
        self._columns = [*dict.fromkeys(each.column for each in aggregates.values() if each.column)]
        count = len(events.main_link.columns)
        self._keys = [f"key_{at + 1}" for at in range(count)] if count > 1 else ["key"]
        self.result = _name(f"{events.name} columns")

    def steps(self) -> Iterator[str]:
        events, dialect = self._events, self._dialect
        rows, groups = _name(f"{events.name} rows"), [*self._keys]
        selected = self._as_keys(dialect.keys(events.main_link, "table"))
        selected += [f"{dialect.time(events.time.table)} AS event_time"] if events.time else []
        selected += [f"{self._cleaned(c)} AS {_name(c.full_name)}" for c in self._columns]
        yield _step(f"{rows} AS", _select(selected), *events.from_clause(dialect, self._columns))
        if events.time:
            yield self._history(history := _name(f"{events.name} before the cutoff"), rows)
            rows, groups = history, [*groups, "cutoff"]
        aggregated = (f"{self._sql(each)} AS {_name(n)}" for n, each in self._aggregates.items())
        yield _step(
            f"{self.result} AS",
            _select([*groups, *aggregated]),
            f"FROM {rows}",
            f"GROUP BY {', '.join(groups)}",
        )

    def matching(self, step: str) -> str:
        """The condition that joins a step to the rows of the main table."""
        keys = self._dialect.keys(self._events.main_link, "parent")
        pairs = [*zip(self._keys, keys, strict=True)]
        pairs += [("cutoff", self._dialect.cutoff(self._events))] if self._events.time else []
        return "\n  AND ".join(f"{step}.{own} = {theirs}" for own, theirs in pairs)

    def _history(self, name: str, rows: str) -> str:
        """The step that pairs each distinct key and cutoff with its earlier events."""
        events, time = self._events, self._events.time
        assert time
        cutoffs = self._as_keys(self._dialect.keys(events.main_link, "parent"))
        cutoffs.append(f"{self._dialect.cutoff(events)} AS cutoff")
        selected, aggregates = ["*"], self._aggregates.values()
        if any(STATISTICS[each.statistic].is_elapsed_time for each in aggregates):
            age = "cutoff - event_time"
            selected.append(
                f"epoch({age}) / 86400 AS age" if time.format.is_date else f"{age} AS age"
            )
        if any(window.latest for each in aggregates for window in each.windows):
            order = f"PARTITION BY {', '.join(self._keys)}, cutoff ORDER BY event_time DESC"
            selected.append(f"dense_rank() OVER ({order}) AS recency")
        main = self._dialect.main
        return _step(
            f"{name} AS",
            _select(selected),
            _step("FROM", _select(cutoffs, "SELECT DISTINCT"), f"FROM {main}"),
            f"JOIN {rows} USING ({', '.join(self._keys)})",
            "WHERE event_time < cutoff",
        )

    def _as_keys(self, expressions: Sequence[str]) -> list[str]:
        return [f"{each} AS {key}" for each, key in zip(expressions, self._keys, strict=True)]

    def _cleaned(self, column: SourceColumn) -> str:
        uses = [each for each in self._aggregates.values() if each.column == column]
        needs_all = any(each.statistic in ("distinct", "value") for each in uses)
        labels = [each.label for each in uses if each.label is not None]
        return self._dialect.value(column, None if needs_all else labels)

    def _sql(self, aggregate: Aggregate) -> str:
        own, *longer = (self._in_window(aggregate, window) for window in aggregate.windows)
        if not longer:
            return own
        is_ratio = aggregate.statistic == "count"
        return f"{own}\n  / nullif({longer[0]}, 0)" if is_ratio else f"{own}\n  - {longer[0]}"

    def _in_window(self, aggregate: Aggregate, window: Window) -> str:
        column = _name(aggregate.column.full_name) if aggregate.column else ""
        if aggregate.statistic == "value":
            return f"any_value({column})"
        is_label, conditions = f"{column} = {_literal(aggregate.label)}", []
        if aggregate.statistic == "count" and aggregate.label is not None:
            conditions.append(is_label)
        if window.latest:
            conditions.append(f"recency <= {window.latest}")
        elif window.span:
            conditions.append(f"event_time >= cutoff - {self._span(window.span)}")
        clause = f" FILTER (WHERE {' AND '.join(conditions)})" if conditions else ""
        return STATISTICS[aggregate.statistic].sql.format(
            x=column, is_label=is_label, filter=clause
        )

    def _span(self, span: float) -> str:
        if not (self._events.time and self._events.time.format.is_date):
            return _literal(span)
        unit = next(unit for unit, length in _INTERVAL_UNITS.items() if span % length == 0)
        return f"INTERVAL {span / _INTERVAL_UNITS[unit]:.0f} {unit}"


def _explanation(tables: RelatedTables, dialect: _UserTables) -> Iterator[str]:
    yield (
        f"Adds the columns that kxray selected to '{tables.main.name}'. Run it in DuckDB, with a "
        "table or a view for each table that it names."
    )
    if dialect.formatted:
        yield (
            f"In the files, {listed(dialect.formatted, most=len(dialect.formatted))} had a format "
            "that a cast may not read. Load them as numbers or dates first."
        )


def _comment(paragraphs: Iterator[str]) -> Iterator[str]:
    for paragraph in paragraphs:
        yield from (f"-- {line}" for line in wrap(printable(paragraph), 97))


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
    """A cast that, if there are words for a blank, turns whatever it cannot read into NULL."""
    if has_blank_words:  # without `trim`, DuckDB 2.0 casts while it reads a CSV, and fails there
        return f"TRY_CAST(trim(CAST({cells} AS VARCHAR)) AS {sql_type})"
    return f"CAST({cells} AS {sql_type})"


def _cells(source: LinkedSource, column: str) -> str:
    return f"{_name(source.name)}.{_name(column)}"


def _step(opening: str, *lines: str) -> str:
    return f"{opening} (" + _indented("\n".join(lines)) + "\n)"


def _select(expressions: Sequence[str], keyword: str = "SELECT") -> str:
    return keyword + _indented(",\n".join(expressions))


def _indented(lines: str) -> str:
    """The lines, each indented and after a line break."""
    return f"\n{lines}".replace("\n", "\n  ")


def _name(name: str) -> str:
    """A quoted identifier."""
    return '"' + name.replace('"', '""').replace("\n", _LINE_BREAK_IN_NAME) + '"'


def _literal(value: str | float | None) -> str:
    """A constant, in which a control character is written as chr(n)."""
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

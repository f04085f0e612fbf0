"""One readable DuckDB query that rebuilds derived columns from the user's own tables."""

from collections.abc import Iterator, Mapping, Sequence
from textwrap import wrap

from kxray.core import listed
from kxray.core.safe_text import printable
from kxray.related.aggregates import STATISTICS, Aggregate
from kxray.related.events import EventTable, SourceColumn
from kxray.related.tables import RelatedTables
from kxray.related.user_tables import LINE_BREAK_IN_NAME, UserTables, literal, quoted
from kxray.related.windows import UNITS, Window

_INTERVAL_UNITS = {
    "DAY": UNITS["d"],
    "HOUR": UNITS["h"],
    "MINUTE": UNITS["min"],
    "SECOND": UNITS["s"],
}


def rebuilding_query(tables: RelatedTables, aggregates: Mapping[str, Aggregate]) -> str:
    """A query for the main table's rows with these columns added."""
    dialect, steps, joins, added = UserTables(tables), list[str](), list[str](), {}
    main = dialect.main
    for events in dict.fromkeys(each.events for each in aggregates.values()):
        own = {name: each for name, each in aggregates.items() if each.events == events}
        part = _EventsQuery(dialect, events, own)
        steps += part.steps()
        joins.append(f"LEFT JOIN {part.result}\n  ON {part.matching(part.result)}")
        for name, each in own.items():
            added[name] = f"{part.result}.{quoted(name)}"
            is_count = each.statistic != "value" and not each.versus
            if is_count and STATISTICS[each.statistic].is_zero_without_events:
                added[name] = f"coalesce({added[name]}, 0) AS {quoted(name)}"
    lines = [*_comment(_explanation(tables, dialect))]
    lines += ["WITH " + ",\n\n".join(steps), ""] if steps else []
    lines += [_select([f"{main}.*", *(added[name] for name in aggregates)]), f"FROM {main}", *joins]
    return "\n".join(lines).replace(LINE_BREAK_IN_NAME, "\n") + ";\n"


class _EventsQuery:
    """The common table expressions (steps of a WITH clause) that aggregate one event table."""

    def __init__(
        self, dialect: UserTables, events: EventTable, aggregates: Mapping[str, Aggregate]
    ) -> None:
        self._dialect, self._events, self._aggregates = dialect, events, aggregates
        self._columns = [*dict.fromkeys(each.column for each in aggregates.values() if each.column)]
        count = len(events.main_link.columns)
        self._keys = [f"key_{at + 1}" for at in range(count)] if count > 1 else ["key"]
        self.result = quoted(f"{events.name} columns")

    def steps(self) -> Iterator[str]:
        events, dialect = self._events, self._dialect
        rows, groups = quoted(f"{events.name} rows"), [*self._keys]
        selected = self._as_keys(dialect.keys(events.main_link, "table"))
        selected += [f"{dialect.time(events.time.table)} AS event_time"] if events.time else []
        selected += [f"{self._cleaned(c)} AS {quoted(c.full_name)}" for c in self._columns]
        yield _step(f"{rows} AS", _select(selected), *events.from_clause(dialect, self._columns))
        if events.time:
            yield self._history(history := quoted(f"{events.name} before the cutoff"), rows)
            rows, groups = history, [*groups, "cutoff"]
        aggregated = (f"{self._sql(each)} AS {quoted(n)}" for n, each in self._aggregates.items())
        yield _step(
            f"{self.result} AS",
            _select([*groups, *aggregated]),
            f"FROM {rows}",
            f"GROUP BY {', '.join(groups)}",
        )

    def matching(self, step: str) -> str:
        """The SQL condition that joins the subquery `step` to the main table, on key and cutoff."""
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
        column = quoted(aggregate.column.full_name) if aggregate.column else ""
        if aggregate.statistic == "value":
            return f"any_value({column})"
        is_label, conditions = f"{column} = {literal(aggregate.label)}", []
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
            return literal(span)
        unit = next(unit for unit, length in _INTERVAL_UNITS.items() if span % length == 0)
        return f"INTERVAL {span / _INTERVAL_UNITS[unit]:.0f} {unit}"


def _explanation(tables: RelatedTables, dialect: UserTables) -> Iterator[str]:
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


def _step(opening: str, *lines: str) -> str:
    return f"{opening} (" + _indented("\n".join(lines)) + "\n)"


def _select(expressions: Sequence[str], keyword: str = "SELECT") -> str:
    return keyword + _indented(",\n".join(expressions))


def _indented(lines: str) -> str:
    """The text with a newline put in front, and every line indented by two spaces."""
    return f"\n{lines}".replace("\n", "\n  ")

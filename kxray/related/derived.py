"""The columns that are derived from related tables: chosen once, and computed for any rows."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
import pandas as pd
import pyarrow as pa

from kxray.core import InputError, Notice
from kxray.core.progress import announce
from kxray.io.cells.labels import to_labels
from kxray.io.limits import MOST_DERIVED_CELLS, MOST_DERIVED_COLUMNS
from kxray.io.names import match_columns, matching_columns
from kxray.io.personal.record import current_record
from kxray.related.aggregates import Aggregate
from kxray.related.candidates import Candidate, Proposer
from kxray.related.database import Connection
from kxray.related.events import SourceColumn
from kxray.related.history import History, KeyedRows
from kxray.related.requests import split_patterns
from kxray.related.tables import RelatedTables
from kxray.related.totals import Label, Totals

_LARGEST = 1e38  # values are clipped to this size, so that they fit in single precision


@dataclass(frozen=True)
class DerivedColumns:
    """The definitions of the derived columns, by name, and the tables to compute them from."""

    tables: RelatedTables
    by_name: Mapping[str, Aggregate]
    warnings: tuple[Notice, ...] = ()

    def of_table(self, table: str) -> frozenset[str]:
        """The names of the derived columns that need this related table."""
        return frozenset(name for name, each in self.by_name.items() if table in each.tables)

    def matching(self, patterns: Sequence[str], flag: str) -> tuple[str, ...]:
        """The names of the derived columns that match a pattern, or whose source column does.

        A pattern that matches nothing raises an error about the option `flag`.
        """
        return _matching(patterns, self.by_name, flag)

    def values(
        self, rows: KeyedRows, names: Collection[str] | None = None, exact: bool = False
    ) -> pd.DataFrame:
        """The values of the derived columns (by default all), in float32 unless `exact`."""
        wanted = {name: self.by_name[name] for name in (self.by_name if names is None else names)}
        values: dict[str, object] = {}
        with self.tables.database.connected() as connection:
            for events in dict.fromkeys(each.events for each in wanted.values()):
                own = {name: each for name, each in wanted.items() if each.events == events}
                columns = [*dict.fromkeys(each.column for each in own.values() if each.column)]
                history = History(connection, self.tables.store, events, columns, rows)
                values |= _computed(self.tables, history, own, exact)
        return pd.DataFrame({name: values[name] for name in wanted}, rows.keys.index, copy=False)


def derive(
    tables: RelatedTables, rows: KeyedRows, taken: Collection[str]
) -> tuple[DerivedColumns, pd.DataFrame]:
    """The definitions of the derived columns, and their values for these rows.

    They are chosen from the events before the cutoffs, without the target. Columns that are
    constant or repeat another are left out, and no column gets one of the `taken` names.
    """
    deriver = _Deriver(tables, rows, taken)
    with tables.database.connected() as connection:
        deriver.run(connection)
    if not deriver.aggregates:
        raise InputError(
            "No column could be derived from the related tables: no row has an event before its "
            "cutoff, or all rows have the same ones. Check --as-of, --features and --drop."
        )
    current_record().names.update(deriver.aggregates)  # so that no part of a name is masked
    derived = DerivedColumns(tables, deriver.aggregates, tuple(deriver.warnings()))
    return derived, pd.DataFrame(deriver.values, rows.keys.index, copy=False)


class _Deriver:
    """Proposes, computes and filters the derived columns. It holds the state of `derive`."""

    def __init__(self, tables: RelatedTables, rows: KeyedRows, taken: Collection[str]) -> None:
        self._tables, self._rows = tables, rows
        self._limit = min(MOST_DERIVED_COLUMNS, MOST_DERIVED_CELLS // len(rows.keys))
        self._taken = {name.casefold() for name in taken}  # SQL ignores the case of a name
        self._proposed: dict[str, Aggregate] = {}
        self._over_limit, self._without_events = 0, list[str]()
        self.aggregates: dict[str, Aggregate] = {}
        self.values: dict[str, object] = {}

    def run(self, connection: Connection) -> None:
        """Choose and compute the derived columns, and store them in `aggregates` and `values`.

        Their total number is limited. The tables of events are taken in turn, the one with the
        fewest columns first, and each may use an equal share of what is left of the limit.
        """
        tables, options = self._tables, self._tables.options
        features, dropped = (
            split_patterns(patterns, tables.sources)[1]
            for patterns in (options.features, options.drop)
        )
        in_order = sorted(tables.event_tables, key=lambda events: len(tables.columns_of(events)))
        for done, events in enumerate(in_order):
            announce(f"Aggregating {events.name}")
            columns = list(tables.columns_of(events))
            history = History(connection, tables.store, events, columns, self._rows)
            proposed = self._named(self._propose(history))
            self._proposed |= proposed
            unwanted = set(_matching(dropped, proposed))
            if features:
                unwanted |= proposed.keys() - set(_matching(features, proposed))
            names = [name for name in proposed if name not in unwanted]
            share = (self._limit - len(self.aggregates)) // (len(in_order) - done)
            self._over_limit += len(names[share:])
            self._keep_distinct(_computed(tables, history, {n: proposed[n] for n in names[:share]}))
        _matching(features, self._proposed, "--features")
        _matching(
            [pattern for pattern in dropped if not self._names_source_column(pattern)],
            self._proposed,
            "--drop",
        )

    def warnings(self) -> Iterator[Notice]:
        for table in self._without_events:
            message = (
                f"No row has an event in '{table}' before its cutoff. Check --as-of and --when."
            )
            yield Notice("unmatched_rows", (table,), message)
        if self._over_limit:
            message = (
                f"Up to {self._limit:,} columns are derived for {len(self._rows.keys):,} rows, so "
                f"{self._over_limit:,} of the less usual windows and statistics were not tried. To "
                "make room, --drop columns of the related tables that cannot matter."
            )
            yield Notice("sampled", (), message)

    def _names_source_column(self, pattern: str) -> bool:
        """Whether a --drop pattern names a related table's column, which was dropped on reading."""
        names = [
            f"{table}.{name}"
            for table, source in self._tables.sources.items()
            for name in source.sample.rows.names
        ]
        return bool(matching_columns([pattern], names))

    def _propose(self, history: History) -> Iterator[Aggregate]:
        events, uses = history.events, self._tables.columns_of(history.events)
        proposer = Proposer(history)
        if not proposer.event_count:
            self._without_events.append(events.name)
            return iter(())
        candidates = list(proposer.of_events())
        for column, use in uses.items():
            if events.is_description:
                candidates.append(Candidate(0, Aggregate(events, "value", column=column)))
            else:
                candidates += proposer.of_column(column, use)
        return (each.aggregate for each in sorted(candidates, key=lambda each: each.priority))

    def _named(self, aggregates: Iterator[Aggregate]) -> dict[str, Aggregate]:
        named = {}
        for aggregate in aggregates:
            numbered = (f"{aggregate.name}_{n}" if n > 1 else aggregate.name for n in count(1))
            name = next(name for name in numbered if name.casefold() not in self._taken)
            self._taken.add(name.casefold())
            named[name] = aggregate
        return named

    def _keep_distinct(self, values: Mapping[str, object]) -> None:
        """Keep the columns of one table that vary, unless an earlier one has the same values."""
        seen = set()
        for name, column in values.items():
            hashes = pd.util.hash_array(column)  # type: ignore[arg-type]
            digest = hash(hashes.tobytes())
            if (hashes != hashes[0]).any() and digest not in seen:
                seen.add(digest)
                self.aggregates[name], self.values[name] = self._proposed[name], column


def _computed(
    tables: RelatedTables, history: History, wanted: Mapping[str, Aggregate], exact: bool = False
) -> dict[str, object]:
    """The values of each `wanted` aggregate, by name, with one value per row of the main table.

    All must be aggregates of the events in `history`. The statistics are float32 unless `exact`.
    """
    values: dict[str, object] = {}
    by_column: dict[SourceColumn | None, list[str]] = defaultdict(list)
    labels: dict[SourceColumn, dict[Label, None]] = defaultdict(dict)
    for name, each in wanted.items():
        if each.statistic != "value":
            by_column[each.column].append(name)
        if each.column and each.label is not None:
            labels[each.column][each.label] = None
    if history.events.is_description:
        described, uses = history.descriptions(), tables.columns_of(history.events)
        for name, each in wanted.items():
            if each.column:
                values[name] = _as_input(described[each.column], uses[each.column] == "labels")
    if by_column:
        windows = [*dict.fromkeys(w for each in wanted.values() for w in each.windows)]
        totals = Totals(history, windows, {column: [*each] for column, each in labels.items()})
    for done, names in enumerate(by_column.values()):
        announce(f"Aggregating {history.events.name}", done, len(by_column))
        for name in names:
            with np.errstate(over="ignore", invalid="ignore"):
                column = wanted[name].values(totals)
            column = column if exact else column.clip(-_LARGEST, _LARGEST).astype(np.float32)
            values[name] = column[history.of_row]
    return {name: values[name] for name in wanted}


def _as_input(cells: pa.ChunkedArray, as_labels: bool) -> object:
    if pa.types.is_string(cells.type):
        return pd.Categorical(cells.to_pandas())
    return to_labels(cells.to_pandas()).array if as_labels else np.asarray(cells)


def _matching(
    patterns: Sequence[str], aggregates: Mapping[str, Aggregate], flag: str | None = None
) -> tuple[str, ...]:
    """The names of the aggregates that match a pattern, or whose source column does.

    If `flag` names an option, a pattern that matches nothing raises an error about that option.
    """
    by_source: dict[str, list[str]] = defaultdict(list)
    for name, each in aggregates.items():
        if each.column and each.statistic != "value":
            by_source[each.column.full_name].append(name)
    names = [*aggregates, *by_source]
    matched = match_columns(patterns, names, flag) if flag else matching_columns(patterns, names)
    return tuple(dict.fromkeys(each for name in matched for each in by_source.get(name, [name])))

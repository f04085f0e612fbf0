"""The related tables of a run: read, linked to the main table, and stored for aggregation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from kxray.core import InputError, Notice, Options, listed
from kxray.core.shell import shell_word
from kxray.data.roles import OUTCOME_COLUMNS, OUTCOME_END
from kxray.io.formats.opening import Source
from kxray.io.formats.reader import Reader
from kxray.io.names import find_column, match_columns, matching_columns, named_without_glob
from kxray.io.rows import OpenSource
from kxray.related.candidates import ColumnUse
from kxray.related.database import Database
from kxray.related.events import EventTable, SourceColumn, TimeColumn, event_tables
from kxray.related.history import KeyedRows
from kxray.related.links import Link, LinkFinder, possible_main_keys
from kxray.related.requests import (
    main_table_name,
    named_sources,
    own_options,
    reading_options,
    split_patterns,
)
from kxray.related.sources import LinkedSource, errors_in_table
from kxray.related.store import Match, Store
from kxray.related.times import TimeFormat, check_comparable, stated_time
from kxray.related.windows import read_span


@dataclass(frozen=True)
class Cutoff:
    """The value of --as-of: a `column` of the main table, or one `time` for every row."""

    format: TimeFormat
    column: str | None = None
    time: float = np.nan


class RelatedTables:
    """The tables of --related: read, linked to the main table and loaded into a database.

    The constructor raises an `InputError` if a table's key or time is ambiguous or unusable. It
    reads the `main` table through `reader`, if the caller has one.
    """

    def __init__(self, main: Source, options: Options, reader: Reader | None = None) -> None:
        self.options = options
        named = named_sources(options)
        opened = OpenSource(reader or main, own_options(options))
        self.sources = {
            name: LinkedSource.related(name, source, reading_options(options, name, named))
            for name, source in named.items()
        }
        self._check_privacy_options(opened.names)
        self.main, self.cutoff = self._read_main(main_table_name(main, options), opened)
        targets = matching_columns([options.target or ""], self.main.names)
        finder = LinkFinder(
            self.main,
            self.sources,
            options,
            {*targets, *opened.target_where_columns},
            lambda: self._sample_of(opened.reader),
        )
        self.links = finder.links()
        self.assumptions: list[Notice] = []
        times = {name: self._time(name, finder.time_column(name, self.links)) for name in named}
        if self.cutoff and not (self.cutoff.format.is_date or any(times.values())):
            raise InputError(
                f"--as-of '{options.as_of}' is a number, and no related table has a column that is "
                f"named like a time. Name one, as in --when {shell_word(f'{min(named)}.COLUMN')}, "
                "or leave out --as-of."
            )
        # By table, the columns that are stored, and how each can be aggregated.
        self.uses = {
            name: self._column_uses(name, time and time[0]) for name, time in times.items()
        }
        self.database, self.store = Database(options), Store(self.main, self.sources)
        self._load(times)
        kinds = {link: match.kind for link, match in self.store.matches.items()}
        self.event_tables = list(event_tables(kinds, self.store.times))

    @property
    def main_keys(self) -> list[str]:
        """The main table's columns that related tables link to."""
        return self.keys_of(None)

    @property
    def cutoff_column(self) -> str | None:
        return self.cutoff.column if self.cutoff else None

    @cached_property
    def main_rows(self) -> KeyedRows:
        return self._rows_in(self.main)

    @cached_property
    def gap(self) -> float:
        """The time from a row's cutoff until its outcome is known, in microseconds for dates.

        It is --gap if that is given. Otherwise, if the main table was written by `kxray outcomes`
        and has the column `until`, it is the longest time from a cutoff to its `until`. Otherwise
        it is 0.
        """
        if self.options.gap is not None:
            if not self.cutoff:
                raise InputError("--gap counts from each row's cutoff. Name that with --as-of.")
            return read_span(self.options.gap, self.cutoff.format.is_date, "--gap")
        if OUTCOME_END not in self.main.names or self.cutoff_column != OUTCOME_COLUMNS[0]:
            return 0.0
        ends = self.main.time_format(OUTCOME_END, "The end of a window").times(
            self.main.column(OUTCOME_END)
        )
        return float(np.nanmax(ends - self.main_rows.cutoffs.to_numpy(), initial=0))

    def rows_of(self, opened: OpenSource) -> KeyedRows:
        """The keys and cutoffs of every row of a table like the main one."""
        wanted = [*self.main_keys, *filter(None, [self.cutoff_column])]
        flag = "The related tables need the main table's keys and cutoffs"
        names = {find_column(name, opened.names, flag): name for name in wanted}
        source = LinkedSource.whole(opened.reader.name, opened, list(names))
        return self._rows_in(source, {name: spelled for spelled, name in names.items()})

    def matched(self, rows: KeyedRows) -> KeyedRows:
        """A copy of `rows`, such as a test table's, with keys spelled as in the related tables.

        Only letter case and leading zeros can change, and a key without a match stays as it is.
        Raises `InputError` if no key has a match.
        """
        keys, links = rows.keys.copy(), [link for link in self.links if link.parent is None]
        with self.database.connected() as connection:
            spellings = [self.store.spelled_alike(connection, link, rows.keys) for link in links]
        if all(each.isna().all(axis=None) for each in spellings):
            example = listed(rows.keys.iloc[0].dropna())
            names = listed(link.table for link in links)
            raise InputError(
                f"No key of its rows, such as {example}, is in {names}. The related tables must "
                "hold the events of both tables."
            )
        for each in spellings:
            keys.update(each)
        return KeyedRows(keys, rows.cutoffs)

    def columns_of(self, events: EventTable) -> dict[SourceColumn, ColumnUse]:
        """The usable columns of a table of events and of its lookup tables, each with its type.

        The type is "numbers", "labels" or "personal", and decides which aggregates are proposed.
        """
        return {
            SourceColumn(path, name): use
            for path in events.paths
            for name, use in self.uses[path[-1]].items()
            if not events.is_description or use == "numbers" or self._is_category(path[-1], name)
        }

    def link_of(self, table: str) -> tuple[Link, Match]:
        """The link from `table` to its parent, and the counts of the rows that it matches.

        A lookup table may have several parents. The first link is then returned.
        """
        return next(pair for pair in self.store.matches.items() if pair[0].table == table)

    def time_of(self, table: str) -> TimeColumn | None:
        """A table's time column, or else the one it inherits, as order lines do from orders."""
        inherited = (events.time for events in self.event_tables if events.name == table)
        return self.store.times.get(table) or next(inherited, None)

    def _check_privacy_options(self, main_names: Sequence[str]) -> None:
        """Raise `InputError` if --private or --public names a column that no table has.

        Only names without a table's prefix are checked here: email, but not customers.email.
        """
        names = [*main_names, *(name for source in self.sources.values() for name in source.names)]
        for flag in ("private", "public"):
            bare, _ = split_patterns(getattr(self.options, flag), self.sources)
            match_columns(bare, names, f"--{flag}")

    def _read_main(self, name: str, opened: OpenSource) -> tuple[LinkedSource, Cutoff | None]:
        """The main table, reduced to its possible keys and cutoff columns, and the parsed --as-of.

        The second result is None if --as-of was not given.
        """
        options = self.options
        in_files = [column for column in opened.names if column != options.target_where]
        column = min(named_without_glob([options.as_of or ""], in_files), default=None)
        wanted = [*possible_main_keys(name, in_files, self.sources, options), column]
        if column == OUTCOME_COLUMNS[0] and {OUTCOME_END, *OUTCOME_COLUMNS} <= {*in_files}:
            wanted.append(OUTCOME_END)
        main = LinkedSource.whole(name, opened, [*filter(None, dict.fromkeys(wanted))])
        if options.as_of is None:
            return main, None
        if column:
            return main, Cutoff(main.time_format(column, "--as-of"), column)
        time, time_format = stated_time(options.as_of, options, opened.names)
        return main, Cutoff(time_format, time=time)

    def _sample_of(self, main: Reader) -> LinkedSource:
        opened = OpenSource(main, own_options(self.options))
        return LinkedSource.of(opened, opened.names)

    def _load(self, times: Mapping[str, tuple[str, TimeFormat] | None]) -> None:
        with self.database.connected() as connection:
            self.store.load(connection, None, self.main_keys)
            for name, time in times.items():
                self.store.load(connection, name, self.keys_of(name), [*self.uses[name]], time)
            for link in self.links:
                self.store.match(connection, link)

    def _time(self, table: str, name: str | None) -> tuple[str, TimeFormat] | None:
        """The name and format of a table's time column, or None if it has none.

        Raises an error if there are no cutoffs, or if the times cannot be compared with them.
        """
        if name is None:
            return None
        when = f"{table}.{name}"
        if_no_time = (
            f"Only if all of '{table}' is known at every cutoff, pass --drop {shell_word(when)}."
        )
        if self.cutoff is None:
            raise InputError(
                f"'{table}' is dated by '{name}', and events from after the time of predicting "
                f"would reveal the target. Name each row's cutoff with --as-of COL, or give one "
                f"for all, as in --as-of 2024-01-31. {if_no_time}"
            )
        try:
            with errors_in_table(table):
                time_format = self.sources[table].time_format(name, "A column of times")
            assumed = check_comparable(
                time_format, self.cutoff.format, when, str(self.options.as_of)
            )
        except InputError as error:
            if self.sources[table].is_dates(name):
                raise
            raise InputError(f"{error} {if_no_time}") from None
        if assumed:
            self.assumptions.append(Notice("time_zone", (when,), assumed))
        return name, time_format

    def _column_uses(self, table: str, time: str | None) -> dict[str, ColumnUse]:
        source, uses = self.sources[table], dict[str, ColumnUse]()
        own_keys = (name for link in self.links if link.table == table for name in link.columns)
        left_out = {time, *own_keys, *matching_columns(source.options.drop, source.names)}
        for name in sorted(set(source.names) - left_out):
            if source.is_dates(name) or source.is_free_text(name):
                continue
            are_codes = name in self.keys_of(table) or source.holds_codes(name)
            is_labels = source.column(name).is_labels or are_codes
            uses[name] = (
                "personal" if source.is_personal(name) else "labels" if is_labels else "numbers"
            )
        return uses

    def _is_category(self, table: str, name: str) -> bool:
        is_identifier = self.sources[table].sample.kinds[name] == "identifier"
        return self.uses[table][name] == "labels" and not is_identifier

    def keys_of(self, table: str | None) -> list[str]:
        """The columns of a table, or with None of the main one, that take part in a link."""
        own = (name for link in self.links if link.table == table for name in link.columns)
        theirs = (
            name for link in self.links if link.parent == table for name in link.parent_columns
        )
        return list(dict.fromkeys([*own, *theirs]))

    def _rows_in(self, source: LinkedSource, spelled: dict[str, str] | None = None) -> KeyedRows:
        spelled, index = spelled or {}, pd.Index(source.sample.rows.positions)
        keys = {
            name: source.key_text(spelled.get(name, name)).to_numpy(zero_copy_only=False)
            for name in self.main_keys
        }
        cutoff = self.cutoff or Cutoff(TimeFormat("number"))
        times = np.full(len(index), cutoff.time)
        if cutoff.column:
            name = spelled.get(cutoff.column, cutoff.column)
            own_format = source.time_format(name, "--as-of")
            for time in self.store.times.values():
                check_comparable(time.format, own_format, time.full_name, name)
            times = source.times(name, own_format, source.held_rows)
        return KeyedRows(pd.DataFrame(keys, index, dtype=object), pd.Series(times, index))

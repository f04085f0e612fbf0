"""Finds each related table's key and time, from --link and --when or else from its columns."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import pandas as pd

from kxray.core import InputError, Options, listed
from kxray.core.shell import shell_word
from kxray.io.cells.date_names import is_birth_date
from kxray.io.cells.strings import dictionary_encoded
from kxray.io.names import find_column, match_columns, normalized_name
from kxray.related.key_values import likelier_key
from kxray.related.requests import FEW_KEYS, split_name, table_and_column
from kxray.related.sources import LinkedSource

# Numbers or labels under such a name say when a row happened.
_TIME_NAME = re.compile(
    r"(t|time|day|week|month|quarter|year|yr|season|period)(_?(id|no|number))?"
    r"|(.*_)?(date|datetime|timestamp|ts)|.*_at|event_?time"
)
_ROW_NUMBER_NAMES = ("index", "level0", "row", "rownames", "rownumber")  # as programs export them

ColumnPair = tuple[str, str]  # a table's column, and the column of its parent that it matches


@dataclass(frozen=True)
class Link:
    """The `columns` of `table` hold the values of its parent's `parent_columns`."""

    table: str
    columns: tuple[str, ...]
    parent: str | None  # another related table, or None for the main table
    parent_columns: tuple[str, ...]

    @property
    def as_option(self) -> str:
        parent = f"{self.parent}." if self.parent else ""
        own, theirs = map(",".join, (self.columns, self.parent_columns))
        return f"--link {shell_word(f'{self.table}.{own}={parent}{theirs}')}"


def possible_main_keys(
    main: str, names: Sequence[str], sources: Mapping[str, LinkedSource], options: Options
) -> list[str]:
    """Those of the main table's column `names` that some related table may link to."""
    stated = (link for link in stated_links(options, names, sources) if link.parent is None)
    possible = {name for link in stated for name in link.parent_columns}
    for source in sources.values():
        possible.update(pair[1] for pair in _same_names(source.name, source.names, main, names))
    return [name for name in names if name in possible]


def stated_links(
    options: Options, main_names: Sequence[str], sources: Mapping[str, LinkedSource]
) -> Iterator[Link]:
    """The links of --link. Several between the same two tables make one key of several columns."""
    pairs: dict[tuple[str, str | None], list[ColumnPair]] = {}
    for text in options.link:
        left, _, right = (part.strip() for part in text.partition("="))
        table, own = table_and_column(left, sources, "--link")
        parent, theirs = (right not in main_names and split_name(right, sources)) or (None, right)
        columns = match_columns([own], sources[table].names, f"--link, in '{table}'")
        names = sources[parent].names if parent else main_names
        matched = match_columns(
            [theirs or own], names, f"--link, in '{parent or 'the main table'}'"
        )
        if len(columns) != len(matched) or parent == table:
            raise InputError(
                f"--link '{text}' must pair columns of two tables, as in 'orders.customer=id'."
            )
        pairs.setdefault((table, parent), []).extend(zip(columns, matched, strict=True))
    for (table, parent), paired in pairs.items():
        yield _link(table, parent, list(dict.fromkeys(paired)))


class LinkFinder:
    """Infers the keys and time columns of related tables, where no option states them.

    `main` holds only those columns of the main table that may be keys. `whole_main` reads a sample
    with all its columns, to search for a key by its values. The main table's `unlinkable` columns,
    such as the target, are never inferred to be keys.
    """

    def __init__(
        self,
        main: LinkedSource,
        sources: Mapping[str, LinkedSource],
        options: Options,
        unlinkable: Collection[str],
        whole_main: Callable[[], LinkedSource],
    ) -> None:
        self._whole_main = cache(whole_main)
        self._main, self._sources, self._options = main, sources, options
        self._unlinkable = unlinkable
        self._stated_times = dict(self._read_when(text) for text in options.when)
        self._codes = cache(lambda source, name: dictionary_encoded(source.key_text(name))[1])

    def links(self) -> list[Link]:
        """Every table's link or links. A table comes after the one that it links to."""
        pending = list(stated_links(self._options, self._main.names, self._sources))
        is_stated = {link.table for link in pending}
        unstated = [source for name, source in self._sources.items() if name not in is_stated]
        pending += filter(None, map(self._link_to_main, unstated))
        links: list[Link] = []
        while True:
            reached = {None, *(link.table for link in links)}
            if ready := [link for link in pending if link.parent in reached and link not in links]:
                links += ready
                continue
            rest = [source for source in unstated if source.name not in reached]
            parents = [source for name, source in self._sources.items() if name in reached]
            if not (found := [link for s in rest for link in self._links_to_related(s, parents)]):
                break
            pending += found
        for name in (name for name in self._sources if name not in reached):
            likely = self._link_by_values(self._sources[name], 2)
            pattern = shell_word(f"{name}.COLUMN=MAIN_COLUMN")
            example = likely.as_option if likely else f"--link {pattern}"
            raise InputError(
                f"'{name}' has no key in common with the main table, or with a table that links to "
                f"it. Name its key, as in {example}. Its columns are "
                f"{listed(self._sources[name].names, most=8)}."
            )
        return links

    def time_column(self, table: str, links: Sequence[Link]) -> str | None:
        """The column that says when each row of a table happened, or None if there is none."""
        if table in self._stated_times:
            return self._stated_times[table]
        source, own = self._sources[table], [link for link in links if link.table == table]
        names = [n for n in source.names if not any(n in link.columns for link in own)]
        if named := [name for name in names if self._is_named_as_cutoff(name)]:
            return named[0]
        dates = [name for name in names if source.is_dates(name) and not is_birth_date(name)]
        if len(dates) > 1:
            raise InputError(
                f"'{table}' has several columns of dates: {listed(dates)}. Name the one that says "
                f"when a row became known, as in --when {shell_word(f'{table}.{dates[0]}')}."
            )
        if dates or self._is_unique(source, own[0].columns):
            return next(iter(dates), None)
        possible = [
            name for name in names if has_event_time_name(name) and source.column(name).distinct
        ]
        if len(possible) > 1:
            raise InputError(
                f"{listed(possible)} of '{table}' may say when its rows happened. Name one, as in "
                f"--when {shell_word(f'{table}.{possible[0]}')}, or make one date of them."
            )
        return next(iter(possible), None)

    def _read_when(self, text: str) -> tuple[str, str]:
        table, column = table_and_column(text, self._sources, "--when")
        return table, find_column(column, self._sources[table].names, f"--when, in '{table}'")

    def _link_to_main(self, source: LinkedSource) -> Link | None:
        """The link from `source` to the main table, inferred from the names of their columns.

        It is None if the two share no key, or if `source` is better joined through another related
        table, as undated order lines are through their orders. An ambiguous key raises
        `InputError`.
        """
        if not (pairs := self._shared_keys(source, self._main)):
            return None
        is_dated, own_keys = self._has_dates(source), [own for own, _ in pairs]
        shares_only_categories = all(
            self._distinct(source, [key]) <= FEW_KEYS and not self._is_unique(source, [key])
            for key in own_keys
        )
        others = (other for other in self._sources.values() if other is not source)
        for other in filter(self._has_dates, others):
            for own, theirs in self._shared_keys(source, other):
                if own in own_keys or not self._shared_keys(other, self._main):
                    continue
                # An order's lines have no date, and must take their order's.
                if self._is_unique(other, [theirs]):
                    if not is_dated:
                        return None
                elif shares_only_categories and self._is_unique(source, [own]):
                    return None
        link = _link(source.name, None, [self._best(source, self._main, pairs)])
        values = self._distinct(self._main, link.parent_columns)
        may_be_category = 2 * values <= len(self._main.sample.rows.positions)
        if (
            may_be_category
            and not self._is_unique(source, link.columns)
            and (likely := self._link_by_values(source, 2 * values))
        ):
            raise InputError(
                f"'{source.name}' shares '{link.columns[0]}' with the main table, but its "
                f"'{likely.columns[0]}' has the values of '{likely.parent_columns[0]}'. Name its "
                f"key: {likely.as_option} or {link.as_option}."
            )
        return link

    def _link_by_values(self, source: LinkedSource, fewest: int) -> Link | None:
        pair = likelier_key(source, self._whole_main(), fewest)
        return pair and _link(source.name, None, [pair])

    def _links_to_related(
        self, source: LinkedSource, parents: Sequence[LinkedSource]
    ) -> list[Link]:
        """The links from `source` to the related tables in `parents` with which it shares a key.

        If the key is unique in `source`, then `source` is a lookup table, and links to every such
        parent. Otherwise it links to at most one parent, in which the key is unique, as order lines
        link to orders. If several parents could be that one, an error asks for --link.
        """
        describing, detailing = [], []
        for parent in parents:
            pairs = self._shared_keys(source, parent)
            if unique := [pair for pair in pairs if self._is_unique(source, pair[:1])]:
                describing.append(
                    _link(source.name, parent.name, [self._best(source, parent, unique)])
                )
            elif unique := [pair for pair in pairs if self._is_unique(parent, pair[1:])]:
                detailing.append(
                    _link(source.name, parent.name, [self._best(source, parent, unique)])
                )
            elif len(pairs) == 1 and len(parents) == 1:  # refused later, for its repeated keys
                detailing.append(_link(source.name, parent.name, pairs))
        dated = [link for link in detailing if self._has_dates(self._sources[str(link.parent)])]
        if len(detailing := dated or detailing) > 1 and not describing:
            raise InputError(
                f"'{source.name}' could link to {listed(str(link.parent) for link in detailing)}. "
                f"Choose one, as in {detailing[0].as_option}."
            )
        return describing or detailing

    def _shared_keys(self, source: LinkedSource, parent: LinkedSource) -> list[ColumnPair]:
        """The pairs of columns whose names match, and that could be keys."""
        pairs = [
            (own, theirs)
            for own, theirs in _same_names(source.name, source.names, parent.name, parent.names)
            if self._may_be_key(source, own) and self._may_be_key(parent, theirs)
        ]
        return [pair for pair in pairs if not self._are_unrelated_ids(source, parent, pair)]

    def _are_unrelated_ids(
        self, source: LinkedSource, parent: LinkedSource, pair: ColumnPair
    ) -> bool:
        """Whether both columns are named `id`, and each only numbers the rows of its own table."""
        if {*map(normalized_name, pair)} != {"id"} or not self._is_unique(source, pair[:1]):
            return False
        others = [other for other in (self._main, *self._sources.values()) if other is not source]
        is_referred_to = any(_refers_to(n, source.name) for other in others for n in other.names)
        refers = any(_refers_to(name, parent.name) for name in source.names)
        return is_referred_to or refers or self._has_dates(source) or parent is not self._main

    def _best(
        self, source: LinkedSource, parent: LinkedSource, pairs: list[ColumnPair]
    ) -> ColumnPair:
        """The one of `pairs` that is the key. If several could be, an error asks for --link.

        A column that another candidate determines, as a customer determines a country, is ruled
        out.
        """

        def is_attribute(pair: ColumnPair, of: ColumnPair) -> bool:
            values, keys = (self._distinct(parent, [each[1]]) for each in (pair, of))
            # A key that dated rows never repeat may number the events, and not an entity.
            numbers_events = self._has_dates(source) and self._is_unique(source, of[:1])
            if 2 * values > keys or (numbers_events and values > FEW_KEYS):
                return False
            return self._distinct(parent, [pair[1], of[1]]) == keys

        left = [pair for pair in pairs if not any(is_attribute(pair, other) for other in pairs)]
        if len(left) > 1:
            name = None if parent is self._main else parent.name
            one, together = (_link(source.name, name, each) for each in (left[:1], left))
            raise InputError(
                f"The key of '{source.name}' could be {listed(own for own, _ in left)}. Name it, "
                f"as in {one.as_option}, or {together.as_option} for all of them together."
            )
        return left[0]

    def _may_be_key(self, source: LinkedSource, name: str) -> bool:
        if source is self._main and name in self._unlinkable:
            return False
        if self._stated_times.get(source.name) == name or self._is_named_as_cutoff(name):
            return False
        if _folded(name) in _ROW_NUMBER_NAMES and source.column(name).is_whole:
            return False
        column = source.column(name).as_stored or source.column(name)
        is_discrete = column.is_labels or column.is_whole
        return is_discrete and not (
            has_event_time_name(name) or name in source.sample.rows.reader.unnamed
        )

    def _has_dates(self, source: LinkedSource) -> bool:
        return source.name in self._stated_times or any(
            self._is_named_as_cutoff(name) or (source.is_dates(name) and not is_birth_date(name))
            for name in source.names
        )

    def _is_named_as_cutoff(self, name: str) -> bool:
        return normalized_name(name) == normalized_name(self._options.as_of or "")

    def _distinct(self, source: LinkedSource, names: Sequence[str]) -> int:
        """The number of distinct keys among the rows in memory, a sample if the table is large."""
        return len(self._known_keys(source, names).drop_duplicates())

    def _is_unique(self, source: LinkedSource, names: Sequence[str]) -> bool:
        return not self._known_keys(source, names).duplicated().any()

    def _known_keys(self, source: LinkedSource, names: Sequence[str]) -> pd.DataFrame:
        codes = pd.DataFrame({name: self._codes(source, name) for name in names})
        return codes[codes[names[-1]] >= 0]


def _link(table: str, parent: str | None, pairs: Sequence[ColumnPair]) -> Link:
    columns, parent_columns = zip(*pairs, strict=True)
    return Link(table, columns, parent, parent_columns)


def _same_names(
    table: str, names: Sequence[str], parent: str, parent_names: Sequence[str]
) -> Iterator[ColumnPair]:
    """The pairs of columns with one name, and pairs such as `customer_id` and customers' `id`."""
    theirs = {_folded(name): name for name in parent_names}
    for name in names:
        if (folded := _folded(name)) in theirs:
            yield name, theirs[folded]
        elif "id" in theirs and _refers_to(name, parent):
            yield name, theirs["id"]
        if folded == "id":
            own = {*map(_folded, names)}
            references = (n for key, n in theirs.items() if _refers_to(n, table) and key not in own)
            yield from ((name, reference) for reference in references)


def _folded(name: str) -> str:
    """The name in lower case without spaces or underscores: `Customer_ID` gives `customerid`."""
    return normalized_name(name).replace("_", "")


def _refers_to(column: str, table: str) -> bool:
    """Whether a column is named after a table, as `order`, `order_id` and `orderId` are."""
    stem = re.sub(r"_?id$", "", normalized_name(column))
    return bool(stem) and normalized_name(table) in (
        stem,
        f"{stem}s",
        f"{stem}es",
        f"{stem[:-1]}ies",
    )


def has_event_time_name(name: str) -> bool:
    """Whether a column's name, such as `year` or `created_at`, suggests an event's time."""
    return bool(_TIME_NAME.fullmatch(normalized_name(name))) and not is_birth_date(name)

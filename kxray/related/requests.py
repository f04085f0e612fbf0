"""Divides the options between the main table and its related tables. Nothing is read here."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any, TypeVar

from kxray.core import InputError, Options, did_you_mean
from kxray.core.addresses import split_table, with_table
from kxray.core.option_types import NamedTable, is_frame
from kxray.core.safe_text import without_secrets
from kxray.io.formats.opening import Source
from kxray.io.limits import MOST_RELATED_TABLES

OptionsType = TypeVar("OptionsType", bound=Options)

_COMPRESSED_ENDING = re.compile(r"(?i)(\.(gz|bz2|xz|zst|lz4|zip|tar|tgz))+$")
# A column with at most this many values, such as a country, is a category and not an entity's key.
FEW_KEYS = 64
# The options whose patterns may name a related table's columns, as in orders.amount.
_COLUMN_OPTIONS = ("features", "drop", "categorical", "numeric")


def check_options(options: Options) -> None:
    """Refuse options for related tables that would be ignored, or that contradict others."""
    for name in ("as_of", "link", "when", "gap") * (not options.related):
        if getattr(options, name):
            raise InputError(
                f"--{name.replace('_', '-')} describes related tables. Name one with --related."
                + " To split a single table by time, use --time." * (name == "as_of")
            )
    if options.related and options.horizon is not None:
        raise InputError(
            "--related is for rows with a cutoff, and --horizon for series. Leave one of them out."
        )


def table_name(source: Source, if_unnamed: str = "main_table") -> str:
    """A table's name: the stem of its file or folder, or its name in a database less the schema."""
    if is_frame(source) or source == "-":
        return if_unnamed
    address: str = os.fspath(source)  # type: ignore[arg-type]
    if table := split_table(address)[1]:
        return table.rpartition(".")[2].strip('"')
    path = without_secrets(address).replace(os.sep, "/")
    return PurePosixPath(_COMPRESSED_ENDING.sub("", PurePosixPath(path).name)).stem or path


def main_table_name(source: Source, options: Options) -> str:
    """The main table's name, which --table gives if the source is a database."""
    return table_name("-" if options.query else main_address(source, options))


def main_address(source: Source, options: Options) -> Source:
    """The source, as DATABASE#TABLE if --table names one of its tables."""
    return with_table(str(source), options.table) if options.table else source


def named_sources(options: Options) -> dict[str, Source]:
    """The sources of --related, by name and in alphabetical order."""
    if len(options.related) > MOST_RELATED_TABLES:
        raise InputError(
            f"--related takes up to {MOST_RELATED_TABLES} tables, and {len(options.related)} were "
            "given. Try them in several runs."
        )
    sources: dict[str, Source] = {}
    for given in options.related:
        table = (
            given
            if isinstance(given, NamedTable)
            else NamedTable(table_name(given, "piped"), given)
        )
        if table.name.casefold() in map(str.casefold, sources):
            raise InputError(
                f"Two tables of --related are named '{table.name}'. A table's name is its file's "
                "stem, or its name in a database, so rename one file or read one through a view."
            )
        sources[table.name] = table.source
    return dict(sorted(sources.items()))


def split_name(text: str, tables: Collection[str]) -> tuple[str, str] | None:
    """The table and the rest of a name such as orders.amount; None if it starts with no table."""
    for table in sorted(tables, key=len, reverse=True):
        if text[: len(table) + 1].casefold() == f"{table}.".casefold():
            return table, text[len(table) + 1 :]
    return None


def table_and_column(text: str, tables: Collection[str], flag: str) -> tuple[str, str]:
    """The table and the column in a name such as orders.amount. Any other name is refused."""
    if parts := split_name(text.strip(), tables):
        return parts
    raise InputError(
        f"{flag} '{text}' must start with a related table's name and a dot, as in "
        f"'{min(tables)}.COLUMN'. {did_you_mean(text.partition('.')[0], tables)}"
    )


def split_patterns(
    patterns: Sequence[str], tables: Collection[str]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The column patterns in two groups: those for the main table, and those for related tables.

    A pattern is for a related table if it starts with one of `tables` and a dot, as orders.* does.
    """
    own, related = list[str](), list[str]()
    for pattern in patterns:
        parts = [part.strip() for part in pattern.split(",")]
        if not any(split_name(part, tables) for part in parts):
            own.append(pattern)  # whole, since a column's name may hold a comma
            continue
        for part in filter(None, parts):
            (related if split_name(part, tables) else own).append(part)
    return tuple(own), tuple(related)


def own_options(options: OptionsType) -> OptionsType:
    """The options for the main table alone."""
    if not options.related:
        return options
    tables = named_sources(options)
    own: dict[str, Any] = {
        name: split_patterns(getattr(options, name), tables)[0] for name in _COLUMN_OPTIONS
    }
    return replace(options, related=(), as_of=None, link=(), when=(), gap=None, **own)


def reading_options(options: Options, table: str, tables: Collection[str]) -> Options:
    """The options for reading one related table.

    They are the number, date, encoding and missing-value conventions, and the column patterns that
    start with this table's name. Options for the layout of the main table's file do not apply.
    """

    def for_table(patterns: Sequence[str]) -> tuple[str, ...]:
        named = (split_name(pattern, tables) for pattern in split_patterns(patterns, tables)[1])
        return tuple(parts[1] for parts in named if parts and parts[0] == table)

    return Options(
        decimal=options.decimal,
        encoding=options.encoding,
        date_order=options.date_order,
        na=(*options.na, *for_table(options.na)),
        jobs=options.jobs,
        categorical=for_table(options.categorical),
        numeric=for_table(options.numeric),
        drop=for_table(options.drop),
        private=for_table(options.private),
        public=for_table(options.public),
    )

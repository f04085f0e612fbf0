"""Warnings about related tables: what was assumed, left out or poorly matched."""

from collections.abc import Iterator

from kxray.core import Notice, listed
from kxray.io.names import matching_columns
from kxray.related.history import KeyedRows
from kxray.related.links import Link
from kxray.related.store import Match
from kxray.related.tables import RelatedTables

# A link gets a warning if, in each of its two tables, less than this share of the rows find a
# match in the other. The value is chosen by judgement.
_LEAST_MATCHED_SHARE = 0.5


def link_warnings(tables: RelatedTables) -> Iterator[Notice]:
    """The warnings about the related tables' times, key matches, cells and unused columns."""
    if untimed := tuple(name for name in tables.sources if not tables.time_of(name)):
        message = (
            f"There are no dates in {listed(untimed)}, so the timing could not be checked. "
            "Make sure that everything there is known at the time of predicting."
        )
        yield Notice("undated_table", untimed, message)
    yield from tables.assumptions
    yield from _time_warnings(tables)
    for link, match in tables.store.matches.items():
        yield from _match_warnings(link, match)
    for name, source in tables.sources.items():
        time = tables.store.times.get(name)
        yield from source.warnings([*tables.uses[name], *([time.name] if time else [])])
    yield from _unused_column_warnings(tables)


def _time_warnings(tables: RelatedTables) -> Iterator[Notice]:
    cutoffs = tables.main_rows.cutoffs.dropna().to_numpy()
    for name, time in tables.store.times.items():
        columns, (link, match) = (time.full_name,), tables.link_of(name)
        if blank := tables.store.undated_rows[name]:
            placeholders = "".join(f" or {time.format.as_text(at)}" for at in time.placeholders)
            message = f"Left out {blank:,} rows of '{name}', in which '{time.name}' is blank"
            message += f"{placeholders}."
            yield Notice("blank_time", columns, message)
        if (coarse := time.resolution) and (coarse.start_of(cutoffs) != cutoffs).any():
            message = (
                f"'{time.full_name}' gives only the {coarse.period} of an event, so events of a "
                f"cutoff's own {coarse.period} were not used."
            )
            yield Notice("coarse_times", columns, message)
        if match.is_unique and link.parent is None and tables.uses[name]:
            message = (
                f"'{name}' has one row for each key, so its values may have been updated since "
                f"'{time.name}'. Make sure that they are known at the time of predicting."
            )
            yield Notice("undated_table", (name,), message)


def blank_cutoff_warnings(
    tables: RelatedTables, rows: KeyedRows, where: str = ""
) -> Iterator[Notice]:
    if tables.cutoff_column and tables.store.times and (blank := rows.cutoffs.isna().sum()):
        message = (
            f"'{tables.cutoff_column}' is blank in {blank:,} rows{where}, so no events were used "
            "for them."
        )
        yield Notice("blank_time", (tables.cutoff_column,), message)


def early_test_warnings(training: KeyedRows, test: KeyedRows, gap: float) -> Iterator[Notice]:
    """A warning if some test cutoff is earlier than the last training cutoff plus `gap`."""
    if early := int((test.cutoffs < training.cutoffs.max() + gap).sum()):
        message = (
            f"{early:,} of the test rows have a cutoff from before the last training outcome was "
            "known, so the models learned from later outcomes than they predict. Test on later "
            "cutoffs."
        )
        yield Notice("ordered_rows", (), message)


def _unused_column_warnings(tables: RelatedTables) -> Iterator[Notice]:
    dates, others = list[str](), list[str]()
    used = {(c.table, c.name) for events in tables.event_tables for c in tables.columns_of(events)}
    for table, source in tables.sources.items():
        time = tables.store.times.get(table)
        accounted = {*tables.keys_of(table), time and time.name}
        accounted.update(matching_columns(source.options.drop, source.names))
        for name in (n for n in source.names if n not in accounted and (table, n) not in used):
            (dates if source.is_dates(name) else others).append(f"{table}.{name}")
    for names, reason in (
        (dates, "further dates, which may lie after a cutoff"),
        (others, "free text, lists or identifiers"),
    ):
        if names:
            yield Notice("unusable", tuple(names), f"Did not use {listed(names)}: {reason}.")


def _match_warnings(link: Link, match: Match) -> Iterator[Notice]:
    names = tuple(f"{link.table}.{name}" for name in link.columns)
    parent = "the main table" if link.parent is None else f"'{link.parent}'"
    if match.is_loose:
        message = (
            f"{listed(names)} and {listed(link.parent_columns)} of {parent} are spelled "
            "differently, so they were matched without regard to letter case or leading zeros."
        )
        yield Notice("merged_labels", names, message)
    shares = match.matched / match.rows, match.parent_matched / match.parent_rows
    if max(shares) < _LEAST_MATCHED_SHARE:
        message = (
            f"By {listed(names)}, only {shares[0]:.0%} of the rows of '{link.table}' and "
            f"{shares[1]:.0%} of those of {parent} have a match. If that is not the key, name it "
            "with --link."
        )
        yield Notice("unmatched_rows", names, message)

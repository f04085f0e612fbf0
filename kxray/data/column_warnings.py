"""Warnings about the columns of a table: those set aside, and inputs that may be misread."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from kxray.core import Notice, listed
from kxray.core.vocabulary import WarningCode
from kxray.data.kinds import KIND_RULES, has_identifier_name, is_unique
from kxray.io.cells.column import ParsedColumn
from kxray.io.cells.serial_dates import may_be_day_counts

_WHY_SET_ASIDE: dict[WarningCode, str] = {
    "identifier": "an identifier or row counter. Naming it in --features keeps it",
    "nested": "lists or records",
    "constant": "the same in every row",
    "empty": "blank in every row",
}
_MOST_WARNINGS_OF_A_CODE = 3


def set_aside_warnings(reasons: Mapping[str, str]) -> Iterator[Notice]:
    """Warnings that list the columns that are not used as inputs, one for each reason.

    `reasons` maps each such column's name to its reason, such as "identifier", "constant" or
    "nested" (it holds lists or records).
    """
    for code, explanation in _WHY_SET_ASIDE.items():
        if names := tuple(name for name, reason in reasons.items() if reason == code):
            yield Notice(code, names, f"Set aside {listed(names)}: {explanation}.")


def unread_date_warnings(reasons: Mapping[str, str], in_use: Collection[str]) -> list[Notice]:
    """A warning for each column of dates that could not be read, given the reason for each."""
    outcomes = {
        True: "Until then it is used as it is written.",
        False: "Until then it is set aside.",
    }
    return [
        Notice("unread_date", (name,), f"{reason} {outcomes[name in in_use]}")
        for name, reason in reasons.items()
    ]


def outcome_warnings(names: tuple[str, ...]) -> Iterator[Notice]:
    if names:
        message = (
            f"Set aside {listed(names)}, which `kxray outcomes` computed from events after the "
            "cutoff. If a column is known at the cutoff, name it in --trust."
        )
        yield Notice("outcome", names, message)


def identifier_name_warnings(inputs: Sequence[ParsedColumn]) -> Iterator[Notice]:
    """A warning about inputs that are named like identifiers and have a value for each row."""
    unique = tuple(
        column.name
        for column in inputs
        if has_identifier_name(column.name)
        and (column.is_labels or column.is_whole)
        and column.distinct >= KIND_RULES.min_identifiers
        and is_unique(column)
    )
    if unique:
        message = (
            f"Kept {listed(unique)} as input, although the name suggests an identifier and nearly "
            "every value is distinct. If it is an identifier, --drop it."
        )
        yield Notice("identifier", unique, message)


def ambiguity_warnings(columns: Sequence[ParsedColumn]) -> list[Notice]:
    return [Notice("ambiguous", (c.name,), c.unusable_reason) for c in columns if c.unusable_reason]


def serial_date_warnings(columns: Sequence[ParsedColumn]) -> Iterator[Notice]:
    """A warning that names the columns read as spreadsheet serial dates (45322 is 2024-01-31)."""
    if dated := [c for c in columns if "serial" in c.conventions and c.as_stored and c.distinct]:
        names, first = tuple(column.name for column in dated), dated[0]
        assert first.as_stored
        row = np.argmax(~np.isnat(first.values))
        message = (
            f"Read {listed(names)} as a spreadsheet's serial dates: "
            f"{first.as_stored.values[row]:.10g} is {first.values[row].astype('M8[D]')}. "
            "--numeric keeps a column's numbers."
        )
        yield Notice("serial_dates", names, message)


def day_count_warnings(inputs: Sequence[ParsedColumn]) -> Iterator[Notice]:
    if names := tuple(column.name for column in inputs if may_be_day_counts(column)):
        message = (
            f"Read {listed(names)} as numbers. If they count days, their origin is unknown: "
            "spreadsheets start in 1900, SAS and Stata in 1960, and R in 1970. Export them as "
            "dates, so that the weekday and the month can be used."
        )
        yield Notice("serial_dates", names, message)


def condensed(warnings: Sequence[Notice]) -> Iterator[Notice]:
    """The warnings grouped by code, with more than three of one code merged into one warning."""
    by_code = defaultdict(list)
    for warning in warnings:
        by_code[warning.code].append(warning)
    for code, alike in by_code.items():
        if len(alike) <= _MOST_WARNINGS_OF_A_CODE:
            yield from alike
        else:
            names = tuple(name for warning in alike for name in warning.columns)
            yield Notice(code, names, f"{alike[0].message} The same holds for {listed(names[1:])}.")

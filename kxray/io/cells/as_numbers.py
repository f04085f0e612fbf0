"""Parses a column of strings as numbers, and records each decision made about it."""

import re
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from kxray.core import Bools, Floats, listed
from kxray.core.shell import shell_word
from kxray.io.cells.blanks import any_contains, any_true, numpy_mask
from kxray.io.cells.column import ParsedColumn
from kxray.io.cells.conventions import MANY_VALUES, Readings, UnparsedColumn, ambiguous_strings
from kxray.io.cells.marks import are_withheld, without_bounds, without_flags
from kxray.io.cells.numbers import (
    CURRENCY,
    may_be_numbers,
    number_readings,
    read_numbers,
)
from kxray.io.cells.scales import SCALED_NUMBER, scale_evidence, with_exponents
from kxray.io.cells.strings import DistinctStrings, evenly_spaced, full_matches
from kxray.io.cells.units import first_unit, unit_among, without_unit
from kxray.io.table_format import Convention

_SCALED = re.compile(SCALED_NUMBER)
# A signed number after an apostrophe. Eight or more digits after a plus are a telephone number.
_ESCAPED = rf"'(?:[-+](?:{CURRENCY})[\d.,]+|-[\d.,]+|\+\d{{1,7}}|\+\d*[.,][\d.,]+)%?"
# Judgements: how many strings are searched for a suffix such as K or M, and the fewest distinct
# values that a column with such suffixes needs to be read as numbers.
_SAMPLE_SIZE, _FEWEST_SCALED = 30, 5


def as_numbers(cells: UnparsedColumn, *, forced: bool) -> ParsedColumn | None:
    """The column as floats, or None if its strings are not numbers.

    Two kinds of column come back as labels: codes such as 007, and numbers mixed with too many
    other strings. `forced` (--numeric) always gives floats, with NaN for what cannot be parsed.
    """
    text = cells.strings.text
    if column := _with_scales(cells, forced) or _without_unit(cells, forced):
        return column
    is_escaped = any_true(pc.starts_with(text, "'")) and full_matches(text, _ESCAPED).any()
    if is_escaped and not (forced or cells.conventions.may_infer(cells.name, "escaped")):
        return None
    if not (forced or is_escaped or may_be_numbers(text)):
        return None
    readings = number_readings(text)
    has_unparsed = all(cells.unparsed(values).any() for values in readings.values())
    column = _without_statistical_flags(cells, forced) if has_unparsed else None
    column = column or _number_column(cells, readings, forced)
    return column.with_conventions("escaped") if column and is_escaped else column


def _with_scales(cells: UnparsedColumn, forced: bool) -> ParsedColumn | None:
    """The column as floats, with 1.38M as 1,380,000. None if its letters mean something else.

    A few values that repeat, such as 4K and 8K, are labels.
    """
    strings = cells.strings
    sample = evenly_spaced(strings.text, _SAMPLE_SIZE)
    may_be_scaled = any(map(_SCALED.fullmatch, sample)) or may_be_numbers(strings.text)
    if not (may_be_scaled and cells.conventions.may_infer(cells.name, "scaled")):
        return None
    if not (is_scaled := full_matches(strings.text, SCALED_NUMBER)).any():
        return None
    is_known = "scaled" in cells.earlier_conventions
    evidence = "clear" if is_known else scale_evidence(cells.name, strings.text)
    enough = MANY_VALUES if evidence == "doubtful" else 2 * _FEWEST_SCALED
    is_varied = len(strings.text) >= np.clip(strings.counts.sum() / 2, _FEWEST_SCALED, enough)
    if not evidence or not (is_known or forced or is_varied):
        return None
    text = with_exponents(strings.text)
    # Beside other letters, as in 3M and 1Y, they are units.
    if not (forced or is_known) and full_matches(text, r"[\d.,]+\s?[A-Za-z]+").any():
        return None
    column = _number_column(cells, number_readings(text), forced)
    if column is None or not column.is_numbers:
        return None
    row, written = strings.first_occurrence(is_scaled)
    example = f"{written} is {column.values[row]:,.15g}"
    column = column.with_decisions(f"Thousands and millions in full ({example})")
    if evidence == "doubtful":
        message = (
            f"In '{cells.name}', {example}. If its letter is a unit, remove it from the cells."
        )
        column = column.with_warning("ambiguous", message)
    return column.with_conventions("scaled")


def _without_unit(cells: UnparsedColumn, forced: bool) -> ParsedColumn | None:
    """The column as floats, if its numbers share one unit, as in 12.5 kg. Otherwise None.

    A few values that repeat, such as 8 GB and 16 GB, are labels.
    """
    strings, known = cells.strings, unit_among(cells.earlier_conventions)
    unit = known or first_unit(evenly_spaced(strings.text, _SAMPLE_SIZE))
    if unit is None or not cells.conventions.may_infer(cells.name, unit):
        return None
    if not (known or forced or len(strings.text) >= MANY_VALUES):
        return None
    text = without_unit(strings.text, unit)
    readings = number_readings(text)
    # Numbers in any other unit would be taken for typing errors, and left blank.
    has_digits = full_matches(text, r".*\d.*")
    if not forced and all((cells.unparsed(each) & has_digits).any() for each in readings.values()):
        return None
    column = _number_column(cells, readings, forced)
    if column is None or not column.is_numbers:
        return None
    return column.with_decisions(f"The unit {unit} left off").with_conventions(unit)


def _number_column(cells: UnparsedColumn, readings: Readings, forced: bool) -> ParsedColumn | None:
    """The column parsed as numbers, or else as labels or None in the cases that `as_numbers` names.

    `readings` maps each decimal mark, "." and ",", to the values of the distinct strings under it.
    """
    strings, marks = cells.strings, cells.best_fitting(readings)
    settled_mark = marks[0] if len(marks) == 1 else cells.conventions.decimal_mark(cells.name)
    mark: Convention = settled_mark or "."
    numbers, unparsed = readings[mark], cells.unparsed(readings[mark])
    if not forced and cells.are_codes(numbers):
        return None if unparsed.any() else _code_column(cells, numbers)
    are_numbers = forced or cells.are_exceptions(unparsed)
    is_bound = np.zeros(len(unparsed), bool)
    were_marked = "marked" in cells.earlier_conventions
    if unparsed.any() and (are_numbers or were_marked or _are_mostly_numbers(strings, unparsed)):
        bound_values = read_numbers(without_bounds(strings.text), mark)
        is_bound = unparsed & ~np.isnan(bound_values)
        numbers, unparsed = np.where(is_bound, bound_values, numbers), unparsed & ~is_bound
    if not are_numbers and not cells.are_exceptions(unparsed):
        return _labels_if_mostly_numbers(cells, unparsed)
    column = _with_dashes_read(cells, numbers)
    if unparsed.any():
        column = cells.with_unparsed_noted(column, unparsed, "numbers", excused=forced)
    elif settled_mark is None:
        column = _with_unsettled_mark(cells, column, readings)
    else:
        column = cells.with_convention_noted(column, mark, readings)
        column = _with_formatting_noted(cells, column, mark)
    if not is_bound.any():
        return column
    message = (
        f"In '{column.name}', bounds are read as their numbers: {_examples(strings, is_bound, 3)}, "
        f"in {strings.counts[is_bound].sum():,} of the rows. --categorical reads the column as "
        "labels."
    )
    return column.with_warning("bounds", message).with_conventions("marked")


def _without_statistical_flags(cells: UnparsedColumn, forced: bool) -> ParsedColumn | None:
    """The column as floats, once flags such as the p of "12.3 p" (provisional) are removed.

    None if there are no flags, or if the letters may be units or parts of labels, as in 12b.
    """
    strings, is_withheld = cells.strings, are_withheld(cells.strings.text)
    stripped = pc.if_else(is_withheld, ":", without_flags(strings.text))
    if not (is_flagged := numpy_mask(pc.not_equal(stripped, strings.text))).any():
        return None
    unflagged = replace(cells, strings=DistinctStrings(stripped, strings.codes))
    column = _number_column(unflagged, number_readings(stripped), forced)
    if column is None or not column.is_numbers:
        return None
    is_varied = column.distinct >= min(MANY_VALUES, (len(column.values) - column.missing) / 2)
    has_official_flags = any_true(pc.equal(stripped, ":")) or "marked" in cells.earlier_conventions
    ends_like_unit = full_matches(strings.text, r".*\d ?[cdfinrsuz]+")
    may_be_units = (is_flagged | strings.markers).all() and ends_like_unit.any()
    if not (forced or has_official_flags or (is_varied and not may_be_units)):
        return None
    changes = {
        "flags after numbers are left off": is_flagged & ~is_withheld,
        "figures that are withheld are blank": is_withheld,
    }
    changed = ", and ".join(
        f"{text} ({_examples(strings, chosen)})" for text, chosen in changes.items() if chosen.any()
    )
    message = f"In '{cells.name}', {changed}. --categorical reads the column as labels."
    return column.with_warning("flags", message).with_conventions("marked")


def _code_column(cells: UnparsedColumn, numbers: Floats) -> ParsedColumn:
    """The column as labels, for codes that would lose leading zeros or last digits as floats."""
    labels = cells.strings.categories(np.where(np.isnan(numbers), -1, np.arange(len(numbers))))
    decision = "Digits kept as labels (leading zeros, or too many)"
    return ParsedColumn(cells.name, labels, decisions=(decision,))


def _with_dashes_read(cells: UnparsedColumn, numbers: Floats) -> ParsedColumn:
    """The column as floats, with a lone dash read as 0 in accounting data and else as missing.

    Accounting formats write every zero as a dash, so a column with an explicit 0 is not in one.
    They are recognized by Excel's padded dash, a dash with a currency sign, or negative amounts in
    brackets.
    """
    strings, is_dash = cells.strings, full_matches(cells.strings.text, "[-–—]")
    column = ParsedColumn(cells.name, strings.per_row(numbers, np.nan))
    if not is_dash.any() or ((numbers == 0) & full_matches(strings.text, r".*\d.*")).any():
        return column
    are_accounts = cells.dash_is_zero or (numbers == 0).any()
    option = f"--na {shell_word(strings.first_occurrence(is_dash)[1])}"
    if are_accounts or full_matches(strings.text, r".*\(.*\d.*\).*").any():
        column = ParsedColumn(cells.name, strings.per_row(np.where(is_dash, 0, numbers), np.nan))
        message = f"{cells.example(is_dash)} is read as 0, as in accounts. {option} makes it blank."
        return column.with_warning("ambiguous", message).with_conventions("dashes")
    if not full_matches(strings.text, rf".*(?:{CURRENCY}).*").any():
        return column
    advice = f"If it means 0, write 0; else pass {option}."
    return column.with_warning("ambiguous", f"{cells.example(is_dash)} is read as blank. {advice}")


def _with_unsettled_mark(
    cells: UnparsedColumn, column: ParsedColumn, readings: Readings
) -> ParsedColumn:
    """The column, flagged where needed because 1.234 or 1,234 could be a decimal or thousands.

    A comma-separated file is taken to have decimal points, with a warning if a comma is then read
    as a thousands separator. In any other text file the column is marked as unusable.
    """
    example = cells.example(is_ambiguous := ambiguous_strings(readings))
    if not cells.conventions.decimal_point_is_usual:
        return column.as_unusable(
            f"{example} could have decimals or thousands, and no number in the table shows "
            "which. Pass the decimal mark: --decimal . or --decimal ,"
        )
    has_comma = "," in cells.strings.first_occurrence(is_ambiguous)[1]
    return cells.with_thousands_warning(column, is_ambiguous) if has_comma else column


def _are_mostly_numbers(strings: DistinctStrings, unparsed: Bools) -> bool:
    """Whether at least half of the filled rows were parsed, and they have many distinct values."""
    share = strings.counts[~unparsed].sum() / strings.counts.sum()
    return bool(share >= 0.5 and (~unparsed).sum() >= MANY_VALUES)


def _labels_if_mostly_numbers(cells: UnparsedColumn, unparsed: Bools) -> ParsedColumn | None:
    """The column as labels with a warning if most of its cells are numbers, and otherwise None."""
    if not _are_mostly_numbers(cells.strings, unparsed):
        return None
    message = (
        f"'{cells.name}' is read as labels, though most of it is numbers: it also has "
        f"{_examples(cells.strings, unparsed)}. --numeric reads those as blanks instead."
    )
    return cells.as_labels().with_warning("not_a_number", message)


def _with_formatting_noted(cells: UnparsedColumn, column: ParsedColumn, mark: str) -> ParsedColumn:
    """The column with a note of the separators, currency signs and percent signs in its text.

    Several currencies get a warning in an input, and make a column that is scored unusable.
    """
    text, conventions = cells.strings.text, cells.conventions
    signs = pc.struct_field(pc.extract_regex(text, f"(?P<sign>{CURRENCY})"), "sign")
    currencies = sorted(signs.drop_null().unique().to_pylist())
    applies = {
        "Decimal commas": mark == ",",
        "Thousands separators": mark == "." and any_contains(text, ","),
        "Currency signs left off": bool(currencies),
        "Percentages as fractions (12% is 0.12)": any_contains(text, "%"),
    }
    column = replace(column, decisions=tuple(note for note, holds in applies.items() if holds))
    if len(currencies) < 2:
        return column
    message = f"'{column.name}' mixes {listed(currencies)}. The amounts are not converted."
    if conventions.is_scored(column.name) and not conventions.keeps_numbers(column.name):
        advice = (
            f"Convert them, or pass --numeric {shell_word(column.name)} to use them as they are."
        )
        return column.as_unusable(f"{message} {advice}")
    return column.with_warning("ambiguous", message)


def _examples(strings: DistinctStrings, chosen: Bools, most: int = 2) -> str:
    """The first few of the chosen strings in alphabetical order, quoted for a message."""
    return listed(sorted(strings.text.filter(chosen).to_pylist()), most=most)

"""A column of words as numbers, if that is what they are, with what was decided on the way."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kxray.core import Bools, Floats, listed
from kxray.io.cells.blanks import flags
from kxray.io.cells.categories import merged_labels
from kxray.io.cells.column import Column
from kxray.io.cells.conventions import MANY_VALUES, Cells, Readings, differing
from kxray.io.cells.marks import are_withheld, without_bounds, without_flags
from kxray.io.cells.numbers import (
    CURRENCY,
    are_codes,
    may_be_numbers,
    number_readings,
    read_numbers,
)
from kxray.io.cells.words import Words, matches
from kxray.io.precedent import Convention


def as_numbers(cells: Cells, *, insist: bool) -> Column | None:
    if not insist and not may_be_numbers(cells.words.text):
        return None
    readings = number_readings(cells.words.text)
    has_strays = all(cells.strays(values).any() for values in readings.values())
    flagged = _flagged(cells, insist) if has_strays else None
    return flagged or _numbers(cells, readings, insist)


def _numbers(cells: Cells, readings: Readings, insist: bool) -> Column | None:
    words, marks = cells.words, cells.best_fitting(readings)
    settled = marks[0] if len(marks) == 1 else cells.conventions.decimal_mark(cells.name)
    mark: Convention = settled or "."
    numbers, strays = readings[mark], cells.strays(readings[mark])
    if not insist and are_codes(words.text, numbers):
        return None if strays.any() else _codes(cells, numbers)
    are_numbers = insist or cells.are_exceptions(strays)
    bounds = np.zeros(len(strays), bool)
    if strays.any() and (
        are_numbers or _are_mostly_numbers(words, strays) or "marked" in cells.usual
    ):
        bounded = read_numbers(without_bounds(words.text), mark)
        bounds = strays & ~np.isnan(bounded)
        numbers, strays = np.where(bounds, bounded, numbers), strays & ~bounds
    if not are_numbers and not cells.are_exceptions(strays):
        return _mixed(cells, strays)
    column = _with_dashes_read(cells, numbers)
    if strays.any():
        column = cells.with_strays(column, strays, "numbers", excused=insist)
    elif settled is None:
        column = _with_unsettled_mark(cells, column, readings)
    else:
        column = _with_dressing_noted(cells.read_by(column, mark, readings), words, mark)
    return _with_bounds_noted(column, words, bounds)


def _flagged(cells: Cells, insist: bool) -> Column | None:
    """The numbers without their flags, unless those look like units or parts of labels."""
    words, withheld = cells.words, are_withheld(cells.words.text)
    bare = pc.if_else(withheld, ":", without_flags(words.text))
    if not (marked := flags(pc.not_equal(bare, words.text))).any():
        return None
    unflagged = replace(cells, words=Words(bare, words.codes))
    column = _numbers(unflagged, number_readings(bare), insist)
    if column is None or not column.is_numbers:
        return None
    is_varied = column.distinct >= min(MANY_VALUES, (len(column.values) - column.missing) / 2)
    is_official = flags(pc.equal(bare, ":")).any() or "marked" in cells.usual
    may_be_units = (marked | words.markers).all() and matches(
        words.text, r".*\d ?[cdfinrsuz]+"
    ).any()
    if not (insist or is_official or (is_varied and not may_be_units)):
        return None
    told = {
        "flags after numbers are left off": marked & ~withheld,
        "figures that are withheld are blank": withheld,
    }
    done = (f"{text} ({_some(words, chosen)})" for text, chosen in told.items() if chosen.any())
    message = f"In '{cells.name}', {', and '.join(done)}. --categorical reads the column as labels."
    return column.warned("flags", message).following("marked")


def _codes(cells: Cells, numbers: Floats) -> Column:
    labels = cells.words.categories(np.where(np.isnan(numbers), -1, np.arange(len(numbers))))
    decision = "Digits kept as labels (leading zeros, or too many)"
    return Column(cells.name, labels, decisions=(decision,))


def _with_dashes_read(cells: Cells, numbers: Floats) -> Column:
    """A dash is a blank, except in accounts, which write one in place of every zero."""
    words, dashes = cells.words, matches(cells.words.text, "[-–—]")
    column = Column(cells.name, words.spread(numbers, np.nan))
    if not dashes.any() or ((numbers == 0) & matches(words.text, r".*\d.*")).any():
        return column
    are_accounts = words.has_padded_dash or (numbers == 0).any() or "dashes" in cells.usual
    option = f"--na '{words.first(dashes)[1]}'"
    if are_accounts or matches(words.text, r".*\(.*\d.*\).*").any():
        column = Column(cells.name, words.spread(np.where(dashes, 0, numbers), np.nan))
        message = f"{cells.example(dashes)} is read as 0, as in accounts. {option} makes it blank."
        return column.warned("ambiguous", message).following("dashes")
    if not matches(words.text, rf".*(?:{CURRENCY}).*").any():
        return column
    message = (
        f"{cells.example(dashes)} is read as blank. If it means 0, write 0; else pass {option}."
    )
    return column.warned("ambiguous", message)


def _with_unsettled_mark(cells: Cells, column: Column, readings: Readings) -> Column:
    finding = cells.example(unsettled := differing(readings))
    if not cells.conventions.decimal_point_is_usual:
        return replace(
            column,
            doubt=f"{finding} could have decimals or thousands, and no number in the table "
            "settles it. Pass the decimal mark: --decimal . or --decimal ,",
        )
    if "," not in cells.words.first(unsettled)[1]:
        return column
    message = f"{finding} is read as thousands. If its comma is decimal, pass --decimal ,"
    return column.warned("ambiguous", message)


def _are_mostly_numbers(words: Words, strays: Bools) -> bool:
    share = words.counts[~strays].sum() / words.counts.sum()
    return bool(share >= 0.5 and (~strays).sum() >= MANY_VALUES)


def _mixed(cells: Cells, strays: Bools) -> Column | None:
    """Labels with a warning, if most of the cells are nevertheless numbers."""
    if not _are_mostly_numbers(cells.words, strays):
        return None
    message = (
        f"'{cells.name}' is read as labels, though most of it is numbers: it also has "
        f"{_some(cells.words, strays)}. --numeric reads those as blanks instead."
    )
    return merged_labels(cells.name, cells.words).warned("not_a_number", message)


def _with_bounds_noted(column: Column, words: Words, bounds: Bools) -> Column:
    if not bounds.any():
        return column
    message = (
        f"In '{column.name}', bounds are read as their numbers: {_some(words, bounds, 3)}, in "
        f"{words.counts[bounds].sum():,} of the rows. --categorical reads the column as labels."
    )
    return column.warned("bounds", message).following("marked")


def _with_dressing_noted(column: Column, words: Words, mark: str) -> Column:
    found = pc.struct_field(pc.extract_regex(words.text, f"(?P<sign>{CURRENCY})"), "sign")
    currencies = sorted(found.drop_null().unique().to_pylist())
    applies = {
        "Decimal commas": mark == ",",
        "Thousands separators": mark == "." and _any_contains(words.text, ","),
        "Currency signs left off": bool(currencies),
        "Percentages as fractions (12% is 0.12)": _any_contains(words.text, "%"),
    }
    column = replace(column, decisions=tuple(text for text, holds in applies.items() if holds))
    if len(currencies) < 2:
        return column
    message = f"'{column.name}' mixes {listed(currencies)}. The amounts are not converted."
    return column.warned("ambiguous", message)


def _some(words: Words, chosen: Bools, most: int = 2) -> str:
    return listed(sorted(words.text.filter(chosen).to_pylist()), most=most)


def _any_contains(text: pa.Array, sign: str) -> bool:
    return bool(pc.any(pc.match_substring(text, sign)).as_py())

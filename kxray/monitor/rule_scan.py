"""Applies the user's rules to every row while a source is read, even if only a sample is kept."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kxray.core import Bools, InputError, Ints
from kxray.io.cells.blanks import any_true, empty_and_marker_masks, is_marker, nulled, numpy_mask
from kxray.io.cells.column import ParsedColumn
from kxray.io.cells.parsing import RequestedType
from kxray.io.cells.strings import dictionary_encoded
from kxray.io.joining import comparable_text
from kxray.io.rows import OpenSource
from kxray.io.where import GetColumn, RowExpression
from kxray.monitor.findings import MOST_LISTED_ROWS
from kxray.monitor.record import StoredExpression
from kxray.monitor.references import ForeignKey
from kxray.monitor.user_rules import UserRules

_LONGEST_QUOTE = 40  # characters of a cell, as in other messages


@dataclass
class Violations:
    """The rows that break one rule: their `count`, and the first ones' positions in the source."""

    count: int = 0
    positions: list[int] = field(default_factory=list)
    blank: int = 0  # how many of them have a blank or unreadable cell in the rule's columns
    example: str = ""  # the first one's value, in quotes
    error: str = ""  # the reason, if the rule could not be applied

    def add(self, positions: Ints) -> None:
        self.count += len(positions)
        self.positions += positions[: MOST_LISTED_ROWS - len(self.positions)].tolist()


class RuleScan:
    """Collects the violations of `rules` among the rows that --join and --where keep.

    The source is read only once and hands each batch of rows to this object, which must therefore
    be created before the reading starts. Of the cells, only those of --key columns stay in memory.
    A rule that needs a column which the table lacks is not applied.
    """

    is_over_limit = False

    def __init__(self, source: OpenSource, rules: UserRules) -> None:
        self.source, self.rules = source, rules
        self.held_names: Sequence[str] = [n for n in rules.flags_by_column if n in source.names]
        present = set(self.held_names)
        self.keys = [key for key in rules.keys if present.issuperset(key)]
        self._expressions = {
            stated: RowExpression(stated.text, stated.columns, "--rule")
            for stated in rules.expressions
            if present.issuperset(stated.columns)
        }
        references = (each for each in rules.references if each.column in present)
        self._allowed = {each: each.allowed_values(source.reader) for each in references}
        self.start()
        if present:
            source.waiting.append(self)

    def key_codes(self, names: Sequence[str]) -> tuple[pa.Array, Ints]:
        """The distinct keys as text, and each row's position among them, or -1 if it is blank.

        A key of several columns is blank only if all of them are.
        """
        cells = [self._key_cells[name] for name in names]
        joined = pc.binary_join_element_wise(*cells, "\x1f", null_handling="replace")
        return dictionary_encoded(nulled(joined, pc.equal(joined, "\x1f" * (len(names) - 1))))

    def quoted_key(self, names: Sequence[str], row: int) -> str:
        return ", ".join(self._quoted(name, self._key_cells[name][row].as_py()) for name in names)

    def key_violations(self, key: Sequence[str], deliveries: Ints | None) -> Violations:
        """The rows whose key is blank, or is repeated within their delivery.

        `deliveries` has each row's delivery, or -1 for a row to ignore. If it is None, all rows
        form one delivery.
        """
        distinct, codes = self.key_codes(key)
        within = np.zeros(len(codes), np.int64) if deliveries is None else deliveries
        is_blank = (codes < 0) & (within >= 0)
        pairs = pd.Index(within.astype(np.int64) * len(distinct) + codes)
        is_counted = (codes >= 0) & (within >= 0)
        is_repeated = np.zeros(len(codes), bool)
        is_repeated[is_counted] = pairs[is_counted].duplicated(keep=False)
        violations = Violations(blank=int(is_blank.sum()))
        violations.add(self.positions[is_blank | is_repeated])
        if is_repeated.any():
            violations.example = self.quoted_key(key, int(is_repeated.argmax()))
        return violations

    # These three are called by `OpenSource` during a pass.

    def start(self) -> None:
        self.matching = 0
        self.of_expressions: dict[StoredExpression, Violations] = {
            stated: Violations() for stated in self._expressions
        }
        self.of_references: dict[ForeignKey, Violations] = {r: Violations() for r in self._allowed}
        self._key_batches: list[tuple[pa.Table, Ints]] = []

    def add(self, batch: pa.Table, positions: Ints) -> bool:
        self.matching += len(batch)
        column = cache(partial(self.source.compared_column, batch, positions))
        text: Callable[[str], Any] = cache(partial(_key_text, batch, column))
        for stated, violations in self.of_expressions.items():
            if not violations.error:
                self._apply(self._expressions[stated], batch, positions, column, violations)
        for reference, violations in self.of_references.items():
            values = text(reference.column)
            is_unknown = numpy_mask(pc.is_valid(values))
            is_unknown = is_unknown & ~numpy_mask(pc.is_in(values, self._allowed[reference]))
            if is_unknown.any() and not violations.count:
                first = values[int(is_unknown.argmax())].as_py()
                violations.example = self._quoted(reference.column, first)
            violations.add(positions[is_unknown])
        if self.keys:
            cells = pa.table({name: text(name) for key in self.keys for name in key})
            self._key_batches.append((cells, positions))
        return True

    def finish(self) -> None:
        if self.keys:
            tables, positions = zip(*self._key_batches, strict=True)
            self._key_cells = pa.concat_tables(tables)
            self.positions: Ints = np.concatenate(positions)  # in the source, of the keys' rows
            self._key_batches = []

    def _apply(
        self,
        expression: RowExpression,
        batch: pa.Table,
        positions: Ints,
        column: GetColumn,
        violations: Violations,
    ) -> None:
        try:
            is_broken = _breaking(expression, batch, column)
        except InputError as error:
            violations.error = str(error).removeprefix("--rule: ")
            for name in expression.names:  # it may quote a cell, which is then to be masked
                self.source.record.note_cells(name, batch[name])
            return
        if is_broken.any():
            blanks = [pd.isna(column(name, "any").values) for name in expression.names]
            violations.blank += int((is_broken & np.any(blanks, axis=0)).sum())
            violations.add(positions[is_broken])

    def _quoted(self, name: str, value: str | None) -> str:
        """A cell in quotes, for a message. It is recorded so that the report can mask it."""
        if value is None:
            return "a blank"
        self.source.record.note_cells(name, pa.array([value]))
        return f"'{value[:_LONGEST_QUOTE]}'"


def _breaking(expression: RowExpression, batch: pa.Table, column: GetColumn) -> Bools:
    """A mask of the rows in which the rule's expression is not true.

    An unreadable cell, such as a word in a column of numbers or dates, makes its row break the
    rule. The other rows are judged as usual, whereas --where would raise an error.
    """
    is_unreadable = np.zeros(len(batch), bool)

    def readable_part(name: str, wanted: RequestedType) -> ParsedColumn:
        parsed = column(name, wanted)
        is_stray = pd.isna(parsed.values) & ~np.logical_or(*empty_and_marker_masks(batch[name]))
        if not (parsed.unusable_reason and wanted == "any" and is_stray.any()):
            return parsed
        is_unreadable[is_stray] = True
        return replace(parsed, unusable_reason=None)

    try:
        return ~expression.holds(column)
    except InputError:
        return ~expression.holds(readable_part) | is_unreadable


def _key_text(batch: pa.Table, column: GetColumn, name: str) -> Any:
    """The column's cells as text that does not depend on the file's format, for comparing keys.

    In a column of numbers or dates, a missing-value marker such as NA becomes null.
    """
    text = comparable_text(batch[name])
    is_marked = is_marker(text)
    has_blank_words = any_true(is_marked) and not column(name, "any").is_labels
    return nulled(text, is_marked) if has_blank_words else text

"""Which of a table's usable rows are used when there are more than the cap."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kxray.core import Floats, Ints, Notice, listed
from kxray.data.typed_table import TypedTable
from kxray.io.cells.column import ParsedColumn
from kxray.io.samples import rows_for_each_class, sample_by_content, stratified_by_content


@dataclass(frozen=True)
class RowSample:
    rows: Ints  # positions among the rows that the table holds, in order
    # For a sample by class, how many of the source's rows each one stands for.
    weights: Floats | None = None
    rare_classes: tuple[str, ...] = ()  # that have more rows than a uniform sample would give

    def notice(self, matching: int) -> Notice:
        size = f"{len(self.rows):,} of the {matching:,} rows"
        used = f"Used a uniform sample of {size}."
        if self.rare_classes:
            used = (
                f"Used a sample of {size}, with more than their share of "
                f"{listed(self.rare_classes)}. Each class was weighted back to its size in the "
                "whole table."
            )
        return Notice("sampled", (), f"{used} --max-rows changes its size, and --seed which rows.")


def uniform_sample(table: TypedTable, columns: Sequence[ParsedColumn], rows: Ints) -> RowSample:
    """A simple random sample of at most `table.cap` of `rows`.

    Rows are drawn by seeded hashes of their values in `columns`, so their order does not matter.
    """
    if (strata := table.rows.strata) is not None:
        rows = rows[strata.is_uniform[rows]]
    if table.cap is None or len(rows) <= table.cap:
        return RowSample(rows)
    values = (column.values for column in _by_name(columns))
    return RowSample(sample_by_content(values, rows, table.cap, table.rows.options.seed))


def sample_keeping_classes(table: TypedTable, target: ParsedColumn, rows: Ints) -> RowSample:
    """A sample stratified by class, or the uniform one if that would hold enough of every class.

    A rare class gets `rows_for_each_class`, and the others share the rest in proportion. A row's
    weight is the inverse of its probability of being drawn (Horvitz and Thompson).
    """
    cap, strata = table.cap, table.rows.strata
    if cap is None or not target.is_labels or (len(rows) <= cap and strata is None):
        return uniform_sample(table, table.in_use, rows)
    present, codes = np.unique(target.values.codes[rows], return_inverse=True)
    weights = np.ones(len(rows)) if strata is None else strata.weights[rows]
    held, totals = np.bincount(codes), np.bincount(codes, weights)
    least = np.minimum(held, rows_for_each_class(cap, len(present)))
    is_rare = cap * totals / totals.sum() < least
    if not is_rare.any() or is_rare.all():
        return uniform_sample(table, table.in_use, rows)
    shares = np.where(is_rare, 0, held).cumsum() / held[~is_rare].sum()
    proportional = np.diff(np.rint((cap - least[is_rare].sum()) * shares), prepend=0)
    sizes = np.where(is_rare, least, proportional).clip(1, held).astype(np.int64)
    values = (column.values for column in _by_name(table.in_use))
    chosen = stratified_by_content(values, rows, codes, sizes, table.rows.options.seed)
    rare = tuple(target.values.categories[present[is_rare]])
    return RowSample(rows[chosen], (weights * (held / sizes)[codes])[chosen], rare)


def _by_name(columns: Sequence[ParsedColumn]) -> list[ParsedColumn]:
    return sorted(columns, key=lambda column: (column.name.casefold(), column.name))

"""Reads the whole table, since every row's label is judged, and finds its identifier column."""

from dataclasses import replace

import pandas as pd

from kxray.core import Options
from kxray.data.dataset import Source
from kxray.data.kinds import has_identifier_name
from kxray.data.predictions.loading import prediction_requests
from kxray.data.roles import assign_roles
from kxray.data.typed_table import TablePlan, TypedTable, cap_for_width
from kxray.io.cells.labels import to_labels
from kxray.io.limits import MOST_HISTORY_CELLS
from kxray.io.rows import OpenSource


def read_every_row(source: Source, options: Options) -> TypedTable:
    """The whole table, whose `cap` is the number of rows that models are fitted on.

    Besides the columns in use, those that are named like identifiers are read, even if dropped.
    """
    opened = OpenSource(source, options)
    requests = prediction_requests(options) if options.prediction or options.proba else []
    assignment = assign_roles(
        opened.names, options, requests, opened.target_where_columns, inputs=True
    )
    needed = assignment.needed_among(opened.names)
    names = [name for name in opened.names if name in needed or has_identifier_name(name)]
    limit = MOST_HISTORY_CELLS // len(names)
    refusal = (
        f"`kxray labels` judges every row, which allows {limit:,} rows of {len(names):,} columns, "
        "and this table has more. Take a part of it with --where, or use fewer --features."
    )
    table = TablePlan(opened, options, assignment, names, limit=limit, if_too_large=refusal).read()
    return replace(table, cap=cap_for_width(options.row_cap, len(needed), options))


def identifiers(table: TypedTable) -> pd.Series | None:
    """The column that identifies the rows, as text. One that is named like an id is preferred."""
    unnamed = table.rows.reader.unnamed
    names = [name for name, kind in table.kinds.items() if kind == "identifier"]
    if not names:
        return None
    name = min(names, key=lambda name: (not has_identifier_name(name), name in unnamed))
    return to_labels(table.frame([name])[name])

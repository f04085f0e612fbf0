"""Rows for a stress test: drawn from a file, with the changes asked for."""

import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from kxray.commands.saving import formula_warnings
from kxray.commands.scenario.changes import read_changes
from kxray.commands.scenario.options import COMMAND, ScenarioOptions
from kxray.commands.scenario.result import ScenarioResult
from kxray.core import InputError, InputSummary, Ints, Options
from kxray.data.dataset import Source, load_raw_table
from kxray.io.names import match_columns
from kxray.reporting.result import Run

_MOST_CELLS = 20_000_000


def run(source: Source, options: ScenarioOptions) -> ScenarioResult:
    """Draw `rows` rows from `source`, to be scored by a model and given to `explain`.

    `set` takes "COL=VALUE" and `range` takes "COL=LOW:HIGH". With `independent`, each column is
    drawn independently. No row is drawn twice until every row has been drawn.
    With `exact`, `to_csv()` puts no apostrophe before text that a spreadsheet would run.
    """
    rows = options.rows
    table = load_raw_table(source, options, cap=options.max_rows or max(rows, options.row_cap))
    names = _columns_to_write(list(table.text.columns), options)
    if rows * len(names) > _MOST_CELLS:
        raise InputError(
            f"{rows:,} rows of {len(names):,} columns are more than the {_MOST_CELLS:,} cells of "
            "a scenario. Lower --rows, or run it several times with another --seed."
        )
    table = replace(
        table, text=table.text.apply(lambda text: _portable_text(text, table.frame[text.name]))
    )
    changes, notices = read_changes(options.set, options.range, table, names)

    shared_rows = _drawn_rows(len(table.text), rows, np.random.default_rng(options.seed))
    cells = []
    for name in names:
        # Seeded by name, so that changing one column leaves the others as they were.
        rng = np.random.default_rng([options.seed, 1, zlib.crc32(name.encode())])
        if name in changes:
            cells.append(changes[name](rows, rng))
        else:
            drawn = _drawn_rows(len(table.text), rows, rng) if options.independent else shared_rows
            texts = table.text[name].iloc[drawn].tolist()
            cells.append([text if isinstance(text, str) else None for text in texts])
    escaped = () if options.exact else formula_warnings(names, cells, "score the rows with a model")
    # The rows are drawn at random anyway, so a warning that the file was sampled is not needed.
    of_table = (notice for notice in table.warnings if notice.code != "sampled")
    warnings = (*of_table, *notices, *escaped)
    return ScenarioResult(
        run=Run(COMMAND.name, options, _with_roles(table.summary, names), warnings),
        columns=tuple(names),
        rows=tuple(zip(*cells, strict=True)),
    )


def _columns_to_write(names: list[str], options: Options) -> list[str]:
    wanted = match_columns(options.features, names, "--features") or names
    left_out = {
        *match_columns(options.drop, names, "--drop"),
        *match_columns((options.target,) if options.target else (), names, "--target"),
    }
    if not (written := [name for name in names if name in wanted and name not in left_out]):
        raise InputError("No column is left to write. Loosen --features or --drop.")
    return written


def _portable_text(text: pd.Series, column: pd.Series) -> pd.Series:
    """A column's cells as the file wrote them, with every marker of a missing value made blank.

    `column` holds the parsed values. A number that another program would misread, such as
    "1.234,5", is rewritten in plain form, as "1234.5".
    """
    if column.dtype.kind == "f":
        is_misread = (
            ~np.isclose(pd.to_numeric(text, errors="coerce"), column, atol=0) & column.notna()
        )
        text = text.mask(is_misread, column[is_misread].map(lambda number: f"{number:.15g}"))
    return text.where(column.notna())


def _drawn_rows(available: int, rows: int, rng: np.random.Generator) -> Ints:
    return rng.permutation(np.resize(rng.permutation(available), rows))


def _with_roles(summary: InputSummary, written: Sequence[str]) -> InputSummary:
    columns = [
        replace(c, role="input" if c.name in written else "ignored") for c in summary.columns
    ]
    return replace(summary, columns=tuple(columns))

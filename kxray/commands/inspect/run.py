"""Runs `kxray inspect`, which reports how a table was read and what in it could mislead."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd

from kxray.commands.inspect.options import COMMAND, InspectOptions
from kxray.commands.inspect.result import InspectResult
from kxray.core import InputError, InputSummary, Notice, Options, listed
from kxray.core.errors import NotFoundError
from kxray.core.vocabulary import WarningCode
from kxray.data.dataset import Dataset, Source, build_unchecked_dataset
from kxray.data.typed_table import TypedTable, read_table
from kxray.io.cells.column import ParsedColumn
from kxray.io.cells.labels import number_to_label
from kxray.reporting.result import Run

_EXAMPLES, _LONGEST_EXAMPLE = 3, 80


def run(source: Source, options: InspectOptions) -> InspectResult:
    """Read a table as every analysis would, and report what was decided and what could mislead.

    `source` is a DataFrame or a path. With `target`, the table is also searched for leaks, copied
    rows, time order, rare classes and outliers. Other keywords are the command's long options.
    """
    table = read_table(source, options, cap=options.row_cap, every_column=True)
    dataset, ambiguities = build_unchecked_dataset(table, by_class=True), table.ambiguity_warnings()
    target = dataset.target
    summary, warnings, leaking, strongest = _reviewed(dataset, options)
    return InspectResult(
        run=Run(COMMAND.name, options, summary, (*ambiguities, *warnings)),
        decisions=_decisions(table),
        examples={name: _examples(column) for name, column in table.columns.items()},
        unsettled=tuple(name for notice in ambiguities for name in notice.columns),
        leaks=None if strongest is None else len(leaking),
        target=target.name if target else None,
        task=target.task if target else None,
        positive=target.positive_label if target else None,
        strongest=strongest,
        _leaking_columns=leaking,
    )


class _Review(NamedTuple):
    summary: InputSummary  # with the roles that an analysis would give the columns
    warnings: tuple[Notice, ...]
    leaking_columns: tuple[str, ...] = ()
    strongest: tuple[str, ...] | None = None  # None if leaks were not looked for


def _reviewed(dataset: Dataset, options: Options) -> _Review:
    """The results of the checks for leaks and other problems, which need a target."""
    if dataset.target is None:
        return _Review(dataset.summary, dataset.warnings)
    # Imported here, since a look at the columns alone need not wait for the learners.
    from kxray.models.encoded import FEWEST_ROWS_TO_FIT
    from kxray.study.study import Study

    study = Study(dataset, options)
    try:
        leaking, strongest = study.findings.leaking_columns, study.strongest_inputs()
        return _Review(study.as_used().summary, study.warnings(), leaking, strongest)
    except InputError as refusal:
        if isinstance(refusal, NotFoundError):
            raise
        # An error that would stop an analysis becomes a warning, so that the columns are shown.
        code: WarningCode = "few_rows" if len(dataset.inputs) < FEWEST_ROWS_TO_FIT else "unusable"
        notice = Notice(code, (dataset.target.name,), str(refusal))
        return _Review(dataset.summary, (notice, *dataset.warnings))


def _decisions(table: TypedTable) -> tuple[str, ...]:
    rows, columns_by_decision = table.rows, defaultdict(list)
    for name, column in table.columns.items():
        for decision in column.decisions:
            columns_by_decision[decision].append(name)
    decisions = list(rows.reader.decisions)
    decisions += [f"{text}: {listed(names)}." for text, names in columns_by_decision.items()]
    if rows.matching < rows.total:
        decisions.append(f"{rows.matching:,} of {rows.total:,} rows are left by --where or --join.")
    if len(rows.positions) < rows.matching:
        decisions.append(
            f"Blanks are counted in every row, and distinct values in {len(rows.positions):,}."
        )
    return tuple(decisions)


def _examples(column: ParsedColumn) -> tuple[str, ...]:
    if column.is_labels:
        counts = np.bincount(column.values.codes.astype(int) + 1)[1:]
        commonest = column.values.categories[np.argsort(-counts, kind="stable")[:_EXAMPLES]]
        return tuple(map(_shortened, commonest))
    present = column.values[~pd.isna(column.values)]
    ranks = [0, len(present) // 2, len(present) - 1]
    picked = np.unique(np.partition(present, ranks)[ranks]) if len(present) else present
    if column.is_numbers:
        return tuple(number_to_label(v if v.is_integer() else float(f"{v:.7g}")) for v in picked)
    return tuple(pd.DatetimeIndex(picked).astype(str))


def _shortened(label: str) -> str:
    """The label cut to a maximum length, between words: half an email would not be masked."""
    if len(label) <= _LONGEST_EXAMPLE:
        return label
    start = label[: _LONGEST_EXAMPLE + 1].rpartition(" ")[0].rstrip()
    return start if len(start) > _LONGEST_EXAMPLE / 2 else label[:_LONGEST_EXAMPLE]

"""Reads a source and builds its study: of one table, of related tables, or of time series."""

from collections.abc import Sequence

from kxray.core import InputError, Options
from kxray.data.dataset import ColumnRequest, Source, build_dataset
from kxray.data.typed_table import TypedTable, read_table
from kxray.io.rows import OpenSource
from kxray.models.encoded import learnable_target
from kxray.related.requests import check_options, own_options
from kxray.series.history import history_of
from kxray.series.wide_tables import RESHAPING_ADVICE, wide_table_explained
from kxray.study.forecast import ForecastStudy
from kxray.study.linked_table import LinkedDataset, LinkedTable, read_linked
from kxray.study.related import RelatedStudy
from kxray.study.study import Study
from kxray.study.test_table import GivenTestTable


def read_for_study(
    source: Source,
    options: Options,
    requests: Sequence[ColumnRequest] = (),
    opened: OpenSource | None = None,
) -> TypedTable:
    """Reads the table, through `opened` if the caller has opened it, and any related tables.

    A forecast reads every row, since sampling rows would break the lags.
    """
    _check_series_options(options)
    check_options(options)
    opened = opened or OpenSource(source, own_options(options))
    if options.related:
        return read_linked(source, opened, options, requests)
    if options.horizon is None:
        return read_table(opened, options, requests, cap=options.row_cap)
    own = [
        ColumnRequest("series", "--series", options.series, "series", as_labels=True),
        ColumnRequest("known", "--known", options.known, "input"),
    ]
    with wide_table_explained(opened.names, options.target):
        return read_table(opened, options, [*requests, *own], whole=True)


def study_of(table: TypedTable, test: Source | None = None) -> Study:
    options = table.rows.options
    if options.horizon is None:
        dataset = build_dataset(table, by_class=True)
        learnable_target(dataset)  # a fault of the main table is told before one of the test table
        if isinstance(table, LinkedTable):
            linked = LinkedDataset.of(dataset, table)
            read = linked.read_second_table
            given = (
                None if test is None else GivenTestTable.read(test, linked.dataset, options, read)
            )
            return RelatedStudy(linked, options, given)
        given = None if test is None else GivenTestTable.read(test, dataset, options)
        return Study(dataset, options, given)
    if test is not None:
        raise InputError(
            "With --horizon, each forecast needs the rows before it, and the later rows are tested "
            "anyway. Put the rows of --test in the same file."
        )
    with wide_table_explained(table.rows.source.names, options.target):
        return ForecastStudy(history_of(table), options)


def _check_series_options(options: Options) -> None:
    given = [flag for flag in ("series", "known", "season") if getattr(options, flag)]
    if options.horizon is None and given:
        raise InputError(f"--{given[0]} is for forecasts. Pass --time COL and --horizon STEPS too.")
    if options.horizon is not None and options.time is None:
        raise InputError(
            "--horizon counts steps of time. Name their column with --time. If the table has a "
            f"column for each period, first {RESHAPING_ADVICE}."
        )
    if options.horizon is not None and options.group is not None:
        raise InputError(
            "--group holds out whole groups, and a forecast needs each one's past. With --horizon, "
            "name the column with --series."
        )

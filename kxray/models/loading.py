"""From a source to a problem: of independent rows or, with --horizon, of series."""

from collections.abc import Sequence

from kxray.core import InputError, Options
from kxray.data.dataset import ColumnRequest, Dataset, Source, sure_dataset
from kxray.data.survey import Survey, survey
from kxray.models.forecasting import prepare_forecast
from kxray.models.problem import Problem, prepare
from kxray.series.history import history_of


def survey_for_models(
    source: Source, options: Options, requests: Sequence[ColumnRequest] = ()
) -> Survey:
    """For a forecast every row is read, since a uniform sample would leave no row its past."""
    _check_series_options(options)
    if options.horizon is None:
        return survey(source, options, requests, cap=options.row_cap)
    own = [
        ColumnRequest("series", "--series", options.series, "series", as_labels=True),
        ColumnRequest("known", "--known", options.known, "input"),
    ]
    return survey(source, options, [*requests, *own], whole=True)


def problem_of(found: Survey) -> tuple[Dataset, Problem]:
    if (options := found.rows.options).horizon is None:
        return (dataset := sure_dataset(found)), prepare(dataset, options)
    history = history_of(found)
    return history.dataset, prepare_forecast(history, options)


def _check_series_options(options: Options) -> None:
    given = [flag for flag in ("series", "known", "season") if getattr(options, flag)]
    if options.horizon is None and given:
        raise InputError(f"--{given[0]} is for forecasts. Pass --time COL and --horizon STEPS too.")
    if options.horizon is not None and options.time is None:
        raise InputError("--horizon counts steps of time. Name their column with --time.")
    if options.horizon is not None and options.group is not None:
        raise InputError(
            "--group holds out whole groups, and a forecast needs each one's past. With --horizon, "
            "name the column with --series."
        )

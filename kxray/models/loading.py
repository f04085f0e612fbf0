"""From a source to a problem: of independent rows or, with --horizon, of series."""

from collections.abc import Sequence

from kxray.core import Options
from kxray.data.dataset import ColumnRequest, Dataset, Source, load_dataset
from kxray.models.forecasting import prepare_forecast
from kxray.models.problem import Problem, prepare
from kxray.series.history import is_forecast, load_history


def load_problem(
    source: Source, options: Options, requests: Sequence[ColumnRequest] = ()
) -> tuple[Dataset, Problem]:
    if not is_forecast(options):
        dataset = load_dataset(source, options, requests, cap=options.row_cap)
        return dataset, prepare(dataset, options)
    history = load_history(source, options, requests)
    return history.dataset, prepare_forecast(history, options)

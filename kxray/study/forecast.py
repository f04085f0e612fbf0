"""A study of series that are forecast at a horizon."""

from dataclasses import replace
from functools import cached_property
from typing import cast

import numpy as np

from kxray.core import Bools, Options
from kxray.data.outcomes import Numbers, Prediction
from kxray.design.choice import Design, Split
from kxray.design.findings import Findings
from kxray.design.guards import untrusted_leaks
from kxray.design.target import find_outliers, rare_classes
from kxray.forecasting.combiner import ClassCombiner, NumberCombiner
from kxray.forecasting.horizon import Horizon, describe_horizon
from kxray.forecasting.lags import Lag, select_lags
from kxray.forecasting.preparation import prepare_forecast, short_history_notices
from kxray.forecasting.problem import ForecastProblem
from kxray.information.ceiling import Assessment
from kxray.information.fit import Fit
from kxray.information.problem import Problem
from kxray.metrics.table import MetricName
from kxray.models.encoded import EncodedDataset
from kxray.series.history import History
from kxray.study.combiner import Combiner
from kxray.study.study import Study


class ForecastStudy(Study):
    """A study of forecasts. If the mask `wanted` is given, only those rows are scored."""

    def __init__(self, history: History, options: Options, wanted: Bools | None = None) -> None:
        super().__init__(history.dataset, options)
        self._wanted = np.ones(len(history.steps), bool) if wanted is None else wanted
        # The rolling origins decide which lags a row may see, so they are fixed first.
        self._forecast = prepare_forecast(history, options, self._wanted)

    @cached_property
    def data(self) -> EncodedDataset:
        return self._forecast.data

    @cached_property
    def suspicions(self) -> Findings:
        dataset, has_several = self.dataset, self._forecast.history.series.any()
        return Findings(
            leaks=untrusted_leaks(dataset, self._as_changes()),
            outliers=None if has_several else find_outliers(dataset),
            notes=(*short_history_notices(self._forecast), *rare_classes(dataset)),
        )

    def own_past(self, fit: Fit | None = None, design: Design | None = None) -> None:
        return None

    def strongest_inputs(self) -> tuple[str, ...]:
        """An empty tuple, since a forecast's inputs need no manual check for leakage.

        Each is either lagged or was declared --known in advance.
        """
        return ()

    def informative_words(self) -> None:
        """None, since a forecast does not report which words of a text column predict the target.

        A trend over time would confound the target's mean for each word.
        """
        return

    def selected_lags(self) -> tuple[Lag, ...]:
        return select_lags(self._forecast)

    def horizon(
        self, design: Design, fit: Fit, metric: MetricName, model: Prediction | None = None
    ) -> Horizon:
        return describe_horizon(cast(ForecastProblem, self.problem(design)), fit, metric, model)

    def combiner(
        self, model: Prediction, from_inputs: Assessment, on_training_rows: Problem | None
    ) -> Combiner:
        problem = cast(ForecastProblem, self.problem())
        kind = ClassCombiner if problem.target.class_count else NumberCombiner
        return kind(
            problem, model.take(problem.order), self._wanted[problem.order], from_inputs.fit
        )

    def _split_by(self, split: Split) -> ForecastProblem:
        return self._forecast

    def _as_changes(self) -> EncodedDataset:
        """The data with the target and numeric inputs replaced by their changes over the horizon.

        Trending series would otherwise correlate spuriously. If the target is categorical or its
        changes are constant, the data are returned unchanged.
        """
        data, changes = self.data, self.data.target.outcomes - self._forecast.lagged.naive
        if data.target.class_count or not np.ptp(changes):
            return data
        inputs, matrix = data.inputs, data.inputs.matrix.copy()
        for position, name in enumerate(inputs.names):
            if name in inputs.parts and not inputs.levels[position]:
                matrix[:, position] = inputs.parts[name][:, 0]
        target = Numbers(data.target.name, changes)
        return replace(data, inputs=replace(inputs, matrix=matrix), target=target)

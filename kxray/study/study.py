"""A study of a table of rows."""

from functools import cached_property

import pandas as pd

from kxray.core import Notice, Options
from kxray.data.dataset import Dataset
from kxray.data.outcomes import Prediction
from kxray.design.choice import Design, Designs, Split, choose_designs
from kxray.design.findings import Findings, review
from kxray.design.own_past import OwnPast, find_own_past
from kxray.design.strongest import strongest_inputs
from kxray.forecasting.horizon import Horizon
from kxray.forecasting.lags import Lag
from kxray.information.ceiling import Assessment, assess
from kxray.information.fit import Fit, Predictions
from kxray.information.holdout import holdout_problem
from kxray.information.problem import Problem
from kxray.information.words import Word, informative_words
from kxray.metrics.table import MetricName
from kxray.models.encoded import EncodedDataset, encode_dataset, fit_encoder
from kxray.models.encoders.table import TableEncoder
from kxray.study.combiner import Combiner, TableCombiner
from kxray.study.test_table import GivenTestTable


class Study:
    """Each step is taken once, on first use: encoding, the guards, the design, the folds, the fits.

    Use it inside `core.parallel.workers`, since the guards and the fits run in parallel.
    """

    def __init__(
        self, dataset: Dataset, options: Options, test: GivenTestTable | None = None
    ) -> None:
        self.dataset, self.options, self.test = dataset, options, test
        self._problems: dict[Split, Problem] = {}
        self._assessments: dict[Design, Assessment] = {}

    @cached_property
    def encoder(self) -> TableEncoder:
        return fit_encoder(self.dataset, self.options)

    @cached_property
    def data(self) -> EncodedDataset:
        return encode_dataset(self.dataset, self.options, self.encoder)

    @cached_property
    def findings(self) -> Findings:
        findings = review(self.dataset, self.data)
        return self.test.amended(findings) if self.test else findings

    @cached_property
    def designs(self) -> Designs:
        has_labels = bool(self.test and self.test.scored)
        return choose_designs(self.dataset, self.options, self.findings, has_labels)

    def problem(self, design: Design | None = None) -> Problem:
        """The problem of a design, by default the main one. Equal splits share their folds."""
        design = design or self.designs.main
        if design.split not in self._problems:
            self._problems[design.split] = self._split_by(design.split)
        return self._problems[design.split].only(design.columns).with_metrics(design.metrics)

    def assess(self, design: Design | None = None) -> Assessment:
        """The full fit, its learning curve and its ceiling."""
        design = design or self.designs.main
        if design not in self._assessments:
            # More rows make each entity better known, so the curve may steepen.
            may_steepen = self.findings.entities is not None
            self._assessments[design] = assess(self.problem(design), may_steepen)
        return self._assessments[design]

    def predict(self, inputs: pd.DataFrame, design: Design | None = None) -> Predictions:
        """Predicts new rows, from a blend that is fitted on all the dataset's rows."""
        design = design or self.designs.main
        data = self.problem(design).data
        if design.split.kind == "test":
            model = self.assess(design).fit.model
        else:
            model = holdout_problem(data).with_metrics(design.metrics).fit_model()
        assert model
        return model.predict(self.encoder.transform(inputs[[*data.inputs.names]]).model_matrix())

    def warnings(self, findings: Findings | None = None) -> tuple[Notice, ...]:
        """The findings' warnings (by default those before any fit), then those from reading."""
        return (*(findings or self.findings).notices, *self.dataset.warnings)

    def _split_by(self, split: Split) -> Problem:
        if split.kind == "test":
            assert self.test
            return self.test.problem(self.data, self.encoder)
        if split.chosen and (entities := self.findings.entities):
            return Problem.cross_validated(self.data.grouped_by(entities.codes), has_groups=True)
        return Problem.cross_validated(self.data, has_groups=self.dataset.groups is not None)

    # `ForecastStudy` overrides the methods below.

    def own_past(self, fit: Fit | None = None, design: Design | None = None) -> OwnPast | None:
        """Whether the target's earlier values beat `fit`, which is by default a quick fit."""
        design = design or self.designs.main
        if design.split.kind != "time":
            return None
        problem = self.problem(design)
        return find_own_past(self.dataset, problem, fit or problem.fit(light=True))

    def strongest_inputs(self) -> tuple[str, ...]:
        return strongest_inputs(self.problem(self.designs.cross_validated))

    def informative_words(self) -> dict[str, tuple[Word, ...]] | None:
        return informative_words(self.data)

    def selected_lags(self) -> tuple[Lag, ...] | None:
        return None

    def horizon(
        self, design: Design, fit: Fit, metric: MetricName, model: Prediction | None = None
    ) -> Horizon | None:
        return None

    def combiner(
        self, model: Prediction, from_inputs: Assessment, on_training_rows: Problem | None
    ) -> Combiner:
        """What recalibrates a user's `model` and adds inputs to it, for `suboptimality`."""
        return TableCombiner(self.problem(), model, from_inputs, on_training_rows)

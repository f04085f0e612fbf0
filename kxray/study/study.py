"""A study of a table of rows."""

from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Self

import pandas as pd

from kxray.core import InputError, Notice, Options
from kxray.data.dataset import Dataset
from kxray.data.outcomes import Prediction
from kxray.design.choice import Design, Designs, Split, choose_designs, given_design, with_design
from kxray.design.entities import Entities
from kxray.design.findings import Findings
from kxray.design.guards import review
from kxray.design.optimism import in_blocks, is_optimistic
from kxray.design.order import RowOrder
from kxray.design.other_table import are_known_entities, are_same_period
from kxray.design.own_past import OwnPast, find_own_past
from kxray.design.strongest import strongest_inputs
from kxray.design.sufficiency import Sufficiency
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
    """The modelling of one dataset: its encoding, checks for leakage, choice of folds, and fits.

    Each is computed on first use and cached. Use the study inside `core.parallel.workers`, since
    the checks and the fits run in parallel.
    """

    def __init__(
        self,
        dataset: Dataset,
        options: Options,
        test: GivenTestTable | None = None,
        training_inputs: pd.DataFrame | None = None,
    ) -> None:
        """Sets up a study of `dataset`, without computing anything yet.

        `test` is the table of --test. With --train, `training_inputs` are that table's input
        columns, and `dataset` holds the test rows.
        """
        self.dataset, self.options, self.test = dataset, options, test
        self._training_inputs = training_inputs
        self._problems: dict[Split, Problem] = {}
        self._assessments: dict[tuple[Design, bool], Assessment] = {}
        self._fits: dict[tuple[Design, bool], Fit] = {}

    @cached_property
    def encoder(self) -> TableEncoder:
        return fit_encoder(self.dataset, self.options)

    @cached_property
    def data(self) -> EncodedDataset:
        return encode_dataset(self.dataset, self.options, self.encoder)

    @cached_property
    def suspicions(self) -> Findings:
        """The suspected problems in the data, such as leaks, dependent rows and outliers.

        They come from `review`, and are not yet confirmed or acted on; see `findings` for that.
        """
        findings = review(self.dataset, self.data)
        return self.test.amended(findings) if self.test else findings

    @cached_property
    def findings(self) -> Findings:
        """The problems found in the data, each marked with the precaution taken against it.

        Leaking columns are set aside. Unless the user chose the split, repeated entities and
        dependence over time are kept, and change the split, only if the evidence is strong or a fit
        confirms that random splits give optimistic scores.
        """
        findings = self.suspicions.with_leaks_set_aside()
        design = given_design(self.dataset, self.options).without(findings.set_aside)
        if self.options.split == "random":
            findings = replace(findings, entities=None, order=None)
        if design.split.kind != "random" or (self.test and self.test.scored):
            return findings  # the user has chosen the split
        entities, order = self._unless_shown_to_recur(findings.entities, findings.order)
        if entities and (
            entities.is_certain
            or self._is_optimistic(design, self.problem(design.holding_out(entities)))
        ):
            design = design.holding_out(entities)
            findings = replace(findings, entities=replace(entities, are_held_out=True))
        else:
            findings = replace(findings, entities=None)
        if order and self._order_matters(design, order):
            return replace(findings, order=replace(order, splits_rows=True))
        return replace(findings, order=None)

    @cached_property
    def designs(self) -> Designs:
        return self._choose_designs()

    def problem(self, design: Design | None = None) -> Problem:
        """The encoded data and folds for a `Design`: a choice of columns, split and metrics.

        The default is the main design. Designs with the same split get the same folds.
        """
        design = design or self.designs.main
        if design.split not in self._problems:
            self._problems[design.split] = self._split_by(design.split)
        return self._problems[design.split].only(design.columns).with_metrics(design.metrics)

    def assess(self, design: Design | None = None, abridged: bool = False) -> Assessment:
        """A design's held-out fit, learning curve, and estimated best achievable scores.

        The default is the main design. `abridged` uses the cheaper, rougher `Problem.abridged`.
        """
        design = design or self.designs.main
        if (design, abridged) not in self._assessments:
            # More rows make each entity better known, so the curve may steepen.
            may_steepen = self.suspicions.has_group_effects and not design.split._by_entities
            problem = self.problem(design).abridged() if abridged else self.problem(design)
            self._assessments[design, abridged] = assess(problem, may_steepen)
        return self._assessments[design, abridged]

    def fit(self, design: Design, light: bool = False) -> Fit:
        """The held-out predictions and scores for a design's columns and split, cached.

        `light` asks for a cheaper, rougher fit. A full fit is reused from `assess` if that has run.
        """
        if not light and (design, False) in self._assessments:
            return self._assessments[design, False].fit
        if (design, light) not in self._fits:
            self._fits[design, light] = self.problem(design).fit(light)
        return self._fits[design, light]

    def as_given(self) -> Self:
        """A copy of the study without the automatic precautions against leakage.

        It keeps every input, and splits the rows as the options say. It shares this study's caches.
        """
        study = copy(self)
        study.findings = replace(
            self.findings, leaks=(), time_at_risk=None, entities=None, order=None
        )
        study.designs = study._choose_designs()
        return study

    def as_used(self, dataset: Dataset | None = None) -> Dataset:
        """The dataset, by default this study's, with the precautions against leakage applied.

        Inputs that were set aside are dropped, and any detected entities or time order that decide
        the split become its groups or times.
        """
        dataset = dataset or self.dataset
        if self.designs.as_given is None:
            return dataset
        return with_design(dataset, self.designs.main, self.findings, self.data.order)

    def sufficiency(self, design: Design) -> Sufficiency:
        """Any reasons why the rows that `design` scores are too few to judge a requirement."""
        tested = self.test.scored if self.test and design.split.kind == "test" else None
        return Sufficiency.of_rows(tested or self.as_used(), self.options)

    def predict(self, inputs: pd.DataFrame, design: Design | None = None) -> Predictions:
        """Predicts new rows, from a blend that is fitted on all the dataset's rows."""
        design = design or self.designs.main
        data = self.problem(design).data
        if not design.columns:
            raise InputError(
                "No input is left to predict the rows of --test from. `kxray inspect` shows which "
                "were set aside; --trust keeps a leak, and --split random an id."
            )
        if design.split.kind == "test":
            model = self.assess(design).fit.model
        else:
            model = holdout_problem(data).with_metrics(design.metrics).fit_model()
        assert model
        return model.predict(self.encoder.transform(inputs[[*data.inputs.names]]).model_matrix())

    def warnings(self, findings: Findings | None = None) -> tuple[Notice, ...]:
        """The warnings of `findings` (default: `self.findings`), then those from reading data."""
        return (*(findings or self.findings).notices, *self.dataset.warnings)

    def _choose_designs(self) -> Designs:
        has_labels = bool(self.test and self.test.scored)
        return choose_designs(self.dataset, self.options, self.findings, has_labels)

    def _split_by(self, split: Split) -> Problem:
        if split.kind == "test":
            assert self.test
            return self.test.problem(self.data, self.encoder)
        if not split.chosen:
            return Problem.cross_validated(self.data, has_groups=self.dataset.groups is not None)
        entities = self.suspicions.entities if split._by_entities else None
        order = self.suspicions.order if split._by_order else None
        times = order.times(self.dataset)[self.data.order] if order else self.data.splitter.times
        try:
            data = self.data.split_by(entities.codes if entities else None, times)
            return Problem.cross_validated(data, has_groups=entities is not None)
        except InputError:
            if order is None:
                raise
        raise InputError(
            f"'{order.target}' follows {order.description}, so random splits would overstate any "
            "score, and the later rows vary too little to test on. If new rows will come from the "
            "same period, pass --split random."
        )

    def _is_optimistic(self, lenient: Design, strict: Problem, only_if_large: bool = False) -> bool:
        fit = self.assess(lenient, abridged=True).fit
        return is_optimistic(
            self.problem(lenient).abridged(), fit, strict.abridged(), only_if_large
        )

    def _order_matters(self, design: Design, order: RowOrder) -> bool:
        if order.date is None:  # files are sorted in many ways, so this takes more evidence
            return self._is_optimistic(design, in_blocks(self.problem(design)), only_if_large=True)
        return self._is_optimistic(design, self.problem(design.in_order(order, self.dataset)))

    def _unless_shown_to_recur(
        self, entities: Entities | None, order: RowOrder | None
    ) -> tuple[Entities | None, RowOrder | None]:
        """Returns `entities` and `order`, each replaced by None if the split need not allow for it.

        With --test or --train, `entities` is dropped if most test rows belong to entities seen in
        training, and `order` if most test rows lie within the training rows' span of time.
        """
        if self.test:
            tables = self.dataset.inputs, self.test.table.inputs
        elif self._training_inputs is not None:
            tables = self._training_inputs, self.dataset.inputs
        else:
            return entities, order
        return (
            None if entities and are_known_entities(entities, *tables) else entities,
            None if order and are_same_period(order, *tables) else order,
        )

    # `ForecastStudy` overrides the methods below.

    def own_past(self, fit: Fit | None = None, design: Design | None = None) -> OwnPast | None:
        """The finding that a simple forecast from the target's past clearly beats `fit`, or None.

        It is checked only if the rows are split by time. `fit` defaults to a cheap fit of `design`.
        """
        design = design or self.designs.main
        if design.split.kind != "time":
            return None
        problem = self.problem(design)
        return find_own_past(self.as_used(), problem, fit or problem.fit(light=True))

    def strongest_inputs(self) -> tuple[str, ...]:
        return strongest_inputs(self.problem(self.designs.cross_validated))

    def informative_words(self) -> dict[str, tuple[Word, ...]] | None:
        return informative_words(self.data.without(self.findings.set_aside))

    def selected_lags(self) -> tuple[Lag, ...] | None:
        return None

    def horizon(
        self, design: Design, fit: Fit, metric: MetricName, model: Prediction | None = None
    ) -> Horizon | None:
        return None

    def combiner(
        self, model: Prediction, from_inputs: Assessment, on_training_rows: Problem | None
    ) -> Combiner:
        """The `Combiner` that refits the target on the predictions `model`, with or without inputs.

        The `suboptimality` command uses it to measure how much the user's model could improve.
        """
        return TableCombiner(self.problem(), model, from_inputs, on_training_rows)

"""Fits from a model's predictions, from the inputs and from both, on the same folds."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kxray.core import InputError, Ints
from kxray.data.dataset import Dataset, Source, build_dataset
from kxray.data.outcomes import Prediction
from kxray.data.predictions.blanks import BlankRows
from kxray.data.predictions.loading import extract_predictions, prediction_columns, read_models
from kxray.data.second_table import read_second_table
from kxray.data.typed_table import TypedTable
from kxray.information.ceiling import Assessment, assess
from kxray.information.fit import Fit
from kxray.information.problem import Problem
from kxray.metrics.table import MetricName, metric_named, scores
from kxray.series.history import history_of
from kxray.stats.sampling import Statistic
from kxray.study.combiner import Combiner
from kxray.study.forecast import ForecastStudy
from kxray.study.linked_table import LinkedDataset, LinkedTable
from kxray.study.related import RelatedStudy
from kxray.study.study import Study
from kxray.study.training_table import GivenTrainingTable


@dataclass(frozen=True)
class PairedFits:
    model: Prediction  # for each of the dataset's rows
    as_read: Dataset  # with the predictions
    study: Study
    blanks: BlankRows  # that have no prediction, and were left out
    training: GivenTrainingTable | None = None

    @cached_property
    def dataset(self) -> Dataset:
        return self.study.as_used(self.as_read)

    @cached_property
    def problem(self) -> Problem:
        return self.study.problem()

    @cached_property
    def on_training_rows(self) -> Problem | None:
        if self.training is None:
            return None
        return self.training.problem(self.problem).only(self.problem.inputs.names)

    @cached_property
    def from_inputs(self) -> Assessment:
        training = self.on_training_rows
        return assess(training) if training else self.study.assess()

    @cached_property
    def combiner(self) -> Combiner:
        return self.study.combiner(self.model, self.from_inputs, self.on_training_rows)

    @cached_property
    def combined(self) -> Fit:
        return self.combiner.combine()

    @cached_property
    def scored_rows(self) -> Ints:
        """The positions of the scored rows in the dataset."""
        return self.problem.order[self.problem.scored]

    @cached_property
    def given(self) -> Prediction:
        return self.model.take(self.scored_rows)

    @cached_property
    def given_scores(self) -> dict[MetricName, Statistic]:
        truth = self.problem.truth
        # Hard labels have no ranking that recalibrating could improve.
        return {
            name: score
            for name, score in scores(truth, self.given).items()
            if self.given.kind != "label"
            or metric_named(name).needs != "ranking"
            or name in truth.requested_metrics
        }

    @cached_property
    def information(self) -> Statistic:
        """The information I(y; f) in the predictions f, in nats.

        It is the larger of two lower bounds: from a refit on f, and from f's own probabilities.
        """
        refitted, target = self.combiner.refit.information, self.problem.target
        if "log_loss" not in self.given_scores or not target.class_count:
            return refitted
        codes, sampling = target.outcomes[self.problem.scored].astype(int), self.problem.sampling
        shares = self.problem.truth.period_class_shares[np.arange(len(codes)), codes]
        entropy = sampling.mean(-np.log(shares))
        return max(
            refitted, entropy - self.given_scores["log_loss"], key=lambda estimate: estimate.value
        )

    @property
    def reference_information(self) -> Statistic:
        """The baseline of `information_gain`: the information I(y; f) in the predictions, in nats.

        It is `information`, unless the target was detrended for the combined fit. It then comes
        from a fit on the predictions that is detrended in the same way.
        """
        recalibrated = self.combiner.recalibrated
        return self.information if recalibrated is self.combiner.refit else recalibrated.information

    @property
    def information_gain(self) -> Statistic:
        """The held-out information that the inputs x add to predictions f: I(y; x, f) − I(y; f)."""
        return self.combined.information - self.reference_information


def paired_fits(table: TypedTable, train: Source | None, shared: Study | None) -> PairedFits:
    """The `PairedFits` that compare the table's column of predictions with fits on its inputs.

    `train` is the table that the model was trained on, if given. Without it, the existing study
    `shared` and its cached fits are reused if they have the same rows and kind of target.
    """
    options = table.rows.options  # in which the kind of prediction may have settled the task
    if options.horizon:
        return _for_forecast(table, train)
    every_row = build_dataset(table, by_class=True)
    dataset, (model,) = extract_predictions(every_row, options)
    blanks = BlankRows.of(every_row, options)
    if shared and train is None and _are_alike(dataset, shared.dataset):
        return PairedFits(model, _with_derived_columns(dataset, shared.dataset), shared, blanks)
    linked = LinkedDataset.of(dataset, table) if isinstance(table, LinkedTable) else None
    dataset, training, trained_on = linked.dataset if linked else dataset, None, None
    if train is not None:
        read = linked.read_second_table if linked else read_second_table
        training = GivenTrainingTable.read(train, dataset, options, read)
        dataset, model = training.test, model.take(np.flatnonzero(~training.is_copy))
        trained_on = training.dataset.inputs
    study = (
        RelatedStudy(replace(linked, dataset=dataset), options, training_inputs=trained_on)
        if linked
        else Study(dataset, options, training_inputs=trained_on)
    )
    return PairedFits(model, dataset, study, blanks, training)


def _with_derived_columns(dataset: Dataset, linked: Dataset) -> Dataset:
    """The dataset with any derived columns that `linked` has for the same rows."""
    if not linked.derived:
        return dataset
    warnings = tuple(dict.fromkeys((*linked.warnings, *dataset.warnings)))
    return replace(linked, requested=dataset.requested, warnings=warnings)


def _for_forecast(table: TypedTable, train: Source | None) -> PairedFits:
    """The `PairedFits` for a table of time series that holds the user's forecasts.

    Rows whose forecast is blank are used as past data, and are not scored.
    """
    if train is not None:
        raise InputError(
            "With --horizon, kxray learns from the earlier rows of the same file. Put those of "
            "--train there, with the forecast left blank."
        )
    history, options = history_of(table), table.rows.options
    dataset, columns = history.dataset, prediction_columns(history.dataset, options)
    has_forecast = dataset.requested[columns].notna().all(axis=1).to_numpy()
    study, rows = ForecastStudy(history, options, has_forecast), np.flatnonzero(has_forecast)
    (model,) = read_models(dataset.take(rows, history.target.take(rows)), options)
    no_blanks = BlankRows(0, len(rows), ())
    return PairedFits(model.take((has_forecast.cumsum() - 1).clip(0)), dataset, study, no_blanks)


def _are_alike(one: Dataset, other: Dataset) -> bool:
    return type(one.target) is type(other.target) and one.inputs.index.equals(other.inputs.index)

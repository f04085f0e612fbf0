"""Recalibrates a model's predictions, and combines them with the inputs, for an audit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Protocol

import numpy as np
import pandas as pd
from scipy import special, stats

from kxray.core import Effort, Floats
from kxray.data.dataset import Dataset
from kxray.data.outcomes import Numbers, Prediction
from kxray.information.ceiling import Assessment
from kxray.information.fit import Fit, Predictions
from kxray.information.problem import Problem
from kxray.metrics.table import metric_named, scores
from kxray.selection.trials import Trial, Trials


@dataclass(frozen=True)
class TableCombinerConstants:
    """Thresholds set by judgement, and checked by benchmarks/audit.py and advice.py."""

    least_probability: float = 1e-6  # probabilities are clipped here, to bound their logarithms
    # The target's linear regression on the predictions is subtracted from it if the residuals'
    # median absolute deviation, relative to the target's, is between `rounding_error` and `close`.
    close: float = 0.2
    rounding_error: float = 1e-9
    # A column is tried if its expected gain exceeds this share of the best column's.
    least_promise: float = 0.05


TABLE_COMBINER = TableCombinerConstants()
_COLUMNS_TRIED: dict[Effort, int] = {"quick": 3, "normal": 4, "thorough": 12}  # a light fit each


class Combiner(Protocol):
    """An interface for refitting the target on a model's predictions, with or without the inputs.

    Ordinary tables and forecasts implement it differently. All of its fits use the same folds.
    """

    # Whether errors are so correlated across rows that only paired score differences are precise.
    needs_paired_scores: ClassVar[bool]

    @property
    def lacks_training_rows(self) -> bool:
        """Whether the model's training rows are missing, and could be supplied with --train."""

    @property
    def refit(self) -> Fit:
        """The cross-validated fit of the target on the audited model's predictions alone."""

    @property
    def recalibrated(self) -> Fit:
        """The fit on the model's predictions alone that serves as the baseline for `combine`.

        It is `refit`, unless `combine` first subtracts a linear trend; it then does the same.
        """

    def refit_for(self, metrics: Sequence[str]) -> Fit: ...

    def combine(self, columns: Sequence[str] | None = None) -> Fit:
        """The fit of the target on the model's predictions and `columns` (default: all inputs)."""

    def promising_columns(self) -> list[str]: ...

    def interacting_columns(self) -> tuple[str, ...]: ...

    def try_columns(self, columns: tuple[str, ...]) -> tuple[Fit, Fit | None]:
        """A cheap fit of the target on the model's predictions and `columns`, and its baseline fit.

        The baseline is None if the fit should be compared with that on the predictions alone.
        """

    def error_problem(self) -> Problem | None:
        """The regression problem of predicting the model's residuals from its own predictions.

        It is None for a categorical target and for a forecast.
        """

    def segment_columns(self, dataset: Dataset) -> pd.DataFrame: ...

    def beats_ceiling_message(self) -> str: ...


@dataclass(frozen=True)
class TableCombiner:
    """Combines a model with the inputs, by giving its predictions to the learners as features."""

    problem: Problem
    model: Prediction  # for each of the dataset's rows
    from_inputs: Assessment
    on_training_rows: Problem | None  # `problem`, learning from the rows of --train

    needs_paired_scores: ClassVar[bool] = False

    @property
    def lacks_training_rows(self) -> bool:
        return self.on_training_rows is None

    @cached_property
    def refit(self) -> Fit:
        return self._alone.fit(light=True)

    @cached_property
    def recalibrated(self) -> Fit:
        if self._trend is None:
            return self.refit
        return self._with_trend(self._joint.only(self._alone.inputs.names).fit(light=True))

    def refit_for(self, metrics: Sequence[str]) -> Fit:
        return self._alone.with_metrics(metrics).fit(light=True)

    def combine(self, columns: Sequence[str] | None = None) -> Fit:
        joint, training, inputs_only = self._joint, self.on_training_rows, None
        if columns is None:
            inputs_only = self.from_inputs.fit
        else:
            joint = joint.only([*columns, *self._alone.inputs.names])
            inputs_only = training.only(columns).fit() if training else None
        if training and inputs_only:
            # The training rows have no predictions, so their fit enters as a feature (stacking).
            for number, values in enumerate(_as_features(inputs_only.predictions.usual).T):
                column = np.full(len(joint.order), np.nan)
                column[joint.scored] = values
                trend = 0 if self._trend is None else self._trend
                joint = joint.plus(f"\0{number}", column - trend)
        combined = self._with_trend(joint.fit())
        if self._trend is not None or inputs_only is None:
            return combined
        # I(y; x, f) is at least I(y; x).
        return max(combined, inputs_only, key=lambda fit: fit.information.value)

    def promising_columns(self) -> list[str]:
        base = Trial(self._alone.inputs.names, self.recalibrated)
        if not (candidates := self._trials.candidates(base.names)):
            return []
        promises = self._trials.expected_gains(base, candidates)
        ranked = sorted(candidates, key=lambda name: -promises[name])
        least = max(TABLE_COMBINER.least_promise * promises[ranked[0]], 0)
        most = _COLUMNS_TRIED[self.problem.options.effort]
        return [name for name in ranked[:most] if promises[name] > least]

    def interacting_columns(self) -> tuple[str, ...]:
        screen, fit, names = self._trials.screen, self.recalibrated, self._alone.inputs.names
        candidates = self._trials.candidates(names)
        sets = candidates and (screen.products(fit) or screen.pairs(fit, names, candidates))
        return tuple(name for name in sets[0] if name in candidates) if sets else ()

    def try_columns(self, columns: tuple[str, ...]) -> tuple[Fit, None]:
        return self._with_trend(self._trials.run(self._alone.inputs.names + columns).fit), None

    def error_problem(self) -> Problem | None:
        if self.problem.target.class_count:
            return None
        errors = self.problem.target.outcomes - self.model.matrix[self.problem.order, 0]
        return self._alone.with_metrics(()).with_target(Numbers("error", errors))

    def segment_columns(self, dataset: Dataset) -> pd.DataFrame:
        """The input columns on which to search for subgroups with large errors.

        The cutoff time of related tables is left out, since new rows will have other cutoffs.
        """
        times = (column.name for column in dataset.summary.columns if column.role == "time")
        return dataset.inputs.drop(columns=[name for name in times if name in dataset.derived])

    def beats_ceiling_message(self) -> str:
        rows = ", or far more rows, which --train would show" * self.lacks_training_rows
        return (
            f"'{self.model.name}' scores better than the estimated ceiling for these inputs. "
            "Usually that means that it was trained on these rows. Otherwise it saw columns that "
            f"the file lacks{rows}. Use held-out predictions, with all of the model's inputs."
        )

    @cached_property
    def _trials(self) -> Trials:
        return Trials(self._joint, {})

    @cached_property
    def _alone(self) -> Problem:
        """The problem whose only inputs are the predictions."""
        alone, model = self.problem.only(()), self.model.take(self.problem.order)
        if model.kind == "label":
            return alone.plus(model.columns[0], pd.Categorical(model.matrix[:, 0].astype(int)))
        for name, values in zip(model.columns, _as_features(model).T, strict=False):
            alone = alone.plus(name, values)
        return alone

    @cached_property
    def _joint(self) -> Problem:
        """The problem of predicting the target from both the inputs and the model's predictions.

        If `_trend` is not None, it is subtracted from the target.
        """
        joint = self.problem.with_inputs(self.problem.inputs.joined(self._alone.inputs))
        if self._trend is None:
            return joint
        metrics = map(metric_named, joint.metrics)
        joint = joint.with_metrics(
            m.name for m in metrics if m.functional and m.functional.is_shift_equivariant
        )
        return joint.with_target(Numbers(joint.target.name, joint.target.outcomes - self._trend))

    @cached_property
    def _trend(self) -> Floats | None:
        """The fitted values of the target's linear regression on the model's predictions, or None.

        It is None unless the target is continuous and the residuals are small, but more than
        rounding error (see `TableCombinerConstants.close`). The learners could not resolve such
        residuals from the raw target, so these values are subtracted from it. That does not change
        the information that the inputs add to the predictions.
        """
        target, predicted = self.problem.target, self.model.matrix[self.problem.order, 0]
        if self.from_inputs.scale.discrete or target.class_count or np.ptp(predicted) == 0:
            return None
        line: Floats = np.polynomial.Polynomial.fit(predicted, target.outcomes, 1)(predicted)
        # Medians, since a few huge values that are predicted well make any line look close.
        residual, total = stats.median_abs_deviation([target.outcomes - line, target.outcomes], 1)
        is_close = TABLE_COMBINER.rounding_error * total < residual < TABLE_COMBINER.close * total
        return line if is_close else None

    def _with_trend(self, fit: Fit) -> Fit:
        """A fit of the detrended target, with `_trend` added back to its predictions and rescored.

        If there is no trend, `fit` is returned unchanged.
        """
        if self._trend is None:
            return fit
        truth, trend = self.problem.truth, self._trend[self.problem.scored]
        by_metric = {}
        for name in truth.requested_metrics:
            if functional := metric_named(name).functional:
                values = fit.predictions.for_metric(name).matrix[:, 0] + trend
                clipped = functional.clip_to_domain(values, truth.values)
                by_metric[name] = truth.target.prediction(clipped)
        means = truth.target.prediction(fit.predictions.usual.matrix[:, 0] + trend)
        metrics = scores(truth, means, by_metric)
        return replace(fit, metrics=metrics, predictions=Predictions(means, by_metric))


def _as_features(model: Prediction) -> Floats:
    """The predictions as a matrix of features, with a row for each row of the table.

    A single column of probabilities becomes logits, and one column for each class logarithms.
    """
    if model.kind != "probability":
        return model.matrix
    least = TABLE_COMBINER.least_probability
    clipped = model.matrix.clip(least, 1 - least)
    return np.asarray(special.logit(clipped) if clipped.shape[1] == 1 else np.log(clipped))

"""A model's expected scores on rows without labels (after NannyML's CBPE and DLE).

Each row is repeated once for every possible outcome, weighted by that outcome's calibrated
probability, and the usual metrics are computed on the weighted rows.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from kxray.core import Bools, Estimate, Floats, Ints, Options
from kxray.data.outcomes import Classes, Numbers, Prediction, Target
from kxray.data.predictions.single_column import LARGEST_PREDICTION, with_decisions
from kxray.io.cells.labels import find_label
from kxray.metrics.metric import Metric
from kxray.metrics.requests import why_undefined_for_predictions, why_undefined_for_target
from kxray.metrics.table import MetricName, metric_named, reported
from kxray.metrics.truth import Truth
from kxray.monitor.calibration import BinnedInputs, calibrated, error_scales, log_odds
from kxray.monitor.record import ColumnProfile, MonitoredModel
from kxray.monitor.table import MonitoredTable
from kxray.stats.sampling import Sampling, Statistic
from kxray.stats.units import power_of_two


@dataclass(frozen=True)
class ExpectedScoreConstants:
    """Constants set by judgement. benchmarks/expectation.py checks `shift_margin`."""

    # Rows are subsampled to keep rows × outcomes (× classes, for a class target) within this.
    most_cells: int = 2_000_000
    fewest_rows: int = 10
    least_probability: float = 1e-9
    # This share of the difference between the expected and baseline scores is added, in quadrature,
    # to the interval's half-width.
    shift_margin: float = 0.7


EXPECTED = ExpectedScoreConstants()


@dataclass(frozen=True)
class ScoredRows:
    """Rows that have a monitored model's predictions, from which its scores are computed."""

    model: MonitoredModel
    profiles: dict[str, ColumnProfile]
    options: Options
    frame: pd.DataFrame
    weights: Floats | None = None
    groups: Ints | None = None

    @classmethod
    def of(
        cls,
        model: MonitoredModel,
        profiles: dict[str, ColumnProfile],
        table: MonitoredTable,
        options: Options,
    ) -> "ScoredRows":
        design = table.dataset
        return cls(model, profiles, options, table.frame, design.weights, design.groups)

    def take(self, rows: Ints) -> "ScoredRows":
        weights = None if self.weights is None else self.weights[rows]
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, frame=self.frame.iloc[rows], weights=weights, groups=groups)

    def usable(self, *, labelled: bool = False) -> "ScoredRows | None":
        """The rows that have a valid prediction and, if `labelled`, a known outcome.

        It is None if there are fewer than `EXPECTED.fewest_rows`, or a column that is needed is
        missing.
        """
        if not set(self.model.columns) <= set(self.frame):
            return None
        kept = self._has_valid_prediction
        if labelled:
            if self.options.target not in self.frame:
                return None
            kept = kept & ~np.isnan(self._outcomes)
        return self.take(np.flatnonzero(kept)) if kept.sum() >= EXPECTED.fewest_rows else None

    @cached_property
    def prediction(self) -> Prediction:
        model, values = self.model, self.predicted_values
        template = Prediction("", model.columns, model.kind, model.labels, model.positive)
        if model.kind == "label":
            return replace(template, decisions=values[:, 0].astype(int))
        if len(model.labels) > 2:
            return replace(template, per_class=values, decisions=values.argmax(axis=1))
        scores = values[:, model.positive or 0] if values.shape[1] == 2 else values[:, 0]
        return with_decisions(replace(template, scores=scores), model.threshold)

    @cached_property
    def predicted_values(self) -> Floats:
        """The predictions as [rows, prediction columns]. A predicted label is given as its code."""
        if self.model.kind == "label":
            return self._codes(self.model.columns[0])[:, None]
        return self.frame[list(self.model.columns)].to_numpy(float)

    @property
    def calibration_inputs(self) -> Floats:
        """The predictions in the form that is calibrated, with probabilities as log odds.

        The shape is [rows, 1] for a number or two classes, and [rows, classes] for more classes.
        """
        model, prediction = self.model, self.prediction
        if len(model.labels) <= 2:
            values = prediction.ranking[:, None]
        elif model.kind == "label":
            values = np.eye(len(model.labels))[prediction.decisions]
        else:
            values = prediction.matrix
        return log_odds(values) if model.kind == "probability" else values

    @property
    def truth(self) -> Truth:
        """The outcomes and sampling design. Every row must have a label."""
        sampling = Sampling(len(self.frame), self.weights, self.groups, self.options.confidence)
        return self._truth(self._outcomes, sampling)

    def realised(self) -> dict[MetricName, Estimate]:
        """Each metric's score on the labelled rows, with a confidence interval."""
        if (
            not (rows := self.usable(labelled=True))
            or not (truth := rows.truth).sampling.can_estimate_variance
        ):
            return {}
        return {m.name: m.interval(score, truth) for m, score in _scores(truth, rows.prediction)}

    def expected(self) -> dict[MetricName, Estimate]:
        """Each metric's expected value, with a prediction interval for its realised value."""
        model = self.model
        if not (rows := self.usable()) or not (model.calibration or model.kind == "probability"):
            return {}
        width = len(model.errors.shape) if model.errors else len(model.labels) ** 2
        step = math.ceil(len(rows.frame) * width / EXPECTED.most_cells)
        return rows.take(np.arange(0, len(rows.frame), step))._expected()

    def _expected(self) -> dict[MetricName, Estimate]:
        outcomes, probabilities = self._outcome_distribution()
        rows, width = probabilities.shape
        weights = probabilities if self.weights is None else probabilities * self.weights[:, None]
        truth = self._truth(outcomes.ravel(), Sampling(probabilities.size, weights.ravel()))
        prediction = self.prediction.take(np.arange(rows).repeat(width))
        # The calibration adds the variance of a score on the rows that it was fitted to.
        inflation = 1 + rows / self.model.rows if self.model.rows else 1
        z, estimates = special.ndtri((1 + self.options.confidence) / 2), {}
        for metric, score in _scores(truth, prediction):
            unit = power_of_two(score.influence)
            influence = score.influence.reshape(rows, width) / unit
            variance = (influence**2 / probabilities).sum() - np.square(influence.sum(axis=1)).sum()
            margin = float(z) * unit * math.sqrt(max(variance, 0) * inflation)
            shift = score.value - self.model.metrics.get(metric.name, [score.value])[0]
            margin = math.hypot(margin, EXPECTED.shift_margin * shift)
            estimates[metric.name] = interval_around(score.value, margin, metric.name)
        return estimates

    def _outcome_distribution(self) -> tuple[Floats, Floats]:
        """Each row's possible outcomes and their probabilities, both [rows, outcomes]."""
        model, predicted, least = self.model, self.calibration_inputs, EXPECTED.least_probability
        inputs = BinnedInputs(self.profiles, self.frame)
        if model.calibration:
            splines = zip(model.calibration, predicted.T, strict=True)
            predicted = np.column_stack([calibrated(spline, x, inputs) for spline, x in splines])
        if model.errors:
            errors, shares = np.transpose(model.errors.shape)
            outcomes = predicted + error_scales(model.errors, inputs)[:, None] * errors
            span = self.profiles[str(self.options.target)].span
            lowest = 0 if span and span.low >= 0 else -LARGEST_PREDICTION
            probabilities = np.tile(shares.clip(least), (len(outcomes), 1))
            return outcomes.clip(lowest, LARGEST_PREDICTION), probabilities
        probabilities = special.expit(predicted).clip(least, 1 - least)
        if model.positive is not None:
            both = np.c_[1 - probabilities, probabilities]
            probabilities = both if model.positive else both[:, ::-1]
        codes = np.tile(np.arange(probabilities.shape[1], dtype=float), (len(probabilities), 1))
        return codes, probabilities / probabilities.sum(axis=1, keepdims=True)

    @property
    def _has_valid_prediction(self) -> Bools:
        values, low, high = self.predicted_values, -LARGEST_PREDICTION, LARGEST_PREDICTION
        if self.model.kind == "probability":
            low, high = -1e-6, 1 + 1e-6
        is_within = ((values >= low) & (values <= high)).all(axis=1)
        # If most values are out of range, as percentages are, the rest are a biased sample.
        return np.asarray(is_within & (2 * is_within.sum() > np.isfinite(values[:, 0]).sum()))

    @cached_property
    def _outcomes(self) -> Floats:
        """The target's values or class codes; NaN for a blank or an unknown class."""
        name = str(self.options.target)
        if self.model.kind == "number":
            return self.frame[name].to_numpy(float).clip(-LARGEST_PREDICTION, LARGEST_PREDICTION)
        return self._codes(name)

    def _codes(self, name: str) -> Floats:
        codes, words = pd.factorize(self.frame[name])
        labels, positive = self.model.labels, self.model.positive
        flags = {} if positive is None else {"1": positive, "0": 1 - positive}
        places = [find_label(str(word), labels) for word in words]
        places = [
            flags.get(str(w)) if at is None else at for w, at in zip(words, places, strict=True)
        ]
        return np.array([*places, None], float)[codes]

    def _truth(self, outcomes: Floats, sampling: Sampling) -> Truth:
        name, model = self.options.target or "", self.model
        target: Target = Numbers(name, outcomes)
        if model.kind != "number":
            target = Classes(name, outcomes.astype(np.int64), model.labels, model.positive)
        return Truth(target, sampling, requested_metrics=self.options.metric)


def interval_around(value: float, margin: float, metric: MetricName) -> Estimate:
    return Estimate(value, value - margin, value + margin).clip(*metric_named(metric).bounds)


def _scores(truth: Truth, prediction: Prediction) -> Iterator[tuple[Metric, Statistic]]:
    """Each reported metric that these rows define, with its score."""
    error = "mae" if isinstance(truth.target, Numbers) else "auc"
    metrics = {metric.name: metric for metric in (*reported(truth), metric_named(error))}
    if isinstance(truth.target, Classes) and not truth.class_shares.all():
        # Rows that lack a class define only the means over rows.
        metrics = {n: metrics[n] for n in ("accuracy", "log_loss", "brier") if n in metrics}
    for metric in metrics.values():
        reason = why_undefined_for_target(metric, truth.target)
        if reason or why_undefined_for_predictions(metric, truth, prediction):
            continue
        if (score := metric.score(truth, prediction)) and math.isfinite(score.value):
            yield metric, score

"""A model's scores before its labels come (after NannyML's CBPE and DLE).

Each row is spread over the outcomes that it could have, weighted by their calibrated chances, and
the usual metrics are taken on that.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from kxray.core import Bools, Estimate, Floats, Ints, Options
from kxray.data.outcomes import Classes, Numbers, Prediction, Target
from kxray.data.predictions.single_column import LARGEST_PREDICTION, with_decisions
from kxray.drift.calibration import Inputs, calibrated, error_scales, log_odds
from kxray.drift.record import Profile, WatchedModel
from kxray.drift.snapshot import Snapshot
from kxray.io.cells.labels import find_label
from kxray.metrics.metric import Metric
from kxray.metrics.requests import why_undefined_for_predictions, why_undefined_for_target
from kxray.metrics.table import MetricName, metric_named, reported
from kxray.metrics.truth import Truth
from kxray.stats.sampling import Sampling
from kxray.stats.units import power_of_two

_MOST_CELLS = 2_000_000  # rows times outcomes, times classes again
_FEWEST_ROWS = 10
_LEAST_CHANCE = 1e-9
# Of a change from the baseline's score. A judgement, which benchmarks/expectation.py checks.
_DOUBT = 0.7


@dataclass(frozen=True)
class Scored:
    """Rows in a baseline's types, with its model's predictions among the columns."""

    model: WatchedModel
    profiles: dict[str, Profile]
    options: Options
    frame: pd.DataFrame
    weights: Floats | None = None
    groups: Ints | None = None

    @classmethod
    def of(
        cls, model: WatchedModel, profiles: dict[str, Profile], snapshot: Snapshot, options: Options
    ) -> "Scored":
        return cls(
            model,
            profiles,
            options,
            snapshot.frame,
            snapshot.dataset.weights,
            snapshot.dataset.groups,
        )

    def take(self, rows: Ints) -> "Scored":
        weights = None if self.weights is None else self.weights[rows]
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, frame=self.frame.iloc[rows], weights=weights, groups=groups)

    def usable(self, *, labelled: bool = False) -> "Scored | None":
        """The rows that have a prediction of the model's kind, if they are enough."""
        if not set(self.model.columns) <= set(self.frame):
            return None
        kept = self._is_predicted
        if labelled:
            if self.options.target not in self.frame:
                return None
            kept = kept & ~np.isnan(self._outcomes)
        return self.take(np.flatnonzero(kept)) if kept.sum() >= _FEWEST_ROWS else None

    @cached_property
    def prediction(self) -> Prediction:
        model, said = self.model, self.said
        bare = Prediction("", model.columns, model.kind, model.labels, model.positive)
        if model.kind == "label":
            return replace(bare, decisions=said[:, 0].astype(int))
        if len(model.labels) > 2:
            return replace(bare, per_class=said, decisions=said.argmax(axis=1))
        scores = said[:, model.positive or 0] if said.shape[1] == 2 else said[:, 0]
        return with_decisions(replace(bare, scores=scores), model.threshold)

    @cached_property
    def said(self) -> Floats:
        """[rows, the model's columns]; labels as their codes."""
        if self.model.kind == "label":
            return self._codes(self.model.columns[0])[:, None]
        return self.frame[list(self.model.columns)].to_numpy(float)

    @property
    def evidence(self) -> Floats:
        """[rows, lines]: what each line of the calibration is read at."""
        model, prediction = self.model, self.prediction
        if len(model.labels) <= 2:
            said = prediction.ranking[:, None]
        elif model.kind == "label":
            said = np.eye(len(model.labels))[prediction.decisions]
        else:
            said = prediction.matrix
        return log_odds(said) if model.kind == "probability" else said

    @property
    def truth(self) -> Truth:
        """Of rows that all have a label."""
        sampling = Sampling(len(self.frame), self.weights, self.groups, self.options.confidence)
        return self._truth(self._outcomes, sampling)

    def realised(self) -> dict[MetricName, Estimate]:
        if (
            not (rows := self.usable(labelled=True))
            or not (truth := rows.truth).sampling.can_estimate_variance
        ):
            return {}
        scores = ((m, m.score(truth, rows.prediction)) for m in _metrics(truth, rows.prediction))
        return {
            metric.name: metric.interval(score, truth)
            for metric, score in scores
            if score and math.isfinite(score.value)
        }

    def expected(self) -> dict[MetricName, Estimate]:
        """The interval is for the score that these rows will show once they have labels."""
        model = self.model
        if not (rows := self.usable()) or not (model.calibration or model.kind == "probability"):
            return {}
        width = len(model.errors.shape) if model.errors else len(model.labels) ** 2
        step = math.ceil(len(rows.frame) * width / _MOST_CELLS)
        return rows.take(np.arange(0, len(rows.frame), step))._expected()

    def _expected(self) -> dict[MetricName, Estimate]:
        outcomes, chances = self._possibilities()
        rows, width = chances.shape
        weights = chances if self.weights is None else chances * self.weights[:, None]
        truth = self._truth(outcomes.ravel(), Sampling(chances.size, weights.ravel()))
        prediction = self.prediction.take(np.arange(rows).repeat(width))
        # The calibration is as unsure as a score on the rows that it was fitted to.
        unsure = 1 + rows / self.model.rows if self.model.rows else 1
        errors, found = special.ndtri((1 + self.options.confidence) / 2), {}
        for metric in _metrics(truth, prediction):
            if (score := metric.score(truth, prediction)) and math.isfinite(score.value):
                unit = power_of_two(score.influence)
                influence = score.influence.reshape(rows, width) / unit
                variance = (influence**2 / chances).sum() - np.square(influence.sum(axis=1)).sum()
                margin = float(errors) * unit * math.sqrt(max(variance, 0) * unsure)
                before = self.model.metrics.get(metric.name, [score.value])[0]
                margin = math.hypot(margin, _DOUBT * (score.value - before))
                found[metric.name] = around(score.value, margin, metric.name)
        return found

    def _possibilities(self) -> tuple[Floats, Floats]:
        """[rows, outcomes] twice: the outcomes, and their chances."""
        model, evidence, inputs = self.model, self.evidence, Inputs(self.profiles, self.frame)
        if model.calibration:
            lines = zip(model.calibration, evidence.T, strict=True)
            evidence = np.column_stack([calibrated(line, said, inputs) for line, said in lines])
        if model.errors:
            errors, chances = np.transpose(model.errors.shape)
            outcomes = evidence + error_scales(model.errors, inputs)[:, None] * errors
            span = self.profiles[str(self.options.target)].span
            outcomes = outcomes.clip(
                0 if span and span.low >= 0 else -LARGEST_PREDICTION, LARGEST_PREDICTION
            )
            return outcomes, np.tile(chances.clip(_LEAST_CHANCE), (len(outcomes), 1))
        chances = special.expit(evidence).clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
        if model.positive is not None:
            chances = np.c_[1 - chances, chances][:, :: 1 if model.positive else -1]
        codes = np.tile(np.arange(chances.shape[1], dtype=float), (len(chances), 1))
        return codes, chances / chances.sum(axis=1, keepdims=True)

    @property
    def _is_predicted(self) -> Bools:
        low, high = (
            (-1e-6, 1 + 1e-6)
            if self.model.kind == "probability"
            else (-LARGEST_PREDICTION, LARGEST_PREDICTION)
        )
        is_within = ((self.said >= low) & (self.said <= high)).all(axis=1)
        # Percentages where probabilities were are a fault, and their few small values no sample.
        return np.asarray(is_within & (2 * is_within.sum() > np.isfinite(self.said[:, 0]).sum()))

    @cached_property
    def _outcomes(self) -> Floats:
        """NaN for a blank, or a class that the model does not know."""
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


def around(value: float, margin: float, metric: MetricName) -> Estimate:
    return Estimate(value, value - margin, value + margin).clip(*metric_named(metric).bounds)


def _metrics(truth: Truth, prediction: Prediction) -> Iterable[Metric]:
    error = "mae" if isinstance(truth.target, Numbers) else "auc"
    metrics = {metric.name: metric for metric in (*reported(truth), metric_named(error))}
    if isinstance(truth.target, Classes) and not truth.class_shares.all():
        # Rows that lack a class define only the means over rows.
        metrics = {
            name: metrics[name] for name in ("accuracy", "log_loss", "brier") if name in metrics
        }
    return (
        m
        for m in metrics.values()
        if not (
            why_undefined_for_target(m, truth.target)
            or why_undefined_for_predictions(m, truth, prediction)
        )
    )

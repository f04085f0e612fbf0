"""Held-out predictions for judging labels: a first fit and, for numbers, perhaps a second one.

Wrong numbers pull a least-squares fit towards them. So if the first fit flags some, a quick second
fit weights each training row by the probability that its value is right. Classes gain almost
nothing from that.
"""

from dataclasses import dataclass, replace

import numpy as np

from kxray.core import Bools, Estimate, Ints
from kxray.data.outcomes import Prediction
from kxray.information.fit import Fit
from kxray.information.problem import ESTIMATORS, Problem
from kxray.label_noise.estimate import FLAGGED_DOUBT, LabelNoise, why_cannot_tell
from kxray.label_noise.far_values import far_values
from kxray.metrics.table import MetricName, metric_named
from kxray.models.inputs import ModelMatrix
from kxray.resampling.folds import Block, Fold

# These are set by judgement. A lower rate changes a fit too little to be worth another, and a row
# keeps a little weight, so that the fit still sees every kind of row.
_LEAST_RATE_TO_REFIT, _LEAST_WEIGHT = 0.005, 0.01
_FAR_WEIGHT = 1e-12  # a value that is a thousand times too large would spoil a fit at 0.01
_TUNING_SHARE = 0.4
# A model that learns from correct labels does better still. On 14 real tables, its score rarely
# passed the interval by over a quarter of the gain, or by over half of the remaining error.
_RETRAINING_SHARE_OF_GAIN, _RETRAINING_SHARE_OF_ERROR = 0.25, 0.5


@dataclass(frozen=True)
class NoiseFit:
    """A fit, and the noise that its held-out predictions show in the labels of the scored rows."""

    problem: Problem
    fit: Fit
    noise: LabelNoise

    @classmethod
    def of(cls, problem: Problem, fit: Fit) -> "NoiseFit":
        return cls(problem, fit, LabelNoise.fit(problem.truth, fit.predictions.usual))

    @property
    def prediction(self) -> Prediction:
        return self.fit.predictions.usual

    def refined(self) -> "NoiseFit":
        """The result of a second fit, if that makes the given values likelier, or else this one."""
        problem, doubts = self.problem, self.noise.doubts
        is_noisy = self.noise.rate.value >= _LEAST_RATE_TO_REFIT and doubts.max() > FLAGGED_DOUBT
        # The rows of a test table are not learned from, so their weights would change nothing.
        if not is_noisy or problem.target.class_count or problem.data.test_rows:
            return self
        weights = problem.row_weights.copy()
        weights[problem.scored] *= np.maximum(1 - doubts, _LEAST_WEIGHT)
        weights[problem.scored[_are_far(problem, self.prediction)]] *= _FAR_WEIGHT
        options = replace(problem.options, effort="quick")
        cleaned = replace(problem, data=replace(problem.data, weights=weights, options=options))
        second = NoiseFit.of(cleaned, cleaned.fit_keeping_model())
        return max(self, second, key=lambda each: each.noise.mean_log_likelihood)

    def corrected_scores(self) -> dict[MetricName, Estimate]:
        """For each metric, the score that the fit should get against correct labels.

        The better end of each interval also allows for training the model on those labels.
        """
        scores, reached = self.noise.corrected_scores(self.fit.predictions), self.fit.metrics
        return {
            name: _allowing_for_retraining(score, reached[name].value, name)
            for name, score in scores.items()
            if name in reached
        }

    def predict_unscored(self, rows: Ints) -> Prediction:
        """Predicts rows of the problem that no fold tests, by learning from those that one does.

        Under a split by time, this predicts the earliest rows from the later ones.
        """
        problem = self.problem
        splitter = replace(problem.splitter, times=None)
        rng = np.random.default_rng(problem.options.seed)
        tuning = splitter.holdout(problem.scored, _TUNING_SHARE, rng)
        blocks = (Block(tuning, (Fold(problem.scored, rows),)),)
        cv = replace(problem.cross_validation(), splitter=splitter, blocks=blocks)
        model = ESTIMATORS[problem.target.task].fit_model(problem, cv)
        return model.predict(cv.inputs.take(rows)).usual

    def predict_new(self, inputs: ModelMatrix) -> Prediction:
        """Predicts rows outside the problem by a single fold's model, as each held-out row is."""
        assert self.fit.model
        return self.fit.model.of_last_fold().predict(inputs).usual


def best_noise_fit(problem: Problem, fit: Fit) -> NoiseFit | str:
    """The noise that this fit or a second one shows, or else the reason why they cannot tell."""
    reason = why_cannot_tell(problem.truth, fit.predictions.usual)
    if reason and not _are_far(problem, fit.predictions.usual).any():
        return reason
    best = NoiseFit.of(problem, fit).refined()
    return (reason and why_cannot_tell(problem.truth, best.prediction)) or best


def _allowing_for_retraining(score: Estimate, reached: float, name: MetricName) -> Estimate:
    """The corrected score, with the better end of its interval moved towards a perfect score."""
    metric = metric_named(name)
    end = score.high if metric.sign > 0 else score.low
    gain, error = max(metric.sign * (score.value - reached), 0), abs(metric.perfect - end)
    end += metric.sign * min(_RETRAINING_SHARE_OF_GAIN * gain, _RETRAINING_SHARE_OF_ERROR * error)
    return Estimate(score.value, min(score.low, end), max(score.high, end))


def _are_far(problem: Problem, prediction: Prediction) -> Bools:
    """For each scored row, whether its label is a number in a far group, which spoils a fit."""
    if problem.target.class_count:
        return np.zeros(len(problem.scored), bool)
    return far_values(problem.truth.values, prediction.matrix[:, 0])

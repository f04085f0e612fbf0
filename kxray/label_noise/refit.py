"""Estimates wrong labels from kxray's own held-out predictions, refitting where that helps.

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
from kxray.label_noise.outlier_clusters import clustered_outliers
from kxray.metrics.table import MetricName, metric_named
from kxray.models.inputs import ModelMatrix
from kxray.models.scales import are_amounts, find_atom
from kxray.resampling.folds import Block, Fold

# These are set by judgement. A lower rate changes a fit too little to be worth another, and a row
# keeps a little weight, so that the fit still sees every kind of row.
_LEAST_RATE_TO_REFIT, _LEAST_WEIGHT = 0.005, 0.01
# A value that is a thousand times too large would still spoil a fit at the least weight above.
_OUTLIER_WEIGHT = 1e-12
_TUNING_SHARE = 0.4
# A model that learns from correct labels does better still. On 14 real tables, its score rarely
# passed the interval by over a quarter of the gain, or by over half of the remaining error.
_RETRAINING_SHARE_OF_GAIN, _RETRAINING_SHARE_OF_ERROR = 0.25, 0.5


@dataclass(frozen=True)
class NoiseFit:
    """A cross-validated fit, and the wrong labels as estimated from its held-out predictions."""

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
        """Refits a numeric target with less weight on its doubtful values, if any are flagged.

        Returns whichever of the two fits gives the observed values the higher likelihood.
        """
        problem, doubts = self.problem, self.noise.doubts
        is_noisy = self.noise.rate.value >= _LEAST_RATE_TO_REFIT and doubts.max() > FLAGGED_DOUBT
        # The rows of a test table are not learned from, so their weights would change nothing.
        if not is_noisy or problem.target.class_count or problem.data.test_rows:
            return self
        weights = problem.row_weights.copy()
        weights[problem.scored] *= np.maximum(1 - doubts, _LEAST_WEIGHT)
        weights[problem.scored[_are_outliers(problem, self.prediction)]] *= _OUTLIER_WEIGHT
        options = replace(problem.options, effort="quick")
        cleaned = replace(problem, data=replace(problem.data, weights=weights, options=options))
        second = NoiseFit.of(cleaned, cleaned.fit_keeping_model())
        return max(self, second, key=lambda each: each.noise.mean_log_likelihood)

    def corrected_scores(self) -> dict[MetricName, Estimate]:
        """For each metric, the fit's estimated score if it were scored against correct labels.

        Each interval is extended towards better scores, to allow for what the model would gain if
        it were also trained on correct labels.
        """
        scores, reached = self.noise.corrected_scores(self.fit.predictions), self.fit.metrics
        return {
            name: _allowing_for_retraining(score, reached[name].value, name)
            for name, score in scores.items()
            if name in reached
        }

    def predict_unscored(self, rows: Ints) -> Prediction:
        """Predictions for rows that are in no test fold, from a model of the rows that are.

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
        """Predictions for new rows, from the model of the last cross-validation fold alone.

        Each cross-validated row is predicted by a single fold's model too, so predictions for the
        two kinds of row are comparable.
        """
        assert self.fit.model
        return self.fit.model.of_last_fold().predict(inputs).usual


def best_noise_fit(problem: Problem, fit: Fit) -> NoiseFit | str:
    """The estimate of which labels are wrong, or a message that says why none can be made.

    An estimate needs inputs that predict the target. A cluster of outliers in the target can make
    `fit` predict nothing, so in that case the question is decided after a refit that gives the
    outliers less weight.
    """
    reason = why_cannot_tell(problem.truth, fit.predictions.usual)
    if reason and not _are_outliers(problem, fit.predictions.usual).any():
        return reason
    best = NoiseFit.of(problem, fit).refined()
    return (reason and why_cannot_tell(problem.truth, best.prediction)) or best


def _allowing_for_retraining(score: Estimate, reached: float, name: MetricName) -> Estimate:
    """`score` with its interval widened, since a model retrained on correct labels does better.

    `score` is the model's estimated score against correct labels, and `reached` is its score
    against the given labels. Only the end of the interval that is nearer to a perfect score moves.
    """
    metric = metric_named(name)
    end = score.high if metric.sign > 0 else score.low
    gain, error = max(metric.sign * (score.value - reached), 0), abs(metric.perfect - end)
    end += metric.sign * min(_RETRAINING_SHARE_OF_GAIN * gain, _RETRAINING_SHARE_OF_ERROR * error)
    return Estimate(score.value, min(score.low, end), max(score.high, end))


def _are_outliers(problem: Problem, prediction: Prediction) -> Bools:
    """For each scored row, whether its value is in a cluster of outliers. A class never is."""
    if problem.target.class_count:
        return np.zeros(len(problem.scored), bool)
    values = problem.truth.values
    is_amount = are_amounts(values, find_atom(values))
    return clustered_outliers(values, prediction.matrix[:, 0], is_amount)

"""Held-out predictions for judging labels: a first fit, and a second without the doubtful rows.

Wrong labels blur the model that is meant to find them. So if the first fit flags some, a quick
second fit weights each training row by the probability that its label is right.
"""

from dataclasses import dataclass, replace

import numpy as np

from kxray.core import Ints
from kxray.data.outcomes import Prediction
from kxray.information.fit import Fit
from kxray.information.problem import ESTIMATORS, Problem
from kxray.label_noise.estimate import FLAGGED_DOUBT, LabelNoise
from kxray.models.inputs import ModelMatrix
from kxray.resampling.folds import Block, Fold

# Both are set by judgement. A lower rate changes a fit too little to be worth another, and no row
# loses all its weight, so that a class never vanishes from the training rows.
_LEAST_RATE_TO_REFIT, _LEAST_WEIGHT = 0.005, 0.01
_TUNING_SHARE = 0.4


@dataclass(frozen=True)
class NoiseFit:
    """A fit of a problem, and the noise that its predictions show in the scored rows."""

    problem: Problem
    fit: Fit
    noise: LabelNoise

    @classmethod
    def of(cls, problem: Problem, fit: Fit) -> "NoiseFit":
        return cls(problem, fit, LabelNoise.fit(problem.truth, fit.predictions.usual))

    def refined(self) -> "NoiseFit":
        """The second fit if it makes the given labels likelier, and otherwise this one."""
        problem, doubts = self.problem, self.noise.doubts
        is_noisy = self.noise.rate.value >= _LEAST_RATE_TO_REFIT and doubts.max() > FLAGGED_DOUBT
        if not is_noisy or problem.data.test_rows:  # a test table's rows are not learned from
            return self
        weights = problem.row_weights.copy()
        weights[problem.scored] *= np.maximum(1 - doubts, _LEAST_WEIGHT)
        options = replace(problem.options, effort="quick")
        cleaned = replace(problem, data=replace(problem.data, weights=weights, options=options))
        second = NoiseFit.of(cleaned, cleaned.fit_keeping_model())
        return max(self, second, key=lambda each: each.noise.mean_log_likelihood)

    def unscored_prediction(self, rows: Ints) -> Prediction:
        """Predicts rows of the problem that no fold tests, from a fit on those that one does.

        Under a split by time, this predicts the earliest rows from the later ones.
        """
        problem = self.problem
        splitter = replace(problem.splitter, times=None)
        rng = np.random.default_rng(problem.options.seed)
        block = Block(
            splitter.holdout(problem.scored, _TUNING_SHARE, rng), (Fold(problem.scored, rows),)
        )
        cv = replace(problem.cross_validation(), splitter=splitter, blocks=(block,))
        model = ESTIMATORS[problem.target.task].fit_model(problem, cv)
        return model.predict(cv.inputs.take(rows)).usual

    def new_prediction(self, inputs: ModelMatrix) -> Prediction:
        """Predicts rows outside the problem by one fold's model, as each held-out row is."""
        assert self.fit.model
        return self.fit.model.of_last_fold().predict(inputs).usual

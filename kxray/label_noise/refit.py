"""Held-out predictions for judging labels: a first fit, and a second without the doubtful rows.

Wrong labels blur the model that is meant to find them. So if the first fit flags some, a quick
second fit weights each training row by the probability that its label is right.
"""

from collections.abc import Sequence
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
class FittedProblem:
    problem: Problem
    fit: Fit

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


def fits_for_noise(problem: Problem, first: Fit) -> tuple[Sequence[FittedProblem], LabelNoise]:
    """The first fit with any second one, and the noise that they show in the scored rows."""
    fits = [FittedProblem(problem, first)]
    noise = _noise_of(fits)
    doubts = noise.posterior.doubts(noise.scored)
    is_worth_refitting = noise.rate.value >= _LEAST_RATE_TO_REFIT and doubts.max() > FLAGGED_DOUBT
    if not is_worth_refitting or problem.data.test_rows:  # a test table's rows are not learned from
        return fits, noise
    weights = problem.row_weights.copy()
    weights[problem.scored] *= np.maximum(1 - doubts, _LEAST_WEIGHT)
    data = replace(problem.data, weights=weights, options=replace(problem.options, effort="quick"))
    cleaned = replace(problem, data=data)
    fits.append(FittedProblem(cleaned, cleaned.fit_keeping_model()))
    return fits, _noise_of(fits)


def _noise_of(fits: Sequence[FittedProblem]) -> LabelNoise:
    truth = fits[0].problem.truth
    predictions = [each.fit.predictions.usual for each in fits]
    return LabelNoise.fit(truth.target, predictions, np.arange(truth.sampling.rows), truth)

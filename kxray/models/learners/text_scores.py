"""Uses a text's score for each of several classes as that class's margin.

The other learners would have to find out which score goes with which class.
"""

from dataclasses import dataclass, replace

import numpy as np

from kxray.core import Floats
from kxray.models.learners.learner import Tuned, Tuning
from kxray.models.training import TrainingSet
from kxray.models.weights import WeightProblem

# Roughly the slope of the logit against the probability, so that the initial weights are near their
# optimum.
_LOGIT_PER_PROBABILITY = 6.0
_ROWS_FOR_WEIGHTS = 5000


def tune(tuning: Tuning) -> Tuned | None:
    is_suited = tuning.train.classes > 2 and _score_columns(tuning.train)
    return tuning.result(TextScores(tuning.drifts)) if is_suited else None


def _score_columns(train: TrainingSet) -> tuple[slice, ...]:
    """For each text input that has a score for every class, the slice of features holding them."""
    return tuple(each for each in train.text_scores if each.stop - each.start == train.classes)


@dataclass(frozen=True)
class TextScores:
    drifts: bool

    def fit(self, train: TrainingSet) -> "TextScoreModel":
        model = TextScoreModel(_score_columns(train), train.prior, weights=np.empty(0))
        rows = train.head(_ROWS_FOR_WEIGHTS)
        terms = model.terms(rows.features)
        problem = WeightProblem(terms, rows.target, rows.weights, train.prior, self.drifts)
        return replace(model, weights=problem.best_weights().astype(np.float32))


@dataclass(frozen=True)
class TextScoreModel:
    columns: tuple[slice, ...]
    prior: Floats
    weights: Floats

    def terms(self, features: Floats) -> Floats:
        """The terms whose weighted sum is the model's raw prediction, as [terms, rows, classes].

        They are each text input's scores and the classes' prior probabilities, both multiplied by a
        constant to approximate logits, and then −ln(prior).
        """
        scores = [_LOGIT_PER_PROBABILITY * features[:, columns] for columns in self.columns]
        priors = np.array([_LOGIT_PER_PROBABILITY * self.prior, -np.log(self.prior)])
        return np.array([*scores, *priors[:, None].repeat(len(features), axis=1)], np.float32)

    def predict(self, features: Floats) -> Floats:
        return np.tensordot(self.weights, self.terms(features), 1)

"""Held-out probabilities and log scores for a categorical target."""

import numpy as np

from kxray.core.arrays import Ints
from kxray.engine.outcome import Outcome, Setting
from kxray.engine.stack import Blend, probabilities


def predict_classes(setting: Setting, codes: Ints, classes: int) -> list[Outcome]:
    truth, weights = codes[setting.problem.scored], setting.scored_weights
    prior = np.bincount(truth, weights, classes) / weights.sum() + 1e-12
    outcomes = []
    for members in setting.members(codes, classes, setting.plan, "models"):
        blended = Blend(members, truth, weights, prior).held_out(setting.problem.fold_numbers)
        chances = probabilities(blended, prior)
        residuals = (truth[:, None] == np.arange(classes)) - chances
        scores = np.log(chances[np.arange(len(truth)), truth] / prior[truth])
        outcomes.append(Outcome(chances, scores, residuals[:, 1:] if classes == 2 else residuals))
    return outcomes

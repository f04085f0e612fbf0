"""Held-out probabilities and log scores for a categorical target."""

import numpy as np

from kxray.core.arrays import Floats, Ints
from kxray.core.parallel import fan_out
from kxray.engine.outcome import Outcome, Setting
from kxray.engine.stack import Blend, probabilities


def predict_classes(setting: Setting, codes: Ints, classes: int) -> list[Outcome]:
    truth, weights = codes[setting.problem.scored], setting.scored_weights
    prior = np.bincount(truth, weights, classes) / weights.sum() + 1e-12
    tasks = [
        (Blend(members, truth, weights, prior), prior, setting.problem.fold_numbers)
        for members in setting.members(codes, classes, setting.plan, "models")
    ]
    return fan_out(_outcome, tasks, "Blending")


def _outcome(blend: Blend, prior: Floats, folds: Ints) -> Outcome:
    chances, truth = probabilities(blend.held_out(folds), prior), blend.target.astype(int)
    residuals = (truth[:, None] == np.arange(len(prior))) - chances
    scores = np.log(chances[np.arange(len(truth)), truth] / prior[truth])
    return Outcome(chances, scores, residuals[:, 1:] if len(prior) == 2 else residuals)

"""Decisions between classes, by a rule that each fold's training rows choose."""

from dataclasses import replace

import numpy as np

from kxray.core import Floats
from kxray.data.outcomes import Prediction
from kxray.metrics.confusion import RuleFinder
from kxray.models.stack import Stack

_MOST_CELLS = 200_000  # rows times classes that a rule is chosen on


def decided(stack: Stack, chances: Floats, find_rule: RuleFinder) -> Prediction:
    """For the scored rows, from all rows' probabilities. The threshold is the folds' mean."""
    problem = stack.problem
    said = Prediction.of(problem.target, chances[problem.scored])
    decisions, thresholds = np.zeros(len(chances), np.intp), []
    for fold in stack.folds:
        known = fold.train[~np.isnan(chances[fold.train, 0])]
        known = known[: max(_MOST_CELLS // chances.shape[1], 5000)]
        if not len(known):
            decisions[fold.test] = chances[fold.test].argmax(axis=1)
            continue
        rule = find_rule(problem.whole_truth.take(known), chances[known])
        decisions[fold.test] = rule(chances[fold.test])
        if said.positive is not None:
            thresholds.append(rule.threshold(said.positive))
    threshold = float(np.mean(thresholds)) if thresholds else None
    return replace(said, decisions=decisions[problem.scored], threshold=threshold)

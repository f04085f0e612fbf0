"""Costs of decisions, and the decisions of least conditional risk."""

import numpy as np

from kxray.core.arrays import Floats, Ints
from kxray.core.estimate import Estimate
from kxray.stats.sampling import Sampling, Statistic


def least_risk(probabilities: Floats, costs: Floats) -> tuple[Ints, Floats]:
    """Each row's decision and its expected cost. `costs` is [true class, decision]."""
    risks = probabilities @ costs
    return risks.argmin(axis=1), risks.min(axis=1)


def shifted(probabilities: Floats, class_weights: Floats) -> Floats:
    """The probabilities where each class is `class_weights` times as common, by Bayes' rule."""
    weighted = probabilities * class_weights
    weighted /= weighted.sum(axis=1, keepdims=True)
    return weighted


def cost_interval(cost: Statistic, costs: Floats, sampling: Sampling) -> Estimate:
    """Wilson's interval between the least and the greatest cost, so a clean record is not sure."""
    least, span = float(costs.min()), float(np.ptp(costs))
    share = Statistic((cost.value - least) / span, cost.influence / span)
    ends = sampling.proportion(share)
    return Estimate(cost.value, least + span * ends.low, least + span * ends.high)

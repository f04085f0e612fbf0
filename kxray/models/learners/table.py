"""Every learner, in the order in which they are tuned."""

from kxray.models.learners import additive, kernel, linear, neighbours, network, text_scores, trees
from kxray.models.learners.learner import LearnerKind
from kxray.models.plan import Tier

# The required gain (third argument) is higher for learners that cost more to refit.
# benchmarks/accuracy.py measures the accuracy lost by these thresholds.
LEARNERS = {
    "trees": LearnerKind(trees.tune, Tier.TREES, 0.0005, tuned_share=0.1),
    "additive": LearnerKind(additive.tune, Tier.SPREAD, 0.0002, is_cheap=True, shares_work=True),
    "linear": LearnerKind(linear.tune, Tier.LIGHT, 0.0002, is_cheap=True, shares_work=True),
    "text": LearnerKind(text_scores.tune, Tier.LIGHT, 0.0002, is_cheap=True),
    "kernel": LearnerKind(kernel.tune, Tier.LIGHT, 0.001, shares_work=True),
    "network": LearnerKind(network.tune, Tier.FULL, 0.0007),
    "oblique_trees": LearnerKind(trees.tune_oblique, Tier.FULL, 0.002),
    "neighbours": LearnerKind(neighbours.tune, Tier.QUICK, 0.0007),
}

"""Every learner, in the order in which they are tuned."""

from kxray.models.learners import additive, class_scores, kernel, linear, neighbours, network, trees
from kxray.models.learners.learner import Learner
from kxray.models.plan import Tier

# The least gains rise with what the refits cost; benchmarks/accuracy.py shows what they give up.
LEARNERS = {
    "trees": Learner(trees.tune, Tier.TREES, 0.0005, steadying=0.1),
    "additive": Learner(additive.tune, Tier.SPREAD, 0.0002, is_cheap=True, shares_work=True),
    "linear": Learner(linear.tune, Tier.LIGHT, 0.0002, is_cheap=True, shares_work=True),
    "class_scores": Learner(class_scores.tune, Tier.LIGHT, 0.0002, is_cheap=True),
    "kernel": Learner(kernel.tune, Tier.LIGHT, 0.001, shares_work=True),
    "network": Learner(network.tune, Tier.FULL, 0.0007),
    "oblique_trees": Learner(trees.tune_oblique, Tier.FULL, 0.002),
    "neighbours": Learner(neighbours.tune, Tier.QUICK, 0.0007),
}

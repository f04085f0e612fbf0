"""The figures that follow from a mutual information, in nats."""

import math

from scipy import special


def generalized_r2(information: float) -> float:
    return -math.expm1(-2 * information)


def accuracy_bound(entropy_left: float, classes: int) -> float:
    """Fano's bound: the accuracy at which `entropy_left`, h(y) − I, could remain."""
    if entropy_left <= 0:
        return 1.0
    low, high = 1 / classes, 1.0
    for _ in range(50):
        middle = (low + high) / 2
        allowed = special.entr(middle) + special.entr(1 - middle)
        if allowed + (1 - middle) * math.log(classes - 1) > entropy_left:
            low = middle
        else:
            high = middle
    return low

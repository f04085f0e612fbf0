"""A unit in which numbers can be squared, or held in single precision."""

import math

from kxray.core import Floats


def largest_size(values: Floats) -> float:
    """The largest absolute value, without a copy of them all."""
    return max(float(values.max(initial=0)), -float(values.min(initial=0)))


def power_of_two(values: Floats) -> float:
    """One near the largest size among the values. Dividing by it changes no digit."""
    return math.ldexp(0.5, math.frexp(largest_size(values))[1])

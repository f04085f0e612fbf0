"""Scales to divide numbers by, so that their squares neither overflow nor vanish."""

import math

from kxray.core import Floats


def max_abs(values: Floats) -> float:
    """The largest absolute value, without a copy of them all."""
    return max(float(values.max(initial=0)), -float(values.min(initial=0)))


def power_of_two(values: Floats) -> float:
    """A power of two near the largest absolute value. Dividing by it causes no rounding."""
    return math.ldexp(0.5, math.frexp(max_abs(values))[1])

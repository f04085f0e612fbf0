"""A point estimate with its confidence interval."""

import math
from collections.abc import Callable
from dataclasses import dataclass

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Estimate:
    """A point estimate and the ends of its interval: all finite, with low ≤ value ≤ high."""

    value: float
    low: float
    high: float

    def __post_init__(self) -> None:
        value, low, high = float(self.value), float(self.low), float(self.high)
        if not all(map(math.isfinite, (value, low, high))):
            raise ArithmeticError(f"an estimate must be finite, not {value} [{low}, {high}]")
        if max(low - value, value - high) > _ROUNDING * max(abs(low), abs(high)):
            raise ArithmeticError(f"the interval [{low}, {high}] does not hold its value {value}")
        # Adding zero turns -0.0 into 0.0.
        object.__setattr__(self, "value", value + 0.0)
        object.__setattr__(self, "low", min(low, value) + 0.0)
        object.__setattr__(self, "high", max(high, value) + 0.0)

    def map(self, monotone: Callable[[float], float]) -> "Estimate":
        """The estimate transformed by a monotone function, applied to the value and both ends."""
        ends = monotone(self.low), monotone(self.high)
        return Estimate(monotone(self.value), min(ends), max(ends))

    def clip(self, lowest: float = -math.inf, highest: float = math.inf) -> "Estimate":
        return self.map(lambda figure: min(max(figure, lowest), highest))

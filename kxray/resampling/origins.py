"""Rolling origins: from which steps a forecast is tested, and which of its errors are alike."""

from dataclasses import dataclass

import numpy as np

from kxray.core import Floats, Ints

# The earliest 40% of the rows are only learned from, so that no period is predicted from a few.
FIRST_PERIOD, PERIODS = 0.4, 4
# Judgements. Rows on either side, and steps on each. Less gives no figure worth an interval.
FEWEST_ROWS, _FEWEST_LEARNED, _FEWEST_TESTED = 12, 2, 4
# Forecasts under a horizon apart share their shocks, and real series have calm and rough spells.
_HORIZONS_A_STRETCH, _MOST_STRETCHES = 3, 12


@dataclass(frozen=True)
class Origins:
    horizon: int
    starts: Ints  # the first step of each period that is tested
    last: int

    @classmethod
    def of(cls, steps: Ints, horizon: int, wanted: Ints) -> "Origins | None":
        """`steps` are those of the rows that have a past, and `wanted` of those that may be tested.

        None if they are too few to learn from some and test on others.
        """
        ordered, distinct = np.sort(steps), np.unique(steps)
        if len(ordered) < 2 * FEWEST_ROWS or len(distinct) < _FEWEST_LEARNED:
            return None
        learned = max(ordered[FEWEST_ROWS - 1], distinct[_FEWEST_LEARNED - 1])
        usual = min(ordered[int(FIRST_PERIOD * len(ordered))], ordered[-FEWEST_ROWS])
        usual = min(usual, ordered[-1] - steps_to_test(horizon) + 1)
        tested = wanted[wanted >= max(usual, learned + horizon)]
        if len(tested) < FEWEST_ROWS or np.ptp(tested) + 1 < steps_to_test(horizon):
            return None
        starts = np.quantile(tested, np.arange(PERIODS) / PERIODS, method="lower")
        return cls(horizon, np.unique(starts), int(tested.max()))

    @property
    def first(self) -> int:
        return int(self.starts[0])

    @property
    def horizons(self) -> float:
        """How many times the horizon fits into the tested steps."""
        return (self.last + 1 - self.first) / self.horizon

    def periods(self, steps: Floats | Ints) -> Ints:
        """0 for the rows that are only learned from, then 1, 2, ... for those that are tested."""
        return np.searchsorted(self.starts, steps, side="right")

    def stretches(self, steps: Floats | Ints) -> Ints:
        """Equal runs of steps, across all series, each of which counts as one draw."""
        count = int(np.clip(self.horizons // _HORIZONS_A_STRETCH, 2, _MOST_STRETCHES))
        shares = (steps - self.first) / (self.last + 1 - self.first)
        return np.asarray((count * shares).clip(0, count - 1), np.int64)


def steps_to_test(horizon: int) -> int:
    return max(horizon, _FEWEST_TESTED)


def steps_needed(horizon: int, rows_a_step: float) -> int:
    """The shortest history without gaps that has origins."""
    enough = int(np.ceil(FEWEST_ROWS / rows_a_step))
    return 2 * horizon - 1 + max(enough, _FEWEST_LEARNED) + max(enough, steps_to_test(horizon))

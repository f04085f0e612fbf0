"""Rolling origins: the steps from which forecasts are tested, and the clusters of their errors."""

from dataclasses import dataclass

import numpy as np

from kxray.core import Floats, Ints


@dataclass(frozen=True)
class OriginConstants:
    """Constants for rolling-origin evaluation, set by judgement."""

    training_share: float = 0.4  # the earliest rows, which are only learned from
    periods: int = 4  # the number of test periods
    fewest_training_steps: int = 2
    fewest_test_steps: int = 4
    horizons_per_cluster: int = 3  # errors less than a horizon apart are correlated
    most_clusters: int = 12  # keeps clusters long, since volatility persists in real series


ORIGINS = OriginConstants()
# The fewest rows to train on, and to test on. It is a judgement: fewer give no useful interval.
FEWEST_ROWS_PER_SIDE = 12


@dataclass(frozen=True)
class Origins:
    horizon: int
    starts: Ints  # the first step of each period that is tested
    last: int

    @classmethod
    def of(cls, steps: Ints, horizon: int, wanted: Ints) -> "Origins | None":
        """The test periods of a rolling-origin evaluation, or None with too few rows or steps.

        `steps` are the time steps of the rows that have enough past to be forecast, and `wanted`
        those of the rows that may be tested. `horizon` is the number of steps ahead.
        """
        ordered, distinct = np.sort(steps), np.unique(steps)
        if len(ordered) < 2 * FEWEST_ROWS_PER_SIDE or len(distinct) < ORIGINS.fewest_training_steps:
            return None
        learned = max(
            ordered[FEWEST_ROWS_PER_SIDE - 1], distinct[ORIGINS.fewest_training_steps - 1]
        )
        usual = min(
            ordered[int(ORIGINS.training_share * len(ordered))], ordered[-FEWEST_ROWS_PER_SIDE]
        )
        usual = min(usual, ordered[-1] - steps_to_test(horizon) + 1)
        tested = wanted[wanted >= max(usual, learned + horizon)]
        if len(tested) < FEWEST_ROWS_PER_SIDE or np.ptp(tested) + 1 < steps_to_test(horizon):
            return None
        starts = np.quantile(tested, np.arange(ORIGINS.periods) / ORIGINS.periods, method="lower")
        return cls(horizon, np.unique(starts), int(tested.max()))

    @property
    def first(self) -> int:
        return int(self.starts[0])

    @property
    def horizons(self) -> float:
        """The length of the tested span of time, in multiples of the forecast horizon."""
        return (self.last + 1 - self.first) / self.horizon

    def periods(self, steps: Floats | Ints) -> Ints:
        """Each row's period: 0 if it is only used for training, and 1, 2, ... for test periods."""
        return np.searchsorted(self.starts, steps, side="right")

    def clusters(self, steps: Floats | Ints) -> Ints:
        """Each row's cluster for robust standard errors, given its time step.

        The clusters divide the tested span of time into intervals of equal length.
        """
        count = int(
            np.clip(self.horizons // ORIGINS.horizons_per_cluster, 2, ORIGINS.most_clusters)
        )
        shares = (steps - self.first) / (self.last + 1 - self.first)
        return np.asarray((count * shares).clip(0, count - 1), np.int64)


def steps_to_test(horizon: int) -> int:
    return max(horizon, ORIGINS.fewest_test_steps)


def steps_needed(horizon: int, rows_a_step: float) -> int:
    """The fewest consecutive time steps that allow a rolling-origin evaluation."""
    enough = int(np.ceil(FEWEST_ROWS_PER_SIDE / rows_a_step))
    return (
        2 * horizon
        - 1
        + max(enough, ORIGINS.fewest_training_steps)
        + max(enough, steps_to_test(horizon))
    )

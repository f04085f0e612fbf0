"""Rolling origins: the steps from which forecasts are tested, and the clusters of their errors."""

from dataclasses import dataclass

import numpy as np

from kxray.core import Floats, Ints


@dataclass(frozen=True)
class OriginConstants:
    """Judgements."""

    training_share: float = 0.4  # the earliest rows, which are only learned from
    periods: int = 4  # that are tested
    fewest_training_steps: int = 2
    fewest_test_steps: int = 4
    horizons_per_cluster: int = 3  # forecasts under a horizon apart share their shocks
    most_clusters: int = 12  # since real series have calm and volatile spells


ORIGINS = OriginConstants()
FEWEST_ROWS_PER_SIDE = (
    12  # to learn from, and to test on. A judgement: fewer give no useful interval
)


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
        """How many times the horizon fits into the tested steps."""
        return (self.last + 1 - self.first) / self.horizon

    def periods(self, steps: Floats | Ints) -> Ints:
        """0 for the rows that are only learned from, then 1, 2, ... for those that are tested."""
        return np.searchsorted(self.starts, steps, side="right")

    def clusters(self, steps: Floats | Ints) -> Ints:
        """A code for equal runs of steps across all series, for cluster-robust errors."""
        count = int(
            np.clip(self.horizons // ORIGINS.horizons_per_cluster, 2, ORIGINS.most_clusters)
        )
        shares = (steps - self.first) / (self.last + 1 - self.first)
        return np.asarray((count * shares).clip(0, count - 1), np.int64)


def steps_to_test(horizon: int) -> int:
    return max(horizon, ORIGINS.fewest_test_steps)


def steps_needed(horizon: int, rows_a_step: float) -> int:
    """The shortest history without gaps that has origins."""
    enough = int(np.ceil(FEWEST_ROWS_PER_SIDE / rows_a_step))
    return (
        2 * horizon
        - 1
        + max(enough, ORIGINS.fewest_training_steps)
        + max(enough, steps_to_test(horizon))
    )

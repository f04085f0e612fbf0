"""What a forecasting problem knows of each row from its own series."""

from dataclasses import dataclass

import numpy as np

from kxray.core import Floats, Ints
from kxray.models.inputs import Inputs
from kxray.series.history import History
from kxray.series.running import Term, running_blend
from kxray.series.timeline import unit_of


@dataclass(frozen=True)
class Footing:
    """A forecast by rule, and the usual size of its error, so that all series are learned alike."""

    centre: Floats
    scale: Floats  # 0 where no error has yet been seen
    lowest: Floats  # that a forecast may be: 0 until a series has been negative

    def relative(self, values: Floats) -> Floats:
        return self.scaled(values - self.centre)

    def scaled(self, errors: Floats) -> Floats:
        return np.asarray(errors / np.where(self.scale > 0, self.scale, np.inf))

    def restored(self, relative: Floats) -> Floats:
        return np.asarray(np.maximum(self.centre + self.scale * relative, self.lowest))


@dataclass(frozen=True)
class Past:
    """Arrays have an entry for each of the problem's rows. Classes are given as their codes."""

    history: History
    horizon: int
    steps: Ints
    inputs: Inputs
    naive: Floats  # the last value
    seasonal: dict[int, Floats]  # the last season's, by its length
    seasons: tuple[int, ...]  # those that show
    footing: Footing | None = None  # the rest are for numbers
    average: Floats | None = None  # of all values so far
    linear: Floats | None = None  # what a ridge on `inputs` adds to the footing

    def blended(
        self, learned: Floats, values: Floats, weights: Floats
    ) -> tuple[Floats, dict[str, float]]:
        """Forecasts, from what the learners add to the footing, and each part's latest weight.

        On a short history they mostly add noise, so they start with little say and earn more.
        These priors were chosen on the calibration series of benchmarks/series.py.
        """
        assert self.footing and self.linear is not None
        terms = [
            Term(self.linear, 0.8, 10, (0, 1.2)),
            Term(learned, 0.15, 10, (0, 1.1)),
            Term(self.footing.relative(self.naive), 0, 2),
        ]
        correction, latest = self.fitted(terms, self.footing.relative(values), weights)
        linear, learners, naive = latest.tolist()
        parts = {"smoothing": 1 - naive, "naive": naive, "lags": linear, "learners": learners}
        return self.footing.restored(correction), parts

    def fitted(self, terms: list[Term], errors: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """For the least squared error in the target's own unit."""
        assert self.footing
        scale = self.footing.scale / unit_of(self.footing.scale)
        return running_blend(terms, errors, weights * scale**2, self.steps, self.horizon)

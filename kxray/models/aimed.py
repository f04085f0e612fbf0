"""Trees that minimize a metric's own loss. They find what no shift of the mean can."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from kxray.core import Floats
from kxray.metrics.aims import Aim
from kxray.models.members import fit_members, tune_block
from kxray.models.plan import AIMED
from kxray.models.stack import Stack
from kxray.models.training import TrainingData


def tree_objective(aim: Aim) -> dict[str, Any]:
    """LightGBM's, for a target and weights that the aim has scaled and weighed."""
    if aim.level is None:
        return {"objective": "poisson" if aim.is_rate else "l2"}
    return {"objective": "quantile", "alpha": aim.level}


@dataclass(frozen=True)
class AimedTrees:
    stack: Stack
    aim: Aim

    def on_trial(self) -> Floats:
        """For the first block's test rows, learned from its tuning split alone."""
        block = self.stack.blocks[0]
        margins = tune_block(self._data, block).margins.values()
        guesses = self._guesses(sum(margins, np.zeros((len(block.held_out), 1)))[:, 0])
        return guesses[np.isin(block.held_out, block.test)]

    def predictions(self) -> Floats:
        """[sizes, rows]"""
        tasks = [(self._data, block) for block in self.stack.blocks]
        margins = [own.margins.sum(axis=1) for own in fit_members(tasks, "for the metric")]
        return self._guesses(self.stack.gathered(margins)[..., 0])

    @cached_property
    def _values(self) -> Floats:
        return self.stack.problem.target.outcomes.astype(float)

    @cached_property
    def _scale(self) -> tuple[float, float]:
        """A level and a unit, since LightGBM works in single precision."""
        scaled = self.aim.scaled(self._values)
        level = 0.0 if self.aim.is_rate else float(np.median(scaled))
        return level, float(np.abs(scaled - level).mean()) or 1.0

    @cached_property
    def _data(self) -> TrainingData:
        level, unit = self._scale
        weights = self.aim.weighed(self._values, self.stack.problem.row_weights)
        target = (self.aim.scaled(self._values) - level) / unit
        data = self.stack.data(target, 0, weights / weights.mean(), AIMED)
        return replace(data, objective=tree_objective(self.aim))

    def _guesses(self, margins: Floats) -> Floats:
        level, unit = self._scale
        scaled = level + unit * (np.exp(margins) if self.aim.is_rate else margins)
        return self.aim.unscaled(scaled).clip(self._values.min(), self._values.max())

"""The ground that classes and numbers share: what is asked of the learners, and what comes back."""

from dataclasses import dataclass

import numpy as np

from kxray.core.arrays import Floats, Ints
from kxray.engine.holdout import hold_out
from kxray.engine.learners.lesson import Lesson
from kxray.engine.plan import Plan
from kxray.engine.problem import Problem
from kxray.engine.splits import Block


@dataclass(frozen=True)
class Outcome:
    """For each scored row."""

    predictions: Floats
    log_scores: Floats
    residuals: Floats


@dataclass(frozen=True)
class Setting:
    """A problem, and how hard to work on it. Rows of weight zero are predicted but never used."""

    problem: Problem
    plan: Plan
    blocks: tuple[Block, ...]
    weights: Floats
    light: bool

    @property
    def scored_weights(self) -> Floats:
        return self.weights[self.problem.scored]

    def members(self, target: Floats | Ints, classes: int, plan: Plan, stage: str) -> list[Floats]:
        """The learners' margins for the scored rows: as refitted and, unless light, as piloted."""
        problem = self.problem
        if not problem.inputs.names:
            blank = np.zeros((1, len(problem.scored), classes or 1), np.float32)
            return [blank] if self.light else [blank, blank]
        matrix, levels = problem.inputs.with_calendars()
        seed = problem.options.seed % 2**30
        lesson = Lesson(matrix, levels, target, classes, self.weights, problem.units, plan, seed)
        found = hold_out(lesson, self.blocks, stage)
        sizes = [found.full] if self.light else [found.full, found.pilot]
        return [members[:, problem.scored] for members in sizes]

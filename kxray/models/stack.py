"""The ground that classes and numbers share: what is asked of the learners, and how it is gathered.

Whatever is chosen for a fold is chosen on its own training rows. Those that the block's tuned
models did not learn from, about half, stand in for held-out rows there.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from kxray.core import Bools, Floats, Ints
from kxray.core.parallel import fan_out
from kxray.data.outcomes import Classes
from kxray.models.blend import Blend, probabilities
from kxray.models.members import TUNED, Members, fit_members
from kxray.models.plan import CROWDED, FEW_CLASSES, LIGHT, Plan, plan_for
from kxray.models.problem import Problem
from kxray.models.training import TrainingData
from kxray.resampling.folds import Block, Fold

_MOST_REFITTED_CELLS = 100_000  # rows times classes, in a search among many classes


@dataclass(frozen=True)
class Stack:
    """A problem, and how hard to work on it."""

    problem: Problem
    plan: Plan
    blocks: tuple[Block, ...]
    matrix: Floats
    levels: Ints

    @classmethod
    def of(cls, problem: Problem, light: bool) -> "Stack":
        plan, blocks = plan_for(problem.options.effort, len(problem.order)), problem.blocks
        if light:
            plan, blocks = LIGHT, problem.first_blocks
            if len(blocks) > 2:
                blocks = tuple(block.as_one_fold() for block in blocks)
        return cls(problem, plan, blocks, *problem.all_inputs.with_parts())

    def for_a_search(self) -> "Stack":
        """With many classes, on fewer rows: such fits are only compared with each other."""
        problem = self.problem
        classes = len(problem.target.labels) if isinstance(problem.target, Classes) else 0
        if classes <= FEW_CLASSES or problem.splitter.times is not None:
            return self
        plan = CROWDED if classes * len(problem.order) > _MOST_REFITTED_CELLS else self.plan
        return replace(self, plan=plan, blocks=tuple(block.as_one_fold() for block in self.blocks))

    def with_curve(self) -> "Stack":
        """Each block then fits smaller sets of its rows too."""
        splitter, rng = self.problem.splitter, np.random.default_rng(self.problem.options.seed)
        return replace(self, blocks=tuple(splitter.thinned(block, rng) for block in self.blocks))

    @property
    def folds(self) -> tuple[Fold, ...]:
        """Those that test each scored row once, whatever the repeats."""
        first_repeat = self.blocks[: len(self.problem.first_blocks)]
        return tuple(fold for block in first_repeat for fold in block.folds)

    @property
    def curve(self) -> dict[int, float]:
        """The training rows of each size that is a point of the learning curve, largest first."""
        rows = [
            [
                fmean(len(f.train) for f in block.folds),
                *map(len, (block.tuning.train, *block.thinned)),
            ]
            for block in self.blocks
        ]
        sizes = dict(enumerate(np.mean(rows, axis=0).tolist()))
        if self.problem.splitter.times is not None:
            del sizes[TUNED]
        return sizes

    def data(
        self, target: Floats | Ints, classes: int, weights: Floats, plan: Plan
    ) -> TrainingData:
        problem, inputs = self.problem, self.problem.all_inputs
        return TrainingData(
            *(self.matrix, self.levels, target, classes, weights, problem.splitter, plan),
            seed=problem.options.seed % 2**30,
            supervised=(*inputs.texts.values(), *inputs.supervised.values()),
            texts=len(inputs.texts),
        )

    def gathered(self, by_block: Sequence[Floats]) -> Floats:
        """[sizes, all rows, k], from the same for each block's held-out rows.

        Repeats are averaged. A row that no fold tests has what its tuning splits gave, or NaN.
        """
        is_scored = np.isin(np.arange(len(self.matrix)), self.problem.scored)
        sums = np.zeros((len(by_block[0]), len(is_scored), by_block[0].shape[2]))
        counts = np.zeros(len(is_scored))
        for block, own in zip(self.blocks, by_block, strict=True):
            rows = block.held_out
            counted = np.isin(rows, block.test) | ~is_scored[rows]
            sums[:, rows[counted]] += own[:, counted]
            counts[rows[counted]] += 1
        return sums / np.where(counts, counts, np.nan)[:, None]


def fold_by_fold(block: Block, blend: Callable[[Ints, Bools], Floats]) -> Floats:
    """Each fold's test rows as blended for that fold. The other rows go with the first.

    `blend` gets the fold's training rows, and a mask of the held-out rows that are among them.
    """
    rows = block.held_out
    each = (blend(fold.train, np.isin(rows, fold.train)) for fold in block.folds)
    blended = next(each)
    for fold, own in zip(block.folds[1:], each, strict=True):
        tested = rows.searchsorted(fold.test)
        blended[:, tested] = own[:, tested]
    return blended


def blend_numbers(
    data: TrainingData, margins: Floats, y: Floats, rows: Ints, inner: Bools
) -> Floats:
    """[sizes, rows] from [sizes, learners, rows], with the weights that suit the inner rows."""
    known = inner & (data.weights[rows] > 0)
    members, weights = margins[TUNED][:, known, None], data.weights[rows[known]]
    return np.asarray(Blend(members, y[known], weights, None, data.drifts).best_shares() @ margins)


def predict_classes(stack: Stack, codes: Ints, classes: int) -> Floats:
    """[sizes, rows, classes]"""
    data = stack.data(codes, classes, stack.problem.row_weights, stack.plan)
    members = fit_members([(data, block) for block in stack.blocks], "models")
    return stack.gathered(fan_out(blend_classes, [(own,) for own in members], "Blending"))


def blend_classes(members: Members) -> Floats:
    data, rows, margins = members.data, members.block.held_out, members.margins

    def blend(train: Ints, inner: Bools) -> Floats:
        prior, found = data.prior(train), data.blend(margins[TUNED][:, inner], rows[inner], train)
        shares = found.best_shares().astype(np.float32)
        return np.array([probabilities(np.tensordot(shares, own, 1), prior) for own in margins])

    return fold_by_fold(members.block, blend)

"""Cross-fits a numeric target's mean, median, spread and probability of being the atom.

The atom is a value, such as zero, that is far commoner than any other, and an amount is any other
value. Amounts are learned on one or both of two scales, which each block takes from its own rows.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial

import numpy as np

from kxray.core import Floats, Ints
from kxray.core.parallel import fan_out
from kxray.models.base_models import TUNED, BlockFit, fit_base_models
from kxray.models.blend import BlockPredictions, ClassStacker, predict_block
from kxray.models.cross_validation import CrossFitted, CrossValidation
from kxray.models.plan import LIGHT
from kxray.models.scales import Scales, are_amounts, find_atom
from kxray.models.spread import SpreadStacker, fit_spread_models
from kxray.models.task import LearningTask
from kxray.models.two_scales import TwoScaleStacker
from kxray.resampling.folds import Block


@dataclass(frozen=True)
class NumberPredictions:
    """The predicted mean, median, spread and probability of the atom; NaN if not predicted."""

    means: Floats
    amount_means: Floats
    amount_medians: Floats  # strictly, the means of their normal scores, mapped back
    atom_probabilities: Floats
    spread_indexes: Floats  # predictors of the error's size, beyond what the centre predicts
    atom: float | None

    @classmethod
    def from_columns(cls, atoms: set[float | None], columns: Floats) -> "NumberPredictions":
        """The predictions, from the [rows, 5] matrix that `NumberStacker.predict` returns.

        `atoms` holds the atom that each block of folds found. If they differ, `atom` is None, and
        the amounts' means and medians are replaced by the overall means.
        """
        means, amounts, medians, at_atom, indexes = columns.T
        if len(atoms) > 1:
            return cls(means, means, means, at_atom, indexes, None)
        return cls(means, amounts, medians, at_atom, indexes, *atoms)

    def take(self, rows: Ints) -> "NumberPredictions":
        arrays = (field.name for field in fields(self) if field.name != "atom")
        return replace(self, **{name: getattr(self, name)[rows] for name in arrays})


@dataclass(frozen=True)
class NumberStacker:
    """Blends the base models' raw predictions into a numeric target's mean, median and spread.

    It has a blend for the amounts and, where they were modelled, one for the probability of the
    atom and one for the error's size. The arrays of `margins` come in that order.
    """

    amounts: TwoScaleStacker
    atom: float | None
    at_atom: ClassStacker | None
    spread: SpreadStacker | None

    def predict(self, margins: Sequence[Floats]) -> Floats:
        """The five arrays of `NumberPredictions`, as the columns of a [rows, 5] matrix."""
        count = self.amounts.scale_count
        amounts, medians = self.amounts.predict(margins[:count])
        zeros = np.zeros(len(amounts))
        at_atom = self.at_atom.predict(margins[count:])[:, 1] if self.at_atom else zeros
        indexes = self.spread.predict(margins[-1]) if self.spread else zeros
        means = amounts + at_atom * ((self.atom or 0) - amounts)
        return np.column_stack([means, amounts, medians, at_atom, indexes])

    @property
    def learner_weights(self) -> Mapping[str, float]:
        return self.amounts.learner_weights


def cross_fit_numbers(cv: CrossValidation, values: Floats) -> CrossFitted[NumberPredictions]:
    targets = [_BlockTarget.of(cv, block, values) for block in cv.blocks]
    tasks = [(task, target.block) for target in targets for task in target.tasks]
    fitted = iter(fit_base_models(tasks, "models"))
    fits = [[next(fitted) for _ in target.tasks] for target in targets]
    pairs = list(zip(targets, fits, strict=True))
    spreads = fit_spread_models([(each[0], target.tuned_centres(each)) for target, each in pairs])
    calls = [(*pair, spread, cv.sizes) for pair, spread in zip(pairs, spreads, strict=True)]
    from_columns = partial(NumberPredictions.from_columns, {target.atom for target in targets})
    return cv.gathered(fan_out(_BlockTarget.blend, calls, "Blending"), from_columns)


@dataclass(frozen=True)
class _BlockTarget:
    """The learning tasks for a numeric target, in one block of folds that are tuned together.

    `tasks` starts with the regression on the primary scale, which is the target's own or its normal
    scores. Where needed, it then has the regression on the other scale, and the classification of
    whether a row equals the atom.
    """

    block: Block
    values: Floats
    atom: float | None
    scales: Scales
    tasks: tuple[LearningTask, ...]

    @classmethod
    def of(cls, cv: CrossValidation, block: Block, values: Floats) -> "_BlockTarget":
        atom = find_atom(values[block.tuning_rows])
        weights = cv.weights * are_amounts(values, atom)
        tuning_rows = block.among(weights > 0).tuning_rows
        scales = Scales.fit(values[tuning_rows], weights[tuning_rows])
        leading, other = scales.in_order
        tasks = [replace(cv.task(leading(values)), weights=weights)]
        if scales.needs_both and cv.plan != LIGHT:
            tasks.append(replace(cv.task(other(values)), weights=weights, plan=LIGHT))
        if atom is not None:
            tasks.append(cv.task((values == atom).astype(int), classes=2))
        return cls(block, values, atom, scales, tuple(tasks))

    def tuned_centres(self, fits: Sequence[BlockFit]) -> Floats:
        """Point predictions for the block's held-out rows, from the models fitted in tuning.

        They are blended over the learners, and are on the scale of the first task's target.
        """
        margins = fits[0].margins[TUNED]
        return TwoScaleStacker.leading_centres(
            self.scales, fits[0], self.block.tuning_rows, margins
        )

    def blend(
        self, fits: Sequence[BlockFit], spread: BlockFit | None, sizes: Sequence[int]
    ) -> BlockPredictions:
        by_scale = [fitted for fitted in fits if not fitted.task.classes]
        stackers = [
            NumberStacker(
                amounts=TwoScaleStacker.fit(self.scales, by_scale, self.values, fold.train),
                atom=self.atom,
                at_atom=None if self.atom is None else ClassStacker.fit(fits[-1], fold.train),
                spread=SpreadStacker.fit(spread, fold.train) if spread else None,
            )
            for fold in self.block.folds
        ]
        return predict_block([*fits, *filter(None, [spread])], stackers, sizes)

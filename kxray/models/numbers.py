"""Held-out forecasts for a numeric target. Each block takes its scales from its own pool."""

from dataclasses import dataclass, replace

import numpy as np

from kxray.core import Bools, Floats, Ints
from kxray.core.parallel import fan_out
from kxray.models.members import TUNED, Members, fit_members
from kxray.models.plan import LIGHT
from kxray.models.scales import Scales, are_amounts, find_atom
from kxray.models.spread import spread_indexes
from kxray.models.stack import Stack, blend_classes, blend_numbers, fold_by_fold
from kxray.models.training import TrainingData
from kxray.resampling.folds import Block

_SMEARING_POINTS = 100  # see benchmarks/constants.py


@dataclass(frozen=True)
class Forecasts:
    """For every row, and NaN where there is none. An amount is any value but the atom."""

    means: Floats
    amount_means: Floats
    amount_medians: Floats  # strictly, the means of their normal scores, mapped back
    atom_chances: Floats
    spread_indexes: Floats  # what the inputs say of the error's size, beyond what the centre does
    atom: float | None


def predict_numbers(stack: Stack, values: Floats) -> list[Forecasts]:
    """A forecast for each size of training set."""
    views = [_BlockTarget.of(stack, block, values) for block in stack.blocks]
    tasks = [(data, view.block) for view in views for data in view.tasks]
    fitted = iter(fit_members(tasks, "models"))
    blends = [(view, [next(fitted) for _ in view.tasks]) for view in views]
    centres, leading = zip(*fan_out(_BlockTarget.blend, blends, "Blending"), strict=True)
    errors = [(members[0], own) for (_, members), own in zip(blends, leading, strict=True)]
    parts = zip(centres, spread_indexes(errors), strict=True)
    gathered = stack.gathered([np.concatenate(pair, axis=2) for pair in parts])
    found = [Forecasts(*columns.T, atom=views[0].atom) for columns in gathered]  # type: ignore[misc]
    if len({view.atom for view in views}) == 1:
        return found
    return [replace(f, amount_means=f.means, amount_medians=f.means, atom=None) for f in found]


@dataclass(frozen=True)
class _BlockTarget:
    """`tasks` are the leading scale, perhaps the other, and perhaps whether a row is the atom."""

    block: Block
    values: Floats
    atom: float | None
    scales: Scales
    tasks: tuple[TrainingData, ...]

    @classmethod
    def of(cls, stack: Stack, block: Block, values: Floats) -> "_BlockTarget":
        atom, everyone = find_atom(values[block.pool]), stack.problem.row_weights
        weights = everyone * are_amounts(values, atom)
        pool = block.among(weights > 0).pool
        scales = Scales.of(values[pool], weights[pool])
        leading, other = scales.in_order
        tasks = [stack.data(leading(values), 0, weights, stack.plan)]
        if scales.needs_both and stack.plan != LIGHT:
            tasks.append(stack.data(other(values), 0, weights, LIGHT))
        if atom is not None:
            tasks.append(stack.data((values == atom).astype(int), 2, everyone, stack.plan))
        return cls(block, values, atom, scales, tuple(tasks))

    def blend(self, members: list[Members]) -> tuple[Floats, Floats]:
        """The first fields of `Forecasts`, and the tuning split's centres on the leading scale."""
        scales, by_scale = self.scales, [own for own in members if not own.data.classes]
        both = _TwoScales(self, by_scale)
        centres = fold_by_fold(self.block, both.centres)
        leading, other = (s.inverse(centres[..., at]) for at, s in enumerate(scales.in_order))
        pair = (leading, other) if scales.in_order[0] is scales.standard else (other, leading)
        amounts, medians = (each.clip(*scales.limits) for each in pair)
        chances = 0 * amounts if self.atom is None else blend_classes(members[-1])[..., 1]
        means = amounts + chances * ((self.atom or 0) - amounts)
        in_tuning = np.isin(self.block.held_out, self.block.tuning.test)
        before_refits = both.leading_centres(self.block.pool, in_tuning)[TUNED]
        return np.stack([means, amounts, medians, chances], axis=2), before_refits


class _TwoScales:
    """Blends on each scale. Each scale's centre is also offered to the other's blend."""

    def __init__(self, target: _BlockTarget, members: list[Members]) -> None:
        self._rows, self._data = target.block.held_out, members[0].data
        self._scales, limits = target.scales.in_order, target.scales.limits
        self._values = [members[0].data.target, self._scales[1](target.values)]
        self._margins = [
            own.margins[..., 0].clip(*scale(limits))
            for own, scale in zip(members, self._scales, strict=False)
        ]
        knots = target.scales.normal.thinned(2 * _SMEARING_POINTS).knots
        self._knots = np.unique(np.r_[knots, limits])

    def leading_centres(self, train: Ints, inner: Bools) -> Floats:
        return self._blend(0, self._margins[0], train, inner)

    def centres(self, train: Ints, inner: Bools) -> Floats:
        first = self.leading_centres(train, inner)
        for_other = [*self._margins[1:], self._smeared(first, 0, inner)]
        if len(self._margins) > 1:
            alone = self._blend(1, self._margins[1], train, inner)
            offered = np.hstack([self._margins[0], self._smeared(alone, 1, inner)])
            first = self._blend(0, offered, train, inner)
        return np.stack([first, self._blend(1, np.hstack(for_other), train, inner)], axis=2)

    def _blend(self, scale: int, margins: Floats, train: Ints, inner: Bools) -> Floats:
        values, rows = self._values[scale], self._rows
        level = np.average(values[train], weights=self._data.weights[train])
        blended = blend_numbers(self._data, margins - level, values[rows] - level, rows, inner)
        return np.asarray(level + blended)

    def _smeared(self, centres: Floats, scale: int, inner: Bools) -> Floats:
        """The mean on the other scale, by Duan's (1983) smearing over the residuals."""
        source, onto = self._scales[scale], self._scales[1 - scale]
        known = inner & (self._data.weights[self._rows] > 0)
        errors = (self._values[scale][self._rows] - centres[TUNED])[known]
        shares = (np.arange(_SMEARING_POINTS) + 0.5) / _SMEARING_POINTS
        grid = source(self._knots)
        around = grid[:, None] + (np.quantile(errors, shares) if len(errors) else 0)
        means = np.interp(around, grid, onto(self._knots)).mean(axis=1)
        return np.asarray(np.interp(centres, grid, means)[:, None])

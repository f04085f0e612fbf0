"""A location-scale model of a number's errors, fitted to held-out predictions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from kxray.core import Bools, Floats, Ints
from kxray.models.numbers import NumberPredictions
from kxray.models.scales import Scale, Scales, Standard, are_amounts
from kxray.models.spread import ErrorSizes
from kxray.models.weights import gain_over_zero
from kxray.resampling.folds import Fold, FoldMembership

if TYPE_CHECKING:
    from kxray.information.problem import Problem


@dataclass(frozen=True)
class HeldOutRows:
    """The rows that have a held-out prediction, with their targets, weights and folds.

    If the target has a point mass (atom), such as many exact zeros, the rows at it have weight 0.
    """

    positions: Ints  # in the problem
    predicted: NumberPredictions
    values: Floats
    weights: Floats
    folds: FoldMembership

    @classmethod
    def of(cls, predicted: NumberPredictions, problem: "Problem", folds: Sequence[Fold]) -> Self:
        positions = np.flatnonzero(~np.isnan(predicted.means))
        # The rows that no fold tests are split in halves, each of which is fitted on the other.
        if len(untested := np.setdiff1d(positions, problem.scored, assume_unique=True)):
            even, odd = untested[::2], untested[1::2]
            folds = (*folds, Fold(even, odd), Fold(odd, even))
        values = problem.target.outcomes[positions].astype(float)
        weights = problem.row_weights[positions] * are_amounts(values, predicted.atom)
        membership = FoldMembership.of(folds, positions)
        return cls(positions, predicted.take(positions), values, weights, membership)

    def take(self, rows: Ints) -> "HeldOutRows":
        folds = replace(self.folds, part=self.folds.part[rows])
        predicted = self.predicted.take(rows)
        return HeldOutRows(
            self.positions[rows], predicted, self.values[rows], self.weights[rows], folds
        )


class CentreAndSpread(NamedTuple):
    centre: Floats
    spread: Floats  # the expected absolute error


@dataclass(frozen=True)
class LocationScaleModel:
    """Predicts each row's location (centre) and error size (spread), for a transformed target.

    `scale` is the transformation. The model is fitted for each fold on that fold's training rows.
    """

    scale: Scale
    level: float  # the target's mean
    # A fold uses the predicted centres only if they beat the mean by a standard error on its
    # training rows: a centre that is only noise would widen a sharp density.
    uses_centres: Bools
    by_centre: ErrorSizes
    by_index: ErrorSizes | None  # a further factor, from the spread index

    @classmethod
    def fit_each_scale(cls, rows: HeldOutRows, marginal: Floats) -> tuple[Self, ...]:
        """Two fitted models: for the standardized target, and for its normal scores.

        They come in the reverse order if the target is far from normal. Both transformations are
        estimated with the row weights `marginal`. If those are all 0, the tuple is empty.
        """
        if not (counted := marginal > 0).any():
            return ()
        scales = Scales.fit(rows.values[counted], marginal[counted])
        return tuple(cls._fit(scale, rows, marginal) for scale in scales.in_order)

    @classmethod
    def _fit(cls, scale: Scale, rows: HeldOutRows, marginal: Floats) -> Self:
        values, centres, folds = scale(rows.values), _centres(scale, rows.predicted), rows.folds
        level = float(np.average(values, weights=marginal))
        by_fold = (rows.weights * trains[folds.part] for trains in folds.trains)
        uses = np.array([gain_over_zero(centres - level, values - level, w) > 1 for w in by_fold])
        centres = np.where(uses[folds.fold], centres, level)
        # Errors are floored at a tenth of the median gap between target values. A normal density of
        # that spread has 99.99% of its mass within half a gap, so a narrower one gains nothing.
        steps = np.diff(np.unique(values))
        errors = np.maximum(np.abs(values - centres), np.median(steps) / 10 if len(steps) else 1)
        by_centre, by_index = ErrorSizes.fit(centres, errors, rows.weights, folds), None
        if (indexes := rows.predicted.spread_indexes).any():
            relative = errors / by_centre.predict(centres, folds.fold)
            by_index = ErrorSizes.fit(indexes, relative, rows.weights, folds)
        return cls(scale, level, uses, by_centre, by_index)

    def predict(self, predicted: NumberPredictions, fold_of: Ints) -> CentreAndSpread:
        centres = np.where(self.uses_centres[fold_of], _centres(self.scale, predicted), self.level)
        spreads = self.by_centre.predict(centres, fold_of)
        if self.by_index:
            spreads *= self.by_index.predict(predicted.spread_indexes, fold_of)
        return CentreAndSpread(centres, spreads)


def _centres(scale: Scale, predicted: NumberPredictions) -> Floats:
    is_own = isinstance(scale, Standard)
    return scale(predicted.amount_means if is_own else predicted.amount_medians)

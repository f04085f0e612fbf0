"""Blends predictions of a number that were learned on its own scale and on its normal scores.

Each scale's blend is mapped to the other scale by smearing, and is offered to that scale's blend.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from kxray.core import Floats, Ints
from kxray.models.base_models import TUNED, BlockFit
from kxray.models.blend import WeightedMean, summed_weights
from kxray.models.scales import Scale, Scales

_SMEARING_POINTS = 100  # quantiles of the residuals; see benchmarks/constants.py


@dataclass(frozen=True)
class Smearing:
    """Duan's (1983) estimate of the mean on one scale, from a prediction on another."""

    grid: Floats
    means: Floats

    @classmethod
    def fit(cls, source: Scale, onto: Scale, knots: Floats, residuals: Floats) -> "Smearing":
        levels = (np.arange(_SMEARING_POINTS) + 0.5) / _SMEARING_POINTS
        grid = source(knots)
        around = grid[:, None] + (np.quantile(residuals, levels) if len(residuals) else 0)
        return cls(grid, np.interp(around, grid, onto(knots)).mean(axis=1))

    def predict(self, centres: Floats) -> Floats:
        return np.asarray(np.interp(centres, self.grid, self.means))


@dataclass(frozen=True)
class TwoScaleStacker:
    """Blends predictions made on the target's original scale and on its normal scores.

    Its tuples list the primary scale first, as `Scales.in_order` does. If no models were fitted on
    the second scale, that scale is predicted by retransforming the first one's blend.
    """

    scales: Scales
    names: tuple[tuple[str, ...], ...]  # of the learners of each scale that has any
    alone: tuple[WeightedMean, ...]  # for each such scale, the blend of its own models
    smearings: tuple[Smearing, ...]  # from each such scale to the other
    final: tuple[WeightedMean, ...]  # for both scales

    @classmethod
    def fit(
        cls, scales: Scales, fits: Sequence[BlockFit], values: Floats, train: Ints
    ) -> "TwoScaleStacker":
        rows = _InnerRows(fits[0], train)
        targets = [fits[0].task.target, scales.in_order[1](values)]
        predictions = _clipped(scales, [fitted.margins[TUNED][:, rows.is_inner] for fitted in fits])
        knots = np.unique(np.r_[scales.normal.thinned(2 * _SMEARING_POINTS).knots, scales.limits])
        alone, smearings = [], []
        for number, predicted in enumerate(predictions):
            alone.append(rows.weighted_mean(predicted, targets[number]))
            residuals = targets[number][rows.inner] - alone[number].predict(predicted)
            source, onto = scales.in_order[number], scales.in_order[1 - number]
            smearings.append(Smearing.fit(source, onto, knots, residuals))
        candidates = _candidates(predictions, alone, smearings)
        first = rows.weighted_mean(candidates[0], targets[0]) if len(fits) > 1 else alone[0]
        final = first, rows.weighted_mean(candidates[1], targets[1])
        names = tuple(tuple(fitted.tuned.models) for fitted in fits)
        return cls(scales, names, tuple(alone), tuple(smearings), final)

    @staticmethod
    def leading_centres(scales: Scales, fitted: BlockFit, train: Ints, margins: Floats) -> Floats:
        """A blended prediction for each held-out row, from the models of the primary scale alone.

        The result is on that scale. The blend's weights are fitted on the held-out rows in `train`.
        """
        rows, [predictions] = _InnerRows(fitted, train), _clipped(scales, [margins])
        blend = rows.weighted_mean(predictions[:, rows.is_inner], fitted.task.target)
        return blend.predict(predictions)

    @property
    def scale_count(self) -> int:
        return len(self.alone)

    def predict(self, margins: Sequence[Floats]) -> tuple[Floats, Floats]:
        """The predicted mean and the back-transformed mean normal score, in the target's units."""
        candidates = _candidates(_clipped(self.scales, margins), self.alone, self.smearings)
        first, second = (
            scale.inverse(blend.predict(predictions)).clip(*self.scales.limits)
            for scale, blend, predictions in zip(
                self.scales.in_order, self.final, candidates, strict=True
            )
        )
        return (first, second) if self._own_scale == 0 else (second, first)

    @property
    def learner_weights(self) -> Mapping[str, float]:
        """Each learner's weight in the predicted mean.

        The weight of the other scale's blend is divided among the learners in that blend.
        """
        own, other = self._own_scale, 1 - self._own_scale
        weights, parts = self.final[own].weights, []
        if own < self.scale_count:
            parts.append(dict(zip(self.names[own], weights, strict=False)))
        if other < self.scale_count:
            smeared = weights[-1] * self.alone[other].weights
            parts.append(dict(zip(self.names[other], smeared, strict=True)))
        return summed_weights(parts)

    @property
    def _own_scale(self) -> int:
        return int(self.scales.in_order[0] is not self.scales.standard)


class _InnerRows:
    """The rows on which a fold's blend weights are fitted.

    They are the rows of `train` that have a positive weight and were held out from the tuned
    models.
    """

    def __init__(self, fitted: BlockFit, train: Ints) -> None:
        self._task, self._train, held_out = fitted.task, train, fitted.block.held_out
        self.is_inner = np.isin(held_out, train) & (fitted.task.weights[held_out] > 0)
        self.inner = held_out[self.is_inner]

    def weighted_mean(self, predictions: Floats, target: Floats | Ints) -> WeightedMean:
        weights, values = self._task.weights, target[self.inner].astype(float)
        level = float(np.average(target[self._train], weights=weights[self._train]))
        return WeightedMean.fit(predictions, values, weights[self.inner], level, self._task.drifts)


def _clipped(scales: Scales, margins: Sequence[Floats]) -> list[Floats]:
    """Each scale's [learners, rows] predictions, clipped to the plausible range."""
    pairs = zip(margins, scales.in_order, strict=False)
    return [each[..., 0].clip(*scale(scales.limits)) for each, scale in pairs]


def _candidates(
    predictions: Sequence[Floats], alone: Sequence[WeightedMean], smearings: Sequence[Smearing]
) -> list[Floats]:
    """The inputs to each scale's final blend, as [predictions, rows].

    They are the predictions of that scale's models, then the other scale's retransformed blend.
    """
    smeared = [
        smearing.predict(blend.predict(predicted))[None]
        for predicted, blend, smearing in zip(predictions, alone, smearings, strict=True)
    ]
    return [np.vstack([predictions[0], *smeared[1:]]), np.vstack([*predictions[1:], smeared[0]])]

"""Held-out means and log scores for a numeric target.

The target is learned on up to two scales. Its own suits additive noise and ordinary R²; its normal
scores suit skew and outliers. Each scale's centre is also offered to the other's blend.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from kxray.core.arrays import Floats
from kxray.engine import density
from kxray.engine.classes import predict_classes
from kxray.engine.outcome import Outcome, Setting
from kxray.engine.plan import LIGHT, SPREAD, Plan
from kxray.engine.stack import Blend

_ATOM_SHARE = 0.2  # one value with so many rows, such as zero, is predicted as a class
_FEWEST_AMOUNTS = 30
_BEYOND_CHANCE = 1.0  # standard errors by which a blend must beat a constant
_TELLING_SPREAD = 0.15  # the R² of that model, from which it gets every learner
# By the correlation of the target with its normal scores:
_ONE_SCALE_SUFFICES, _NORMAL_SCORES_LEAD = 0.94, 0.8


def predict_numbers(setting: Setting, values: Floats) -> list[Outcome]:
    distinct, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    at_atom = level == counts.argmax()
    later = at_atom[setting.problem.scored]
    stands_out = counts.max() >= max(_ATOM_SHARE * len(values), 3 * np.sort(counts)[-2:][0])
    if not (stands_out and len(distinct) > 12 and np.count_nonzero(~later) >= _FEWEST_AMOUNTS):
        return _predict_amounts(setting, values)
    # I(y; x) = I(at the atom; x) + P(elsewhere) · I(amount; x | elsewhere)
    whether = predict_classes(setting, at_atom.astype(int), 2)
    amounts = _predict_amounts(replace(setting, weights=setting.weights * ~at_atom), values)
    return [
        Outcome(
            chance.predictions[:, 1] * distinct[counts.argmax()]
            + chance.predictions[:, 0] * amount.predictions,
            chance.log_scores + amount.log_scores * ~later,
            np.hstack([amount.residuals * ~later[:, None], chance.residuals]),
        )
        for chance, amount in zip(whether, amounts, strict=True)
    ]


def _predict_amounts(setting: Setting, values: Floats) -> list[Outcome]:
    scored, weights = setting.problem.scored, setting.scored_weights
    bounded = _without_wild_values(values, setting.weights)
    mean = np.average(bounded[scored], weights=weights)
    unit = np.abs(bounded - mean).max() or 1.0  # first, so that squares cannot overflow
    unit *= np.sqrt(np.average(((bounded - mean) / unit) ** 2, weights=setting.weights)) or 1.0
    plain = (bounded - mean) / unit
    margin = 0.5 / len(values)
    normal = special.ndtri(density.rank_shares(values, setting.weights).clip(margin, 1 - margin))
    normal -= np.average(normal[scored], weights=weights)

    agreement = np.average(plain * normal, weights=setting.weights) / (
        np.sqrt(np.average(normal**2, weights=setting.weights)) or 1.0
    )
    plain_leads = agreement >= _NORMAL_SCORES_LEAD
    leading, other = (plain, normal) if plain_leads else (normal, plain)
    leading_members = setting.members(leading, 0, setting.plan, "models")
    other_members = [members[:0] for members in leading_members]
    if agreement < _ONE_SCALE_SUFFICES and not setting.light:
        other_members = setting.members(other, 0, LIGHT, "a second scale")

    centres = [
        _Scales(setting, leading[scored], other[scored]).centres(first, second)
        for first, second in zip(leading_members, other_members, strict=True)
    ]
    indexes = _spread_indexes(setting, leading[scored], centres[0][0])
    outcomes = []
    for pair, index in zip(centres, indexes, strict=True):
        forecasts = [
            density.Forecast(on, centre, _spread(on, centre, index, weights), index)
            for on, centre in zip((leading[scored], other[scored]), pair, strict=True)
        ]
        scores = density.log_scores(forecasts, weights, setting.problem.fold_numbers)
        errors = leading[scored] - pair[0]
        typical = np.average(np.abs(errors), weights=weights) + 1e-12
        means = mean + unit * pair[0 if plain_leads else 1]
        outcomes.append(Outcome(means, scores, (errors / typical).clip(-5, 5)[:, None]))
    return outcomes


def _without_wild_values(values: Floats, weights: Floats) -> Floats:
    """Bounded far outside the bulk, since no fit should bend to a few wild values."""
    counted = values[weights > 0]
    tail = max(0.002, min(3 / len(counted), 0.05))
    low, high = np.quantile(counted, [tail, 1 - tail])
    reach = 3 * (high - low) or np.ptp(counted)
    return np.asarray(values.clip(low - reach, high + reach))


@dataclass(frozen=True)
class _Scales:
    setting: Setting
    leading: Floats
    other: Floats

    def centres(self, leading_members: Floats, other_members: Floats) -> tuple[Floats, Floats]:
        first = self._blend(self.leading, leading_members)
        carried = self._carried(first, self.leading, self.other)
        second = self._blend(self.other, np.concatenate([other_members, carried]))
        if len(other_members):
            alone = self._blend(self.other, other_members)
            carried = self._carried(alone, self.other, self.leading)
            first = self._blend(self.leading, np.concatenate([leading_members, carried]))
        return first, second

    def _blend(self, values: Floats, members: Floats) -> Floats:
        blend = Blend(members.clip(values.min(), values.max()), values, self.setting.scored_weights)
        return _if_it_helps(blend, self.setting)

    def _carried(self, centre: Floats, source: Floats, onto: Floats) -> Floats:
        """The mean on another scale: Duan's smearing over the residuals, as one more member."""
        counted = self.setting.scored_weights > 0
        order = np.argsort(source[counted])
        errors = np.quantile((source - centre)[counted], (np.arange(200) + 0.5) / 200)
        grid = np.unique(np.quantile(centre, special.ndtr(np.linspace(-4, 4, 200))))
        means = np.interp(grid[:, None] + errors, source[counted][order], onto[counted][order])
        carried = np.interp(centre, grid, means.mean(axis=1)) * (len(grid) > 1)
        return np.asarray(carried[None, :, None], np.float32)


def _if_it_helps(blend: Blend, setting: Setting) -> Floats:
    """The held-out blend, or zero: a centre that is only noise would blur a sharp density."""
    blended = blend.held_out(setting.problem.fold_numbers)[:, 0].astype(float)
    gains = blend.weights * (blend.target**2 - (blend.target - blended) ** 2)
    helps = gains.sum() > _BEYOND_CHANCE * np.linalg.norm(gains)
    return blended if helps else np.zeros(len(blended))


def _spread_indexes(setting: Setting, values: Floats, centre: Floats) -> list[Floats | None]:
    """What the inputs say about the size of the error, beyond what the centre does."""
    problem, weights = setting.problem, setting.scored_weights
    # The root makes sizes about as noisy where they are large as where they are small.
    sizes = np.sqrt(np.abs(values - centre) / _spread(values, centre, None, weights)).clip(0, 3)
    sizes = (sizes - np.average(sizes, weights=weights)) / (sizes.std() + 1e-9)
    target, usable = np.zeros((2, len(problem.order)))
    target[problem.scored], usable[problem.scored] = sizes, weights

    def learned(plan: Plan) -> list[Floats]:
        by_size = replace(setting, weights=usable).members(target, 0, plan, "the spread")
        return [_if_it_helps(Blend(members, sizes, weights), setting) for members in by_size]

    indexes = learned(SPREAD)
    if np.average(indexes[0] ** 2, weights=weights) > _TELLING_SPREAD:
        indexes = learned(setting.plan)
    return [index if index.any() else None for index in indexes]


def _spread(values: Floats, centre: Floats, index: Floats | None, weights: Floats) -> Floats:
    """The mean absolute error, as a smooth function of the centre times one of the index."""
    errors = np.abs(values - centre) + 1e-6
    spread = _smooth_size(centre, errors, weights)
    return spread if index is None else spread * _smooth_size(index, errors / spread, weights)


def _smooth_size(index: Floats, sizes: Floats, weights: Floats) -> Floats:
    """Means of `sizes` in a few bands of the index, shrunk by how little they differ."""
    overall = np.average(sizes, weights=weights)
    bands = density.tail_fine_bins(index, weights, int(np.clip(weights.sum() ** 0.5 / 6, 1, 24)))
    mass = np.bincount(bands, weights) + 1e-9
    means = (np.bincount(bands, weights * sizes) + overall) / (mass + 1)
    logs = np.log(means / overall)
    chance = (len(mass) - 1) * np.average((sizes / means[bands] - 1) ** 2, weights=weights)
    trust = max(0.0, 1 - 2 * chance / (mass @ logs**2 + 1e-12))
    knots = np.bincount(bands, (weights + 1e-9) * index) / np.bincount(bands, weights + 1e-9)
    return np.asarray(overall * np.exp(trust * np.interp(index, knots, logs)))

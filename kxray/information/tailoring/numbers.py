"""Medians, quantiles and the like, from each row's forecast and the errors of other rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from scipy import special

from kxray.core import Floats
from kxray.data.outcomes import Prediction
from kxray.information.amounts import Amounts
from kxray.information.density import Forecast, Rows
from kxray.metrics.aims import Aim
from kxray.metrics.metric import Metric
from kxray.metrics.table import MetricName, row_losses
from kxray.metrics.truth import Truth
from kxray.models.aimed import AimedTrees
from kxray.models.members import TUNED
from kxray.models.plan import Tier
from kxray.models.scales import Scale
from kxray.models.stack import Stack
from kxray.stats.binning import rank_edges
from kxray.stats.normal_scores import NormalScores

# The errors' distribution is known by so many points, which crowd in its tails.
_EDGES = np.r_[0, special.ndtr(np.linspace(-3, 3, 41)), 1]
POINTS, CHANCES = (_EDGES[1:] + _EDGES[:-1]) / 2, np.diff(_EDGES)
# Judgements, which benchmarks/metrics.py checks.
_ROWS_A_BAND, _MOST_BANDS, _KNOTS = 500, 24, 256
_TREES_WORTH = 0.02  # of the loss, that trees of the metric's own must save on trial
_TREE_SHARES = (0, 0.4, 0.7, 1)
_FEW_VALUES = 200  # a target with no more is best guessed as one of them


def guessed(
    stack: Stack, by_size: dict[int, Amounts], metrics: Sequence[Metric]
) -> dict[int, dict[MetricName, Prediction]]:
    """For the scored rows, at each size of training set."""
    found: dict[int, dict[MetricName, Prediction]] = {size: {} for size in by_size}
    outcomes = {size: _Outcomes(stack, amounts, metrics) for size, amounts in by_size.items()}
    for metric in metrics:
        trees = _own_trees(stack, outcomes.get(TUNED) or outcomes[min(outcomes)], metric)
        for size, own in outcomes.items():
            best = own.best(metric, None if trees is None else trees[size])[own.amounts.is_scored]
            found[size][metric.name] = Prediction.of(stack.problem.target, best)
    return found


def _own_trees(stack: Stack, outcomes: "_Outcomes", metric: Metric) -> Floats | None:
    """They cost as much as any learner, so one block first shows whether they add anything."""
    if stack.plan.tier < Tier.QUICK or metric.aim is None:
        return None
    trees, known = AimedTrees(stack, metric.aim), outcomes.amounts.known
    rows, without = known.searchsorted(stack.blocks[0].test), outcomes.best(metric)
    tried, weights = without.copy(), outcomes.truth.sampling.shares[rows]
    tried[rows] = trees.on_trial()
    mixtures = (without + share * (tried - without) for share in _TREE_SHARES)
    losses = [weights @ outcomes.losses(metric, mixture)[rows] for mixture in mixtures]
    return trees.predictions() if min(losses) < (1 - _TREES_WORTH) * losses[0] else None


def band_edges(centres: Floats) -> Floats:
    """Between rows whose errors are taken to have one shape."""
    return rank_edges(centres, int(np.clip(len(centres) // _ROWS_A_BAND, 1, _MOST_BANDS)))


def _likely_errors(forecast: Forecast, rows: Rows) -> Floats:
    """[rows, points], in spreads: those of the fold's training rows with a like centre."""
    errors, folds = (forecast.values - forecast.centre) / forecast.spread, rows.folds
    edges = band_edges(forecast.centre[rows.weights > 0])
    band, order = edges.searchsorted(forecast.centre, "right"), np.argsort(errors)
    shapes = np.zeros((len(folds.trains), len(edges) + 1, len(POINTS)))
    for number in range(len(edges) + 1):
        own = order[band[order] == number]
        weights = rows.weights[own] * folds.trains[:, folds.part[own]]
        for fold, below in enumerate(weights.cumsum(axis=1)):
            if below[-1]:
                shapes[fold, number] = errors[own[below.searchsorted(POINTS * below[-1])]]
    return np.asarray(shapes[folds.fold, band])


@dataclass(frozen=True)
class _Outcomes:
    """What may happen in each row that has a forecast."""

    stack: Stack
    amounts: Amounts
    metrics: Sequence[Metric]

    @cached_property
    def truth(self) -> Truth:
        return self.stack.problem.whole_truth.take(self.amounts.known)

    def losses(self, metric: Metric, guesses: Floats) -> Floats:
        assert metric.row_loss
        return row_losses(metric.row_loss)(self.truth, Prediction.of(self.truth.target, guesses))

    def best(self, metric: Metric, trees: Floats | None = None) -> Floats:
        """For each fold, the mixture of guesses that loses least on its training rows."""
        aim, values, folds = metric.aim, self.truth.values, self.amounts.rows.folds
        assert aim
        options = self._guesses[aim]
        if trees is not None:
            own = trees[self.amounts.known]
            options = [each + s * (own - each) for each, s in product(options, _TREE_SHARES)]
        if aim.level is not None and len(self._levels) <= _FEW_VALUES:
            between = (self._levels[1:] + self._levels[:-1]) / 2
            options = [*options, *(self._levels[between.searchsorted(each)] for each in options)]
        options = [aim.allowed(each, values) for each in options]
        shares = self.truth.sampling.shares
        losses = [folds.in_training(0, 1, shares * self.losses(metric, o))[:, 0] for o in options]
        return np.asarray(np.choose(np.argmin(losses, 0)[folds.fold], options))

    @cached_property
    def _levels(self) -> Floats:
        return np.unique(self.truth.values)

    @cached_property
    def _guesses(self) -> dict[Aim, list[Floats]]:
        """From the errors on each scale, and halfway between the two."""
        means = self.amounts.forecasts.means[self.amounts.known]
        aims = {metric.aim for metric in self.metrics if metric.aim}
        found: dict[Aim, list[Floats]] = {aim: [means] * (aim.level is None) for aim in aims}
        for scale, forecast in self.amounts.on_scales:
            values, chances = self._possible(scale, forecast)
            for aim in aims:
                found[aim].append(aim.best_guess(values, chances))
        return {aim: [*own, np.mean(own, 0)] if own else [means] for aim, own in found.items()}

    def _possible(self, scale: Scale, forecast: Forecast) -> tuple[Floats, Floats]:
        """[rows, points]: rising values, and the chance of each."""
        forecasts, errors = self.amounts.forecasts, _likely_errors(forecast, self.amounts.rows)
        scale = scale.thinned(_KNOTS) if isinstance(scale, NormalScores) else scale
        values = scale.inverse(forecast.centre[:, None] + forecast.spread[:, None] * errors)
        values = values.clip(*self._levels[[0, -1]])
        if forecasts.atom is None:
            return values, CHANCES
        at_atom = forecasts.atom_chances[self.amounts.known, None]
        values = np.hstack([values, np.full_like(at_atom, forecasts.atom)])
        chances, order = np.hstack([CHANCES * (1 - at_atom), at_atom]), values.argsort(axis=1)
        return np.take_along_axis(values, order, 1), np.take_along_axis(chances, order, 1)

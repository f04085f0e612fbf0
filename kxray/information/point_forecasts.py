"""Point predictions for metrics other than squared error, such as medians and quantiles.

Each row gets a predictive distribution, from its centre and spread and the errors of other rows.
Several candidates follow from that, and each fold takes the one that loses least on its training
rows.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from kxray.core import Floats, Ints
from kxray.information.error_model import HeldOutRows, LocationScaleModel
from kxray.metrics.functionals import TargetFunctional
from kxray.metrics.metric import Metric
from kxray.metrics.table import MetricName, reported, row_losses
from kxray.metrics.truth import Truth
from kxray.models.base_models import TUNED
from kxray.models.cross_validation import FULL_FIT, CrossFitted, CrossValidation, Predictor
from kxray.models.inputs import ModelMatrix
from kxray.models.metric_trees import MetricTrees
from kxray.models.numbers import NumberPredictions
from kxray.models.plan import Tier
from kxray.stats.binning import rank_edges
from kxray.stats.normal_scores import NormalScores

if TYPE_CHECKING:
    from kxray.information.problem import Problem

# A distribution is represented by its quantiles at these levels, which crowd in the tails, and by
# the probability that each stands for.
_EDGES = np.r_[0, special.ndtr(np.linspace(-3, 3, 41)), 1]
QUANTILE_LEVELS, QUANTILE_MASSES = (_EDGES[1:] + _EDGES[:-1]) / 2, np.diff(_EDGES)


@dataclass(frozen=True)
class PointForecastConstants:
    """Limits for point forecasts, set by judgement and checked by benchmarks/metrics.py."""

    # A band holds rows with similar predictions, which share one error distribution.
    rows_per_band: int = 500
    most_bands: int = 24
    knots: int = 256  # of the map back from normal scores
    # The relative loss reduction that trees fitted to the metric must show in a trial fit.
    trees_gain: float = 0.02
    tree_shares: tuple[float, ...] = (0, 0.4, 0.7, 1)  # the weights of those trees that are tried
    # With at most this many distinct values, a quantile may be rounded to one of them.
    few_values: int = 200


POINT_FORECAST = PointForecastConstants()


def band_edges(centres: Floats) -> Floats:
    """Cut points that divide the predicted `centres` into quantile bins, called bands.

    A separate distribution of errors is estimated in each band.
    """
    count = np.clip(len(centres) // POINT_FORECAST.rows_per_band, 1, POINT_FORECAST.most_bands)
    return rank_edges(centres, int(count))


@dataclass(frozen=True)
class PredictiveDistribution:
    """A row's distribution: centre + spread × the errors of training rows of similar centre."""

    errors: LocationScaleModel
    edges: Floats
    quantiles: Floats  # [folds, bands, levels], in spreads

    @classmethod
    def fit(cls, model: LocationScaleModel, rows: HeldOutRows) -> "PredictiveDistribution":
        folds, (centres, spreads) = rows.folds, model.predict(rows.predicted, rows.folds.fold)
        errors = (model.scale(rows.values) - centres) / spreads
        edges = band_edges(centres[rows.weights > 0])
        bands, order = edges.searchsorted(centres, "right"), np.argsort(errors)
        quantiles = np.zeros((len(folds.trains), len(edges) + 1, len(QUANTILE_LEVELS)))
        for band in np.unique(bands):
            members = order[bands[order] == band]
            weights = rows.weights[members] * folds.trains[:, folds.part[members]]
            for fold, below in enumerate(weights.cumsum(axis=1)):
                if below[-1]:
                    positions = below.searchsorted(QUANTILE_LEVELS * below[-1])
                    quantiles[fold, band] = errors[members[positions]]
        return cls(model, edges, quantiles)

    def predict(
        self, predicted: NumberPredictions, fold_of: Ints, limits: Floats
    ) -> tuple[Floats, Floats]:
        """Each row's predictive distribution, as (ascending target values, their probabilities).

        The values are [rows, points], clipped to `limits`, and the probabilities broadcast to that
        shape. `fold_of` says which fold's error model to use for each row.
        """
        scale, (centres, spreads) = self.errors.scale, self.errors.predict(predicted, fold_of)
        scale = scale.thinned(POINT_FORECAST.knots) if isinstance(scale, NormalScores) else scale
        errors = self.quantiles[fold_of, self.edges.searchsorted(centres, "right")]
        values = scale.inverse(centres[:, None] + spreads[:, None] * errors).clip(*limits)
        if predicted.atom is None:
            return values, QUANTILE_MASSES
        at_atom = predicted.atom_probabilities[:, None]
        values = np.hstack([values, np.full_like(at_atom, predicted.atom)])
        masses = np.hstack([QUANTILE_MASSES * (1 - at_atom), at_atom])
        order = values.argsort(axis=1)
        return np.take_along_axis(values, order, 1), np.take_along_axis(masses, order, 1)


@dataclass(frozen=True)
class PointForecaster:
    """Turns predicted centres and spreads into the point prediction that suits each metric.

    It is fitted on the held-out predictions of training rows, for one size of training set.
    """

    functionals: Mapping[MetricName, TargetFunctional]
    distributions: tuple[PredictiveDistribution, ...]  # one for each scale
    training_values: Floats
    trees: Mapping[MetricName, CrossFitted[Floats]] = field(default_factory=dict)
    choices: Mapping[MetricName, Ints] = field(default_factory=dict)  # each fold's candidate
    held_out: dict[MetricName, Floats] = field(default_factory=dict)  # for all the problem's rows

    def predict(
        self, predicted: NumberPredictions, inputs: ModelMatrix
    ) -> dict[MetricName, Floats]:
        """Each metric's point predictions for new rows, by the first fold's chosen candidate."""
        from_trees = {name: trees.predict(inputs) for name, trees in self.trees.items()}
        summaries = self.summaries(predicted, np.zeros(len(inputs), int))
        forecasts = {}
        for name, functional in self.functionals.items():
            candidates = self.candidates(functional, summaries[functional], from_trees.get(name))
            forecasts[name] = candidates[self.choices[name][0]]
        return forecasts

    def summaries(
        self, predicted: NumberPredictions, fold_of: Ints
    ) -> dict[TargetFunctional, list[Floats]]:
        """For each functional, such as the median, a list of alternative estimates for every row.

        There is one from each of `distributions`, and the last is the average of the others. For a
        functional that is a mean, the list starts with the model's own predicted means.
        """
        means, limits = predicted.means, np.quantile(self.training_values, [0, 1])
        best = {
            functional: [means] * (functional.level is None)
            for functional in self.functionals.values()
        }
        for distribution in self.distributions:
            values, masses = distribution.predict(predicted, fold_of, limits)
            for functional, numbers in best.items():
                numbers.append(functional.best_predictions(values, masses))
        return {
            functional: [*each, np.mean(each, 0)] if each else [means]
            for functional, each in best.items()
        }

    def candidates(
        self, functional: TargetFunctional, summaries: list[Floats], trees: Floats | None
    ) -> list[Floats]:
        """The arrays of point predictions among which each fold chooses, for one functional.

        They are the `summaries` and, if given, their weighted averages with `trees`, the
        predictions of trees trained on the metric's own loss. For a quantile of a target with few
        values, each is also offered rounded to the nearest of those values.
        """
        numbers, values = summaries, np.unique(self.training_values)
        if trees is not None:
            mixtures = product(summaries, POINT_FORECAST.tree_shares)
            numbers = [summary + share * (trees - summary) for summary, share in mixtures]
        if functional.level is not None and len(values) <= POINT_FORECAST.few_values:
            between = (values[1:] + values[:-1]) / 2
            numbers = [*numbers, *(values[between.searchsorted(each)] for each in numbers)]
        return [functional.clip_to_domain(each, self.training_values) for each in numbers]


def fit_point_forecasters(
    problem: "Problem", cv: CrossValidation, blend: CrossFitted[NumberPredictions]
) -> dict[Predictor, PointForecaster]:
    """A fitted `PointForecaster` for each set of held-out predictions in `blend`.

    The dict is empty if the predicted mean is the best point prediction for every metric.
    """
    if not (metrics := [metric for metric in reported(problem.whole_truth) if metric.functional]):
        return {}
    train = np.unique(np.concatenate([fold.train for fold in cv.folds]))
    choosers = {
        predictor: _Chooser(problem, HeldOutRows.of(predicted, problem, cv.folds), train, metrics)
        for predictor, predicted in blend.held_out.items()
    }
    trees, values = {}, problem.target.outcomes.astype(float)
    for metric in metrics if cv.plan.tier >= Tier.QUICK else ():
        assert metric.functional
        # These trees cost as much as any learner, so they are first tried on one block.
        model = MetricTrees.of(cv, metric.functional, values, train)
        chooser = choosers[next((each for each in choosers if each.size == TUNED), FULL_FIT)]
        if chooser.would_gain(metric, cv.blocks[0].held_out, model.trial()):
            trees[metric.name] = model.cross_fit()
    return {
        predictor: chooser.forecaster(trees, predictor) for predictor, chooser in choosers.items()
    }


class _Chooser:
    """Chooses each metric's candidate forecast, using only the targets of the `train` rows."""

    def __init__(
        self, problem: "Problem", rows: HeldOutRows, train: Ints, metrics: Sequence[Metric]
    ) -> None:
        self._rows, self._metrics, self._size = rows, metrics, len(problem.order)
        self._known = np.flatnonzero(np.isin(rows.positions, train))
        self._training = known = rows.take(self._known)
        self._truth: Truth = problem.whole_truth.take(known.positions)
        models = LocationScaleModel.fit_each_scale(known, known.weights)
        self._start = PointForecaster(
            functionals={metric.name: metric.functional for metric in metrics if metric.functional},
            distributions=tuple(PredictiveDistribution.fit(model, known) for model in models),
            training_values=problem.target.outcomes[train].astype(float),
        )
        self._summaries = self._start.summaries(rows.predicted, rows.folds.fold)

    def forecaster(
        self, trees: Mapping[MetricName, CrossFitted[Floats]], predictor: Predictor
    ) -> PointForecaster:
        choices, held_out = {}, {}
        for metric in self._metrics:
            from_trees = trees[metric.name].held_out[predictor] if metric.name in trees else None
            choices[metric.name], held_out[metric.name] = self._best(metric, from_trees)
        return replace(self._start, trees=trees, choices=choices, held_out=held_out)

    def would_gain(self, metric: Metric, rows: Ints, from_trees: Floats) -> bool:
        """Whether blending in the trees' predictions of `rows` lowers the metric's loss on them.

        The loss must fall by more than the share `POINT_FORECAST.trees_gain`.
        """
        known = self._training.positions
        without = self._best(metric, None)[1]
        tried, weights = without.copy(), self._truth.sampling.shares * np.isin(known, rows)
        tried[rows] = from_trees
        mixtures = (without + share * (tried - without) for share in POINT_FORECAST.tree_shares)
        losses = [weights @ self._losses(metric, mixture[known]) for mixture in mixtures]
        return bool(min(losses) < (1 - POINT_FORECAST.trees_gain) * losses[0])

    def _best(self, metric: Metric, from_trees: Floats | None) -> tuple[Ints, Floats]:
        """Each fold's best candidate, and its predictions for all the problem's rows."""
        rows, weights = self._rows, self._truth.sampling.shares
        functional = self._start.functionals[metric.name]
        from_trees = None if from_trees is None else from_trees[rows.positions]
        candidates = self._start.candidates(functional, self._summaries[functional], from_trees)
        losses = [weights * self._losses(metric, each[self._known]) for each in candidates]
        choices = np.argmin([self._training.folds.in_training(0, 1, x)[:, 0] for x in losses], 0)
        predictions = np.full(self._size, np.nan)
        predictions[rows.positions] = np.choose(choices[rows.folds.fold], candidates)
        return choices, predictions

    def _losses(self, metric: Metric, predictions: Floats) -> Floats:
        assert metric.row_loss
        return row_losses(metric.row_loss)(self._truth, self._truth.target.prediction(predictions))

"""Forecasts of classes: the learners' probabilities, pooled with those of naive forecasts."""

from dataclasses import replace

import numpy as np

from kxray.core import Floats, Ints
from kxray.forecasting.problem import ForecastProblem, ScoresByMetric, rescaled
from kxray.information import classes
from kxray.information.fit import Fit
from kxray.metrics.table import scores
from kxray.models.cross_validation import CrossValidation

# Set by judgement: the prior sample size for the pool's weights, and the number of EM iterations.
_POOL_PRIOR_ROWS, _EM_ITERATIONS = 4, 50


class ClassForecastProblem(ForecastProblem):
    def score(self, forecasts: Floats) -> Fit:
        return classes.score(self, forecasts, self.folds)

    def autoregression_series(self) -> Floats:
        return self.history.target.as_bounded_numbers()

    def scaled(self, errors: Floats) -> Floats:
        return errors

    def _score_average(self) -> ScoresByMetric:
        return self.score(self._earlier_shares(self.history.series[self.order])).metrics

    def _score_naive(self, forecasts: Floats) -> ScoresByMetric:
        prediction = self.target.prediction(self._transition_probabilities(forecasts)[self.scored])
        return scores(self.truth, replace(prediction, decisions=forecasts[self.scored].astype(int)))

    def _fits(self, cv: CrossValidation) -> list[Fit]:
        blend, fits = classes.cross_fit(self, cv), []
        for probabilities in blend.held_out.values():
            pooled, naive_weight = self._pooled_with_naive(probabilities)
            weights = rescaled(blend.learner_weights, 1 - naive_weight) | {"naive": naive_weight}
            fits.append(replace(self.score(pooled), learner_weights=weights))
        return fits

    def _pooled_with_naive(self, learned: Floats) -> tuple[Floats, float]:
        """(class probabilities mixed with those of naive forecasts, the naive forecasts' weight).

        `learned` is the learners' probabilities as [rows, classes]. The mixture's weights are
        fitted by EM on each fold's training rows, and the weight returned is that of the last fold.
        """
        # Only the shortest season is pooled. A longer seasonal forecast equals the naive one until
        # a full cycle has passed, so earlier rows would misjudge its weight.
        naive = [self.lagged.naive, *self.lagged.seasonal_naive.values()][:2]
        members = np.array([learned, *map(self._transition_probabilities, naive)])
        prior = np.r_[1, np.full(len(naive), 1 / len(naive))] * _POOL_PRIOR_ROWS / 2
        pooled = learned.copy()
        for fold in self.folds:
            rows = fold.train[~np.isnan(learned[fold.train, 0])]
            likelihoods, counts = members[:, rows, self.target.outcomes[rows].astype(int)], prior
            for _ in range(_EM_ITERATIONS):
                counts = prior + counts * (likelihoods / (counts @ likelihoods)).sum(axis=1)
            pooled[fold.test] = np.tensordot(counts / counts.sum(), members[:, fold.test], 1)
        return pooled, float(1 - counts[0] / counts.sum())

    def _transition_probabilities(self, naive: Floats) -> Floats:
        """P(class | the class that `naive` forecasts) for each row, as [rows, classes]."""
        return self._earlier_shares(naive.astype(int))

    def _earlier_shares(self, codes: Ints) -> Floats:
        """P(class | the row's entry in `codes`) for each row, as [rows, classes].

        It is estimated from smoothed counts in the training rows of the row's fold.
        """
        count = self.target.class_count
        probabilities = np.zeros((len(codes), count))
        for fold in self.folds:
            cells = codes[fold.train] * count + self.target.outcomes[fold.train].astype(int)
            table = np.bincount(cells, minlength=(codes.max() + 1) * count).reshape(-1, count)
            table = table + (table.sum(axis=0) + 0.5) / (table.sum() + 0.5 * count)
            rows = slice(None) if fold is self.folds[0] else fold.test
            probabilities[rows] = (table / table.sum(axis=1, keepdims=True))[codes[rows]]
        return probabilities

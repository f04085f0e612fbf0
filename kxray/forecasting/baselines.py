"""The naive forecasts: each series' last value, and its value a season ago."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from kxray.core import Floats
from kxray.data.outcomes import Prediction
from kxray.forecasting.point_forecasts import point_forecasts
from kxray.metrics.null_model import null_scores
from kxray.metrics.table import MetricName, metric_named, reported, scores
from kxray.stats.sampling import Statistic

if TYPE_CHECKING:
    from kxray.forecasting.problem import ForecastProblem

Scores = dict[MetricName, Statistic]

_PRIOR_ROWS, _POOLING_STEPS = 4, 50


@dataclass(frozen=True)
class NaiveBaselines:
    naive: Scores
    by_season: dict[int, Scores]

    @classmethod
    def of(cls, problem: "ForecastProblem") -> "NaiveBaselines":
        seasonal = {n: _scored(problem, values) for n, values in problem.past.seasonal.items()}
        return cls(_scored(problem, problem.past.naive), seasonal)

    @property
    def seasonal(self) -> Scores:
        """Of the season that does best. Without any, a season is one step."""
        return _best_of(self.by_season.values() or [self.naive])

    @property
    def better(self) -> Scores:
        return _best_of([self.seasonal, self.naive])

    def season_for(self, metric: MetricName) -> int | None:
        """The season whose value is the baseline, unless the last value is."""
        best = self.better[metric]
        return next((n for n, own in self.by_season.items() if own[metric] is best), None)


def average_scores(problem: "ForecastProblem") -> Scores:
    """Of each series' mean so far, or of the classes' shares."""
    if problem.past.average is None:
        return null_scores(problem.truth, reported(problem.truth))
    return _scored(problem, problem.past.average)


def _best_of(rivals: Iterable[Scores]) -> Scores:
    first, *others = rivals
    return {
        name: max(
            (each[name] for each in (first, *others)),
            key=lambda s: metric_named(name).signed_score(s).value,
        )
        for name in first
    }


def _scored(problem: "ForecastProblem", said: Floats) -> Scores:
    truth, target = problem.truth, problem.target
    if target.class_count:
        chances = Prediction.of(target, _followers(problem, said)[problem.scored])
        return scores(truth, replace(chances, decisions=said[problem.scored].astype(int)))
    own = said[problem.scored]
    aims = {metric: metric.functional for metric in reported(truth) if metric.functional}
    tailored = {
        m.name: Prediction.of(target, aim.clip_to_domain(own, truth.values))
        for m, aim in aims.items()
    }
    # Against a high quantile, a forecast with no margin would be too easy to beat.
    tailored |= point_forecasts(
        problem, said, (m for m, aim in aims.items() if aim.level not in (None, 0.5))
    )
    return scores(truth, Prediction.of(target, own), tailored)


def pooled_with_naive(problem: "ForecastProblem", chances: Floats) -> tuple[Floats, float]:
    """The learners' probabilities, mixed with the naive ones as earlier rows suggest (by EM).

    Also the naive ones' weight in the last period.
    """
    # A long season is the last value until it has passed, which earlier rows would not foretell.
    rules = [problem.past.naive, *problem.past.seasonal.values()][:2]
    naive = (_followers(problem, said) for said in rules)
    members, pooled = np.array([chances, *naive]), chances.copy()
    priors = np.r_[1, np.full(len(members) - 1, 1 / (len(members) - 1))] * _PRIOR_ROWS / 2
    for fold in problem.folds:
        known = fold.train[~np.isnan(chances[fold.train, 0])]
        given, shares = members[:, known, problem.target.outcomes[known].astype(int)], priors
        for _ in range(_POOLING_STEPS):
            shares = priors + shares * (given / (shares @ given)).sum(axis=1)
        pooled[fold.test] = np.tensordot(shares / shares.sum(), members[:, fold.test], 1)
    return pooled, float(1 - shares[0] / shares.sum())


def _followers(problem: "ForecastProblem", said: Floats) -> Floats:
    """[rows, classes]: how often each class has followed the one that a rule names."""
    target = problem.target
    codes, count = said.astype(int), len(target.labels)
    chances = np.zeros((len(codes), count))
    for fold in problem.folds:
        cells = codes[fold.train] * count + target.outcomes[fold.train].astype(int)
        table = np.bincount(cells, minlength=count**2).reshape(count, -1)
        table = table + (table.sum(axis=0) + 0.5) / (table.sum() + 0.5 * count)
        rows = slice(None) if fold is problem.folds[0] else fold.test
        chances[rows] = (table / table.sum(axis=1, keepdims=True))[codes[rows]]
    return chances

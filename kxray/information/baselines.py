"""The naive forecasts: each series' last value, and its value a season ago."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from kxray.core import Floats
from kxray.data.outcomes import Classes, Numbers, Prediction
from kxray.information.tailoring.forecasts import guessed_ahead
from kxray.metrics.blind import blind_scores
from kxray.metrics.table import MetricName, metric_named, reported, scores
from kxray.models.problem import Problem
from kxray.series.timeline import unit_of
from kxray.stats.sampling import Statistic

Scores = dict[MetricName, Statistic]

_PRIOR_ROWS, _POOLING_STEPS = 4, 50


@dataclass(frozen=True)
class Baselines:
    naive: Scores
    by_season: dict[int, Scores]

    @classmethod
    def of(cls, problem: Problem) -> "Baselines":
        assert problem.past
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


def average_scores(problem: Problem) -> Scores:
    """Of each series' mean so far, or of the classes' shares."""
    assert problem.past
    if problem.past.average is None:
        return blind_scores(problem.truth, reported(problem.truth))
    return _scored(problem, problem.past.average)


def on_naive_errors(problem: Problem) -> tuple[Problem, Floats]:
    """A plain problem aimed at the better naive forecast's errors, each by its usual size.

    With that forecast. Information about a series is about these, since a trend is no news.
    """
    past, values, scored = problem.past, problem.target.outcomes.astype(float), problem.scored
    assert past and past.footing
    unit = unit_of(values)
    naive = min(
        (past.naive, *past.seasonal.values()),
        key=lambda said: problem.sampling.mean(((values - said)[scored] / unit) ** 2).value,
    )
    errors = Numbers(problem.target.name, past.footing.scaled(values - naive))
    return problem.left_to_learn.aiming_at(errors), naive


def _best_of(rivals: Iterable[Scores]) -> Scores:
    first, *others = rivals
    return {
        name: max(
            (each[name] for each in (first, *others)),
            key=lambda s: metric_named(name).merit(s).value,
        )
        for name in first
    }


def _scored(problem: Problem, said: Floats) -> Scores:
    truth, target = problem.truth, problem.target
    if isinstance(target, Classes):
        chances = Prediction.of(target, _followers(problem, said)[problem.scored])
        return scores(truth, replace(chances, decisions=said[problem.scored].astype(int)))
    own = said[problem.scored]
    aims = {metric: metric.aim for metric in reported(truth) if metric.aim}
    tailored = {
        m.name: Prediction.of(target, aim.allowed(own, truth.values)) for m, aim in aims.items()
    }
    # Against a high quantile, a forecast with no margin would be too easy to beat.
    tailored |= guessed_ahead(
        problem, said, (m for m, aim in aims.items() if aim.level not in (None, 0.5))
    )
    return scores(truth, Prediction.of(target, own), tailored)


def pooled_with_naive(problem: Problem, chances: Floats) -> Floats:
    """The learners' probabilities, mixed with the naive ones as earlier rows suggest (by EM)."""
    assert problem.past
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
    return pooled


def _followers(problem: Problem, said: Floats) -> Floats:
    """[rows, classes]: how often each class has followed the one that a rule names."""
    target = problem.target
    assert isinstance(target, Classes)
    codes, count = said.astype(int), len(target.labels)
    chances = np.zeros((len(codes), count))
    for fold in problem.folds:
        cells = codes[fold.train] * count + target.codes[fold.train]
        table = np.bincount(cells, minlength=count**2).reshape(count, -1)
        table = table + (table.sum(axis=0) + 0.5) / (table.sum() + 0.5 * count)
        rows = slice(None) if fold is problem.folds[0] else fold.test
        chances[rows] = (table / table.sum(axis=1, keepdims=True))[codes[rows]]
    return chances

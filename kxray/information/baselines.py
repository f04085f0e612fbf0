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
        return _best_of([self.naive, self.seasonal])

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
        name: max((each[name] for each in (first, *others)), key=lambda s: metric_named(name).merit(s).value)
        for name in first
    }


def _scored(problem: Problem, said: Floats) -> Scores:
    truth, target = problem.truth, problem.target
    if isinstance(target, Classes):
        return scores(truth, _repeated_class(problem, target, said))
    own = said[problem.scored]
    aims = {metric: metric.aim for metric in reported(truth) if metric.aim}
    tailored = {m.name: Prediction.of(target, aim.allowed(own, truth.values)) for m, aim in aims.items()}
    # Against a high quantile, a forecast with no margin would be too easy to beat.
    tailored |= guessed_ahead(problem, said, (m for m, aim in aims.items() if aim.level not in (None, 0.5)))
    return scores(truth, Prediction.of(target, own), tailored)


def _repeated_class(problem: Problem, target: Classes, said: Floats) -> Prediction:
    """Its probabilities are those with which each class has followed it in earlier rows."""
    codes, count = said.astype(int), len(target.labels)
    chances = np.zeros((len(codes), count))
    for fold in problem.folds:
        cells = codes[fold.train] * count + target.codes[fold.train]
        table = np.bincount(cells, problem.row_weights[fold.train], count**2).reshape(count, -1)
        table = table + (table.sum(axis=0) + 0.5) / (table.sum() + 0.5 * count)
        chances[fold.test] = (table / table.sum(axis=1, keepdims=True))[codes[fold.test]]
    return replace(Prediction.of(target, chances[problem.scored]), decisions=codes[problem.scored])

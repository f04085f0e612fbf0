"""A forecast column beside kxray's own forecasts, which learn from the whole history.

Few rows may have a forecast, so it is recalibrated and combined by a few weights that start from
trusting it, and that move only with the evidence of earlier steps.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
from scipy import optimize, special

from kxray.commands.suboptimality.fits import PairedFits
from kxray.commands.suboptimality.result import Unused
from kxray.commands.suboptimality.standing import Standing
from kxray.core import Bools, Floats, Options
from kxray.data.outcomes import Classes, Prediction
from kxray.data.predictions.loading import prediction_columns, read_models
from kxray.forecasting.problem import ForecastProblem
from kxray.information.fit import Fit
from kxray.information.univariate import each_alone
from kxray.series.history import History
from kxray.series.running import Term
from kxray.study.forecast import ForecastStudy

# Judgements, which benchmarks/series.py checks.
_DRAWS = 5  # that the starting weights are worth
_MOST_TRIED = 4
_SMALLEST_CHANCE, _LABEL_MARGIN = 1e-6, 2.0
_ANY = (-np.inf, np.inf)


@dataclass(frozen=True)
class ForecastFits(PairedFits):
    has_forecast: Bools  # for each of the dataset's rows. The model's entries elsewhere are filler

    @cached_property
    def problem(self) -> ForecastProblem:
        return cast(ForecastProblem, self.study.problem())

    @cached_property
    def refit(self) -> Fit:
        return self.problem.score(self._recalibrated)

    def refit_asking(self, metrics: Sequence[str]) -> Fit:
        return self.problem.with_metrics(metrics).score(self._recalibrated)

    @cached_property
    def trend(self) -> None:
        return None

    @cached_property
    def combined(self) -> Fit:
        return self._with(self.from_inputs.fit)

    def using(self, columns: Sequence[str], light: bool = False) -> Fit:
        """The series' own past is always among them."""
        return self._with(self.problem.only(columns).fit(light))

    @cached_property
    def _said(self) -> Prediction:
        return self.model.take(self.problem.order)

    @cached_property
    def _known(self) -> Bools:
        return self.has_forecast[self.problem.order]

    @cached_property
    def _recalibrated(self) -> Floats:
        """For every row. Where the model said nothing, rules stand in to show how errors fall."""
        past = self.problem.past
        if (footing := past.footing) is None:
            return self._classes([self._margins], [1])
        said = np.where(self._known, self._said.matrix[:, 0], np.nan)
        line, slots = past.history.timeline, past.history.timeline.slots[self.problem.order]
        grid = np.full(len(line.ages), np.nan)
        grid[slots] = said
        usual = line.smoothed(grid, 1)[slots]
        parts = footing.scale, usual, said - usual  # a margin, a share of the level, and of swings
        terms = [Term(footing.scaled(part), 0, _DRAWS, _ANY) for part in parts]
        return np.where(self._known, self._moved(said, terms), footing.centre)

    def _with(self, own: Fit) -> Fit:
        problem, past = self.problem, self.problem.past
        if past.footing is None:
            logs = np.full(self._margins.shape, np.nan)
            logs[problem.scored] = _logs(own.predictions.usual.per_class)
            return problem.score(self._classes([self._margins, logs], [0.5, 0.5]))
        ours = np.full(len(problem.order), np.nan)
        ours[problem.scored] = own.predictions.usual.matrix[:, 0]
        term = Term(past.footing.scaled(ours - self._recalibrated), 0.5, _DRAWS / 5)
        return problem.score(self._moved(self._recalibrated, [term]))

    def _moved(self, start: Floats, terms: list[Term]) -> Floats:
        past, weights = self.problem.past, self.problem.row_weights
        assert past and past.footing
        errors = past.footing.scaled(self.problem.target.outcomes - start)
        return start + past.footing.scale * past.fitted(terms, errors, weights)[0]

    @cached_property
    def _margins(self) -> Floats:
        """[rows, classes], like logarithms of probabilities."""
        assert isinstance(self.problem.target, Classes)
        said, classes = self._said, np.arange(len(self.problem.target.labels))
        if said.kind == "probability":
            margins = _logs(said.probabilities)[:, classes]
        elif said.kind == "label":
            margins = _LABEL_MARGIN * (said.matrix == classes)
        else:
            scores = said.ranking - said.ranking[self._known].mean()
            margins = np.outer(scores / (scores[self._known].std() or 1), classes == said.positive)
        return np.where(self._known[:, None], margins, np.nan)

    def _classes(self, members: list[Floats], priors: list[float]) -> Floats:
        """A weight for each member and an offset for each class, from each fold's training rows."""
        margins, codes = np.array(members), self.problem.target.outcomes.astype(int)
        start, known = (
            np.r_[priors, np.zeros(margins.shape[2])],
            ~np.isnan(margins).any(axis=(0, 2)),
        )

        def chances(weights: Floats, rows: Floats) -> Floats:
            logits = np.tensordot(weights[: len(rows)], rows, 1) + weights[len(rows) :]
            return np.asarray(special.softmax(logits, axis=1))

        def loss(weights: Floats, rows: Floats, happened: Floats) -> tuple[float, Floats]:
            said, away = chances(weights, rows), _DRAWS * (weights - start)
            slopes = np.r_[
                (rows * (said - happened)).sum(axis=(1, 2)), (said - happened).sum(axis=0)
            ]
            return away @ (weights - start) / 2 - (happened * _logs(said)).sum(), slopes + away

        found = np.full(margins.shape[1:], np.nan)
        for fold in self.problem.folds:
            train = fold.train[known[fold.train]]
            lessons = margins[:, train], np.eye(margins.shape[2])[codes[train]]
            best = optimize.minimize(loss, start, lessons, "L-BFGS-B", jac=True).x
            found[fold.test] = chances(best, margins[:, fold.test]).clip(_SMALLEST_CHANCE)
        return found


def forecast_fits(history: History, options: Options) -> ForecastFits:
    """Rows without a forecast stay, as history."""
    dataset, columns = history.dataset, prediction_columns(history.dataset, options)
    assert dataset.target
    has_forecast = dataset.requested[columns].notna().all(axis=1).to_numpy()
    study = ForecastStudy(history, options, has_forecast)
    rows = np.flatnonzero(has_forecast)
    (model,) = read_models(dataset.take(rows, dataset.target.take(rows)), options)
    filled = model.take((has_forecast.cumsum() - 1).clip(0))
    return ForecastFits(filled, dataset, study, None, has_forecast)


def unused_in_forecast(standing: Standing) -> tuple[Unused, ...]:
    """The target itself stands for its own past. An input counts by what it adds to that."""
    fits = standing.fits
    assert isinstance(fits, ForecastFits)
    problem, with_past = fits.problem, fits.using((), light=True)
    tried = {problem.target.name: (with_past, fits.start, standing.best_alone)}
    for name in list(each_alone(problem.residual_problem))[:_MOST_TRIED]:
        tried[name] = (
            fits.using([name], light=True),
            with_past.information,
            standing.merit(with_past),
        )
    found = (
        Unused(
            name,
            problem.sampling.interval(own.information - start).clip(0),
            standing.gain(own, score),
            (),
        )
        for name, (own, start, score) in tried.items()
    )
    sure = (each for each in found if each.metric_gain.low > 0)
    return tuple(sorted(sure, key=lambda each: -each.metric_gain.value))


def _logs(chances: Floats | None) -> Floats:
    assert chances is not None
    return np.asarray(np.log(chances.clip(_SMALLEST_CHANCE)))

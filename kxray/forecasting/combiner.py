"""Recalibrates a given forecast, and combines it with kxray's own, for an audit.

Few rows may have a forecast, so this takes only a few weights, which start from trusting it and
are updated from earlier steps. `study.combiner.Combiner` describes the methods.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import optimize, special

from kxray.core import Bools, Floats
from kxray.data.dataset import Dataset
from kxray.data.outcomes import Prediction
from kxray.forecasting.numbers import NumberForecastProblem
from kxray.forecasting.problem import ForecastProblem
from kxray.information.fit import Fit
from kxray.information.univariate import univariate_information
from kxray.series.running import Term, WeightPrior


@dataclass(frozen=True)
class ForecastCombinerConstants:
    """Priors and limits for the combiner, set by judgement and checked by benchmarks/series.py."""

    recalibration_prior_size: float = 5  # in independent observations
    combination_prior_size: float = 1
    learned_share: float = 0.5  # of kxray's forecast in the combination, before any evidence
    columns_tried: int = 4
    least_probability: float = 1e-6
    label_logit: float = 2.0  # of a class that is forecast without a probability


COMBINER = ForecastCombinerConstants()


@dataclass(frozen=True)
class ForecastCombiner(ABC):
    """Combines the user's forecast, `model`, with kxray's, to measure what the inputs add."""

    problem: ForecastProblem
    model: Prediction
    has_forecast: Bools  # elsewhere the model's entries are filler
    from_inputs: Fit

    needs_paired_scores: ClassVar[bool] = True
    lacks_training_rows: ClassVar[bool] = False

    @cached_property
    def refit(self) -> Fit:
        return self.problem.score(self._recalibrated_forecasts)

    @property
    def recalibrated(self) -> Fit:
        return self.refit

    def refit_for(self, metrics: Sequence[str]) -> Fit:
        return self.problem.with_metrics(metrics).score(self._recalibrated_forecasts)

    def combine(self, columns: Sequence[str] | None = None) -> Fit:
        """The held-out scores of the user's forecast combined with kxray's from `columns`.

        By default all inputs are used. kxray's forecast always uses the target's lags too.
        """
        fit = self.from_inputs if columns is None else self.problem.only(columns).fit()
        return self._combined_with(fit)

    def promising_columns(self) -> list[str]:
        """The names of columns that may improve the given forecast, starting with the target's.

        The target's name stands for its lags. The inputs follow, by falling univariate information.
        """
        inputs = list(univariate_information(self.problem.residual_problem))
        return [self.problem.target.name, *inputs[: COMBINER.columns_tried]]

    def interacting_columns(self) -> tuple[str, ...]:
        return ()

    def try_columns(self, columns: tuple[str, ...]) -> tuple[Fit, Fit | None]:
        """(the given forecast combined with a fit on `columns`, the fit to compare that with).

        The second is the combination with the target's lags alone. It is None if `columns` is just
        the target, since the first is then that same fit.
        """
        if columns == (self.problem.target.name,):
            return self._with_lags, None
        return self._combined_with(self.problem.only(columns).fit(light=True)), self._with_lags

    def error_problem(self) -> None:
        return None

    def segment_columns(self, dataset: Dataset) -> pd.DataFrame:
        """The columns to segment errors by: the --known inputs and the series' keys."""
        known, keys = (list(dataset.columns_by_request[key]) for key in ("known", "series"))
        return dataset.inputs.filter(known).join(dataset.requested[keys])

    def beats_ceiling_message(self) -> str:
        span = self.problem.history.clock.span(self.problem.lagged.horizon)
        return (
            f"'{self.model.name}' scores better than the estimated ceiling for these inputs. "
            f"Usually that means that it was made less than {span} ahead, or fitted on these "
            "rows. Otherwise it used inputs that are missing here, or that --known does not name."
        )

    @cached_property
    def _with_lags(self) -> Fit:
        return self._combined_with(self.problem.only(()).fit(light=True))

    @cached_property
    @abstractmethod
    def _recalibrated_forecasts(self) -> Floats: ...

    @abstractmethod
    def _combined_with(self, fit: Fit) -> Fit: ...


class NumberCombiner(ForecastCombiner):
    problem: NumberForecastProblem

    @cached_property
    def _recalibrated_forecasts(self) -> Floats:
        """The given forecasts, corrected by a regression fitted to their earlier errors.

        Its terms are a constant in the series' scale, the running mean of the series' forecasts,
        and the forecast's deviation from that mean. Rows with no given forecast get the base
        forecast, which is a combination of simple ones.
        """
        base, timeline = self.problem.base, self.problem.history.timeline
        forecasts = np.where(self.has_forecast, self.model.matrix[:, 0], np.nan)
        grid, slots = np.full(len(timeline.ages), np.nan), timeline.slots[self.problem.order]
        grid[slots] = forecasts
        level = timeline.ewma(grid, 1)[slots]
        parts = base.scale, level, forecasts - level
        prior = WeightPrior(0, COMBINER.recalibration_prior_size, (-np.inf, np.inf))
        terms = [Term(base.scaled(part), prior) for part in parts]
        return np.where(self.has_forecast, self._corrected(forecasts, terms), base.forecasts)

    def _combined_with(self, fit: Fit) -> Fit:
        learned, given = np.full(len(self.problem.order), np.nan), self._recalibrated_forecasts
        learned[self.problem.scored] = fit.predictions.usual.matrix[:, 0]
        prior = WeightPrior(COMBINER.learned_share, COMBINER.combination_prior_size)
        term = Term(self.problem.base.scaled(learned - given), prior)
        return self.problem.score(self._corrected(given, [term]))

    def _corrected(self, forecasts: Floats, terms: list[Term]) -> Floats:
        return forecasts + self.problem.base.scale * self.problem.fit_errors(forecasts, terms)[0]


class ClassCombiner(ForecastCombiner):
    @cached_property
    def _recalibrated_forecasts(self) -> Floats:
        return self._pooled([self._logits], [1])

    def _combined_with(self, fit: Fit) -> Fit:
        learned, share = np.full(self._logits.shape, np.nan), COMBINER.learned_share
        learned[self.problem.scored] = _clipped_log(fit.predictions.usual.per_class)
        return self.problem.score(self._pooled([self._logits, learned], [1 - share, share]))

    @cached_property
    def _logits(self) -> Floats:
        """The given forecasts as logits [rows, classes], with NaN for rows that have none."""
        model, known = self.model, self.has_forecast
        classes = np.arange(self.problem.target.class_count)
        if model.kind == "probability":
            logits = _clipped_log(model.probabilities)[:, classes]
        elif model.kind == "label":
            logits = COMBINER.label_logit * (model.matrix == classes)
        else:
            scores = model.ranking - model.ranking[known].mean()
            logits = np.outer(scores / (scores[known].std() or 1), classes == model.positive)
        return np.where(known[:, None], logits, np.nan)

    def _pooled(self, members: list[Floats], prior_weights: list[float]) -> Floats:
        """Class probabilities [rows, classes] from a logarithmic pool of several forecasts.

        They are the softmax of a weighted sum of the logits `members`, plus an intercept for each
        class. The weights are fitted on each fold's training rows, and shrunk to `prior_weights`.
        Rows that no fold tests are NaN.
        """
        logits, codes = np.array(members), self.problem.target.outcomes.astype(int)
        prior = np.r_[prior_weights, np.zeros(logits.shape[2])]
        is_complete = ~np.isnan(logits).any(axis=(0, 2))

        def probabilities(weights: Floats, rows: Floats) -> Floats:
            pooled = np.tensordot(weights[: len(rows)], rows, 1) + weights[len(rows) :]
            return np.asarray(special.softmax(pooled, axis=1))

        def loss(weights: Floats, rows: Floats, one_hot: Floats) -> tuple[float, Floats]:
            predicted = probabilities(weights, rows)
            errors, offsets = predicted - one_hot, weights - prior
            pull = COMBINER.recalibration_prior_size * offsets
            gradient = np.r_[(rows * errors).sum(axis=(1, 2)), errors.sum(axis=0)] + pull
            return pull @ offsets / 2 - (one_hot * _clipped_log(predicted)).sum(), gradient

        held_out = np.full(logits.shape[1:], np.nan)
        for fold in self.problem.folds:
            train = fold.train[is_complete[fold.train]]
            training = logits[:, train], np.eye(logits.shape[2])[codes[train]]
            best = optimize.minimize(loss, prior, training, "L-BFGS-B", jac=True).x
            held_out[fold.test] = probabilities(best, logits[:, fold.test])
        return held_out.clip(COMBINER.least_probability)


def _clipped_log(probabilities: Floats | None) -> Floats:
    assert probabilities is not None
    return np.asarray(np.log(probabilities.clip(COMBINER.least_probability)))

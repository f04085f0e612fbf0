"""The model and its three rivals, scored on the same rows and folds so that differences pair."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from kxray.analyses.suboptimality.result import Standing
from kxray.core.arrays import Floats, Ints
from kxray.core.estimate import Estimate
from kxray.core.vocabulary import Metric
from kxray.data.dataset import Classes, Numbers
from kxray.data.prediction import Prediction
from kxray.engine.ceiling import Assessment, assess
from kxray.engine.fitting import Fit, fit
from kxray.engine.problem import Problem
from kxray.stats import metrics
from kxray.stats.sampling import Statistic

# Probabilities are clipped this far inside 0 and 1, so that their logarithms stay in proportion.
_SMALLEST_CHANCE = 1e-6
# Of the target's spread, what a line through close predictions leaves; less is rounding error.
_CLOSE, _EXACT = 0.2, 1e-9


@dataclass(frozen=True)
class Contest:
    model: Prediction
    problem: Problem  # on the inputs
    joint: Problem  # on the inputs and the predictions; perhaps aimed at what those leave
    from_inputs: Assessment
    recalibrated: Fit  # from the predictions alone
    combined: Fit  # from both
    refitted: Statistic  # I(y; f), as a fit on the predictions shows it
    trend: Floats | None = None  # what was taken off the target of `joint`

    @classmethod
    def hold(cls, model: Prediction, problem: Problem) -> "Contest":
        joint = problem
        for name, values in _as_inputs(model, problem).items():
            joint = joint.plus(name, values)
        alone = joint.without(problem.inputs.names)
        assessed, refit = assess(problem), fit(alone, light=True)
        if assessed.scale.discrete or (trend := _close_trend(model, problem)) is None:
            # Whatever the inputs show alone, they also hold beside the predictions.
            both = max(fit(joint), assessed.fit, key=lambda found: found.information.value)
            return cls(model, problem, joint, assessed, refit, both, refit.information)
        # Beside so close a prediction, what is left is too fine for learners of the target to
        # see. Taking a function of the predictions off the target changes no gain in information.
        left = Numbers(problem.target.name, _truth(problem) - trend)
        joint = joint.aiming_at(left)
        rivals = fit(alone.aiming_at(left), light=True), fit(joint)
        refit_left, both = (_restored(found, problem, trend) for found in rivals)
        return cls(model, problem, joint, assessed, refit_left, both, refit.information, trend)

    @property
    def prediction_columns(self) -> tuple[str, ...]:
        """The names under which the predictions stand among the inputs of `joint`."""
        return self.joint.inputs.names[len(self.problem.inputs.names) :]

    @cached_property
    def rows(self) -> Ints:
        """Where the scored rows are in the dataset."""
        return self.problem.order[self.problem.scored]

    @cached_property
    def own(self) -> dict[Metric, Statistic]:
        """The scores of the predictions as they were given."""
        model, target, sampling = self.model, self.problem.target, self.problem.sampling
        if not isinstance(target, Classes):
            truth = target.values[self.problem.scored]
            return metrics.of_numbers(truth, model.matrix[self.rows, 0], sampling)
        codes, scores = target.codes[self.problem.scored], dict[Metric, Statistic]()
        if model.decisions is not None:
            scores["accuracy"] = sampling.mean(model.decisions[self.rows] == codes)
        if model.probabilities is not None:
            losses = metrics.log_losses(codes, model.probabilities[self.rows])
            scores["log_loss"] = sampling.mean(losses)
        if model.scores is not None and target.positive is not None:
            scores |= metrics.of_ranking(
                codes == target.positive, model.scores[self.rows], sampling
            )
        return scores

    @cached_property
    def information(self) -> Statistic:
        """I(y; f). Good probabilities demonstrate more of it than a refit of them does."""
        refitted, target = self.refitted, self.problem.target
        if "log_loss" not in self.own or not isinstance(target, Classes):
            return refitted
        codes, sampling = target.codes[self.problem.scored], self.problem.sampling
        entropy = sampling.mean(-np.log(np.bincount(codes, sampling.shares)[codes]))
        return max(refitted, entropy - self.own["log_loss"], key=lambda found: found.value)

    @property
    def start(self) -> Statistic:
        """What the predictions hold about the target of `joint`. Its fits gain from here."""
        return self.information if self.trend is None else self.recalibrated.information

    @property
    def shown(self) -> Statistic:
        """The suboptimality that held-out rows demonstrate."""
        return self.combined.information - self.start

    def best_alone(self, metric: Metric) -> Statistic:
        """The best score that the predictions gave without the inputs, signed so more is better."""
        scores = (self.recalibrated.metrics, self.own)
        return max((merit(s, metric) for s in scores if metric in s), key=lambda s: s.value)

    def gain(self, found: Fit, metric: Metric) -> Estimate:
        """What a fit of some columns of `joint` scores beyond the predictions alone."""
        if self.trend is not None:
            found = _restored(found, self.problem, self.trend)
        return self._gain(merit(found.metrics, metric) - self.best_alone(metric))

    def _gain(self, difference: Statistic) -> Estimate:
        """The model can be kept, so a rival that does worse shows no gain, and not a loss."""
        shown = self.problem.sampling.interval(difference)
        return Estimate(shown.value, shown.low, shown.high - min(shown.value, 0)).clip(0)

    def standing(self, metric: Metric) -> Standing:
        bounds = self.from_inputs.metrics[metric]
        if (given := self.own.get(metric)) is None:
            return Standing(None, bounds.reached, bounds.ceiling, None, None, None)
        own, recalibrated = merit(self.own, metric), merit(self.recalibrated.metrics, metric)
        return Standing(
            model=metrics.interval(metric, given, self.problem.sampling),
            reached=bounds.reached,
            ceiling=bounds.ceiling,
            headroom=self.headroom(metric, own),
            # Refitting breaks ties at random, which by itself raises average precision.
            recalibration_gain=(
                None if metric == "average_precision" else self._gain(recalibrated - own)
            ),
            columns_gain=self.columns_gain(metric),
        )

    def columns_gain(self, metric: Metric) -> Estimate:
        return self._gain(merit(self.combined.metrics, metric) - self.best_alone(metric))

    def headroom(self, metric: Metric, start: Statistic) -> Estimate:
        """From a signed score to the ceiling: the paired gap, and what more rows promise."""
        sampling, bounds = self.problem.sampling, self.from_inputs.metrics[metric]
        gap = sampling.interval(merit(self.from_inputs.fit.metrics, metric) - start)
        reached, ceiling = signed(bounds.reached, metric), signed(bounds.ceiling, metric)
        likely, most = ceiling.value - reached.value, max(ceiling.high - reached.high, 0)
        return Estimate(gap.value + likely, gap.low, gap.high + max(most, likely))

    def excess_losses(self, metric: Metric) -> Floats:
        """How much worse the model does than `combined` on each scored row."""
        model, target, scored = self.model, self.problem.target, self.problem.scored
        better = self.combined.predictions
        if not isinstance(target, Classes):
            truth = target.values[scored]
            return np.asarray((truth - model.matrix[self.rows, 0]) ** 2 - (truth - better) ** 2)
        codes = target.codes[scored]
        if metric == "accuracy" and model.decisions is not None:
            return np.asarray(
                1.0 * (better.argmax(axis=1) == codes) - (model.decisions[self.rows] == codes)
            )
        given = model.probabilities
        chances = self.recalibrated.predictions if given is None else given[self.rows]
        return metrics.log_losses(codes, chances) - metrics.log_losses(codes, better)


def merit(scores: dict[Metric, Statistic], metric: Metric) -> Statistic:
    """A score signed so that more is better."""
    return -scores[metric] if metric in metrics.LOSSES else scores[metric]


def signed(score: Estimate, metric: Metric) -> Estimate:
    return score.map(lambda loss: -loss) if metric in metrics.LOSSES else score


def _truth(problem: Problem) -> Floats:
    assert isinstance(problem.target, Numbers)
    return problem.target.values


def _close_trend(model: Prediction, problem: Problem) -> Floats | None:
    """A numeric target's straight line in the predictions, if that leaves very little."""
    said, truth = model.matrix[problem.order, 0], _truth(problem)
    if np.ptp(said) == 0:
        return None
    line: Floats = np.polynomial.Polynomial.fit(said, truth, 1)(said)
    # Medians, since a few huge values that are predicted well make any line look close.
    left, spread = (np.median(np.abs(v - np.median(v))) for v in (truth - line, truth))
    return line if _EXACT * spread < left < _CLOSE * spread else None


def _restored(found: Fit, problem: Problem, trend: Floats) -> Fit:
    """A fit of what the trend leaves, with its means and scores back on the target's scale."""
    means = found.predictions + trend[problem.scored]
    scores = metrics.of_numbers(_truth(problem)[problem.scored], means, problem.sampling)
    return replace(found, predictions=means, metrics=scores)


def _as_inputs(model: Prediction, problem: Problem) -> dict[str, Floats | pd.Categorical]:
    """All that the model said, in the engine's order and on the scale that learners use best."""
    said = model.matrix[problem.order]
    if model.kind == "label":
        return {model.columns[0]: pd.Categorical(said[:, 0].astype(int))}
    if model.kind == "probability":
        chances = said.clip(_SMALLEST_CHANCE, 1 - _SMALLEST_CHANCE)
        said = special.logit(chances) if said.shape[1] == 1 else np.log(chances)
    return dict(zip(model.columns, said.T, strict=False))

"""The model and three fits beside it, on the same rows and folds, so that differences pair."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from kxray.analyses.suboptimality.result import ModelScore
from kxray.core import Estimate, Floats, Ints
from kxray.data.outcomes import Classes, Numbers, Prediction
from kxray.information.ceiling import Assessment, assess
from kxray.information.fitting import Fit, fit
from kxray.metrics.table import METRICS, ROW_LOSSES, MetricName, scores
from kxray.models.problem import Problem
from kxray.stats.sampling import Statistic

# Probabilities are clipped this far inside 0 and 1, so that their logarithms stay in proportion.
_SMALLEST_CHANCE = 1e-6
# Of the target's spread, what a line through close predictions leaves; less is rounding error.
_CLOSE, _EXACT = 0.2, 1e-9


@dataclass(frozen=True)
class PairedFits:
    model: Prediction
    problem: Problem  # on the inputs
    joint: Problem  # on the inputs and the predictions; perhaps aimed at what those leave
    from_inputs: Assessment
    recalibrated: Fit  # from the predictions alone
    combined: Fit  # from both
    refitted: Statistic  # I(y; f), as a fit on the predictions shows it
    trend: Floats | None = None  # what was taken off the target of `joint`

    @classmethod
    def of(cls, model: Prediction, problem: Problem) -> "PairedFits":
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
        pair = fit(alone.aiming_at(left), light=True), fit(joint)
        refit_left, both = (_restored(found, problem, trend) for found in pair)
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
    def given(self) -> Prediction:
        return self.model.take(self.rows)

    @cached_property
    def own(self) -> dict[MetricName, Statistic]:
        """The scores of the predictions as they were given."""
        found = scores(self.problem.truth, self.given)
        # Hard labels have no ranking that recalibrating could improve.
        has_scores = self.model.scores is not None
        return {n: s for n, s in found.items() if has_scores or METRICS[n].needs != "ranking"}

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

    def best_alone(self, metric: MetricName) -> Statistic:
        """The best score that the predictions gave without the inputs, signed so more is better."""
        both = (self.recalibrated.metrics, self.own)
        return max((merit(s, metric) for s in both if metric in s), key=lambda s: s.value)

    def gain(self, found: Fit, metric: MetricName) -> Estimate:
        """What a fit of some columns of `joint` scores beyond the predictions alone."""
        if self.trend is not None:
            found = _restored(found, self.problem, self.trend)
        return self._gain(merit(found.metrics, metric) - self.best_alone(metric))

    def _gain(self, difference: Statistic) -> Estimate:
        """The model can be kept, so a fit that does worse shows no gain, and not a loss."""
        shown = self.problem.sampling.interval(difference)
        return Estimate(shown.value, shown.low, shown.high - min(shown.value, 0)).clip(0)

    def score(self, metric: MetricName) -> ModelScore:
        bounds = self.from_inputs.metrics[metric]
        if (given := self.own.get(metric)) is None:
            return ModelScore(None, bounds.reached, bounds.ceiling, None, None, None)
        own, recalibrated = merit(self.own, metric), merit(self.recalibrated.metrics, metric)
        # Refitting breaks ties at random, which by itself raises average precision.
        gain = None if metric == "average_precision" else self._gain(recalibrated - own)
        return ModelScore(
            model=METRICS[metric].interval(given, self.problem.truth),
            reached=bounds.reached,
            ceiling=bounds.ceiling,
            headroom=self.headroom(metric, own),
            recalibration_gain=gain,
            columns_gain=self.columns_gain(metric),
        )

    def columns_gain(self, metric: MetricName) -> Estimate:
        return self._gain(merit(self.combined.metrics, metric) - self.best_alone(metric))

    def headroom(self, metric: MetricName, start: Statistic) -> Estimate:
        """From a signed score to the ceiling: the paired gap, and what more rows promise."""
        sampling, bounds = self.problem.sampling, self.from_inputs.metrics[metric]
        gap = sampling.interval(merit(self.from_inputs.fit.metrics, metric) - start)
        reached, ceiling = map(METRICS[metric].signed, (bounds.reached, bounds.ceiling))
        likely, most = ceiling.value - reached.value, max(ceiling.high - reached.high, 0)
        return Estimate(gap.value + likely, gap.low, gap.high + max(most, likely))

    def excess_losses(self, metric: MetricName) -> Floats:
        """How much worse the model does than `combined` on each scored row."""
        given, truth = self.given, self.problem.truth
        losses = ROW_LOSSES[METRICS[metric].row_loss or "log"]
        if given.kind == "score":  # it has no loss until it is made a probability
            given, losses = self.recalibrated.prediction, ROW_LOSSES["log"]
        return losses(truth, given) - losses(truth, self.combined.prediction)


def merit(found: dict[MetricName, Statistic], metric: MetricName) -> Statistic:
    return METRICS[metric].merit(found[metric])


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
    means = Prediction.of(problem.target, found.prediction.matrix[:, 0] + trend[problem.scored])
    return replace(found, prediction=means, metrics=scores(problem.truth, means))


def _as_inputs(model: Prediction, problem: Problem) -> dict[str, Floats | pd.Categorical]:
    """All that the model said, in the problem's order and on the scale that learners use best."""
    said = model.matrix[problem.order]
    if model.kind == "label":
        return {model.columns[0]: pd.Categorical(said[:, 0].astype(int))}
    if model.kind == "probability":
        chances = said.clip(_SMALLEST_CHANCE, 1 - _SMALLEST_CHANCE)
        said = special.logit(chances) if said.shape[1] == 1 else np.log(chances)
    return dict(zip(model.columns, said.T, strict=False))

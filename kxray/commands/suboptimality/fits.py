"""The model and three fits beside it, on the same rows and folds, so that differences pair."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from kxray.core import Floats, Ints
from kxray.data.dataset import Dataset
from kxray.data.outcomes import Classes, Numbers, Prediction
from kxray.information.ceiling import Assessment, assess
from kxray.information.fit import Fit, Predictions
from kxray.information.problem import Problem
from kxray.metrics.table import MetricName, metric_named, scores
from kxray.stats.sampling import Statistic
from kxray.study.study import Study
from kxray.study.training_table import GivenTrainingTable

# Probabilities are clipped this far inside 0 and 1, so that their logarithms stay in proportion.
_SMALLEST_CHANCE = 1e-6
# Of the target's spread, what a line through close predictions leaves; less is rounding error.
_CLOSE, _EXACT = 0.2, 1e-9


@dataclass(frozen=True)
class PairedFits:
    model: Prediction
    dataset: Dataset  # as it was read with the predictions
    study: Study
    training: GivenTrainingTable | None

    @cached_property
    def problem(self) -> Problem:
        """On the inputs."""
        return self.study.problem()

    @cached_property
    def taught(self) -> Problem | None:
        """The same, learning from the model's own training rows."""
        return self.training.problem(self.problem) if self.training else None

    @cached_property
    def from_inputs(self) -> Assessment:
        return assess(self.taught) if self.taught else self.study.assess()

    @cached_property
    def refit(self) -> Fit:
        """Of the target, from the predictions alone."""
        return self.alone.fit(light=True)

    def refit_asking(self, metrics: Sequence[str]) -> Fit:
        return self.alone.with_metrics(metrics).fit(light=True)

    @cached_property
    def recalibrated(self) -> Fit:
        """Of the target of `joint`, from the predictions alone."""
        if self.trend is None:
            return self.refit
        return self.restored(self.joint.only(self.prediction_columns).fit(light=True))

    @cached_property
    def combined(self) -> Fit:
        """From the inputs and the predictions."""
        return self._with_predictions(self.problem.inputs.names, self.from_inputs.fit)

    def using(self, columns: Sequence[str]) -> Fit:
        """As `combined`, with only these inputs."""
        return self._with_predictions(
            columns, self.taught.only(columns).fit() if self.taught else None
        )

    def _with_predictions(self, columns: Sequence[str], without: Fit | None) -> Fit:
        joint = self.joint.only([*columns, *self.prediction_columns])
        if self.taught and without:
            # The training rows have no predictions, so they count through what they taught.
            for number, values in enumerate(_on_learners_scale(without.predictions.usual).T):
                column = np.full(len(joint.order), np.nan)
                column[joint.scored] = values
                joint = joint.plus(
                    f"\0{number}", column - (0 if self.trend is None else self.trend)
                )
        both = self.restored(joint.fit())
        if self.trend is not None or without is None:
            return both
        # Whatever the inputs show alone, they also hold beside the predictions.
        return max(both, without, key=lambda found: found.information.value)

    @cached_property
    def trend(self) -> Floats | None:
        """What is taken off the target of `joint`.

        Beside a very close prediction, what is left is too fine for learners of the target to
        see. Taking a function of the predictions off the target changes no gain in information.
        """
        target = self.problem.target
        if self.from_inputs.scale.discrete or not isinstance(target, Numbers):
            return None
        return _close_trend(self.model.matrix[self.problem.order, 0], target.values)

    @cached_property
    def alone(self) -> Problem:
        """On the predictions."""
        alone, said = self.problem.only(()), self.model.take(self.problem.order)
        if said.kind == "label":
            return alone.plus(said.columns[0], pd.Categorical(said.matrix[:, 0].astype(int)))
        for name, values in zip(said.columns, _on_learners_scale(said).T, strict=False):
            alone = alone.plus(name, values)
        return alone

    @cached_property
    def joint(self) -> Problem:
        """On the inputs and the predictions; perhaps aimed at what those leave."""
        joint = self.problem.with_inputs(self.problem.inputs.joined(self.alone.inputs))
        if self.trend is None:
            return joint
        asked = map(metric_named, joint.metrics)
        joint = joint.with_metrics(
            m.name for m in asked if m.functional and m.functional.is_shift_equivariant
        )
        return joint.with_target(Numbers(joint.target.name, joint.target.outcomes - self.trend))

    def restored(self, found: Fit) -> Fit:
        """A fit of `joint`, with its predictions and scores on the target's own scale."""
        if self.trend is None:
            return found
        truth, trend = self.problem.truth, self.trend[self.problem.scored]
        tailored = {
            name: Prediction.of(
                truth.target, aim.clip_to_domain(said.matrix[:, 0] + trend, truth.values)
            )
            for name in truth.requested_metrics
            if (aim := metric_named(name).functional)
            and (said := found.predictions.for_metric(name))
        }
        means = Prediction.of(truth.target, found.predictions.usual.matrix[:, 0] + trend)
        metrics = scores(truth, means, tailored)
        return replace(found, metrics=metrics, predictions=Predictions(means, tailored))

    @property
    def prediction_columns(self) -> tuple[str, ...]:
        """The names under which the predictions stand among the inputs of `joint`."""
        return self.alone.inputs.names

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
        truth = self.problem.truth
        # Hard labels have no ranking that recalibrating could improve.
        return {
            name: score
            for name, score in scores(truth, self.given).items()
            if self.model.kind != "label"
            or metric_named(name).needs != "ranking"
            or name in truth.requested_metrics
        }

    @cached_property
    def information(self) -> Statistic:
        """I(y; f). Good probabilities demonstrate more of it than a refit of them does."""
        refitted, target = self.refit.information, self.problem.target
        if "log_loss" not in self.own or not isinstance(target, Classes):
            return refitted
        codes, sampling = target.codes[self.problem.scored], self.problem.sampling
        shares = self.problem.truth.period_class_shares[np.arange(len(codes)), codes]
        entropy = sampling.mean(-np.log(shares))
        return max(refitted, entropy - self.own["log_loss"], key=lambda found: found.value)

    @property
    def start(self) -> Statistic:
        """What the predictions hold about the target of `joint`. Its fits gain from here."""
        return self.information if self.trend is None else self.recalibrated.information

    @property
    def shown(self) -> Statistic:
        """The suboptimality that held-out rows demonstrate."""
        return self.combined.information - self.start


def _close_trend(said: Floats, truth: Floats) -> Floats | None:
    """The target's straight line in the predictions, if that leaves very little."""
    if np.ptp(said) == 0:
        return None
    line: Floats = np.polynomial.Polynomial.fit(said, truth, 1)(said)
    # Medians, since a few huge values that are predicted well make any line look close.
    left, spread = (np.median(np.abs(v - np.median(v))) for v in (truth - line, truth))
    return line if _EXACT * spread < left < _CLOSE * spread else None


def _on_learners_scale(model: Prediction) -> Floats:
    """[rows, k]: all that the model said, on the scale that learners use best."""
    if model.kind != "probability":
        return model.matrix
    chances = model.matrix.clip(_SMALLEST_CHANCE, 1 - _SMALLEST_CHANCE)
    return np.asarray(special.logit(chances) if chances.shape[1] == 1 else np.log(chances))

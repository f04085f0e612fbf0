"""Fits and scores a target of classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from kxray.core import Floats, Ints
from kxray.data.outcomes import Prediction, Target
from kxray.information.fit import Fit, FittedModel, LogScores, Predictions
from kxray.metrics.confusion import DecisionRule, RuleFinder
from kxray.metrics.table import MetricName, reported
from kxray.metrics.truth import Truth
from kxray.models.cross_validation import FULL_FIT, CrossFitted, CrossValidation, cross_fit_classes
from kxray.models.inputs import ModelMatrix
from kxray.resampling.folds import Fold, FoldMembership

if TYPE_CHECKING:
    from kxray.information.problem import Problem

# A decision rule is fitted on at most this many rows × classes, or this many rows if that is more.
_CELLS_FOR_A_RULE, _ROWS_FOR_A_RULE = 200_000, 5000


@dataclass(frozen=True)
class DecisionRules:
    """The rules that turn probabilities into classes, by metric and then by fold."""

    target: Target
    rules: Mapping[MetricName, Sequence[DecisionRule | None]]  # None means the likeliest class

    @classmethod
    def fit(
        cls, problem: "Problem", probabilities: Floats, folds: Sequence[Fold]
    ) -> "DecisionRules":
        """Each fold's rules, chosen on the held-out probabilities of its training rows.

        `probabilities` is [rows, classes] for all the problem's rows, with NaN where there is none.
        """
        truth = problem.whole_truth
        most = max(_CELLS_FOR_A_RULE // probabilities.shape[1], _ROWS_FOR_A_RULE)

        def rule_for(find_rule: RuleFinder, fold: Fold) -> DecisionRule | None:
            known = fold.train[~np.isnan(probabilities[fold.train, 0])][:most]
            return find_rule(truth.take(known), probabilities[known]) if len(known) else None

        finders = {metric.name: metric.rule for metric in reported(truth) if metric.rule}
        rules = {name: [rule_for(finder, f) for f in folds] for name, finder in finders.items()}
        return cls(problem.target, rules)

    def predict(self, probabilities: Floats, fold_of: Ints) -> Predictions:
        usual = self.target.prediction(probabilities)
        by_metric = {name: _decided(usual, rules, fold_of) for name, rules in self.rules.items()}
        return Predictions(usual, by_metric)


@dataclass(frozen=True)
class ClassModel:
    blend: CrossFitted[Floats]
    rules: DecisionRules

    def predict(self, inputs: ModelMatrix) -> Predictions:
        return self.rules.predict(self.blend.predict(inputs), np.zeros(len(inputs), int))

    def of_last_fold(self) -> "ClassModel":
        return replace(self, blend=self.blend.of_last_fold())


def fit_model(problem: "Problem", cv: CrossValidation) -> FittedModel:
    blend = cross_fit(problem, cv)
    return ClassModel(blend, DecisionRules.fit(problem, blend.held_out[FULL_FIT], cv.folds))


def fit_and_score(problem: "Problem", cv: CrossValidation) -> list[Fit]:
    blend, fits = cross_fit(problem, cv), []
    for predictor, probabilities in blend.held_out.items():
        rules = DecisionRules.fit(problem, probabilities, cv.folds)
        fit = score(problem, probabilities, cv.folds, rules)
        model = ClassModel(blend, rules) if predictor == FULL_FIT else None
        fits.append(replace(fit, learner_weights=blend.learner_weights, model=model))
    return fits


def cross_fit(problem: "Problem", cv: CrossValidation) -> CrossFitted[Floats]:
    return cross_fit_classes(cv, problem.target.outcomes.astype(int), problem.target.class_count)


def score(
    problem: "Problem",
    probabilities: Floats,
    folds: Sequence[Fold],
    rules: DecisionRules | None = None,
) -> Fit:
    """The held-out metrics and mutual information with the target, from class probabilities.

    `probabilities` is [all rows, classes], and only the rows of `problem.scored` count. `rules`
    turn probabilities into decisions for each metric, and are fitted here if not given.
    """
    truth, scored = problem.truth, probabilities[problem.scored]
    rules = rules or DecisionRules.fit(problem, probabilities, folds)
    predictions = rules.predict(scored, FoldMembership.of(folds, problem.scored).fold)
    return Fit.scoring(truth, predictions, log_scores(scored, truth))


def log_scores(probabilities: Floats, truth: Truth) -> LogScores:
    """Each row's log p(y | x) − log p(y), where p(y) is its class's share of the scored rows.

    With periods, p(y) is the mean probability that the model gives the class in the row's period.
    Neither a drifting base rate nor the model's lag behind it then counts as information.
    """
    codes, marginal = truth.codes, truth.class_shares[truth.codes]
    if truth.periods is not None:
        for members, period in truth.each_period():
            marginal[members] = (period.sampling.shares @ probabilities[members])[period.codes]
    scores = np.log(probabilities[np.arange(len(codes)), codes] / marginal)
    return LogScores(scores, _residuals(codes, probabilities))


def null_residuals(truth: Truth) -> Floats:
    return _residuals(truth.codes, truth.period_class_shares)


def _residuals(codes: Ints, probabilities: Floats) -> Floats:
    """The residuals [rows, classes]: 0 or 1, less the probability. Two classes give one column."""
    classes = probabilities.shape[-1]
    return np.asarray((codes[:, None] == np.arange(classes)) - probabilities)[
        :, int(classes == 2) :
    ]


def _decided(usual: Prediction, rules: Sequence[DecisionRule | None], fold_of: Ints) -> Prediction:
    """A copy of `usual` whose classes are chosen by each fold's rule from its probabilities.

    `fold_of` gives each row's index in `rules`, and a rule of None changes nothing. For two
    classes, the copy's `threshold` is the mean of the rules' thresholds.
    """
    assert usual.per_class is not None and usual.decisions is not None
    decisions, thresholds = usual.decisions.copy(), []
    for number, rule in enumerate(rules):
        if rule:
            decisions[fold_of == number] = rule(usual.per_class[fold_of == number])
            thresholds += [] if usual.positive is None else [rule.threshold(usual.positive)]
    threshold = float(np.mean(thresholds)) if thresholds else None
    return replace(usual, decisions=decisions, threshold=threshold)

"""Estimates the rate of wrong labels from held-out predictions, and the scores without them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from kxray.core import Estimate, Floats, Ints
from kxray.data.outcomes import Classes, Prediction, Target
from kxray.information.fit import Predictions
from kxray.label_noise import contamination, flips
from kxray.label_noise.posterior import NOISE, NoiseModel, NoisePosterior
from kxray.metrics.table import MetricName, intervals, metric_named, scores
from kxray.metrics.truth import Truth
from kxray.stats.normal_scores import NormalScores, rank_shares
from kxray.stats.sampling import Statistic


@dataclass(frozen=True)
class EstimateConstants:
    """Constants set by judgement."""

    # With fewer independent rows, or a lower AUC, any list of suspects would be guesses.
    fewest_rows: int = 100
    least_auc: float = 0.6
    least_auc_bound: float = 0.55  # for the lower end of its interval
    fewest_class_rows: int = 10  # a rarer class, such as a misspelling, is left out of that AUC
    least_probability: float = 1e-6
    imputations: int = 20
    most_imputed_rows: int = 20_000


ESTIMATE = EstimateConstants()
_CELLS_PER_CHUNK = 2_000_000
FLAGGED_DOUBT = 0.5  # above this, a label is more likely wrong than right


@dataclass(frozen=True)
class LabelNoise:
    """A fitted model of label noise: the rate of wrong labels, and which rows are likely wrong.

    `rows` is the number of rows that it describes: first those of `truth`, and then any that were
    passed to `fit` as `others`.
    """

    truth: Truth
    posterior: NoisePosterior
    rows: int
    mean_log_likelihood: float  # of the given labels, under the likeliest noise model

    @classmethod
    def fit(
        cls,
        truth: Truth,
        prediction: Prediction,
        others: Sequence[tuple[Target, Prediction]] = (),
    ) -> "LabelNoise":
        """The noise model fitted to the labels in `truth` and their held-out `prediction`.

        The rows must be in random order, since only the first ones of a large table are used for
        fitting. `others` has the labels and predictions of further rows, which also get a
        probability of being wrong but do not affect the estimated rate.
        """
        parts = [(truth.target, prediction), *others]
        outcomes = np.concatenate([target.outcomes for target, _ in parts])
        predicted = np.vstack([_margins(each, target) for target, each in parts])
        classes = truth.target.class_count
        count = max(NOISE.most_cells // max(classes, 10), NOISE.fewest_fitted_rows)
        fitted = np.arange(truth.sampling.rows)[:count]
        sampling = truth.sampling.take(fitted)
        size = sampling.effective_rows(_surprises(truth.target.take(fitted), predicted[fitted]))
        weights = sampling.shares * min(size, NOISE.most_effective_rows)
        if classes:
            profiles = flips.profiles(outcomes.astype(np.int64), predicted, fitted, weights)
        else:
            profiles = contamination.profiles(outcomes.astype(float), predicted, fitted, weights)
        posterior = NoisePosterior.of(profiles, weights.sum(), sampling.confidence)
        mean = posterior.likeliest.log_likelihood / weights.sum()
        return cls(truth, posterior, len(outcomes), mean)

    @property
    def rate(self) -> Estimate:
        return self.posterior.rate

    @cached_property
    def doubts(self) -> Floats:
        """Each row's probability that its label is wrong."""
        return np.concatenate([self.posterior.doubts(rows) for rows in self._chunks()])

    def suggestions(self) -> Floats:
        """A suggested label for each row: a class code or, for a numeric target, a typical value.

        A row keeps its class if that is the predicted class and is at most 50% likely to be wrong.
        Otherwise it gets the likeliest other class. A numeric suggestion is the median given the
        row's prediction, or a common value such as zero if that is over 50% likely.
        """
        model = self.posterior.likeliest
        return np.concatenate(
            [model.suggestions(rows, self.doubts[rows] > FLAGGED_DOUBT) for rows in self._chunks()],
            dtype=float,
        )

    def corrected_scores(self, predictions: Predictions) -> dict[MetricName, Estimate]:
        """Each metric's estimated value for `predictions` if all labels in `truth` were correct.

        The correct labels are imputed several times from the posterior, and the scores are
        averaged. Each interval combines the sampling error with the variance between imputations
        (Rubin's rules). It is then widened, if necessary, to include the score at the highest
        credible rate of wrong labels.
        """
        rng, posterior = np.random.default_rng(0), self.posterior
        rows = np.arange(self.truth.sampling.rows)[: ESTIMATE.most_imputed_rows]
        truth, usual = self.truth.take(rows), predictions.usual.take(rows)
        tailored = {name: each.take(rows) for name, each in predictions.by_metric.items()}

        def imputed_scores(model: NoiseModel) -> dict[MetricName, Statistic]:
            is_wrong = rng.random(len(rows)) < model.doubts(rows)
            outcomes = truth.target.outcomes.copy()
            outcomes[is_wrong] = model.replacements(rows[is_wrong], rng)
            corrected = replace(truth, target=truth.target.with_outcomes(outcomes))
            return scores(corrected, usual, tailored)

        quantiles = (np.arange(ESTIMATE.imputations) + 0.5) / ESTIMATE.imputations
        chosen = posterior.weights.cumsum().searchsorted(quantiles)
        imputed = [imputed_scores(posterior.models[number]) for number in chosen]
        return {
            name: _pooled(name, [each[name] for each in imputed], at_limit.value, truth)
            for name, at_limit in imputed_scores(posterior.highest).items()
            if all(name in each for each in imputed)
        }

    def _chunks(self) -> list[Ints]:
        """The positions of all rows, in parts such that a [rows, classes] array stays small."""
        cells = self.rows * max(self.truth.target.class_count, 10)
        return np.array_split(np.arange(self.rows), cells // _CELLS_PER_CHUNK + 1)


def why_cannot_tell(truth: Truth, prediction: Prediction) -> str | None:
    """The reason why wrong labels cannot be detected in these rows, or None if they can."""
    if (size := round(truth.sampling.weighted_rows)) < ESTIMATE.fewest_rows:
        return f"there are only {size} rows to judge by, and {ESTIMATE.fewest_rows} are needed"
    target = truth.target
    if not target.class_count:  # numbers are judged by whether they are above their median
        halves = (rank_shares(truth.values) > 0.5).astype(np.int64)
        truth = replace(truth, target=Classes(target.name, halves, ("low", "high"), 1))
        prediction = replace(prediction, kind="score", labels=truth.target.labels, positive=1)
    is_common = np.bincount(truth.codes) >= ESTIMATE.fewest_class_rows
    if is_common.sum() > 1:
        rows = np.flatnonzero(is_common[truth.codes])
        truth, prediction = truth.take(rows), prediction.take(rows)
    metric = metric_named("auc")
    if (score := metric.score(truth, prediction)) is not None:
        auc = metric.interval(score, truth)
        if auc.value >= ESTIMATE.least_auc and auc.low > ESTIMATE.least_auc_bound:
            return None
        if auc.high < 1 - ESTIMATE.least_auc:
            return f"the predictions of '{target.name}' run in reverse (AUC {auc.value:.2f})"
    return f"too little of '{target.name}' can be predicted to tell a wrong label from a right one"


def _margins(prediction: Prediction, target: Target) -> Floats:
    """The predictions as a matrix: [rows, 1] of numbers, or [rows, classes] of log probabilities.

    If a binary classifier gives scores that are not probabilities, twice their normal scores are
    used as log odds. These fill the positive class's column, and the other column is 0.
    """
    if not target.class_count:
        return prediction.matrix
    if (probabilities := prediction.probabilities) is None:
        log_odds = 2 * NormalScores.of(prediction.ranking)(prediction.ranking)
        return np.asarray(log_odds[:, None] * (np.arange(2) == prediction.positive))
    known = probabilities[:, : target.class_count]
    return np.asarray(np.log(known.clip(ESTIMATE.least_probability)))


def _surprises(target: Target, predicted: Floats) -> Floats:
    """How far each row's label is from its prediction, on a scale from 0 to 1.

    For classes it is 1 if the predicted class differs from the label, and otherwise 0. For numbers
    it is the absolute difference between the two ranks, as shares of the number of rows.
    """
    if isinstance(target, Classes):
        return np.asarray(predicted.argmax(axis=1) != target.codes, float)
    return np.asarray(np.abs(rank_shares(target.values) - rank_shares(predicted[:, 0])))


def _pooled(
    name: MetricName, imputed: Sequence[Statistic], at_limit: float, truth: Truth
) -> Estimate:
    """The mean of a metric over the imputations, with an interval by Rubin's rules.

    The interval is widened, if necessary, to include `at_limit`, the metric's value at the highest
    credible rate of wrong labels.
    """
    values = np.array([each.value for each in imputed])
    typical = imputed[int(np.argsort(values)[len(values) // 2])]
    within = intervals({name: typical}, truth)[name]
    between = special.ndtri((1 + truth.sampling.confidence) / 2) * values.std(ddof=1)
    below, above = np.hypot([within.value - within.low, within.high - within.value], between)
    mean = float(values.mean())
    low, high = min(mean - below, at_limit), max(mean + above, at_limit)
    return Estimate(mean, low, high).clip(*metric_named(name).bounds)

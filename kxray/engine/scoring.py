"""Scores given predictions on a test set: row losses, metrics and their intervals."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from kxray.commands.losses import Loss
from kxray.core.arrays import Bools, Floats, Ints
from kxray.core.errors import InputError
from kxray.core.estimate import Estimate
from kxray.core.options import Options
from kxray.core.result import Notice
from kxray.core.vocabulary import Metric
from kxray.data.costs import read_costs
from kxray.data.dataset import Classes, Dataset, Numbers, Target
from kxray.data.prediction import Prediction
from kxray.data.prediction_columns import LARGEST
from kxray.stats import metrics
from kxray.stats.decisions import cost_interval
from kxray.stats.sampling import Sampling, Statistic
from kxray.stats.significance import ranking_interval

RANKING: tuple[Metric, ...] = ("auc", "average_precision")


@dataclass(frozen=True)
class Scorecard:
    loss: Mapping[Loss, Estimate]
    metrics: Mapping[Metric, Estimate]

    @property
    def figures(self) -> dict[Loss | Metric, Estimate]:
        return dict((*self.loss.items(), *self.metrics.items()))


@dataclass(frozen=True)
class Truth:
    """The truth that predictions are judged against, and what errors cost."""

    target: Target
    sampling: Sampling
    costs: Floats | None = None  # [true class, decision]
    prevalence: float | None = None
    warnings: tuple[Notice, ...] = ()

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        models: Sequence[Prediction],
        options: Options,
        settings: Mapping[str, Any],
    ) -> "Truth":
        assert dataset.target is not None
        target = dataset.target
        sampling = Sampling(
            len(dataset.claimed), dataset.weights, dataset.groups, options.confidence
        )
        _check(target, sampling, options)
        if isinstance(target, Classes) and any(len(model.labels) > 2 for model in models):
            # Rows of two classes do not make a choice among more a matter of one threshold.
            target = replace(target, positive=None)
        labels = models[0].labels
        costs, warnings = read_costs(settings, target, labels)
        if costs is not None and any(model.labels != labels for model in models):
            raise InputError("Costs need every model to choose among the same classes.")
        return cls(target, sampling, costs, settings["prevalence"], warnings)

    @cached_property
    def is_positive(self) -> Bools | None:
        """For two classes only."""
        if isinstance(self.target, Numbers) or self.target.positive is None:
            return None
        return np.asarray(self.target.codes == self.target.positive)

    @cached_property
    def class_shares(self) -> Floats:
        assert isinstance(self.target, Classes)
        weights = np.bincount(self.target.codes, self.sampling.weights)
        return np.asarray(weights / weights.sum())

    @cached_property
    def deployed_shares(self) -> Floats:
        """The classes' shares where the model will run."""
        if self.prevalence is None or isinstance(self.target, Numbers):
            return self.class_shares
        return np.where(np.arange(2) == self.target.positive, self.prevalence, 1 - self.prevalence)

    @cached_property
    def deployed(self) -> Sampling:
        """The rows, weighted to the prevalence where the model will run. Costs are taken on it."""
        if self.prevalence is None or isinstance(self.target, Numbers):
            return self.sampling
        weights = (self.deployed_shares / self.class_shares)[self.target.codes]
        return replace(self.sampling, weights=weights * self.sampling.shares)

    @cached_property
    def can_test_ranking(self) -> bool:
        """Whether each class has the two independent units that a variance needs."""
        if self.is_positive is None:
            return False
        return all(
            self.sampling.take(rows).units > 1 for rows in (self.is_positive, ~self.is_positive)
        )

    def sampling_for(self, name: Loss | Metric) -> Sampling:
        return self.deployed if name == "cost" else self.sampling

    def losses(self, model: Prediction) -> tuple[Loss, ...]:
        """The losses that apply to this kind of prediction."""
        if model.kind == "number":
            return ("squared", "absolute")
        applies: dict[Loss, bool] = {
            "zero_one": model.decisions is not None,
            "log": model.kind == "probability",
            "squared": model.kind == "probability",
            "cost": model.decisions is not None and self.costs is not None,
        }
        return tuple(loss for loss, does in applies.items() if does)

    def mean_cost(self, costs: Floats, decisions: Ints) -> Statistic:
        """The cost per row where the model will run."""
        assert isinstance(self.target, Classes)
        codes, shares = self.target.codes, self.deployed.shares
        paid = costs[codes, decisions]
        if self.prevalence is None:
            return self.deployed.mean(paid)
        # The classes' shares are given, so only the spread within each class is uncertain.
        totals = np.bincount(codes, shares * paid)
        paid -= (totals / self.deployed_shares)[codes]
        return Statistic(float(totals.sum()), shares * paid)

    def row_losses(self, model: Prediction, loss: Loss) -> Floats:
        if loss == "cost":
            assert isinstance(self.target, Classes) and self.costs is not None
            return np.asarray(self.costs[self.target.codes, model.decisions])
        return row_losses(self.target, model, loss)

    def ranking_scores(self, model: Prediction) -> Floats:
        """For two classes. Hard labels rank as 0 and 1."""
        if model.scores is not None:
            return model.scores
        return np.asarray(model.decisions == model.positive, float)

    def statistics(self, model: Prediction) -> Iterator[tuple[Loss | Metric, Statistic]]:
        """Every figure that applies, one at a time, since each holds a number for every row."""
        # Ranking needs the most memory, so it comes while the least is held.
        if self.is_positive is not None:
            scores = self.ranking_scores(model)
            yield from metrics.of_ranking(self.is_positive, scores, self.sampling).items()
        for loss in self.losses(model):
            if loss == "cost" and self.costs is not None and model.decisions is not None:
                yield loss, self.mean_cost(self.costs, model.decisions)
            else:
                yield loss, self.sampling.mean(self.row_losses(model, loss))
        if isinstance(self.target, Numbers) and model.scores is not None:
            yield from metrics.of_numbers(self.target.values, model.scores, self.sampling).items()

    def estimate(self, name: Loss | Metric, statistic: Statistic) -> Estimate:
        if name == "cost" and self.costs is not None:
            return cost_interval(statistic, self.costs, self.deployed)
        if name in RANKING and self.is_positive is not None:
            if not self.can_test_ranking:
                return Estimate(statistic.value, 0, 1).clip(0, 1)
            return ranking_interval(statistic, self.sampling, self.is_positive)
        if name == "zero_one":
            return self.sampling.proportion(statistic)
        return self.sampling.interval(statistic).clip(*((-math.inf, 1) if name == "r2" else (0,)))


def scorecard(estimates: Mapping[Any, Estimate]) -> Scorecard:
    """Sort a model's estimates into losses and metrics. Two metrics are losses by another name."""
    loss = {name: figure for name, figure in estimates.items() if name not in metrics.RANGES}
    named: dict[Metric, Estimate] = {}
    if "zero_one" in loss:
        named["accuracy"] = loss["zero_one"].map(lambda wrong: 1 - wrong)
    if "log" in loss:
        named["log_loss"] = loss["log"]
    return Scorecard(loss, named | {n: f for n, f in estimates.items() if n in metrics.RANGES})


def row_losses(target: Target, model: Prediction, loss: Loss) -> Floats:
    """Any loss but the cost. On probabilities, the squared loss is Brier's score."""
    if isinstance(target, Numbers):
        assert model.scores is not None
        errors = target.values - model.scores
        return np.square(errors) if loss == "squared" else np.abs(errors)
    if loss == "zero_one":
        return np.asarray(model.decisions != target.codes, float)
    probabilities = model.probabilities
    assert probabilities is not None
    if loss == "log":
        return metrics.log_losses(target.codes, probabilities)
    misses = probabilities.copy()
    misses[np.arange(len(misses)), target.codes] -= 1
    brier: Floats = np.einsum("ij,ij->i", misses, misses)
    return brier / 2 if len(model.labels) == 2 else brier


def _check(target: Target, sampling: Sampling, options: Options) -> None:
    if sampling.units < 2:
        unit = f"group of '{options.group}'" if options.group else "row"
        raise InputError(f"There is only one {unit}, and an interval needs two. Give more data.")
    if isinstance(target, Numbers) and max(target.values.max(), -target.values.min()) > LARGEST:
        raise InputError(f"'{target.name}' has values beyond {LARGEST:g}. Correct or rescale it.")

"""Scores given predictions on a test set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from kxray.core import Estimate, InputError, Options
from kxray.data.costs import read_costs
from kxray.data.dataset import Dataset
from kxray.data.outcomes import Classes, Numbers, Prediction, Target
from kxray.data.predictions.loading import checked_sampling
from kxray.data.predictions.single_column import LARGEST_PREDICTION
from kxray.metrics.requests import check_model, check_target
from kxray.metrics.table import LOSS_NAMES, LOSSES, LossName, MetricName, each_score, reported
from kxray.metrics.truth import Truth
from kxray.stats.units import max_abs


@dataclass(frozen=True)
class Scorecard:
    loss: Mapping[LossName, Estimate]
    metrics: Mapping[MetricName, Estimate]

    @classmethod
    def of(cls, truth: Truth, model: Prediction) -> "Scorecard":
        loss, metrics = (
            {m.name: m.interval(score, truth) for m, score in each_score(table, truth, model)}
            for table in (LOSSES, reported(truth))
        )
        return cls(loss, metrics)

    @property
    def figures(self) -> dict[str, Estimate]:
        return {**self.loss, **self.metrics}


def check_squarable(target: Target) -> None:
    if isinstance(target, Numbers) and max_abs(target.values) > LARGEST_PREDICTION:
        raise InputError(
            f"'{target.name}' has values beyond {LARGEST_PREDICTION:g}. Correct or rescale it."
        )


def truth_of(dataset: Dataset, models: Sequence[Prediction], options: Options) -> Truth:
    assert dataset.target is not None
    target = dataset.target
    sampling = checked_sampling(dataset, options)
    check_squarable(target)
    if isinstance(target, Classes) and any(len(model.labels) > 2 for model in models):
        # A model that chooses among more than two classes has no single threshold, even if only two
        # classes occur in these rows.
        target = replace(target, positive=None)
    labels = models[0].labels
    costs, warnings = read_costs(options, target, labels)
    if costs is not None and any(model.labels != labels for model in models):
        raise InputError("Costs need every model to choose among the same classes.")
    asked = tuple(name for name in options.metric if name not in LOSS_NAMES)
    check_target(asked, target)
    truth = Truth(target, sampling, costs, options.prevalence, warnings, asked)
    for model in models:
        check_model(truth, model)
    return truth

"""Every metric, declared once. Options, scores, gates, schemas and views all derive from here."""

import math
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Literal

import numpy as np

from kxray.core import Estimate, Floats, Task
from kxray.data.outcomes import Prediction
from kxray.metrics import classification, regression
from kxray.metrics.metric import Metric, RowLosses, Truth, mean_of
from kxray.stats.information import generalized_r2
from kxray.stats.sampling import Statistic


def _squared_losses(truth: Truth, model: Prediction) -> Floats:
    if model.kind == "number":
        return np.square(regression.errors(truth, model))
    return classification.brier_losses(truth, model)


ROW_LOSSES: dict[str, RowLosses] = {
    "zero_one": classification.misses,
    "log": classification.log_losses,
    "squared": _squared_losses,
    "absolute": regression.absolute_errors,
    "cost": classification.costs,
    "misranking": classification.misrankings,
}

_rate = partial(Metric, higher_is_better=True, bounds=(0, 1))

# The keys of `metrics`, in the order in which they are reported.
_METRICS = (
    Metric("r2", "R²", "numbers", regression.r2, True, (-math.inf, 1), row_loss="squared",
           improvement=lambda r2, nats: (1 - r2) * generalized_r2(nats)),
    Metric("rmse", "RMSE", "numbers", regression.rmse, unit="target", row_loss="squared",
           improvement=lambda rmse, nats: -rmse * math.expm1(-nats), curve_power=2),
    _rate("accuracy", "accuracy", "decisions", mean_of(classification.hits), unit="share",
          row_loss="zero_one"),
    Metric("log_loss", "log loss", "probabilities", mean_of(classification.log_losses),
           row_loss="log", improvement=lambda loss, nats: nats),
    _rate("auc", "AUC", "ranking", classification.auc, row_loss="misranking"),
    _rate("average_precision", "avg precision", "ranking", classification.average_precision,
          row_loss="misranking"),
)  # fmt: skip

# The keys of `loss`: means of the row losses of the same name. The first of a task is its default.
LOSSES = (
    Metric("zero_one", "error rate", "decisions", mean_of(classification.misses), bounds=(0, 1),
           unit="share", row_loss="zero_one"),
    Metric("log", "log loss", "probabilities", mean_of(classification.log_losses), row_loss="log"),
    Metric("squared", "Brier score", "probabilities", mean_of(_squared_losses), row_loss="squared"),
    Metric("squared", "squared error", "numbers", mean_of(_squared_losses), row_loss="squared"),
    Metric("absolute", "absolute error", "numbers", mean_of(regression.absolute_errors),
           unit="target", row_loss="absolute"),
    Metric("cost", "cost per row", "costs", classification.mean_cost, row_loss="cost"),
)  # fmt: skip

METRICS = {metric.name: metric for metric in _METRICS}
LOSS_NAMES = tuple(dict.fromkeys(loss.name for loss in LOSSES))
COSTLESS_NAMES = tuple(dict.fromkeys(loss.name for loss in LOSSES if loss.needs != "costs"))

# The results' types are the schema, and the schema is what --require checks a path against.
if TYPE_CHECKING:
    MetricName = str
    LossName = str
    CostlessLossName = str
    RowLossName = str
    Criterion = str
else:
    MetricName, LossName = Literal[tuple(METRICS)], Literal[LOSS_NAMES]
    CostlessLossName, RowLossName = Literal[COSTLESS_NAMES], Literal[tuple(ROW_LOSSES)]
    Criterion = Literal[MetricName, LossName]


def criterion(name: str, task: Task) -> Metric:
    """A metric or a loss. Where a name serves both tasks, the one for this task."""
    named = [metric for metric in (*METRICS.values(), *LOSSES) if metric.name == name]
    return max(named, key=lambda metric: metric.task == task)


def each_score(
    metrics: Iterable[Metric], truth: Truth, model: Prediction
) -> Iterator[tuple[Metric, Statistic]]:
    """Those that apply, one at a time, since each holds a number for every row."""
    for metric in metrics:
        if metric.applies(truth, model) and (score := metric.score(truth, model)):
            yield metric, score


def scores(truth: Truth, model: Prediction) -> dict[MetricName, Statistic]:
    return {metric.name: score for metric, score in each_score(METRICS.values(), truth, model)}


def intervals(found: Mapping[MetricName, Statistic], truth: Truth) -> dict[MetricName, Estimate]:
    return {name: METRICS[name].interval(score, truth) for name, score in found.items()}

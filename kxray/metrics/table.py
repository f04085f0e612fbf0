"""Every metric, declared once. Options, scores, gates, schemas and views all derive from here."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from kxray.core import Estimate, Floats, Task
from kxray.data.outcomes import Prediction
from kxray.metrics import classification, confusion, ranking, regression
from kxray.metrics.functionals import TargetFunctional
from kxray.metrics.metric import Metric, RowLosses, mean_of
from kxray.metrics.truth import Truth
from kxray.stats.information import generalized_r2
from kxray.stats.sampling import Statistic


def _squared_losses(truth: Truth, model: Prediction) -> Floats:
    if model.kind == "number":
        return regression.squared_errors(truth, model)
    return classification.brier_losses(truth, model)


def _gain_in_squared_loss(loss: float, nats: float) -> float:
    """The reduction in a squared loss from `nats` more information, if errors are normal."""
    return loss * generalized_r2(nats)


def _gain_in_absolute_loss(loss: float, nats: float) -> float:
    """How much a loss such as the MAE would fall, given `nats` more information about the target.

    It is loss · (1 − e^−nats), which holds if the loss is proportional to the errors' scale.
    """
    return -loss * math.expm1(-nats)


def _mean_loss(
    name: str, label: str, losses: RowLosses, functional: TargetFunctional, **rest: Any
) -> Metric:
    """A metric for numbers that is the mean of `losses`. `rest` overrides its other fields."""
    usual = Metric(
        name,
        label,
        "numbers",
        mean_of(losses),
        gain_from_information=_gain_in_absolute_loss,
        functional=functional,
    )
    return replace(usual, **{"row_loss": name, "losses": losses, **rest})


ROW_LOSSES: dict[str, RowLosses] = {
    "zero_one": classification.misses,
    "log": classification.log_losses,
    "squared": _squared_losses,
    "absolute": regression.absolute_errors,
    "cost": classification.costs,
    "misranking": ranking.misrankings,
    "squared_log": regression.squared_log_errors,
}

_rate = partial(Metric, higher_is_better=True, bounds=(0, 1))

# The keys of `metrics` that are reported by default, in their order.
DEFAULT_METRICS = (
    Metric("r2", "R²", "numbers", regression.r2, True, (-math.inf, 1), row_loss="squared",
           gain_from_information=lambda r2, nats: _gain_in_squared_loss(1 - r2, nats)),
    Metric("rmse", "RMSE", "numbers", regression.rmse, unit="target", row_loss="squared",
           gain_from_information=_gain_in_absolute_loss, curve_power=2),
    _rate("accuracy", "accuracy", "decisions", mean_of(classification.hits), unit="share",
          row_loss="zero_one"),
    Metric("log_loss", "log loss", "probabilities", mean_of(classification.log_losses),
           row_loss="log", gain_from_information=lambda loss, nats: nats),
    _rate("auc", "AUC", "ranking", ranking.auc, row_loss="misranking"),
    _rate("average_precision", "avg precision", "ranking", ranking.average_precision,
          row_loss="misranking", two_classes=True),
)  # fmt: skip

_ON_REQUEST = (
    _mean_loss("mae", "MAE", regression.absolute_errors, TargetFunctional(0.5), unit="target",
               row_loss="absolute"),
    _mean_loss("mase", "MASE", regression.scaled_errors, TargetFunctional(0.5)),
    _mean_loss("mape", "MAPE", regression.relative_errors, TargetFunctional(0.5, relative=True),
               unit="share"),
    Metric("rmsle", "RMSLE", "numbers", regression.rmsle, row_loss="squared_log",
           gain_from_information=_gain_in_absolute_loss, curve_power=2,
           functional=TargetFunctional(on_log_scale=True)),
    _mean_loss("poisson", "Poisson deviance", regression.poisson_deviances,
               TargetFunctional(is_rate=True), gain_from_information=_gain_in_squared_loss),
    _rate("balanced_accuracy", "balanced accuracy", "decisions", confusion.balanced_accuracy,
          unit="share", rule=confusion.balanced_rule),
    _rate("macro_f1", "macro F1", "decisions", confusion.macro_f1, rule=confusion.macro_f1_rule,
          chance_score=confusion.macro_f1_by_chance),
    Metric("brier", "Brier score", "probabilities", mean_of(classification.brier_losses),
           row_loss="squared", gain_from_information=_gain_in_squared_loss),
    _rate("f1", "F1", "decisions", confusion.f1, two_classes=True, rule=confusion.f1_rule),
)  # fmt: skip

# These take a number between 0 and 1 in place of the letter.
FAMILIES: dict[str, Callable[[str, float], Metric]] = {
    "pinball@Q": lambda name, q: _mean_loss(
        name, f"pinball loss at {q:g}", partial(regression.pinball_losses, q), TargetFunctional(q),
        unit="target"),
    "lift@S": lambda name, s: Metric(
        name, f"lift in the top {100 * s:g}%", "ranking", partial(ranking.lift, s), True,
        (0, 1 / s), two_classes=True),
    "recall@S": lambda name, s: _rate(
        name, f"recall in the top {100 * s:g}%", "ranking", partial(ranking.recall_in_top, s),
        two_classes=True),
    "recall_at_precision@P": lambda name, p: _rate(
        name, f"recall at {100 * p:g}% precision", "ranking",
        partial(ranking.recall_at_precision, p), two_classes=True),
}  # fmt: skip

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

METRICS = {metric.name: metric for metric in (*DEFAULT_METRICS, *_ON_REQUEST)}
METRIC_NAMES = (*METRICS, *FAMILIES)
LOSS_NAMES = tuple(dict.fromkeys(loss.name for loss in LOSSES))
COSTLESS_NAMES = tuple(dict.fromkeys(loss.name for loss in LOSSES if loss.needs != "costs"))

# At run time these are Literal types, so that the results' schema lists the valid names and
# --require can check a path against it.
if TYPE_CHECKING:
    MetricName = str
    LossName = str
    CostlessLossName = str
    RowLossName = str
    Criterion = str
else:
    MetricName, LossName = Literal[METRIC_NAMES], Literal[LOSS_NAMES]
    CostlessLossName = Literal[COSTLESS_NAMES]
    RowLossName = Literal[(*ROW_LOSSES, "mape", "mase", "poisson", "pinball@Q")]
    Criterion = Literal[MetricName, LossName]


def family_of(name: str) -> str | None:
    """The family that a name belongs to, such as pinball@Q for pinball@0.9, or None."""
    return next((each for each in FAMILIES if each.split("@")[0] == name.split("@")[0]), None)


def metric_named(name: MetricName) -> Metric:
    """The metric of this name, which must have passed `requests.check_name`."""
    family = family_of(name)
    return FAMILIES[family](name, float(name.partition("@")[2])) if family else METRICS[name]


def criterion(name: Criterion, task: Task) -> Metric:
    """The metric or per-row loss that has this name.

    If there is one for classification and one for regression, the one for `task` is returned.
    """
    named = [loss for loss in LOSSES if loss.name == name] or [metric_named(name)]
    return max(named, key=lambda metric: metric.task == task)


def row_losses(name: RowLossName) -> RowLosses:
    losses = ROW_LOSSES.get(name) or metric_named(name).losses
    assert losses
    return losses


def reported(truth: Truth) -> list[Metric]:
    """The metrics to report: those asked for, then the defaults for this kind of target."""
    usual = (
        m.name for m in DEFAULT_METRICS if m.needs != "ranking" or truth.is_positive is not None
    )
    names = [*truth.requested_metrics, *("rmse", "mase") * truth.is_forecast, *usual]
    return [metric_named(name) for name in dict.fromkeys(names)]


def each_score(
    metrics: Iterable[Metric], truth: Truth, model: Prediction
) -> Iterator[tuple[Metric, Statistic]]:
    """Each metric that applies, with its score. Lazy, since a score holds a number for each row."""
    for metric in metrics:
        if metric.applies(truth, model) and (score := metric.score(truth, model)):
            yield metric, score


def scores(
    truth: Truth, model: Prediction, tailored: Mapping[MetricName, Prediction] | None = None
) -> dict[MetricName, Statistic]:
    """The scores of the reported metrics.

    `tailored` holds the predictions to score instead of `model`, for the metrics whose best
    prediction is not the mean or the likeliest class.
    """
    return {
        metric.name: score
        for each in reported(truth)
        for metric, score in each_score([each], truth, (tailored or {}).get(each.name, model))
    }


def intervals(
    statistics: Mapping[MetricName, Statistic], truth: Truth
) -> dict[MetricName, Estimate]:
    return {name: metric_named(name).interval(score, truth) for name, score in statistics.items()}

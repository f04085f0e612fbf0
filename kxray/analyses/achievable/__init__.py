"""How well can any model predict the target?"""

from dataclasses import dataclass
from typing import Any, Literal

from kxray.analyses.achievable import saving
from kxray.commands.tables import ACHIEVABLE
from kxray.core import Estimate, Notice, Result, Run, Task
from kxray.core.files import PathLike
from kxray.core.parallel import workers
from kxray.data.dataset import ColumnRequest, Source, load_dataset
from kxray.guards.review import review
from kxray.information.ceiling import Assessment, CurvePoint, MetricRange, assess
from kxray.information.fitting import fit
from kxray.information.generalized import Generalized
from kxray.metrics.table import METRICS, MetricName
from kxray.models.problem import Problem, prepare

MoreRows = Literal["would_help", "little_help", "unclear"]

# In the units of R², AUC or accuracy: what more rows must promise, and what they must rule out.
_WORTH_MORE_ROWS, _TOO_WIDE_TO_SAY = 0.01, 0.05


@dataclass(frozen=True)
class Gain:
    """What `columns` add to the other inputs, on the same held-out rows. Positive is better."""

    columns: tuple[str, ...]
    mutual_information: Estimate
    metrics: dict[MetricName, Estimate]


@dataclass(frozen=True)
class WithoutLeaks:
    """The answer if `columns`, which give the target away, are left out."""

    columns: tuple[str, ...]
    mutual_information: Estimate
    metrics: dict[MetricName, MetricRange]


@dataclass(frozen=True, kw_only=True)
class AchievableResult(Result):
    target: str
    task: Task
    positive: str | None = None
    mutual_information: Estimate
    target_entropy: Estimate
    generalized: Generalized
    metrics: dict[MetricName, MetricRange]
    headline_metric: MetricName
    more_rows: MoreRows
    learning_curve: tuple[CurvePoint, ...]
    gain: Gain | None = None
    without_leaks: WithoutLeaks | None = None


def achievable(
    source: Source,
    *,
    target: str,
    new: str | list[str] | None = None,
    save_predictions: PathLike | None = None,
    **shared: Any,
) -> AchievableResult:
    """Estimate how well any model can predict `target` from the other columns.

    `source` is a DataFrame or a path. `new` names columns whose addition to the rest is reported
    in `gain`. `save_predictions` names a CSV or Parquet file for the held-out predictions. Other
    keywords are the command's long options, such as `drop` or `effort`.
    """
    own = {"new": new, "save_predictions": save_predictions}
    options, settings = ACHIEVABLE.resolve(target=target, **own, **shared)
    file, sources = settings["save_predictions"], (source, options.join)
    if file is not None:
        saving.check_destination(file, sources)
    request = ColumnRequest("new", "--new", settings["new"] or (), "input")
    dataset = load_dataset(source, options, [request], cap=options.row_cap)
    problem = prepare(dataset, options)
    with workers(options):
        warnings = review(dataset, problem)
        found = assess(problem)
        gain = _gain(problem, found, dataset.named["new"]) if request.patterns else None
        without_leaks = _without_leaks(problem, warnings)
    if file is not None:
        saving.save(saving.held_out_table(dataset, problem, found.fit.prediction), file, sources)
    known, headline = problem.target, _headline_metric(found)
    return AchievableResult(
        run=Run(ACHIEVABLE.name, settings, dataset.summary, warnings + found.warnings),
        target=known.name,
        task=known.task,
        positive=known.positive_label,
        mutual_information=found.information,
        target_entropy=found.scale.entropy,
        generalized=found.scale.figures(found.information),
        metrics=found.metrics,
        headline_metric=headline,
        more_rows=_more_rows(found, headline),
        learning_curve=found.curve,
        gain=gain,
        without_leaks=without_leaks,
    )


def _headline_metric(found: Assessment) -> MetricName:
    """Accuracy hides real signal when one class dominates, so AUC then speaks instead."""
    if "r2" in found.metrics:
        return "r2"
    lopsided = found.metrics["accuracy"].baseline.value > 0.85
    return "auc" if lopsided and "auc" in found.metrics else "accuracy"


def _more_rows(found: Assessment, metric: MetricName) -> MoreRows:
    scores = found.metrics[metric]
    if found.still_rising and scores.ceiling.value - scores.reached.value >= _WORTH_MORE_ROWS:
        return "would_help"
    open_ended = scores.ceiling.high - scores.reached.value > _TOO_WIDE_TO_SAY
    return "unclear" if open_ended else "little_help"


def _gain(problem: Problem, found: Assessment, new: tuple[str, ...]) -> Gain:
    before, after = fit(problem.without(new)), found.fit
    sampling = problem.sampling
    metrics = {
        name: sampling.interval(METRICS[name].merit(score - before.metrics[name]))
        for name, score in after.metrics.items()
    }
    return Gain(new, sampling.interval(after.information - before.information).clip(0), metrics)


def _without_leaks(problem: Problem, warnings: tuple[Notice, ...]) -> WithoutLeaks | None:
    named = {name for warning in warnings if warning.code == "leak" for name in warning.columns}
    leaks = tuple(sorted(named.intersection(problem.inputs.names)))
    if not leaks:
        return None
    found = assess(problem.without(leaks))
    return WithoutLeaks(leaks, found.information, found.metrics)

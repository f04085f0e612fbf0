"""`kxray compare`: whether models differ on one test set, by how much, and where."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from kxray.analyses.compare import places
from kxray.analyses.compare.pairs import (
    as_loss,
    computed_as,
    default_metric,
    judge_pairs,
    name_of_test,
)
from kxray.analyses.compare.result import CompareResult, Pair
from kxray.commands.compare import COMMAND, Criterion
from kxray.core.errors import InputError, listed
from kxray.core.result import Notice, Run
from kxray.data.loading import Source
from kxray.data.prediction import Prediction
from kxray.data.predictions import load_predictions
from kxray.engine.scoring import Scorecard, Truth, scorecard
from kxray.guards.predictions import review_predictions
from kxray.stats.sampling import Statistic

__all__ = ["CompareResult", "compare"]

MOST_MODELS = 100


def compare(
    source: Source,
    *,
    target: str,
    prediction: str | Sequence[str] | None = None,
    metric: Criterion | None = None,
    margin: float | None = None,
    **shared: Any,
) -> CompareResult:
    """Test whether two or more models' predictions of the same rows differ in `metric`.

    `prediction` names a column for each model; `proba` adds models with a column a class. A pair
    whose whole interval lies within `margin` is equivalent. The remaining columns are searched
    for segments where each model wins. Other options are those of `kxray compare`.
    """
    options, settings = COMMAND.resolve(
        target=target, prediction=prediction, metric=metric, margin=margin, **shared
    )
    sampled = options.max_rows is not None
    dataset, models = load_predictions(source, options, cap=options.max_rows, inputs=sampled)
    _check_count(models)
    truth = Truth.of(dataset, models, options, settings)
    metric = metric or default_metric(truth, models, options.threshold is not None)
    cards, best, pairs = _contest(truth, models, metric, settings["margin"])
    positive = None if truth.is_positive is None else models[0].positive
    result = CompareResult(
        run=Run(
            COMMAND.name, settings, dataset.summary, review_predictions(dataset, truth, models)
        ),
        task=truth.target.task,
        target=truth.target.name,
        metric=metric,
        test=name_of_test(truth, metric),
        best=best,
        models=cards,
        pairs=tuple(pairs),
        margin=settings["margin"],
        positive=None if positive is None else models[0].labels[positive],
        roc=places.roc_space(truth, models),
    )
    try:
        search = places.load_search(source, options, dataset, models)
    except InputError as error:
        # The tests stand without the other columns.
        notice = Notice("no_segments", (), f"Segments were not searched for. {error}")
        return replace(result, run=replace(result.run, warnings=(*result.warnings, notice)))
    if search is None:
        return result
    loss = places.ROW_LOSSES[metric]
    return replace(
        result,
        run=replace(result.run, input=search.summary),
        pairs=tuple(places.with_segments(pairs, best, search, truth, models, loss, options.seed)),
        segment_loss=loss,
        segment_rows=len(search.rows),
    )


def _check_count(models: Sequence[Prediction]) -> None:
    if len(models) < 2:
        raise InputError(
            f"compare needs two models or more, and got only '{models[0].name}'. "
            "Repeat -p for each, or use `kxray evaluate` for one."
        )
    if len(models) > MOST_MODELS:
        raise InputError(
            f"compare takes up to {MOST_MODELS} models, and got {len(models):,}. Narrow -p."
        )


def _contest(
    truth: Truth, models: Sequence[Prediction], metric: Criterion, margin: float | None
) -> tuple[dict[str, Scorecard], str, list[Pair]]:
    """Each model's figures, the name of the best, and the pairs."""
    cards, losses = {}, {}
    for model in models:
        cards[model.name], losses[model.name] = _scored(truth, model, metric)
    best = min(sorted(losses), key=lambda name: losses[name].value)
    return cards, best, judge_pairs(truth, models, losses, metric, margin)


def _scored(truth: Truth, model: Prediction, metric: Criterion) -> tuple[Scorecard, Statistic]:
    """All of a model's figures, and the compared one as a loss, ready to be paired."""
    estimates, compared = {}, None
    for name, statistic in truth.statistics(model):
        estimates[name] = truth.estimate(name, statistic)
        if name == computed_as(metric):
            compared = as_loss(metric, statistic)
    card = scorecard(estimates)
    if compared is None:
        remedy = ""
        if metric == "cost" and truth.costs is None and model.kind != "number":
            remedy = ", or price the errors with --cost-fp and --cost-fn or --cost-matrix"
        elif model.kind == "score" and computed_as(metric) in ("zero_one", "cost"):
            remedy = ", or turn the scores into decisions with --threshold"
        raise InputError(
            f"--metric {metric} does not apply to '{model.name}', which is read as a {model.kind}. "
            f"Choose from {listed(card.figures, most=12)}{remedy}."
        )
    return card, compared

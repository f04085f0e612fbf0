"""`kxray compare`: whether models differ on one test set, by how much, and where."""

from collections.abc import Sequence
from dataclasses import replace

from kxray.commands.compare import places
from kxray.commands.compare.options import COMMAND, CompareOptions
from kxray.commands.compare.pairs import default_metric, judge_pairs, name_of_test
from kxray.commands.compare.result import CompareResult
from kxray.core import InputError, Notice, listed
from kxray.data.dataset import Source
from kxray.data.outcomes import Prediction
from kxray.data.predictions.loading import load_predictions, unlabelled_rows
from kxray.design.predictions import review_predictions
from kxray.metrics.metric import Metric
from kxray.metrics.scorecard import Scorecard, truth_of
from kxray.metrics.table import criterion
from kxray.metrics.truth import Truth
from kxray.reporting.result import Run
from kxray.stats.sampling import Statistic

MOST_MODELS = 100


def run(source: Source, options: CompareOptions) -> CompareResult:
    """Test whether two or more models' predictions of the same rows differ in the first `metric`.

    `prediction` names a column for each model; `proba` adds models with a column a class. A pair
    whose whole interval lies within `margin` is equivalent. The remaining columns are searched
    for segments where each model wins. Other options are those of `kxray compare`.
    """
    cap = options.max_rows
    dataset, models = load_predictions(source, options, cap=cap, inputs=bool(cap), several=True)
    _check_count(models)
    truth = truth_of(dataset, models, options)
    has_threshold = options.threshold is not None
    metric = options.metric[0] if options.metric else default_metric(truth, models, has_threshold)
    compared = criterion(metric, truth.target.task)
    cards = {model.name: Scorecard.of(truth, model) for model in models}
    losses = {model.name: _loss(truth, model, compared, cards[model.name]) for model in models}
    for name in options.metric[1:]:
        for model in (model for model in models if name not in cards[model.name].figures):
            _loss(truth, model, criterion(name, truth.target.task), cards[model.name])
    best = min((loss.value, name) for name, loss in losses.items())[1]
    pairs = judge_pairs(truth, models, losses, compared, options.margin)
    del losses  # they hold a number for every row
    positive = None if truth.is_positive is None else models[0].positive
    warnings = review_predictions(dataset, truth, models)
    result = CompareResult(
        run=Run(COMMAND.name, options, dataset.summary, warnings),
        task=truth.target.task,
        target=truth.target.name,
        unlabelled_rows=unlabelled_rows(dataset) if options.labelled_only else None,
        metric=metric,
        deciding_metric=metric,
        test=name_of_test(truth, compared),
        best=best,
        models=cards,
        pairs=tuple(pairs),
        margin=options.margin,
        positive=None if positive is None else models[0].labels[positive],
        roc=places.roc_space(truth, models),
    )
    if (loss := compared.row_loss) is None:
        return result
    try:
        search = places.load_search(source, options, dataset, models)
    except InputError as error:
        # The tests stand without the other columns.
        notice = Notice("no_segments", (), f"Segments were not searched for. {error}")
        return replace(result, run=replace(result.run, warnings=(*result.warnings, notice)))
    if search is None:
        return result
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


def _loss(truth: Truth, model: Prediction, metric: Metric, card: Scorecard) -> Statistic:
    """The compared figure, signed so that less is better, and ready to be paired."""
    if metric.applies(truth, model) and (score := metric.score(truth, model)):
        return -metric.signed_score(score)
    remedy = ""
    if metric.needs == "costs" and truth.costs is None and model.kind != "number":
        remedy = ", or give costs with --cost-fp and --cost-fn or --cost-matrix"
    elif model.kind == "score" and metric.needs in ("decisions", "costs"):
        remedy = ", or turn the scores into decisions with --threshold"
    raise InputError(
        f"--metric {metric.name} does not apply to '{model.name}', which is read as a "
        f"{model.kind}. Choose from {listed(card.figures, most=12)}{remedy}."
    )

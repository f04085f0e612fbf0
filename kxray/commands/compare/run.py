"""`kxray compare`: whether models differ on one test set, by how much, and where."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from kxray.commands.compare import places
from kxray.commands.compare.options import COMMAND, CompareOptions
from kxray.commands.compare.pairs import default_metric, judge_pairs, name_of_test
from kxray.commands.compare.result import CompareResult
from kxray.commands.given_predictions import GivenPredictions, score_readings
from kxray.core import InputError, Notice, Options, listed
from kxray.data.dataset import Dataset, Source, build_dataset
from kxray.data.outcomes import Prediction
from kxray.data.predictions.loading import unlabelled_rows
from kxray.data.typed_table import TablePlan
from kxray.design.predictions import review_predictions
from kxray.design.repeated_ids import RepeatedIdSearch, with_group_role
from kxray.design.training_rows import build_test_set, plan_predictions
from kxray.io.rows import OpenSource
from kxray.metrics.metric import Metric
from kxray.metrics.scorecard import Scorecard, truth_of
from kxray.metrics.table import criterion
from kxray.metrics.truth import Truth
from kxray.reporting.result import Run
from kxray.stats.sampling import Statistic

MOST_MODELS = 100


def run(source: Source, options: CompareOptions) -> CompareResult:
    """Test whether two or more models' predictions of the same rows differ in the first `metric`.

    `prediction` names a column for each model, and `proba` adds models with a column for each
    class. A pair whose whole interval lies within `margin` is equivalent. The remaining columns are
    searched for segments where each model wins. Test rows that copy a row of `train`, the models'
    training table, are left out. Other options are those of `kxray compare`.
    """
    opened, cap = OpenSource(source, options), options.max_rows
    plan = plan_predictions(opened, options, cap=cap, inputs=bool(cap) or options.train is not None)
    # The tests use every row, and segments a sample. Under --max-rows, one sample serves both.
    for_segments = (
        None if cap else plan_predictions(opened, options, cap=options.row_cap, inputs=True)
    )
    search = RepeatedIdSearch(opened, options)
    table = plan.read()
    every_row, comparison = build_test_set(table, options.train, options)
    given = GivenPredictions.of(every_row, options, several=True)
    _check_count(given.models)
    given = given.clustered_on(search.find(table, given.dataset, given.errors))
    del table, search
    dataset, models = given.dataset, given.models
    truth = truth_of(dataset, models, options)
    warnings = review_predictions(dataset, truth, models)
    result = replace(
        _comparison(Run(COMMAND.name, options, dataset.summary, warnings), truth, models),
        unlabelled_rows=unlabelled_rows(dataset) if options.labelled_only else None,
        test_table=comparison,
        clustered_by=given.clustered_by,
        _sufficiency=given.sufficiency,
    )
    result = _with_segments(result, given, truth, for_segments)
    return result._with_readings(score_readings(result, given, partial(_rescored, result)))


def _rescored(
    main: CompareResult, dataset: Dataset, models: Sequence[Prediction], options: Options
) -> CompareResult:
    """A copy of `main` with its scores and tests recomputed for other predictions, `models`.

    It serves sensitivity analyses. The row counts, and the subgroups in which each model wins, are
    kept from `main`.
    """
    other = _comparison(main.run, truth_of(dataset, models, options), models)
    pairs = zip(other.pairs, main.pairs, strict=True)
    return replace(
        main,
        best=other.best,
        models=other.models,
        pairs=tuple(replace(pair, segments=searched.segments) for pair, searched in pairs),
        roc=other.roc,
    )


def _comparison(
    record: Run[CompareOptions], truth: Truth, models: Sequence[Prediction]
) -> CompareResult:
    options = record.options
    has_threshold = options.threshold is not None
    metric = options.metric[0] if options.metric else default_metric(truth, models, has_threshold)
    compared = criterion(metric, truth.target.task)
    scorecards = {model.name: Scorecard.of(truth, model) for model in models}
    losses = {model.name: _loss(truth, model, compared, scorecards[model.name]) for model in models}
    for name in options.metric[1:]:
        for model in (model for model in models if name not in scorecards[model.name].figures):
            _loss(truth, model, criterion(name, truth.target.task), scorecards[model.name])
    best = min((loss.value, name) for name, loss in losses.items())[1]
    pairs = judge_pairs(truth, models, losses, compared, options.margin)
    del losses  # they hold a number for every row
    positive = None if truth.is_positive is None else models[0].positive
    return CompareResult(
        run=record,
        task=truth.target.task,
        target=truth.target.name,
        metric=metric,
        deciding_metric=metric,
        test=name_of_test(truth, compared),
        best=best,
        models=scorecards,
        pairs=tuple(pairs),
        margin=options.margin,
        positive=None if positive is None else models[0].labels[positive],
        roc=places.roc_space(truth, models),
    )


def _with_segments(
    result: CompareResult, given: GivenPredictions, truth: Truth, for_segments: TablePlan | None
) -> CompareResult:
    dataset, models = given.dataset, given.models
    if (loss := criterion(result.metric, result.task).row_loss) is None:
        return result
    try:
        sample = build_dataset(for_segments.read()) if for_segments else dataset
    except InputError as error:
        # The tests stand without the other columns.
        notice = Notice("no_segments", (), f"Segments were not searched for. {error}")
        return replace(result, run=replace(result.run, warnings=(*result.warnings, notice)))
    if given.clustered_by:
        sample = with_group_role(sample, given.clustered_by)
    if sample.inputs.columns.empty:
        return result
    inputs = sample.inputs.loc[sample.inputs.index.isin(dataset.requested.index)]
    rows = dataset.requested.index.searchsorted(inputs.index)
    summary = replace(sample.summary, rows_used=dataset.summary.rows_used)
    return replace(
        result,
        run=replace(result.run, input=summary),
        pairs=places.with_segments(result, inputs, rows, truth, models, loss),
        segment_loss=loss,
        segment_rows=len(rows),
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


def _loss(truth: Truth, model: Prediction, metric: Metric, scorecard: Scorecard) -> Statistic:
    """The model's score in `metric`, negated if necessary so that lower is better."""
    if metric.applies(truth, model) and (score := metric.score(truth, model)):
        return -metric.signed_score(score)
    remedy = ""
    if metric.needs == "costs" and truth.costs is None and model.kind != "number":
        remedy = ", or give costs with --cost-fp and --cost-fn or --cost-matrix"
    elif model.kind == "score" and metric.needs in ("decisions", "costs"):
        remedy = ", or turn the scores into decisions with --threshold"
    raise InputError(
        f"--metric {metric.name} does not apply to '{model.name}', which is read as a "
        f"{model.kind}. Choose from {listed(scorecard.figures, most=12)}{remedy}."
    )

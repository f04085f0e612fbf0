"""`kxray evaluate`: one model's expected loss, and the decisions that cost least."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from kxray.commands.evaluate import classes, costs
from kxray.commands.evaluate.options import COMMAND, EvaluateOptions
from kxray.commands.evaluate.result import EvaluateResult
from kxray.commands.given_predictions import GivenPredictions, score_readings
from kxray.core import InputError, Options
from kxray.core.files import check_writable
from kxray.core.spreadsheets import write_csv
from kxray.data.dataset import Dataset, Source
from kxray.data.outcomes import Numbers, Prediction
from kxray.data.predictions.loading import unlabelled_rows
from kxray.design.predictions import review_predictions
from kxray.design.repeated_ids import RepeatedIdSearch
from kxray.design.training_rows import build_test_set, plan_predictions
from kxray.io.rows import OpenSource
from kxray.metrics.null_model import null_scores
from kxray.metrics.scorecard import Scorecard, truth_of
from kxray.metrics.table import LossName, criterion, metric_named
from kxray.metrics.truth import Truth
from kxray.reporting.result import Run
from kxray.stats.rates import average


def run(source: Source, options: EvaluateOptions) -> EvaluateResult:
    """Score one model's predictions against the truth, on every row.

    `prediction` names a column of numbers, labels or scores; `proba="p_*"` instead names one
    column for each class. Costs are given by `cost_fp` and `cost_fn`, or by the CSV `cost_matrix`,
    at the `prevalence` of positives where the model will run. `decisions` names a CSV to write with
    each row's decision of lowest expected cost. Test rows that copy a row of `train`, the model's
    training table, are left out. Other options are those of `kxray evaluate`.
    """
    decisions, inputs = options.decisions, (source, *options.files_read)
    if decisions is not None:
        check_writable(decisions, inputs)
    has_train = options.train is not None
    reading = options if has_train else replace(options, features=(), drop=())
    opened = OpenSource(source, options)
    plan = plan_predictions(opened, reading, cap=options.max_rows, inputs=has_train)
    search = RepeatedIdSearch(opened, options)
    table = plan.read()
    every_row, comparison = build_test_set(table, options.train, options)
    given = GivenPredictions.of(every_row, options)
    given = given.clustered_on(search.find(table, given.dataset, given.errors))
    del table, search
    dataset, (model,) = given.dataset, given.models
    if decisions is not None and model.kind != "probability":
        raise InputError(
            f"--decisions needs probabilities, and '{model.name}' is read as a {model.kind}. "
            "Give a column of probabilities with -p, or one for each class with --proba."
        )
    truth = truth_of(dataset, [model], options)
    warnings = review_predictions(dataset, truth, [model])
    result = replace(
        _scores(Run(COMMAND.name, options, dataset.summary, warnings), truth, model),
        unlabelled_rows=unlabelled_rows(dataset) if options.labelled_only else None,
        test=comparison,
        clustered_by=given.clustered_by,
        _sufficiency=given.sufficiency,
    )
    if decisions is not None:
        write_csv(decisions, costs.decisions_csv(truth, model, dataset.requested.index), inputs)
    return result._with_readings(score_readings(result, given, partial(_rescored, result)))


def _rescored(
    main: EvaluateResult, dataset: Dataset, models: Sequence[Prediction], options: Options
) -> EvaluateResult:
    """The result for alternative predictions, keeping the row counts of the `main` result."""
    result = _scores(main.run, truth_of(dataset, models, options), models[0])
    counts = {label: scores.rows for label, scores in (main.classes or {}).items()}
    by_class = result.classes and {
        label: replace(scores, rows=counts.get(label, 0))
        for label, scores in result.classes.items()
    }
    return replace(
        result,
        classes=by_class,
        unlabelled_rows=main.unlabelled_rows,
        test=main.test,
        clustered_by=main.clustered_by,
    )


def _scores(record: Run[EvaluateOptions], truth: Truth, model: Prediction) -> EvaluateResult:
    scorecard = Scorecard.of(truth, model)
    without_inputs = null_scores(truth, map(metric_named, truth.requested_metrics))
    result = EvaluateResult(
        run=record,
        task=truth.target.task,
        target=truth.target.name,
        model=model.name,
        prediction_kind=model.kind,
        loss=scorecard.loss,
        baseline=_baseline(truth, model),
        metrics=scorecard.metrics,
        headline_metric=next(iter(truth.requested_metrics), None),
        baseline_metrics={name: score.value for name, score in without_inputs.items()} or None,
    )
    return _with_details(result, truth, model, record.options.seed)


def _with_details(
    result: EvaluateResult, truth: Truth, model: Prediction, seed: int
) -> EvaluateResult:
    target, sampling = truth.target, truth.sampling
    if isinstance(target, Numbers):
        return replace(result, mean_error=average(target.values - model.matrix[:, 0], sampling))
    return replace(
        result,
        positive=target.positive_label,
        threshold=model.threshold,
        confusion=classes.confusion(target, model),
        classes=classes.by_class(target, model, sampling),
        calibration=classes.calibration_of(target, model, sampling),
        decisions=costs.decisions(truth, model),
        roc=costs.roc(truth, model, seed),
    )


def _baseline(truth: Truth, model: Prediction) -> dict[LossName, float]:
    """The losses of the best prediction that ignores the inputs."""
    sampling = truth.sampling
    if isinstance(truth.target, Numbers):
        values = truth.target.values
        median = np.quantile(values, 0.5, weights=sampling.weights, method="inverted_cdf")
        errors = values - median
        centred = (errors - sampling.mean(errors).value) / truth.target.square_unit
        return {
            "squared": sampling.mean(np.square(centred)).value,
            "absolute": sampling.mean(np.abs(errors)).value,
        }
    shares = truth.class_shares
    losses: dict[LossName, float] = {
        "zero_one": float(1 - shares.max()),
        "log": float(-shares @ np.log(shares)),
        "squared": float(1 - shares @ shares) / (2 if len(model.labels) == 2 else 1),
    }
    task = truth.target.task
    losses = {name: x for name, x in losses.items() if criterion(name, task).applies(truth, model)}
    if truth.costs is not None:
        losses["cost"] = float((truth.deployed_shares @ truth.costs[: len(shares)]).min())
    return losses

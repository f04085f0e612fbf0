"""How much has a model left on the table, and where?"""

from dataclasses import replace

import numpy as np

from kxray.commands.suboptimality import advice, losses
from kxray.commands.suboptimality.cautions import cautions, suited_metric
from kxray.commands.suboptimality.fits import PairedFits
from kxray.commands.suboptimality.forecasts import forecast_fits, unused_in_forecast
from kxray.commands.suboptimality.options import COMMAND, SuboptimalityOptions
from kxray.commands.suboptimality.places import weak_segments
from kxray.commands.suboptimality.result import SuboptimalityResult
from kxray.commands.suboptimality.standing import Standing
from kxray.core import InputError, listed
from kxray.core.parallel import workers
from kxray.data.dataset import ColumnRequest, Dataset, Source, build_dataset
from kxray.data.predictions.loading import (
    extract_predictions,
    prediction_requests,
    with_implied_task,
)
from kxray.data.typed_table import TypedTable
from kxray.metrics.requests import check_model
from kxray.metrics.table import metric_named
from kxray.reporting.result import Run
from kxray.series.history import history_of
from kxray.study.loading import survey_for_models
from kxray.study.study import Study
from kxray.study.training_table import GivenTrainingTable


def run(source: Source, options: SuboptimalityOptions) -> SuboptimalityResult:
    """Measure what the inputs say about `target` that a model's predictions do not.

    The predictions must be for rows that the model did not train on. `train` holds those that it
    did, for kxray to learn from too. `model_features` names the inputs that it saw, so that what
    they still hold is told apart from what the others would add.
    """
    requests = [*prediction_requests(options), seen_request(options)]
    table = survey_for_models(source, with_implied_task(options), requests)
    with workers(options):
        return audit(table, options)


def seen_request(options: SuboptimalityOptions) -> ColumnRequest:
    return ColumnRequest("seen", "--model-features", options.model_features, "input")


def audit(
    table: TypedTable, options: SuboptimalityOptions, shared: Study | None = None
) -> SuboptimalityResult:
    """`shared` is a study of the same table, which lends its fits if it has the same rows."""
    fits = _paired(table, options.train, shared)
    study, problem, model, training = fits.study, fits.problem, fits.model, fits.training
    dataset = fits.dataset
    own_columns = _own_columns(dataset)
    check_model(problem.truth, fits.given)
    left, standing = losses.information_left(fits), advice.deciding(fits)
    steps, suited = advice.next_steps(standing, left), suited_metric(fits)
    additive = losses.additive(fits, left)
    parts = losses.by_model_features(fits, own_columns, left) if own_columns else None
    # Every useful column adds to labels, however good they are: it restores the confidence.
    improvable = "use_columns" in steps or (left.low > 0 and model.kind != "label")
    find_unused = unused_in_forecast if options.horizon else advice.unused_columns
    unused = find_unused(standing) if improvable else ()
    findings = replace(study.findings, own_past=study.own_past(standing.rival))
    warnings = (*findings.notices, *dataset.warnings, *cautions(fits, steps, suited))
    warnings += training.warnings if training else ()
    standings = (Standing(fits, metric_named(name)) for name in fits.from_inputs.metrics)
    scale, held = fits.from_inputs.scale, losses.information_held(fits)
    return SuboptimalityResult(
        run=Run(COMMAND.name, options, dataset.summary, warnings),
        task=problem.target.task,
        prediction=model.name,
        prediction_kind=model.kind,
        positive=None if model.positive is None else model.labels[model.positive],
        next_steps=steps,
        deciding_metric=standing.metric.name,
        model_information=held,
        model_generalized=losses.generalized(scale, held, additive.mean_error if additive else 0),
        so=left,
        lost=losses.lost(scale, held, left),
        metrics={
            each.metric.name: each.score("check_predictions" not in steps) for each in standings
        },
        unused=unused,
        segments=weak_segments(standing, dataset),
        training_rows=len(training.dataset.inputs) if training else None,
        suited_metric=suited,
        aso=additive.aso if additive else None,
        additive_penalty=additive.penalty if additive else None,
        residual=additive.residual if additive else None,
        model_features=parts,
        horizon=study.horizon(
            study.designs.main, fits.from_inputs.fit, standing.metric.name, fits.given
        ),
        _findings=findings,
    )


def _paired(table: TypedTable, train: Source | None, shared: Study | None) -> PairedFits:
    options = table.rows.options  # in which the kind of prediction may have settled the task
    if options.horizon and train is not None:
        raise InputError(
            "With --horizon, kxray learns from the earlier rows of the same file. Put those of "
            "--train there, with the forecast left blank."
        )
    if options.horizon:
        return forecast_fits(history_of(table), options)
    dataset, (model,) = extract_predictions(build_dataset(table), options)
    training = None if train is None else GivenTrainingTable.read(train, dataset, options)
    if training:
        dataset, model = training.test, model.take(np.flatnonzero(~training.is_copy))
    is_shared = shared and _are_alike(dataset, shared.dataset)
    return PairedFits(
        model, dataset, shared if shared and is_shared else Study(dataset, options), training
    )


def _are_alike(one: Dataset, other: Dataset) -> bool:
    return type(one.target) is type(other.target) and one.inputs.index.equals(other.inputs.index)


def _own_columns(dataset: Dataset) -> tuple[str, ...]:
    named = dataset.columns_by_request.get("seen", ())
    own = tuple(name for name in named if name in dataset.inputs.columns)
    if named and not own:
        raise InputError(
            f"--model-features names {listed(named)}, but no input. Name the columns that the "
            "model predicts from; `kxray inspect` shows which were set aside."
        )
    return own

"""How far does a model fall short of the best achievable performance, and where?"""

from dataclasses import replace

from kxray.commands.suboptimality import advice, losses
from kxray.commands.suboptimality.cautions import cautions, suited_metric
from kxray.commands.suboptimality.comparison import MetricComparison
from kxray.commands.suboptimality.options import COMMAND, SuboptimalityOptions
from kxray.commands.suboptimality.related import values_beyond_model
from kxray.commands.suboptimality.result import SuboptimalityResult
from kxray.commands.suboptimality.segments import weak_segments
from kxray.core import InputError, listed
from kxray.core.parallel import workers
from kxray.data.dataset import ColumnRequest, Dataset, Source
from kxray.data.predictions.loading import prediction_requests, with_implied_task
from kxray.data.typed_table import TypedTable
from kxray.design.sufficiency import Sufficiency
from kxray.metrics.requests import check_model
from kxray.metrics.table import metric_named
from kxray.reporting.precautions import as_given_reading
from kxray.reporting.result import Run
from kxray.study.loading import read_for_study
from kxray.study.paired_fits import PairedFits, paired_fits
from kxray.study.study import Study


def run(source: Source, options: SuboptimalityOptions) -> SuboptimalityResult:
    """Measure the information about `target` that the inputs hold and a model's predictions miss.

    The predictions must be for rows that the model did not train on. `train` is the model's
    training table, for kxray's learners to train on too. `model_features` names the model's inputs.
    The missed information is then split into a part in those columns and a part in the others.
    """
    requests = [*prediction_requests(options), seen_request(options)]
    table = read_for_study(source, with_implied_task(options), requests)
    with workers(options):
        return audit(table, options)


def seen_request(options: SuboptimalityOptions) -> ColumnRequest:
    return ColumnRequest("seen", "--model-features", options.model_features, "input")


def audit(
    table: TypedTable, options: SuboptimalityOptions, shared: Study | None = None
) -> SuboptimalityResult:
    """The result of `suboptimality` for a table that has already been read.

    `shared` holds another analysis's fits to the same table, which are reused if the rows match.
    """
    fits = paired_fits(table, options.train, shared)
    result = _measure(fits, options)

    def as_given() -> SuboptimalityResult:
        other = _measure(replace(fits, study=fits.study.as_given()), options)
        return replace(other, split=result.split)

    return result._with_readings(as_given_reading(fits.study.findings, as_given))


def _measure(fits: PairedFits, options: SuboptimalityOptions) -> SuboptimalityResult:
    study, dataset, model, training = fits.study, fits.dataset, fits.model, fits.training
    own_columns = _own_columns(dataset)
    check_model(fits.problem.truth, fits.given)
    so, deciding = losses.suboptimality(fits), advice.deciding_comparison(fits)
    steps, suited = advice.next_steps(deciding, so), suited_metric(fits)
    additive = losses.additive(fits, so)
    parts = losses.by_model_features(fits, own_columns, so) if own_columns else None
    # Any informative column adds information to hard labels, even optimal ones, because labels omit
    # the class probabilities.
    improvable = "use_columns" in steps or (so.low > 0 and model.kind != "label")
    unused = advice.unused_columns(deciding) if improvable else ()
    findings = replace(study.findings, own_past=study.own_past(deciding.with_inputs))
    warnings = (*findings.notices, *dataset.warnings, *cautions(deciding, steps, suited))
    warnings += training.warnings if training else ()
    is_trusted = "check_predictions" not in steps
    mean_error = additive.mean_error if additive else 0
    comparisons = (MetricComparison(fits, metric_named(name)) for name in fits.from_inputs.metrics)
    scale, information = fits.from_inputs.scale, losses.model_information(fits)
    related, alone = values_beyond_model(fits)
    return SuboptimalityResult(
        run=Run(COMMAND.name, options, dataset.summary, warnings),
        task=fits.problem.target.task,
        prediction=model.name,
        prediction_kind=model.kind,
        positive=None if model.positive is None else model.labels[model.positive],
        split=study.designs.main.split,
        next_steps=steps,
        deciding_metric=deciding.metric.name,
        model_information=information,
        model_generalized=losses.generalized(scale, information, mean_error),
        so=so,
        lost=losses.lost(scale, information, so),
        metrics={each.metric.name: each.summary(is_trusted) for each in comparisons},
        unused=unused,
        segments=weak_segments(deciding),
        training_rows=len(training.dataset.inputs) if training else None,
        suited_metric=suited,
        aso=additive.aso if additive else None,
        additive_penalty=additive.penalty if additive else None,
        residual=additive.residual if additive else None,
        model_features=parts,
        related=related,
        alone=alone,
        horizon=study.horizon(
            study.designs.main, fits.from_inputs.fit, deciding.metric.name, fits.given
        ),
        _findings=findings,
        _sufficiency=Sufficiency.of(dataset, fits.blanks, options),
    )


def _own_columns(dataset: Dataset) -> tuple[str, ...]:
    named = dataset.columns_by_request.get("seen", ())
    own = tuple(name for name in named if name in dataset.inputs.columns)
    if named and not own:
        raise InputError(
            f"--model-features names {listed(named)}, but no input. Name the columns that the "
            "model predicts from; `kxray inspect` shows which were set aside."
        )
    return own

"""How much has a model left on the table, and where?"""

from collections.abc import Iterator, Sequence
from typing import Any

from kxray.analyses.suboptimality import advice, losses
from kxray.analyses.suboptimality.fits import PairedFits
from kxray.analyses.suboptimality.result import NextStep, SuboptimalityResult
from kxray.commands.models import SUBOPTIMALITY
from kxray.core import InputError, Notice, Run, listed
from kxray.core.parallel import workers
from kxray.data.dataset import ColumnRequest, Dataset, Source
from kxray.data.predictions.loading import load_predictions
from kxray.guards.review import review
from kxray.metrics.table import MetricName
from kxray.models.problem import prepare
from kxray.segments.search import Segment, find_segments


def suboptimality(
    source: Source,
    *,
    target: str,
    prediction: str | None = None,
    model_features: str | Sequence[str] | None = None,
    **shared: Any,
) -> SuboptimalityResult:
    """Measure what the inputs say about `target` that a model's predictions do not.

    The predictions must be for rows that the model did not train on. `model_features` names the
    inputs that it saw, so that what they still hold is told apart from what the others would add.
    """
    options, settings = SUBOPTIMALITY.resolve(
        target=target, prediction=prediction, model_features=model_features, **shared
    )
    seen = settings["model_features"]
    requests = [ColumnRequest("seen", "--model-features", seen, "input")] if seen else []
    dataset, (model,) = load_predictions(source, options, requests, cap=options.row_cap)
    own_columns = _own_columns(dataset)
    problem = prepare(dataset, options)
    with workers(options):
        fits = PairedFits.of(model, problem)
        left = losses.information_left(fits)
        steps, metric = advice.next_steps(fits, left), advice.deciding_metric(fits)
        additive = losses.additive(fits, left)
        parts = losses.by_model_features(fits, own_columns, left) if own_columns else None
        # Every useful column adds to labels, however good they are: it restores the confidence.
        improvable = "use_columns" in steps or (left.low > 0 and model.kind != "label")
        unused = advice.unused_columns(fits, metric) if improvable else ()
        warnings = (*review(dataset, problem), *_cautions(fits, steps))
    scale, held = fits.from_inputs.scale, losses.information_held(fits)
    return SuboptimalityResult(
        run=Run(SUBOPTIMALITY.name, settings, dataset.summary, warnings),
        task=problem.target.task,
        prediction=model.name,
        prediction_kind=model.kind,
        positive=None if model.positive is None else model.labels[model.positive],
        next_steps=steps,
        deciding_metric=metric,
        model_information=held,
        model_generalized=losses.generalized(scale, held, additive.mean_error if additive else 0),
        so=left,
        lost=losses.lost(scale, held, left),
        metrics={name: fits.score(name) for name in fits.from_inputs.metrics},
        unused=unused,
        segments=_segments(fits, dataset, metric),
        aso=additive.aso if additive else None,
        additive_penalty=additive.penalty if additive else None,
        residual=additive.residual if additive else None,
        model_features=parts,
    )


def _own_columns(dataset: Dataset) -> tuple[str, ...]:
    named = dataset.named.get("seen", ())
    own = tuple(name for name in named if name in dataset.inputs.columns)
    if named and not own:
        raise InputError(
            f"--model-features names {listed(named)}, but no input. Name the columns that the "
            "model predicts from; `kxray inspect` shows which were set aside."
        )
    return own


def _segments(fits: PairedFits, dataset: Dataset, metric: MetricName) -> tuple[Segment, ...]:
    inputs, problem = dataset.inputs.iloc[fits.rows], fits.problem
    return find_segments(inputs, fits.excess_losses(metric), problem.sampling, problem.options.seed)


def _cautions(fits: PairedFits, steps: Sequence[NextStep]) -> Iterator[Notice]:
    model = fits.model
    yield from fits.from_inputs.warnings
    if "check_predictions" in steps:
        yield Notice(
            "beats_ceiling",
            model.columns,
            f"'{model.name}' scores better than any model of these inputs is estimated to. Usually "
            "it was trained on these rows; otherwise it saw columns that the file lacks, or far "
            "more rows. Use held-out predictions, with all of the model's inputs.",
        )
    if model.kind == "label":
        yield Notice(
            "hard_labels",
            model.columns,
            f"'{model.name}' holds labels, which drop the model's confidence, so even the best "
            "classifier's would lose information. Go by accuracy, or give probabilities.",
        )

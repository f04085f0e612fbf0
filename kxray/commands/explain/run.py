"""`kxray explain`: which inputs account for a model's predictions."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from kxray.commands.explain.options import COMMAND, ExplainOptions
from kxray.commands.explain.result import ExplainResult
from kxray.commands.select.findings import kept_request, select_columns
from kxray.core import Estimate, InputError, Ints, Options
from kxray.core.parallel import workers
from kxray.data.dataset import ColumnRequest, Source, load_dataset
from kxray.data.outcomes import Classes, Numbers, Prediction, Target
from kxray.data.predictions.blanks import BlankRows
from kxray.data.predictions.loading import extract_predictions, prediction_requests
from kxray.design.findings import Findings
from kxray.design.guards import repeat_notices
from kxray.design.sufficiency import Sufficiency
from kxray.information.problem import Problem
from kxray.metrics.table import MetricName, intervals
from kxray.reporting.result import Run
from kxray.stats.binning import rank_bins
from kxray.study.study import Study

_NUMBER_LEVELS = 32  # so at most ln 32 = 3.5 nats, where the densities saturate
_CLASS_LEVELS = 12  # the most classes for which the cheaper (light) fit uses trees


def run(source: Source, options: ExplainOptions) -> ExplainResult:
    """Order the inputs by the information that each adds about a model's `prediction`.

    A continuous prediction holds infinite information, so it is cut into at most `resolution`
    levels. Name the true `target` to keep it out of the inputs. The rest is as in `select`.
    """
    kept = kept_request(options)
    # The truth is only kept out, so it may be blank, or the same throughout a slice.
    truth = ColumnRequest("target", "--target", tuple(filter(None, [options.target])), "target")
    given, options = options, replace(options, target=None)
    requests = [*prediction_requests(options), truth, kept]
    every_row = load_dataset(source, options, requests, cap=options.row_cap)
    dataset, (model,) = extract_predictions(every_row, options)
    predicted = _as_target(model, options)
    discrete = _discretized(predicted, model, options)
    study = _PredictionStudy(replace(dataset, target=discrete), options)
    with workers(options):
        record = Run(COMMAND.name, given, dataset.summary, study.warnings())
        selection = select_columns(study, record)
        problem = study.problem().only(selection.selected)
        fidelity = _fidelity(problem, predicted) if selection.stop else None
    levels = len(np.unique(discrete.outcomes))
    blanks = BlankRows.of(every_row, options)
    sufficiency = Sufficiency.of(replace(dataset, target=predicted), blanks, options)
    return ExplainResult(
        **vars(selection), resolution=levels, fidelity=fidelity, _sufficiency=sufficiency
    )


class _PredictionStudy(Study):
    @cached_property
    def suspicions(self) -> Findings:
        """The results of the data checks, which here look only for repeats and not for leakage.

        The target is a model's prediction, so an input that determines it is not a leak.
        """
        return Findings(notes=tuple(repeat_notices(self.data)))


def _as_target(model: Prediction, options: Options) -> Target:
    """The model's scores as a target, or its decisions if it has no scores or has --threshold."""
    if model.scores is not None and options.threshold is None:
        if model.scores.min() < model.scores.max():
            return Numbers(model.name, model.scores)
    else:
        assert model.decisions is not None
        if model.decisions.min() < model.decisions.max():
            return _classes(model, model.decisions, model.labels)
    raise InputError(
        f"'{model.name}' is the same in every row, so no input bears on it here. "
        "Use rows in which it varies."
    )


def _classes(model: Prediction, codes: Ints, labels: Sequence[str]) -> Classes:
    present, codes = np.unique(codes, return_inverse=True)
    positive = None if len(present) > 2 else 1 if model.positive is None else model.positive
    return Classes(model.name, codes, tuple(labels[code] for code in present), positive)


def _discretized(predicted: Target, model: Prediction, options: ExplainOptions) -> Target:
    if isinstance(predicted, Numbers):
        # Each value becomes the median of its bin, so the levels keep the prediction's unit.
        codes = rank_bins(predicted.values, options.resolution or _NUMBER_LEVELS).codes
        sizes = np.bincount(codes)
        medians = np.sort(predicted.values)[sizes.cumsum() - (sizes + 1) // 2]
        return predicted.with_outcomes(medians[codes])
    bands = (options.resolution or _CLASS_LEVELS) // len(predicted.labels)
    bands = min(bands, len(predicted.codes) // (20 * len(predicted.labels)))
    if model.per_class is None or options.threshold is not None or bands < 2:
        return predicted
    # Probabilities of several classes: the likeliest class, and a band of its probability.
    band = rank_bins(model.per_class.max(axis=1), bands)
    labels = [f"{label} ({at + 1})" for label in predicted.labels for at in range(band.count)]
    return _classes(model, predicted.codes * band.count + band.codes, labels)


def _fidelity(problem: Problem, predicted: Target) -> dict[MetricName, Estimate]:
    """The held-out R², or accuracy, with which the problem's columns reproduce the prediction."""
    metric: MetricName = "accuracy" if predicted.class_count else "r2"
    problem = problem.with_target(predicted.take(problem.order))
    return intervals({metric: problem.fit().metrics[metric]}, problem.truth)

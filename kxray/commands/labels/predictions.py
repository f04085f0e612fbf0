"""Fits the label-noise model to held-out predictions, either kxray's own or the user's."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from kxray.core import Estimate, InputError, Ints, Options
from kxray.data.dataset import Dataset
from kxray.data.outcomes import Classes, Prediction, Target
from kxray.data.predictions.loading import checked_sampling
from kxray.information.fit import Predictions
from kxray.label_noise.estimate import LabelNoise, why_cannot_tell
from kxray.label_noise.refit import best_noise_fit
from kxray.metrics.requests import check_model, check_target
from kxray.metrics.table import MetricName, scores
from kxray.metrics.truth import Truth
from kxray.resampling.splitter import time_clusters
from kxray.stats.hashing import random_order, row_hashes
from kxray.stats.sampling import Statistic
from kxray.study.study import Study

_TEMPERING_SCALE = 2.0  # s in `_tempered`, chosen on forests and linear models of clean tables
_ROWS_PER_BATCH = 100_000  # of the rows beyond the sample, to limit the memory of predicting them


@dataclass(frozen=True)
class JudgedRows:
    """A fitted label-noise model with the scores before and after correcting the labels.

    If the rows cannot show which labels are wrong, `noise` is None and `why_cannot_tell` says why.
    """

    truth: Truth  # of the rows that are scored
    reached: dict[MetricName, Statistic]
    corrected: dict[MetricName, Estimate]
    noise: LabelNoise | None
    order: Ints  # for each row of `noise`, its position in the dataset
    why_cannot_tell: str | None = None


def from_fits(study: Study, whole: Dataset) -> JudgedRows:
    """The label noise in all rows of `whole`, as estimated from kxray's own fits.

    The fits use the study's dataset, which may be a sample of `whole`.
    """
    problem = study.problem()
    first, truth = problem.fit_keeping_model(), problem.truth
    sampled = whole.inputs.index.get_indexer(study.dataset.inputs.index)[problem.order]
    order = sampled[problem.scored]
    if isinstance(best := best_noise_fit(problem, first), str):
        return JudgedRows(truth, first.metrics, {}, None, order, best)
    others: list[tuple[Ints, Prediction]] = []
    if len(unscored := np.setdiff1d(np.arange(len(sampled)), problem.scored)):
        others.append((sampled[unscored], best.predict_unscored(unscored)))
    beyond = np.setdiff1d(np.arange(len(whole.inputs)), sampled)
    inputs = whole.inputs[list(problem.inputs.names)]
    for start in range(0, len(beyond), _ROWS_PER_BATCH):
        rows = beyond[start : start + _ROWS_PER_BATCH]
        matrix = study.encoder.transform(inputs.iloc[rows]).model_matrix()
        others.append((rows, best.predict_new(matrix)))
    noise, target = best.noise, _same_classes(whole, truth.target)
    if others:
        labelled = [(target.take(rows), prediction) for rows, prediction in others]
        noise = LabelNoise.fit(truth, best.prediction, labelled)
    order = np.concatenate([order, *(rows for rows, _ in others)])
    return JudgedRows(truth, first.metrics, best.corrected_scores(), noise, order)


def from_model(dataset: Dataset, model: Prediction, options: Options) -> JudgedRows:
    """The label noise in the dataset's rows, as estimated from the user's predictions."""
    target = dataset.target
    assert target
    if model.kind == "label":
        raise InputError(
            f"'{model.name}' holds labels, which do not say how sure the model is. Give its "
            "probabilities with -p or --proba, or leave it out so that kxray fits a model."
        )
    check_target(options.metric, target)
    sampling = checked_sampling(dataset, options)
    if dataset.groups is None and dataset.times is not None:
        clusters = time_clusters(dataset.times)
        sampling = replace(sampling, clusters=clusters, are_clusters_inferred=True)
    hashes = row_hashes([*model.matrix.T, target.outcomes], sampling.rows)
    order = random_order(hashes, options.seed)
    truth = Truth(target, sampling, requested_metrics=options.metric).take(order)
    model = model.take(order)
    check_model(truth, model)
    reason = why_cannot_tell(truth, model)
    noise = None if reason else LabelNoise.fit(truth, _tempered(model))
    corrected = noise.corrected_scores(Predictions(model)) if noise else {}
    return JudgedRows(truth, scores(truth, model), corrected, noise, order, reason)


def _tempered(model: Prediction) -> Prediction:
    """The model with its extreme probabilities made less extreme, and their order kept.

    Forests give exact zeros, and linear models extrapolate, so a few errors at such extremes would
    otherwise count as proof of wrong labels. A zero first becomes half of the smallest positive
    probability. Then each r = ln(p of the row's likeliest class / p) is shrunk to
    s · ln(1 + r / s), with s = `_TEMPERING_SCALE`.
    """
    if (probabilities := model.probabilities) is None:
        return model
    logs = np.log(
        np.maximum(probabilities, probabilities[probabilities > 0].min() / 2).clip(1e-300)
    )
    ratios = logs.max(axis=1, keepdims=True) - logs
    tempered = special.softmax(-_TEMPERING_SCALE * np.log1p(ratios / _TEMPERING_SCALE), axis=1)
    return replace(model, per_class=tempered)


def _same_classes(whole: Dataset, sampled: Target) -> Target:
    """The whole table's target. It raises `InputError` if `sampled` lacks any of its classes."""
    assert whole.target
    if isinstance(whole.target, Classes) and whole.target.labels != sampled.labels:
        raise InputError(
            f"The sample of rows lacks some classes of '{sampled.name}'. Raise --max-rows."
        )
    return whole.target

"""The decisions of lowest cost: by Bayes' decision rule, and by a threshold on the ROC curve."""

from itertools import chain

import numpy as np
import pandas as pd

from kxray.commands.evaluate.result import BestPoint, Decisions, Roc
from kxray.core import Bools, Floats, Ints
from kxray.core.spreadsheets import csv_text
from kxray.data.outcomes import Prediction
from kxray.metrics.truth import Truth
from kxray.resampling.splitter import assign_folds
from kxray.stats.decisions import (
    RocCurve,
    RocPoint,
    cost_interval,
    cross_validated_decisions,
    least_risk,
)
from kxray.stats.sampling import Sampling
from kxray.stats.significance import measure, with_pseudo_disagreements

_MOST_ROC_POINTS = 200
_THRESHOLD_FOLDS = 5  # scikit-learn's default


def decisions(truth: Truth, model: Prediction) -> Decisions | None:
    """The cost of Bayes' decision rule, beside that of choosing the most likely class.

    It is None unless there are both costs and probabilities.
    """
    if truth.costs is None or (probabilities := model.probabilities) is None:
        return None
    chosen, risks = _least_risk(truth, probabilities)
    likeliest = _most_likely(model, probabilities)
    del probabilities
    cost, likeliest_cost = (
        truth.mean_cost(truth.costs, decided) for decided in (chosen, likeliest)
    )
    sampling = truth.deployed_sampling
    saving = measure(likeliest_cost - cost, sampling)
    if changed := int((chosen != likeliest).sum()):
        saving = with_pseudo_disagreements(saving, float(np.ptp(truth.costs)), sampling)
    return Decisions(
        cost=cost_interval(cost, truth.costs, sampling),
        risk=sampling.mean(risks).value,
        most_likely_cost=cost_interval(likeliest_cost, truth.costs, sampling),
        saving=saving.interval(sampling.confidence),
        changed=changed,
    )


def decisions_csv(truth: Truth, model: Prediction, positions: pd.Index) -> str:
    """CSV text with each row's number (from 1), its cheapest decision and its expected cost."""
    assert model.probabilities is not None
    chosen, risks = _least_risk(truth, model.probabilities)
    labels = np.array(model.labels, object)[chosen]
    rows = zip(positions + 1, labels, (f"{risk:.10g}" for risk in risks), strict=True)
    return csv_text(chain([("row", "decision", "risk")], rows))


def roc(truth: Truth, model: Prediction, seed: int) -> Roc | None:
    """The ROC curve with its threshold of lowest cost, or None unless there are two classes."""
    is_positive, positive = truth.is_positive, model.positive
    if is_positive is None or positive is None:
        return None
    negative = 1 - positive
    costs = _unit_costs(2) if truth.costs is None else truth.costs
    cost_fp = float(costs[negative, positive] - costs[negative, negative])
    cost_fn = float(costs[positive, negative] - costs[positive, positive])
    shares = truth.deployed_shares
    error_costs = float(shares[negative] * cost_fp), float(shares[positive] * cost_fn)
    scores = model.ranking

    held_out = None
    weights, folds = truth.sampling.weights, _folds(is_positive, scores, truth.sampling, seed)
    flags = cross_validated_decisions(is_positive, scores, weights, error_costs, folds)
    if flags is not None:
        chosen = (flags == bool(positive)).astype(np.int8)
        held_out = cost_interval(truth.mean_cost(costs, chosen), costs, truth.deployed_sampling)

    curve = RocCurve.of(is_positive, scores, weights)
    hull = curve.hull()
    (best,) = curve.points(np.array([curve.cheapest(*error_costs)]))
    cost = float(shares @ np.diag(costs) + np.dot(error_costs, (best.fpr, 1 - best.tpr)))
    return Roc(
        points=curve.points(np.union1d(curve.thinned(_MOST_ROC_POINTS), hull)),
        hull=curve.points(hull),
        best=BestPoint(best.threshold, best.fpr, best.tpr, cost, held_out),
        prevalence=float(shares[positive]),
        cost_fp=cost_fp,
        cost_fn=cost_fn,
        current=_current(curve, 1.0 if model.kind == "label" else model.threshold),
    )


def _folds(is_positive: Bools, scores: Floats, sampling: Sampling, seed: int) -> Ints:
    rng = np.random.default_rng(seed)
    if sampling.clusters is not None:
        return assign_folds(is_positive, _THRESHOLD_FOLDS, rng, sampling.clusters)
    by_content = np.lexsort((sampling.shares, scores, is_positive))
    folds = np.empty(len(scores), np.int8)
    folds[by_content] = assign_folds(is_positive[by_content], _THRESHOLD_FOLDS, rng)
    return folds


def _current(curve: RocCurve, threshold: float | None) -> RocPoint | None:
    if threshold is None:
        return None
    at = int((curve.thresholds[1:] >= threshold).sum())
    return RocPoint(threshold, float(curve.fpr[at]), float(curve.tpr[at]))


def _least_risk(truth: Truth, probabilities: Floats) -> tuple[Ints, Floats]:
    if truth.prevalence is not None:
        probabilities = probabilities * (truth.deployed_shares / truth.class_shares)  # by Bayes
        probabilities /= probabilities.sum(axis=1, keepdims=True)
    costs = _unit_costs(probabilities.shape[1]) if truth.costs is None else truth.costs
    return least_risk(probabilities, costs)


def _most_likely(model: Prediction, probabilities: Floats) -> Ints:
    """Each row's most likely class. Of two classes, a probability of 0.5 counts as positive."""
    if model.scores is None or len(model.labels) > 2:
        return np.asarray(probabilities.argmax(axis=1))
    return np.asarray((model.scores >= 0.5) == bool(model.positive), np.int8)


def _unit_costs(classes: int) -> Floats:
    return 1 - np.eye(classes)

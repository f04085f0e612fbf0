"""The decisions that cost least: by conditional risk, and by threshold in ROC space."""

import numpy as np
import pandas as pd

from kxray.analyses.evaluate.result import BestPoint, Decisions, Roc
from kxray.core.arrays import Floats, Ints
from kxray.core.spreadsheet import defused
from kxray.data.prediction import Prediction
from kxray.engine.scoring import Truth
from kxray.stats.decisions import cost_interval, least_risk, shifted
from kxray.stats.roc import Curve, RocPoint, held_out_flags
from kxray.stats.significance import measure, padded

_MOST_POINTS = 200


def decisions(truth: Truth, model: Prediction) -> Decisions | None:
    if truth.costs is None or (probabilities := model.probabilities) is None:
        return None
    chosen, risks = _least_risk(truth, probabilities)
    likeliest = _most_likely(model, probabilities)
    del probabilities
    cost, usual = (truth.mean_cost(truth.costs, decided) for decided in (chosen, likeliest))
    sampling = truth.deployed
    saving = measure(usual - cost, sampling)
    if changed := int((chosen != likeliest).sum()):
        saving = padded(saving, float(np.ptp(truth.costs)), sampling)
    return Decisions(
        cost=cost_interval(cost, truth.costs, sampling),
        risk=sampling.mean(risks).value,
        most_likely_cost=cost_interval(usual, truth.costs, sampling),
        saving=saving.interval(sampling.confidence),
        changed=changed,
    )


def decisions_csv(truth: Truth, model: Prediction, positions: pd.Index) -> str:
    """`row` counts the file's data rows from 1."""
    assert model.probabilities is not None
    chosen, risks = _least_risk(truth, model.probabilities)
    labels = np.array([defused(label) for label in model.labels], object)
    table = pd.DataFrame({"row": positions + 1, "decision": labels[chosen], "risk": risks})
    return table.to_csv(index=False, float_format="%.10g", lineterminator="\n")


def roc(truth: Truth, model: Prediction, seed: int) -> Roc | None:
    is_positive, positive = truth.is_positive, model.positive
    if is_positive is None or positive is None:
        return None
    negative = 1 - positive
    costs = _unit_costs(2) if truth.costs is None else truth.costs
    cost_fp = float(costs[negative, positive] - costs[negative, negative])
    cost_fn = float(costs[positive, negative] - costs[positive, positive])
    shares = truth.deployed_shares
    stakes = float(shares[negative] * cost_fp), float(shares[positive] * cost_fn)
    scores = truth.ranking_scores(model)

    held_out = None
    if (flags := held_out_flags(is_positive, scores, truth.sampling, stakes, seed)) is not None:
        chosen = (flags == bool(positive)).astype(np.int8)
        held_out = cost_interval(truth.mean_cost(costs, chosen), costs, truth.deployed)

    curve = Curve.of(is_positive, scores, truth.sampling.weights)
    hull = curve.hull()
    (best,) = curve.points(np.array([curve.cheapest(*stakes)]))
    cost = float(shares @ np.diag(costs)) + stakes[0] * best.fpr + stakes[1] * (1 - best.tpr)
    return Roc(
        points=curve.points(np.union1d(curve.thinned(_MOST_POINTS), hull)),
        hull=curve.points(hull),
        best=BestPoint(best.threshold, best.fpr, best.tpr, cost, held_out),
        prevalence=float(shares[positive]),
        cost_fp=cost_fp,
        cost_fn=cost_fn,
        current=_current(curve, 1.0 if model.kind == "label" else model.threshold),
    )


def _current(curve: Curve, threshold: float | None) -> RocPoint | None:
    if threshold is None:
        return None
    at = int((curve.thresholds[1:] >= threshold).sum())
    return RocPoint(threshold, float(curve.fpr[at]), float(curve.tpr[at]))


def _least_risk(truth: Truth, probabilities: Floats) -> tuple[Ints, Floats]:
    if truth.prevalence is not None:
        probabilities = shifted(probabilities, truth.deployed_shares / truth.class_shares)
    costs = _unit_costs(probabilities.shape[1]) if truth.costs is None else truth.costs
    return least_risk(probabilities, costs)


def _most_likely(model: Prediction, probabilities: Floats) -> Ints:
    """An even chance counts as positive, as it does at the threshold of one half."""
    if model.scores is None or len(model.labels) > 2:
        return np.asarray(probabilities.argmax(axis=1))
    return np.asarray((model.scores >= 0.5) == bool(model.positive), np.int8)


def _unit_costs(classes: int) -> Floats:
    return 1 - np.eye(classes)

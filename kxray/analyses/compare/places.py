"""Where each model wins: in which rows, and at which costs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kxray.analyses.compare.result import Pair, RocSpace, SegmentLoss
from kxray.commands.compare import Criterion
from kxray.core.arrays import Floats, Ints
from kxray.core.options import Options
from kxray.core.result import InputSummary
from kxray.data.dataset import Classes, Dataset
from kxray.data.loading import Claim, Source, load_dataset
from kxray.data.prediction import Prediction
from kxray.engine.scoring import Truth
from kxray.engine.segments import find_segments
from kxray.stats.metrics import of_ranking
from kxray.stats.roc import Curve, cheapest_ranges

_MOST_PAIRS_SEARCHED = 5
ROW_LOSSES: dict[Criterion, SegmentLoss] = {
    "accuracy": "zero_one",
    "zero_one": "zero_one",
    "log_loss": "log",
    "log": "log",
    "rmse": "squared",
    "r2": "squared",
    "squared": "squared",
    "absolute": "absolute",
    "cost": "cost",
    "auc": "misranking",
    "average_precision": "misranking",
}


@dataclass(frozen=True)
class Search:
    """The rows that segments are sought in, by their place in the test set, and their inputs."""

    rows: Ints
    inputs: pd.DataFrame
    summary: InputSummary


def load_search(
    source: Source, options: Options, dataset: Dataset, models: Sequence[Prediction]
) -> Search | None:
    """Inputs are read apart and under the row cap: the tests use every row, and need none.

    Under --max-rows the dataset came with them, since another sample would be other rows.
    """
    sample = dataset
    if options.max_rows is None and any(c.role == "ignored" for c in dataset.summary.columns):
        predictions = tuple(column for model in models for column in model.columns)
        claim = Claim("prediction", "--prediction", predictions, "prediction")
        same_task = replace(
            options, task="regression" if models[0].kind == "number" else "classification"
        )
        sample = load_dataset(source, same_task, (claim,), cap=options.row_cap)
    if sample.inputs.columns.empty:
        return None
    inputs = sample.inputs.loc[np.isin(sample.inputs.index, dataset.claimed.index)]
    rows = np.searchsorted(dataset.claimed.index, inputs.index)
    return Search(rows, inputs, replace(sample.summary, rows_used=dataset.summary.rows_used))


def with_segments(
    pairs: Sequence[Pair],
    best: str,
    search: Search,
    truth: Truth,
    models: Sequence[Prediction],
    loss: SegmentLoss,
    seed: int,
) -> list[Pair]:
    """Searches the pairs that set the best model against its nearest rivals."""
    rows = search.rows
    sampling = (truth.deployed if loss == "cost" else truth.sampling).take(rows)
    rivals = sorted((p for p in pairs if best in (p.a, p.b)), key=lambda p: abs(p.difference.value))
    searched = rivals[:_MOST_PAIRS_SEARCHED]
    names = {name for pair in searched for name in (pair.a, pair.b)}
    losses = {m.name: _row_losses(truth, m, loss)[rows] for m in models if m.name in names}

    def extended(pair: Pair) -> Pair:
        differences = losses[pair.a] - losses[pair.b]
        found = find_segments(search.inputs, differences, sampling, seed, both_ways=True)
        return replace(pair, segments=found)

    return [extended(pair) if pair in searched else pair for pair in pairs]


def roc_space(truth: Truth, models: Sequence[Prediction]) -> RocSpace | None:
    if truth.is_positive is None:
        return None
    hulls = {}
    for model in models:
        curve = Curve.of(truth.is_positive, truth.ranking_scores(model), truth.sampling.weights)
        hulls[model.name] = curve.points(curve.hull())
        del curve
    prevalence = float(truth.deployed_shares[models[0].positive])
    return RocSpace(prevalence, hulls, cheapest_ranges(hulls, prevalence))


def _row_losses(truth: Truth, model: Prediction, loss: SegmentLoss) -> Floats:
    if loss != "misranking":
        return truth.row_losses(model, loss)
    # The share of the other class that a row is on the wrong side of, which averages to 1 − AUC.
    assert truth.is_positive is not None and isinstance(truth.target, Classes)
    auc = of_ranking(truth.is_positive, truth.ranking_scores(model), truth.sampling)["auc"]
    placement = auc.influence * truth.class_shares[truth.target.codes] / truth.sampling.shares
    return np.asarray(1 - auc.value - placement)

"""Where each model wins: in which rows, and at which costs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kxray.commands.compare.result import Pair, RocSpace
from kxray.core import InputSummary, Ints, Options
from kxray.data.dataset import ColumnRequest, Dataset, Source, load_dataset
from kxray.data.outcomes import Prediction
from kxray.metrics.table import RowLossName, row_losses
from kxray.metrics.truth import Truth
from kxray.segments.search import find_segments
from kxray.stats.decisions import RocCurve, cheapest_ranges

_MOST_PAIRS_SEARCHED = 5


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
        request = ColumnRequest("prediction", "--prediction", predictions, "prediction")
        is_number = models[0].kind == "number"
        same_task = replace(options, task="regression" if is_number else "classification")
        sample = load_dataset(source, same_task, (request,), cap=options.row_cap)
    if sample.inputs.columns.empty:
        return None
    inputs = sample.inputs.loc[np.isin(sample.inputs.index, dataset.requested.index)]
    rows = np.searchsorted(dataset.requested.index, inputs.index)
    return Search(rows, inputs, replace(sample.summary, rows_used=dataset.summary.rows_used))


def with_segments(
    pairs: Sequence[Pair],
    best: str,
    search: Search,
    truth: Truth,
    models: Sequence[Prediction],
    loss: RowLossName,
    seed: int,
) -> list[Pair]:
    """Searches the pairs that set the best model against its nearest rivals."""
    rows = search.rows
    sampling = (truth.deployed_sampling if loss == "cost" else truth.sampling).take(rows)
    rivals = sorted((p for p in pairs if best in (p.a, p.b)), key=lambda p: abs(p.difference.value))
    searched = rivals[:_MOST_PAIRS_SEARCHED]
    names = {name for pair in searched for name in (pair.a, pair.b)}
    losses = {m.name: row_losses(loss)(truth, m)[rows] for m in models if m.name in names}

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
        curve = RocCurve.of(truth.is_positive, model.ranking, truth.sampling.weights)
        hulls[model.name] = curve.points(curve.hull())
        del curve
    prevalence = float(truth.deployed_shares[models[0].positive])
    return RocSpace(prevalence, hulls, cheapest_ranges(hulls, prevalence))

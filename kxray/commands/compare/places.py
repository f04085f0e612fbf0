"""Where each model wins: in which rows, and at which costs."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from kxray.commands.compare.result import CompareResult, ModelPair, RocSpace
from kxray.core import Ints
from kxray.data.outcomes import Prediction
from kxray.metrics.table import RowLossName, row_losses
from kxray.metrics.truth import Truth
from kxray.segments.search import find_segments
from kxray.stats.decisions import RocCurve, cheapest_ranges

_MOST_PAIRS_SEARCHED = 5


def with_segments(
    result: CompareResult,
    inputs: pd.DataFrame,
    rows: Ints,
    truth: Truth,
    models: Sequence[Prediction],
    loss: RowLossName,
) -> tuple[ModelPair, ...]:
    """The result's pairs, with the subgroups of rows in which either model does better.

    Only the pairs of the best model and its nearest rivals are searched. `rows` holds the position
    in `truth` of each row of `inputs`.
    """
    pairs, best, seed = result.pairs, result.best, result.run.options.seed
    sampling = (truth.deployed_sampling if loss == "cost" else truth.sampling).take(rows)
    rivals = sorted((p for p in pairs if best in (p.a, p.b)), key=lambda p: abs(p.difference.value))
    searched = rivals[:_MOST_PAIRS_SEARCHED]
    names = {name for pair in searched for name in (pair.a, pair.b)}
    losses = {m.name: row_losses(loss)(truth, m)[rows] for m in models if m.name in names}

    def extended(pair: ModelPair) -> ModelPair:
        differences = losses[pair.a] - losses[pair.b]
        segments = find_segments(inputs, differences, sampling, seed, both_ways=True)
        return replace(pair, segments=segments)

    return tuple(extended(pair) if pair in searched else pair for pair in pairs)


def roc_space(truth: Truth, models: Sequence[Prediction]) -> RocSpace | None:
    """Each model's ROC convex hull, and the cost ratios at which each model is cheapest."""
    if truth.is_positive is None:
        return None
    hulls = {}
    for model in models:
        curve = RocCurve.of(truth.is_positive, model.ranking, truth.sampling.weights)
        hulls[model.name] = curve.points(curve.hull())
        del curve
    prevalence = float(truth.deployed_shares[models[0].positive])
    return RocSpace(prevalence, hulls, cheapest_ranges(hulls, prevalence))

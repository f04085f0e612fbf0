"""`kxray rank`: which model is best over many data sets."""

import math
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from kxray.commands.rank.options import COMMAND, RankOptions
from kxray.commands.rank.result import RankedPair, RankResult
from kxray.commands.rank.scores import read_scores
from kxray.core import Notice
from kxray.data.dataset import Source
from kxray.reporting.result import Run
from kxray.stats import ranks
from kxray.stats.significance import holm


def run(source: Source, options: RankOptions) -> RankResult:
    """Rank models by their scores on many data sets, and test which of them differ.

    The table is wide (the data set, then a column a model) or long (data set, model and score,
    which `dataset`, `model` and `score` can name). Other options are those of `kxray rank`.
    """
    scores = read_scores(source, options)
    signed_scores = -scores.table if options.lower_is_better else scores.table
    datasets, models = signed_scores.shape
    rank_matrix = ranks.model_ranks(signed_scores.to_numpy(float))
    average = dict(zip(signed_scores.columns, rank_matrix.mean(axis=0).tolist(), strict=True))
    pairs = _pairs(signed_scores)
    warnings = (*scores.warnings, *_too_few(datasets, len(pairs), options.confidence))
    result = RankResult(
        run=Run(COMMAND.name, options, scores.summary, warnings),
        datasets=datasets,
        average_ranks=average,
        median_scores={name: float(scores.table[name].median()) for name in average},
        pairs=pairs,
    )
    if models == 2:
        return result
    gaps = np.array([average[pair.a] - average[pair.b] for pair in pairs])
    p_values = ranks.nemenyi(gaps, datasets, models).tolist()
    return replace(
        result,
        pairs=tuple(replace(pair, p_nemenyi=p) for pair, p in zip(pairs, p_values, strict=True)),
        friedman=ranks.friedman(rank_matrix, options.seed),
        critical_difference=ranks.critical_difference(datasets, models, options.confidence),
    )


def _pairs(signed_scores: pd.DataFrame) -> tuple[RankedPair, ...]:
    columns = {name: signed_scores[name].to_numpy(float) for name in signed_scores.columns}
    name_pairs = list(combinations(columns, 2))
    tests = [ranks.wilcoxon(columns[a], columns[b]) for a, b in name_pairs]
    adjusted = holm([test.p_value for test in tests])
    return tuple(
        RankedPair(a, b, ranks.sign(columns[a], columns[b]), test, p)
        for (a, b), test, p in zip(name_pairs, tests, adjusted, strict=True)
    )


def _too_few(datasets: int, pairs: int, confidence: float) -> tuple[Notice, ...]:
    # Winning on every one of n data sets has the p-value 2 / 2^n.
    least = math.floor(math.log2(2 * pairs / (1 - confidence))) + 1
    if datasets >= least:
        return ()
    message = (
        f"On {datasets} data sets, even a model that won every time would not pass Wilcoxon's test "
        f"with Holm's correction. That takes at least {least}, or fewer models."
    )
    return (Notice("few_rows", (), message),)

"""`kxray rank`: which model is best over many data sets."""

import math
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from kxray.commands.rank.options import COMMAND, RankOptions
from kxray.commands.rank.result import Pair, RankResult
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
    merits = -scores.table if options.lower_is_better else scores.table
    sets, models = merits.shape
    placed = ranks.model_ranks(merits.to_numpy(float))
    average = dict(zip(merits.columns, placed.mean(axis=0).tolist(), strict=True))
    pairs = _pairs(merits)
    warnings = (*scores.warnings, *_too_few(sets, len(pairs), options.confidence))
    result = RankResult(
        run=Run(COMMAND.name, options, scores.summary, warnings),
        datasets=sets,
        average_ranks=average,
        median_scores={name: float(scores.table[name].median()) for name in average},
        pairs=pairs,
    )
    if models == 2:
        return result
    gaps = np.array([average[pair.a] - average[pair.b] for pair in pairs])
    p_values = ranks.nemenyi(gaps, sets, models).tolist()
    return replace(
        result,
        pairs=tuple(replace(pair, p_nemenyi=p) for pair, p in zip(pairs, p_values, strict=True)),
        friedman=ranks.friedman(placed, options.seed),
        critical_difference=ranks.critical_difference(sets, models, options.confidence),
    )


def _pairs(merits: pd.DataFrame) -> tuple[Pair, ...]:
    columns = {name: merits[name].to_numpy(float) for name in merits.columns}
    couples = list(combinations(columns, 2))
    tests = [ranks.wilcoxon(columns[a], columns[b]) for a, b in couples]
    adjusted = holm([test.p_value for test in tests])
    return tuple(
        Pair(a, b, ranks.sign(columns[a], columns[b]), test, p)
        for (a, b), test, p in zip(couples, tests, adjusted, strict=True)
    )


def _too_few(sets: int, pairs: int, confidence: float) -> tuple[Notice, ...]:
    # Winning on every one of n data sets has the p-value 2 / 2^n.
    least = math.floor(math.log2(2 * pairs / (1 - confidence))) + 1
    if sets >= least:
        return ()
    message = (
        f"On {sets} data sets, even a model that won every time would not pass Wilcoxon's test "
        f"with Holm's correction. That takes at least {least}, or fewer models."
    )
    return (Notice("few_rows", (), message),)

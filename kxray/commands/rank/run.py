"""`kxray rank`: which model is best over many data sets."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from kxray.commands.rank.options import COMMAND, RankOptions
from kxray.commands.rank.result import Direction, RankedPair, RankResult
from kxray.commands.rank.scores import ScoreTable, read_scores
from kxray.core import InputError, Notice
from kxray.data.dataset import Source
from kxray.reporting.result import Reading, Run
from kxray.stats import ranks
from kxray.stats.significance import holm


def run(source: Source, options: RankOptions) -> RankResult:
    """Rank models by their scores on many data sets, and test which of them differ.

    The table is wide (the data set, then a column for each model) or long (data set, model and
    score, which `dataset`, `model` and `score` can name). Scores named as a loss, such as rmse, are
    better when lower, unless `higher_is_better`. Other options are those of `kxray rank`.
    """
    if options.lower_is_better and options.higher_is_better:
        raise InputError("Give either --lower-is-better or --higher-is-better, not both.")
    scores = read_scores(source, options)
    if options.lower_is_better or options.higher_is_better:
        stated = dict.fromkeys(scores.are_losses, options.lower_is_better)
        return _ranking(replace(scores, are_losses=stated), options, "stated")
    if None not in scores.are_losses.values():
        return _ranking(scores, options, "named")
    return _ranking(scores, options, "assumed")._with_readings(_as_losses(scores, options))


def _as_losses(scores: ScoreTable, options: RankOptions) -> Iterator[Reading]:
    """The ranking under the assumption that scores of unknown direction are better when lower."""
    are_losses = {name: answer is not False for name, answer in scores.are_losses.items()}
    yield Reading(
        _ranking(replace(scores, are_losses=are_losses), options, "assumed"),
        "if lower scores are better",
        "Pass --higher-is-better or --lower-is-better",
    )


def _ranking(scores: ScoreTable, options: RankOptions, direction: Direction) -> RankResult:
    are_losses = np.array([bool(scores.are_losses[name]) for name in scores.table.index])
    signed_scores = scores.table.mul(np.where(are_losses, -1, 1), axis=0)
    datasets, models = signed_scores.shape
    rank_matrix = ranks.model_ranks(signed_scores.to_numpy(float))
    average = dict(zip(signed_scores.columns, rank_matrix.mean(axis=0).tolist(), strict=True))
    pairs = _pairs(signed_scores)
    warnings = (*scores.warnings, *_too_few(datasets, len(pairs), options.confidence))
    result = RankResult(
        run=Run(COMMAND.name, options, scores.summary, warnings),
        datasets=datasets,
        lower_is_better=bool(are_losses[0]) if len({*are_losses}) == 1 else None,
        direction=direction,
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
    least = ranks.fewest_datasets(pairs, confidence)
    if datasets >= least:
        return ()
    message = (
        f"On {datasets} data sets, even a model that won every time would not pass Wilcoxon's test "
        f"with Holm's correction. That takes at least {least}, or fewer models."
    )
    return (Notice("few_rows", (), message),)

"""Tests of models over many data sets, after Demšar (2006). Higher scores are better here."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from kxray.core import Floats
from kxray.stats.significance import sign_test

# Numbers this close, relative to the scores they came from, differ only by rounding. The first is a
# judgement, far above the error of a sum of doubles; the second is the epsilon of a float32.
_ROUNDING = 1e-10
_SINGLE_ROUNDING = 2.0**-23
_MOST_FOR_EXACT_WILCOXON = 50  # as in scipy.stats.wilcoxon
# On fewer data sets Iman and Davenport's F rejects too often, so ranks are shuffled instead.
LEAST_FOR_F = 10
_SHUFFLES = 19_999  # a p-value of 0.05 then has a standard error of 0.0015


@dataclass(frozen=True)
class SignTest:
    wins: int
    losses: int
    ties: int
    p_value: float


@dataclass(frozen=True)
class Wilcoxon:
    r_plus: float
    r_minus: float
    p_value: float


@dataclass(frozen=True)
class Friedman:
    """`f` is Iman and Davenport's; it is undefined when every data set gives the same order."""

    chi2: float
    chi2_tie_corrected: float
    f: float | None
    p_value: float


def rising_ranks(values: Floats, slack: Floats) -> Floats:
    """Ranks from 1, averaged over values that are equal but for each one's `slack`.

    SciPy's `rankdata` has no tolerance, and tells 0.3 - 0.2 from 0.8 - 0.7.
    """
    order = np.argsort(values)
    apart = np.diff(values[order]) > np.maximum(slack[order][1:], slack[order][:-1])
    tie = np.append(0, np.cumsum(apart))
    sizes = np.bincount(tie)
    ranks = np.empty(len(values))
    ranks[order] = (sizes.cumsum() - (sizes - 1) / 2)[tie]
    return ranks


def model_ranks(scores: Floats) -> Floats:
    """[data sets, models], with 1 for the best."""
    return np.array([rising_ranks(-row, _slack(row)) for row in scores])


def sign(a: Floats, b: Floats) -> SignTest:
    """Ties are split evenly, and an odd one is left out."""
    differences = _differences(a, b)
    wins, losses = int((differences > 0).sum()), int((differences < 0).sum())
    ties = len(differences) - wins - losses
    return SignTest(wins, losses, ties, sign_test(wins + ties // 2, losses + ties // 2))


def wilcoxon(a: Floats, b: Floats) -> Wilcoxon:
    """The ranks of zero differences are split evenly. Given the ties, p is exact for few sets.

    With ties, SciPy's takes 0.8 s on 12 sets, where this takes 0.3 ms. From 14 sets on it
    approximates, and gave 0.86 to 2.5 times the exact p on those between 0.001 and 0.1.
    """
    differences = _differences(a, b)
    slack = np.where(differences == 0, 0, _slack(a) + _slack(b))
    ranks = rising_ranks(np.abs(differences), slack)
    plus, minus = float(ranks[differences > 0].sum()), float(ranks[differences < 0].sum())
    shared, signed = float(ranks[differences == 0].sum()) / 2, ranks[differences != 0]
    if plus == minus:
        tail = 0.5
    elif len(signed) <= _MOST_FOR_EXACT_WILCOXON:
        tail = _chance_of_at_most(min(plus, minus), signed)
    else:
        tail = float(special.ndtr(-abs(plus - minus) / math.sqrt(signed @ signed)))
    return Wilcoxon(plus + shared, minus + shared, min(2 * tail, 1.0))


def friedman(ranks: Floats, seed: int) -> Friedman:
    sets, models = ranks.shape
    centred = ranks - (models + 1) / 2
    between, within = float(np.square(centred.sum(axis=0)).sum()), float(np.square(centred).sum())
    chi2 = 12 * between / (sets * models * (models + 1))
    corrected = (models - 1) * between / within if within else 0.0
    rest = sets * (models - 1) - chi2
    f = (sets - 1) * chi2 / rest if rest > 1e-9 else None
    if f is None:
        p_value = math.exp((1 - sets) * math.lgamma(models + 1))
    elif sets >= LEAST_FOR_F:
        p_value = float(special.fdtrc(models - 1, (models - 1) * (sets - 1), f))
    else:
        p_value = _shuffled_p_value(centred, between, seed)
    return Friedman(chi2, corrected, f, p_value)


def critical_difference(sets: int, models: int, confidence: float) -> float:
    """Nemenyi's: average ranks further apart than this differ."""
    from scipy.stats import studentized_range

    return float(studentized_range.ppf(confidence, models, np.inf)) * _rank_error(sets, models)


def nemenyi(gaps: Floats, sets: int, models: int) -> Floats:
    """The p-value of each gap between two average ranks, allowing for all pairs."""
    from scipy.stats import studentized_range

    distinct, which = np.unique(np.abs(gaps), return_inverse=True)
    p_values = studentized_range.sf(distinct / _rank_error(sets, models), models, np.inf)
    return np.asarray(p_values, float).clip(0, 1)[which]


def _rank_error(sets: int, models: int) -> float:
    return math.sqrt(models * (models + 1) / (12 * sets))


def _differences(a: Floats, b: Floats) -> Floats:
    return np.where(np.abs(a - b) <= np.maximum(_slack(a), _slack(b)), 0.0, a - b)


def _slack(scores: Floats) -> Floats:
    """How far rounding may have moved each score: further, if it fits in single precision."""
    single = (np.ldexp(np.frexp(scores)[0], 24) % 1 == 0) & (scores % 1 != 0)
    return np.abs(scores) * np.where(single, _SINGLE_ROUNDING, _ROUNDING)


def _chance_of_at_most(total: float, ranks: Floats) -> float:
    """Each rank counts with chance one half. Doubling makes whole numbers of tied ranks."""
    chances = np.zeros(round(2 * total) + 1)
    chances[0] = 1
    for step in np.rint(2 * ranks).astype(int):
        chances[step:] += chances[:-step].copy()
        chances /= 2
    return float(chances.sum())


def _shuffled_p_value(centred: Floats, between: float, seed: int) -> float:
    """SciPy's `permutation_test` takes 3.7 times as long on 8 sets by 5 models."""
    rng = np.random.default_rng(seed)
    sums = np.zeros((_SHUFFLES, centred.shape[1]))
    # Sorted, so that the draws do not depend on the order of the table.
    for row in sorted(np.sort(centred, axis=1).tolist()):
        sums += rng.permuted(np.broadcast_to(row, sums.shape), axis=1)
    return (1 + int((np.square(sums).sum(axis=1) >= between).sum())) / (1 + _SHUFFLES)

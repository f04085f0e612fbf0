"""Tests of models over many data sets, after Demšar (2006). Higher scores are better here."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from kxray.core import Floats
from kxray.stats.significance import LEAST_P, above_zero, sign_test

# Numbers this close, relative to the scores they came from, differ only by rounding. The first is a
# judgement, far above the error of a sum of doubles; the second is the epsilon of a float32.
_ROUNDING = 1e-10
_SINGLE_ROUNDING = 2.0**-23
_MOST_FOR_EXACT_WILCOXON = 50  # as in scipy.stats.wilcoxon
# On fewer data sets Iman and Davenport's F rejects too often, so ranks are shuffled instead.
_LEAST_FOR_F = 10
_FAR_TAIL = 1e-8  # from here on, Bonferroni's bound is within 1% of Nemenyi's p-value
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
    f_tie_corrected: float | None = None  # where `p_value` comes from it, and not from permuting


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
    return Wilcoxon(plus + shared, minus + shared, above_zero(2 * tail))


def friedman(ranks: Floats, seed: int) -> Friedman:
    sets, models = ranks.shape
    centred = ranks - (models + 1) / 2
    between, within = float(np.square(centred.sum(axis=0)).sum()), float(np.square(centred).sum())
    chi2 = 12 * between / (sets * models * (models + 1))
    corrected = (models - 1) * between / within if within else 0.0
    # A data set on which all models tie says nothing of their order.
    telling = centred[centred.any(axis=1)]
    f = _iman_davenport(chi2, sets, models)
    tied_f = _iman_davenport(corrected, len(telling), models)
    if tied_f is None:
        p_value = _chance_of_one_order(telling)
    elif len(telling) >= _LEAST_FOR_F:
        p_value = float(special.fdtrc(models - 1, (models - 1) * (len(telling) - 1), tied_f))
    else:
        p_value = _shuffled_p_value(telling, between, seed)
    used_f = tied_f if len(telling) >= _LEAST_FOR_F else None
    return Friedman(chi2, corrected, f, above_zero(p_value), used_f)


def _iman_davenport(chi2: float, sets: int, models: int) -> float | None:
    rest = sets * (models - 1) - chi2
    return (sets - 1) * chi2 / rest if rest > 1e-9 else None


def _chance_of_one_order(ranks: Floats) -> float:
    """That the other data sets all repeat the first one's order, with its ties."""
    if not len(ranks):
        return 1.0
    ties = np.unique(ranks[0], return_counts=True)[1]
    log_orders = math.lgamma(ranks.shape[1] + 1) - special.gammaln(ties + 1).sum()
    return math.exp((1 - len(ranks)) * log_orders)


def critical_difference(sets: int, models: int, confidence: float) -> float:
    """Nemenyi's: average ranks further apart than this differ."""
    from scipy.stats import studentized_range

    return float(studentized_range.ppf(confidence, models, np.inf)) * _rank_error(sets, models)


def nemenyi(gaps: Floats, sets: int, models: int) -> Floats:
    """The p-value of each gap between two average ranks, allowing for all pairs."""
    from scipy.stats import studentized_range

    distinct, which = np.unique(np.abs(gaps), return_inverse=True)
    ranges = distinct / _rank_error(sets, models)
    p_values = studentized_range.sf(ranges, models, np.inf)
    # SciPy integrates to 1e-11 or so. Far out, the sum of each pair's own chance takes over.
    summed = models * (models - 1) * special.ndtr(-ranges / math.sqrt(2))
    return np.asarray(np.where(summed < _FAR_TAIL, summed, p_values).clip(LEAST_P, 1)[which])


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

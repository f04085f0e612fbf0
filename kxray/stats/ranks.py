"""Tests of models over many data sets, after Demšar (2006). Higher scores are better here."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special
from scipy.stats import studentized_range

from kxray.core import Floats
from kxray.stats.significance import MIN_P_VALUE, clip_p_value, sign_test


@dataclass(frozen=True)
class _RankTestSettings:
    # Scores this close, relative to their size, are ties. A judgement, far above the rounding
    # error of a sum of doubles.
    tie_tolerance: float = 1e-10
    float32_tie_tolerance: float = 2.0**-23  # the epsilon of a float32, for scores that fit one
    max_sets_for_exact_wilcoxon: int = 50  # as in scipy.stats.wilcoxon
    # On fewer data sets Iman and Davenport's F rejects too often, so the ranks are permuted.
    min_sets_for_f: int = 10
    permutations: int = 19_999  # a p-value of 0.05 then has a standard error of 0.0015
    # Below this p-value, Bonferroni's bound is within 1% of Nemenyi's.
    bonferroni_below: float = 1e-8


_SETTINGS = _RankTestSettings()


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
    """Friedman's test. `f` is Iman and Davenport's, and None if all data sets give one order."""

    chi2: float
    chi2_tie_corrected: float
    f: float | None
    p_value: float
    f_tie_corrected: float | None = None  # set only if `p_value` comes from it


def _ranks_with_tolerance(values: Floats, tolerances: Floats) -> Floats:
    """Ascending ranks from 1, averaged over values that are equal within their tolerances.

    SciPy's `rankdata` has no tolerance, and tells 0.3 - 0.2 from 0.8 - 0.7.
    """
    order = np.argsort(values)
    apart = np.diff(values[order]) > np.maximum(tolerances[order][1:], tolerances[order][:-1])
    tie = np.append(0, np.cumsum(apart))
    sizes = np.bincount(tie)
    ranks = np.empty(len(values))
    ranks[order] = (sizes.cumsum() - (sizes - 1) / 2)[tie]
    return ranks


def model_ranks(scores: Floats) -> Floats:
    """[data sets, models]: each model's rank on each data set, with 1 for the best."""
    return np.array([_ranks_with_tolerance(-row, _tie_tolerances(row)) for row in scores])


def sign(a: Floats, b: Floats) -> SignTest:
    """The sign test of paired scores. Ties are split evenly, and an odd one is left out."""
    differences = _differences(a, b)
    wins, losses = int((differences > 0).sum()), int((differences < 0).sum())
    ties = len(differences) - wins - losses
    return SignTest(wins, losses, ties, sign_test(wins + ties // 2, losses + ties // 2))


def wilcoxon(a: Floats, b: Floats) -> Wilcoxon:
    """Wilcoxon's signed-rank test, with the ranks of zero differences split evenly.

    For few data sets the p-value is exact, given the ties. With ties SciPy approximates it from 14
    sets on, and gave 0.86 to 2.5 times the exact values between 0.001 and 0.1.
    """
    differences = _differences(a, b)
    tolerances = np.where(differences == 0, 0, _tie_tolerances(a) + _tie_tolerances(b))
    ranks = _ranks_with_tolerance(np.abs(differences), tolerances)
    plus, minus = float(ranks[differences > 0].sum()), float(ranks[differences < 0].sum())
    shared, signed = float(ranks[differences == 0].sum()) / 2, ranks[differences != 0]
    if plus == minus:
        tail = 0.5
    elif len(signed) <= _SETTINGS.max_sets_for_exact_wilcoxon:
        tail = _signed_rank_cdf(min(plus, minus), signed)
    else:
        tail = float(special.ndtr(-abs(plus - minus) / math.sqrt(signed @ signed)))
    return Wilcoxon(plus + shared, minus + shared, clip_p_value(2 * tail))


def friedman(ranks: Floats, seed: int) -> Friedman:
    """The test that all models rank alike, from their `model_ranks`."""
    sets, models = ranks.shape
    centred = ranks - (models + 1) / 2
    between, within = float(np.square(centred.sum(axis=0)).sum()), float(np.square(centred).sum())
    chi2 = 12 * between / (sets * models * (models + 1))
    corrected = (models - 1) * between / within if within else 0.0
    # A data set on which all models tie says nothing of their order.
    informative = centred[centred.any(axis=1)]
    f = _iman_davenport(chi2, sets, models)
    tied_f = _iman_davenport(corrected, len(informative), models)
    if tied_f is None:
        p_value = _unanimity_p_value(informative)
    elif len(informative) >= _SETTINGS.min_sets_for_f:
        p_value = float(special.fdtrc(models - 1, (models - 1) * (len(informative) - 1), tied_f))
    else:
        p_value = _permutation_p_value(informative, between, seed)
    used_f = tied_f if len(informative) >= _SETTINGS.min_sets_for_f else None
    return Friedman(chi2, corrected, f, clip_p_value(p_value), used_f)


def _iman_davenport(chi2: float, sets: int, models: int) -> float | None:
    rest = sets * (models - 1) - chi2
    return (sets - 1) * chi2 / rest if rest > 1e-9 else None


def _unanimity_p_value(ranks: Floats) -> float:
    """The probability that all other data sets repeat the first one's order, with its ties."""
    if not len(ranks):
        return 1.0
    ties = np.unique(ranks[0], return_counts=True)[1]
    log_orders = math.lgamma(ranks.shape[1] + 1) - special.gammaln(ties + 1).sum()
    return math.exp((1 - len(ranks)) * log_orders)


def critical_difference(sets: int, models: int, confidence: float) -> float:
    """Nemenyi's critical difference: average ranks further apart differ significantly."""
    return float(studentized_range.ppf(confidence, models, np.inf)) * _rank_error(sets, models)


def nemenyi(gaps: Floats, sets: int, models: int) -> Floats:
    """Nemenyi's p-value for each difference between two average ranks."""
    distinct, which = np.unique(np.abs(gaps), return_inverse=True)
    ranges = distinct / _rank_error(sets, models)
    p_values = studentized_range.sf(ranges, models, np.inf)
    # SciPy integrates to 1e-11 or so. Further into the tail, Bonferroni's bound replaces it.
    bonferroni = models * (models - 1) * special.ndtr(-ranges / math.sqrt(2))
    return np.asarray(
        np.where(bonferroni < _SETTINGS.bonferroni_below, bonferroni, p_values).clip(
            MIN_P_VALUE, 1
        )[which]
    )


def _rank_error(sets: int, models: int) -> float:
    return math.sqrt(models * (models + 1) / (12 * sets))


def _differences(a: Floats, b: Floats) -> Floats:
    return np.where(np.abs(a - b) <= np.maximum(_tie_tolerances(a), _tie_tolerances(b)), 0.0, a - b)


def _tie_tolerances(scores: Floats) -> Floats:
    """How far rounding may have moved each score: further if it fits in single precision."""
    single = (np.ldexp(np.frexp(scores)[0], 24) % 1 == 0) & (scores % 1 != 0)
    return np.abs(scores) * np.where(
        single, _SETTINGS.float32_tie_tolerance, _SETTINGS.tie_tolerance
    )


def _signed_rank_cdf(total: float, ranks: Floats) -> float:
    """The probability that a sum, which takes each rank with probability ½, is at most `total`.

    Ranks are doubled so that tied ones are whole numbers.
    """
    probabilities = np.zeros(round(2 * total) + 1)
    probabilities[0] = 1
    for step in np.rint(2 * ranks).astype(int):
        probabilities[step:] += probabilities[:-step].copy()
        probabilities /= 2
    return float(probabilities.sum())


def _permutation_p_value(centred: Floats, between: float, seed: int) -> float:
    """Friedman's p-value from permuting the centred ranks within each data set."""
    rng = np.random.default_rng(seed)
    sums = np.zeros((_SETTINGS.permutations, centred.shape[1]))
    # Sorted, so that the draws do not depend on the order of the table.
    for row in sorted(np.sort(centred, axis=1).tolist()):
        sums += rng.permuted(np.broadcast_to(row, sums.shape), axis=1)
    return (1 + int((np.square(sums).sum(axis=1) >= between).sum())) / (1 + _SETTINGS.permutations)


def fewest_datasets(pairs: int, confidence: float) -> int:
    """The fewest data sets on which a pair of models can differ significantly.

    The test has Holm's correction over `pairs` pairs. Winning on every one of n data sets has the
    p-value 2 / 2^n.
    """
    return math.floor(math.log2(2 * pairs / (1 - confidence))) + 1

"""Finds the subgroups of rows in which a per-row difference is largest.

Rules are found on a random half of the independent units, and tested on the other half.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kxray.core import Bools, Estimate, Floats
from kxray.resampling.splitter import assign_folds
from kxray.segments.rules import BinCondition, RuleSearch, bin_column, rows_satisfying
from kxray.stats.hashing import random_frame_order
from kxray.stats.sampling import Sampling
from kxray.stats.significance import Measurement, holm, measure
from kxray.stats.units import power_of_two


@dataclass(frozen=True)
class _SegmentSettings:
    """Limits on the search for subgroups, set by judgement.

    benchmarks/significance.py measures the rate of false discoveries that they allow.
    """

    max_rules: int = 3  # in each direction
    min_rows: int = 15  # the fewest rows that a segment needs in each half
    min_share: float = 0.01  # a segment's least share of the rows in the searched half
    min_units: int = 8  # the fewest independent units that a segment needs in the test half
    winsorized_share: float = 0.005  # at each end, for the search but not for the test


_SETTINGS = _SegmentSettings()


@dataclass(frozen=True)
class Segment:
    """A subgroup of rows, defined by a `rule` in the syntax of --where.

    `rows` and `share` count all rows that satisfy the rule. `difference` is the mean difference
    inside the subgroup, and `elsewhere` the mean outside it. Both come from the half of the rows
    that was not used to find the rule. So does `gain`, which is what better predictions in the
    subgroup would add to the overall score. `p_value` has Holm's correction for the rules tried.
    """

    rule: str
    columns: tuple[str, ...]
    rows: int
    share: float
    difference: Estimate
    elsewhere: float
    p_value: float
    gain: Estimate | None = None


def find_segments(
    inputs: pd.DataFrame,
    differences: Floats,
    sampling: Sampling,
    seed: int,
    *,
    both_ways: bool = False,
    gain: Callable[[Bools, Bools], Estimate | None] | None = None,
) -> tuple[Segment, ...]:
    """Segments where the mean difference is above zero and above that of the other rows.

    `both_ways` adds those where it is below both. A difference that is the same everywhere gives no
    segment, however large it is. `gain(inside, held_out)` is the change in the score on the
    held-out rows from improving the predictions inside a segment. If it is given, only segments
    whose gain has an interval above zero are returned.
    """
    if inputs.columns.empty or sampling.size < 4 * _SETTINGS.min_units:
        return ()
    inputs = inputs[sorted(inputs.columns)]
    relative = differences / power_of_two(differences)
    searched = _search_half(inputs, relative, sampling, seed)
    columns = [bin_column(name, inputs[name], searched) for name in inputs.columns]
    min_rows = max(_SETTINGS.min_rows, math.ceil(_SETTINGS.min_share * searched.sum()))
    tried: list[tuple[Segment, Bools]] = []
    for sign in (1, -1) if both_ways else (1,):
        excess = _standardized_excess(sign * relative, sampling, searched)
        search = RuleSearch(columns, excess, min_rows)
        tried += _candidate_segments(search, searched, differences, sign, sampling)
    adjusted = holm([segment.p_value for segment, _ in tried])
    confirmed = (
        replace(segment, p_value=p, gain=gain(inside, ~searched) if gain else None)
        for (segment, inside), p in zip(tried, adjusted, strict=True)
        if p < 1 - sampling.confidence
    )
    return tuple(s for s in confirmed if not gain or (s.gain and s.gain.low > 0))


def _search_half(inputs: pd.DataFrame, differences: Floats, sampling: Sampling, seed: int) -> Bools:
    """A mask of a random half of the units, which does not depend on the order of the rows."""
    order = random_frame_order(inputs, 0, sampling.shares, differences.astype(np.float32))
    units = None if sampling.clusters is None else sampling.clusters[order]
    half = np.empty(len(order), bool)
    half[order] = assign_folds(np.zeros(len(order)), 2, np.random.default_rng(seed), units)
    return half


def _standardized_excess(differences: Floats, sampling: Sampling, searched: Bools) -> Floats:
    """Each row's score for the rule search: weight × (winsorized difference − max(mean, 0)).

    The scores are scaled to unit variance. The winsorizing limits, the mean and the variance all
    come from the `searched` rows.
    """
    tail = _SETTINGS.winsorized_share
    low, high = np.quantile(differences[searched], [tail, 1 - tail])
    clipped = differences.clip(low, high) if low < high else differences
    mean = float(np.average(clipped[searched], weights=sampling.shares[searched]))
    excess = sampling.shares * (clipped - max(mean, 0))
    return np.asarray(excess / (excess[searched].std() or math.inf))


def _candidate_segments(
    search: RuleSearch, searched: Bools, differences: Floats, sign: int, sampling: Sampling
) -> Iterator[tuple[Segment, Bools]]:
    """Yields each segment found, with an unadjusted p-value, and the mask of its rows.

    A rule is sought and tested among the rows that no earlier rule covers.
    """
    remaining = np.ones(len(searched), bool)
    for _ in range(_SETTINGS.max_rules):
        if not (rule := search.best_rule(searched & remaining)):
            return
        inside = rows_satisfying(rule, len(remaining))
        parts = (inside & remaining, ~inside & remaining, inside, ~inside)
        new, rest, whole, outside = (_mean(differences, sampling, p & ~searched) for p in parts)
        remaining &= ~inside
        if new and rest and whole and outside:
            segment = Segment(
                rule=_rule_text(rule),
                columns=tuple(dict.fromkeys(condition.column.name for condition in rule)),
                rows=int(inside.sum()),
                share=float(inside.mean()),
                difference=whole.interval(sampling.confidence),
                elsewhere=outside.value,
                p_value=_p_value(new, rest, sign) if sign * whole.value > 0 else 1.0,
            )
            yield segment, inside


def _mean(differences: Floats, sampling: Sampling, rows: Bools) -> Measurement | None:
    """The mean difference on these rows, or None if they are too few."""
    part = sampling.take(rows)
    if part.weighted_rows < _SETTINGS.min_rows or part.size < _SETTINGS.min_units:
        return None
    return measure(part.mean(differences[rows]), part)


def _p_value(inside: Measurement, rest: Measurement, sign: int) -> float:
    """The one-sided p-value for the mean `inside` being above both zero and the mean `rest`.

    It is the larger of two t-tests' p-values (an intersection-union test). If `sign` is −1, the
    alternative is that the mean is below both.
    """
    beyond_zero = replace(inside, value=sign * inside.value)
    apart = inside.value - rest.value
    if math.isclose(inside.value, rest.value):
        return 1.0
    beyond_rest = Measurement(
        sign * apart,
        math.hypot(inside.error, rest.error),
        min(inside.degrees_of_freedom, rest.degrees_of_freedom),
    )
    return max(beyond_zero.one_sided_p_value, beyond_rest.one_sided_p_value)


def _rule_text(rule: list[BinCondition]) -> str:
    in_order = sorted(rule, key=lambda c: (c.column.name, not c.allowed[-2]))
    return " and ".join(condition.text for condition in in_order)

"""Where a per-row difference is largest: rules found on half the units, confirmed on the rest."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kxray.core import Bools, Estimate, Floats
from kxray.resampling.splitter import assign_folds
from kxray.segments.rules import Condition, RuleSearch, binned, covered
from kxray.stats.hashing import shuffled
from kxray.stats.sampling import Sampling
from kxray.stats.significance import Measurement, holm, measure
from kxray.stats.units import power_of_two

# Judgements. benchmarks/significance.py measures the false segments that they let through.
_MOST_RULES = 3
_LEAST_ROWS = 15  # in each half
_LEAST_SHARE = 0.01
_LEAST_UNITS = 8
# The search ignores how extreme the most extreme rows are. The confirmation does not.
_CLIPPED_SHARE = 0.005


@dataclass(frozen=True)
class Segment:
    """The rows that satisfy `rule`, which --where accepts.

    `rows` and `share` count every row searched. `difference`, the mean inside, and `elsewhere`
    come only from the half that did not suggest the rule. `p_value` allows for the rules tried.
    `gain`, also from that half, is what better predictions there would add to the whole score.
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

    `both_ways` adds those where it is below both. A difference that is the same everywhere
    gives no segment, however large it is. `gain` measures what mending some rows would bring,
    on others; a segment for which that is not sure is left out.
    """
    if inputs.columns.empty or sampling.size < 4 * _LEAST_UNITS:
        return ()
    inputs = inputs[sorted(inputs.columns)]
    relative = differences / power_of_two(differences)
    searched = _half(inputs, relative, sampling, seed)
    columns = [binned(name, inputs[name], searched) for name in inputs.columns]
    least_rows = max(_LEAST_ROWS, math.ceil(_LEAST_SHARE * searched.sum()))
    tried: list[tuple[Segment, Bools]] = []
    for sign in (1, -1) if both_ways else (1,):
        search = RuleSearch(columns, _excess(sign * relative, sampling, searched), least_rows)
        tried += _tested(search, searched, differences, sign, sampling)
    adjusted = holm([segment.p_value for segment, _ in tried])
    confirmed = (
        replace(segment, p_value=p, gain=gain(inside, ~searched) if gain else None)
        for (segment, inside), p in zip(tried, adjusted, strict=True)
        if p < 1 - sampling.confidence
    )
    return tuple(each for each in confirmed if not gain or (each.gain and each.gain.low > 0))


def _half(inputs: pd.DataFrame, differences: Floats, sampling: Sampling, seed: int) -> Bools:
    """A random half of the units, whatever the order of the rows."""
    order = shuffled(inputs, 0, sampling.shares, differences.astype(np.float32))
    units = None if sampling.clusters is None else sampling.clusters[order]
    half = np.empty(len(order), bool)
    half[order] = assign_folds(np.zeros(len(order)), 2, np.random.default_rng(seed), units)
    return half


def _excess(differences: Floats, sampling: Sampling, searched: Bools) -> Floats:
    low, high = np.quantile(differences[searched], [_CLIPPED_SHARE, 1 - _CLIPPED_SHARE])
    clipped = differences.clip(low, high) if low < high else differences
    usual = float(np.average(clipped[searched], weights=sampling.shares[searched]))
    excess = sampling.shares * (clipped - max(usual, 0))
    return np.asarray(excess / (excess[searched].std() or math.inf))


def _tested(
    search: RuleSearch, searched: Bools, differences: Floats, sign: int, sampling: Sampling
) -> Iterator[tuple[Segment, Bools]]:
    """Each rule is sought and tested among the rows that the earlier ones left."""
    left = np.ones(len(searched), bool)
    for _ in range(_MOST_RULES):
        if not (rule := search.best_rule(searched & left)):
            return
        inside = covered(rule, len(left))
        parts = (inside & left, ~inside & left, inside, ~inside)
        new, rest, whole, outside = (_mean(differences, sampling, p & ~searched) for p in parts)
        left &= ~inside
        if new and rest and whole and outside:
            segment = Segment(
                _text(rule),
                tuple(dict.fromkeys(condition.column.name for condition in rule)),
                int(inside.sum()),
                float(inside.mean()),
                whole.interval(sampling.confidence),
                outside.value,
                _p_value(new, rest, sign) if sign * whole.value > 0 else 1.0,
            )
            yield segment, inside


def _mean(differences: Floats, sampling: Sampling, rows: Bools) -> Measurement | None:
    part = sampling.take(rows)
    if part.weighted_rows < _LEAST_ROWS or part.size < _LEAST_UNITS:
        return None
    return measure(part.mean(differences[rows]), part)


def _p_value(inside: Measurement, rest: Measurement, sign: int) -> float:
    """Both differences must hold, so the weaker one's p-value is that of the pair."""
    beyond_zero = replace(inside, value=sign * inside.value)
    apart = inside.value - rest.value
    if math.isclose(inside.value, rest.value):
        return 1.0
    beyond_rest = Measurement(
        sign * apart, math.hypot(inside.error, rest.error), min(inside.freedom, rest.freedom)
    )
    return max(beyond_zero.p_above, beyond_rest.p_above)


def _text(rule: list[Condition]) -> str:
    in_order = sorted(rule, key=lambda each: (each.column.name, not each.allowed[-2]))
    return " and ".join(condition.text for condition in in_order)

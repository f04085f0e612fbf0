"""Whether a target is a sum or a product of inputs, and whether that holds for its changes too."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from kxray.core import Floats, Ints
from kxray.design.neighbours import TargetSample
from kxray.stats.normal_scores import rank_shares


@dataclass(frozen=True)
class IdentityConstants:
    """Thresholds set by judgement, and checked by benchmarks/defaults.py."""

    unexplained: float = 1e-4  # the share of the variance that rounding may leave in an exact sum
    # In an accounting identity, each coefficient is a whole multiple of the smallest, up to this.
    # In a law of nature the coefficients are arbitrary.
    max_weight: int = 3
    weight_tolerance: float = 0.05  # the relative error allowed in those multiples
    max_columns: int = 40  # how many of the strongest single inputs are searched for a sum
    rows_per_column: int = 5  # the fewest rows for each column that is searched
    # The least squared rank correlation between the second differences of the target and of a leak.
    shared_changes: float = 0.9


IDENTITIES = IdentityConstants()


def exact_identity(sample: TargetSample, matrix: Floats, columns: Ints) -> tuple[int, ...]:
    """The positions of columns of which the target is an exact weighted sum or product, or ().

    They are a minimal subset of `columns`, which index `matrix` [the sample's rows, inputs] and are
    sorted with the most predictive first. The coefficients, or the powers in a product, must be
    small whole multiples of the smallest one.
    """
    columns = columns[: min(IDENTITIES.max_columns, len(matrix) // IDENTITIES.rows_per_column)]
    if sample.is_categorical or len(columns) < 3:
        return ()
    values = np.c_[matrix[:, columns], sample.outcomes].astype(float)
    terms, is_positive = _terms_of_sum(np.nan_to_num(values)), (values > 0).all(axis=0)
    if not terms and is_positive[-1] and is_positive.sum() > 3:
        columns, terms = columns[is_positive[:-1]], _terms_of_sum(np.log(values[:, is_positive]))
    return tuple(columns[terms].tolist())


def _terms_of_sum(values: Floats) -> list[int]:
    """The positions of the columns of which the last column is an exact linear function, or [].

    They are found by backward elimination. In absolute value, their coefficients must be small
    whole multiples of the smallest one.
    """
    scales = np.abs(values).max(axis=0).clip(1e-300)
    values = values / scales
    # One extreme row, which any column may share with the target, must not pass for a perfect fit.
    values = values[np.argsort(np.abs(values[:, -1] - np.median(values[:, -1])))]
    covariance = np.cov(values[: -len(values) // 100].T)

    def slopes(kept: Sequence[int]) -> Floats:
        return np.linalg.lstsq(covariance[np.ix_(kept, kept)], covariance[kept, -1])[0]

    def is_exact(kept: Sequence[int]) -> bool:
        explained, variance = slopes(kept) @ covariance[kept, -1], covariance[-1, -1]
        return bool(variance - explained < IDENTITIES.unexplained * variance)

    kept = list(range(values.shape[1] - 1))
    if not is_exact(kept):
        return []
    for position in kept[::-1]:
        if (others := [at for at in kept if at != position]) and is_exact(others):
            kept = others
    weights = np.abs(slopes(kept) * (scales[kept].min() / scales[kept]))
    weights /= weights.min().clip(1e-300)
    whole = weights.round().clip(max=IDENTITIES.max_weight)
    return kept if np.allclose(weights, whole, IDENTITIES.weight_tolerance) else []


def follows_changes(columns: Floats, target: Floats) -> bool:
    """Whether `columns` [rows in time order, k] also determine the target's second differences.

    Two series with trends determine each other's levels without any leak (Granger and Newbold,
    1974). The columns are combined by least squares. Either side may be taken as logarithms.
    """
    is_known = np.isfinite(columns).all(axis=1)

    def second_differences(values: Floats) -> list[Floats]:
        known = values[is_known].astype(float)
        scales = [known, np.log(known)] if (known > 0).all() else [known]
        return [np.diff(scaled, 2, axis=0) for scaled in scales]

    for inputs, changes in product(second_differences(columns), second_differences(target)):
        fitted = inputs @ np.linalg.lstsq(inputs, changes)[0]
        if len(fitted) > 2 and np.ptp(fitted) and np.ptp(changes):
            correlation = np.corrcoef(rank_shares(fitted), rank_shares(changes))[0, 1]
            if correlation**2 >= IDENTITIES.shared_changes:
                return True
    return False

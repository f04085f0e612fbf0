"""The training rows' targets, weights and inner folds, as supervised encoders receive them."""

from dataclasses import dataclass

from kxray.core import Floats, Ints


@dataclass(frozen=True)
class Responses:
    """The targets that a supervised encoder learns from, with an entry for each training row."""

    values: Floats  # [rows, outputs]: the target as numbers, or its residuals from a linear fit
    weights: Floats
    folds: Ints  # inner folds for cross-fitting, which keep groups and copies whole

"""What a supervised encoder may know of the target."""

from dataclasses import dataclass

from kxray.core import Floats, Ints


@dataclass(frozen=True)
class Responses:
    """Each array has an entry for each training row."""

    values: Floats  # [rows, outputs]: the target as numbers, or its residuals from a linear fit
    weights: Floats
    folds: Ints  # inner folds for cross-fitting, which keep groups and copies whole

"""Orders rows by several keys."""

from typing import Any

import numpy as np

from kxray.core import Ints


def sorted_by(*keys: Any) -> Ints:
    """The positions that sort the rows by the first key, then by the second, and so on."""
    return np.lexsort(keys[::-1])

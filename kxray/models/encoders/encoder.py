"""The interface of a column's encoder."""

from dataclasses import dataclass
from typing import Protocol

import pandas as pd

from kxray.core import Floats, Ints, Kind
from kxray.models.text.terms import Texts


@dataclass(frozen=True)
class EncodedColumn:
    """One column as numbers. Data checks and screening use `values`; learners use all fields."""

    values: Floats | Ints  # NaN for a blank number
    levels: int = 0  # if the values are codes of categories, how many the encoder knows
    parts: Floats | None = None  # [rows, k]: derived numbers, such as a date's weekday
    labels: tuple[str, ...] = ()  # the label of each code, if there are few
    texts: Texts | None = None  # the column's words, if they are to be learned from


class Encoder(Protocol):
    """Learns a mapping from a column, without the target, and applies it to any column."""

    @staticmethod
    def accepts(column: pd.Series, kind: Kind | None) -> bool:
        """Whether this encoder suits the column. `kind` is None for one that kxray made itself."""

    @classmethod
    def fit(cls, column: pd.Series) -> "Encoder": ...

    def transform(self, column: pd.Series) -> EncodedColumn:
        """The encoded column. Each row's encoding depends on that row's cell alone."""

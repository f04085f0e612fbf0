"""What an encoder is, and what it hands back."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import pandas as pd

from kxray.core import Floats, Ints, Kind

if TYPE_CHECKING:
    from kxray.models.text.texts import Texts


@dataclass(frozen=True)
class TrainingSide:
    """All that an encoder may know of the target. Each array has an entry for each of `rows`."""

    rows: Ints
    residuals: Floats  # [rows, outputs]: what straight lines in the numbers leave of the target
    weights: Floats
    parts: Ints  # inner folds, which keep groups and copies whole


class Supervised(Protocol):
    """Features that are learned from the target, and so afresh for each set of training rows."""

    def take(self, rows: Ints) -> "Supervised":
        """The same for these rows of the table, in this order."""

    def features(self, side: TrainingSide) -> Floats:
        """[all rows, k]. A training row's must be learned from the other `side.parts`."""


@dataclass(frozen=True)
class Encoded:
    """One column. Guards, screens and hashes see `values`; the learners see everything."""

    values: Floats | Ints  # NaN for a blank number
    levels: int = 0  # if the values are codes of categories, how many there are
    parts: Floats | None = None  # [rows, k]: further numbers that need no target
    supervised: Supervised | None = None
    symbols: tuple[str, ...] = ()  # if the codes stand for few labels, those
    texts: "Texts | None" = None  # its words, which are learned from as `supervised` is


class Encoder(Protocol):
    """A module with these two functions."""

    def accepts(self, column: pd.Series, kind: Kind | None) -> bool:
        """`kind` is what `kxray inspect` shows, and None for a column that kxray made itself."""

    def encode(self, column: pd.Series) -> Encoded: ...

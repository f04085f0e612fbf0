"""An encoded column of text."""

from dataclasses import dataclass, replace

from kxray.core import Floats, Ints
from kxray.models.text.terms import Terms


@dataclass(frozen=True)
class Texts:
    """Each distinct text is stored once, and the rows point to them."""

    terms: Terms
    codes: Ints  # for each row, its text's position in `terms.counts`
    vectors: Floats | None = None  # [texts, dimensions], from a sentence encoder

    def take(self, rows: Ints) -> "Texts":
        return replace(self, codes=self.codes[rows])

"""Free text as its length and, for each set of training rows, as what its words say."""

import pandas as pd

from kxray.core import Kind
from kxray.data.text import lengths_of
from kxray.models.encoders.encoder import Encoded


def accepts(column: pd.Series, kind: Kind | None) -> bool:
    return kind == "text"


def encode(column: pd.Series) -> Encoded:
    """Texts are numbered from the shortest, so that no two look like copies of each other."""
    # Imported here, so that tables without text need not wait for SciPy's solvers.
    from kxray.models.text.texts import Texts

    texts = Texts.of(column)
    keys = lengths_of(column) * len(column) + texts.codes
    return Encoded(pd.Series(keys).rank(method="dense").to_numpy(), texts=texts)

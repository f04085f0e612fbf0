"""Free text that quotes a numeric target, as in "rated 87 points"."""

import numpy as np
import pandas as pd

from kxray.data.outcomes import Numbers
from kxray.models.encoded import EncodedDataset

_OFTEN = 0.3  # a judgement: the share of rows, beyond those that quote another row's target


def quotes_target(encoded: EncodedDataset, name: str) -> bool:
    """Numbers are split at their marks, so it is the whole part that is looked for."""
    if not isinstance(encoded.target, Numbers):
        return False
    texts = encoded.inputs.texts[name]
    wholes = np.abs(encoded.target.values).clip(0, 1e15).astype(np.int64).astype(str)
    words = pd.Index(texts.terms.words.to_pandas()).get_indexer(pd.Index(wholes))

    def share(sought: np.ndarray) -> float:
        known = np.flatnonzero(sought >= 0)
        counts = texts.terms.counts[texts.codes[known], sought[known]] if len(known) else known
        return np.count_nonzero(counts) / len(sought)

    return share(words) - share(np.roll(words, 1)) >= _OFTEN

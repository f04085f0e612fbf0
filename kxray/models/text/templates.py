"""Finds rows whose texts are the same, or come from one template.

Likely pairs come from MinHash (Broder, 1997), and are then compared word by word.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from scipy import sparse
from scipy.sparse import csgraph

from kxray.core import Ints
from kxray.io.cells.blanks import numpy_mask
from kxray.models.text.texts import Texts
from kxray.resampling.copies import linked, most_copies
from kxray.stats.hashing import row_hashes

# Judgements, which benchmarks/text.py checks.
_ALIKE = 0.7  # the share of their words that two texts have in common
_FEWEST_WORDS = 5  # shorter texts share words by chance
_BANDS, _HASHES_A_BAND = 12, 3  # a pair that is just alike meets in some band 99% of the time


def find_templates(columns: Sequence[Texts]) -> Ints:
    """A code for each row. A family that is as large as a category is split by a stricter rule."""
    rows = len(columns[0].codes)
    same = pd.factorize(row_hashes((own.codes for own in columns), rows))[0]
    firsts = np.unique(same, return_index=True)[1]
    words = sparse.hstack([_words(own)[own.codes[firsts]] for own in columns], format="csr")
    is_blank = np.all([own.codes == own.terms.counts.shape[0] - 1 for own in columns], axis=0)
    wordings = _wordings(words)
    codes, families = np.arange(rows), (wordings, linked(wordings, _near_copies(words)))
    for level, family in enumerate((same, *(own[same] for own in families)), 1):
        is_small = np.bincount(family)[family] <= most_copies(rows)
        codes = np.where(is_small & ~is_blank, level * rows + family, codes)
    return pd.factorize(codes)[0]


def _words(column: Texts) -> sparse.csr_array:
    """[texts, words], of 0 and 1. Numbers, codes and punctuation are left out."""
    is_plain = numpy_mask(pc.match_substring_regex(column.terms.words, r"^[\pL\pM]+$"))
    return column.terms.counts[:, np.flatnonzero(is_plain)].sign()


def _wordings(words: sparse.csr_array) -> Ints:
    """A code for the texts that have the same words. One without any stands alone."""
    keys = words.astype(np.int64) @ np.random.default_rng(0).integers(1, 2**48, words.shape[1])
    return pd.factorize(np.where(keys, keys, -np.arange(len(keys))))[0]


def _near_copies(words: sparse.csr_array) -> Ints:
    """A code for the texts that a chain of alike pairs connects."""
    sizes = np.diff(words.indptr)
    long_enough, alike = np.flatnonzero(sizes >= _FEWEST_WORDS), []
    for pairs in _neighbours(words[long_enough]):
        one, other = pairs = long_enough[pairs]
        common = (words[one] * words[other]).sum(axis=1)
        alike.append(pairs[:, common >= _ALIKE * (sizes[one] + sizes[other] - common)])
    one, other = np.hstack(alike)
    links = sparse.coo_array((np.ones(len(one)), (one, other)), shape=(len(sizes), len(sizes)))
    return np.asarray(csgraph.connected_components(links, directed=False)[1])


def _neighbours(words: sparse.csr_array) -> Iterator[Ints]:
    """[2, pairs] for each band: texts that agree in all its hashes, each with the next."""
    rng, size = np.random.default_rng(0), words.shape[0]
    for _ in range(_BANDS):
        orders = (rng.permutation(words.shape[1]).astype(np.int32) for _ in range(_HASHES_A_BAND))
        least = (np.minimum.reduceat(order[words.indices], words.indptr[:-1]) for order in orders)
        keys = row_hashes(least, size)
        order = np.lexsort((np.diff(words.indptr), keys))
        yield np.array([order[:-1], order[1:]])[:, np.diff(keys[order]) == 0]

"""Finds rows whose texts are the same, or come from one template.

Likely pairs come from MinHash (Broder, 1997), and are then compared word by word.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from scipy import sparse
from scipy.sparse import csgraph

from kxray.core import Ints
from kxray.io.cells.blanks import numpy_mask
from kxray.models.text.terms import Texts
from kxray.resampling.copies import linked, most_copies
from kxray.stats.hashing import row_hashes


@dataclass(frozen=True)
class TemplateConstants:
    """Constants set by judgement, and checked by benchmarks/text.py."""

    least_jaccard: float = 0.7  # the similarity of the words of two texts from one template
    fewest_words: int = 5  # shorter texts share words by chance
    bands: int = 12  # finds 99% of the pairs whose similarity is `least_jaccard`
    hashes_per_band: int = 3


TEMPLATES = TemplateConstants()


def find_templates(columns: Sequence[Texts]) -> Ints:
    """A code for each row's template.

    Rows are grouped by similar words. If such a group is too large, it is split by identical sets
    of words, then by identical texts.
    """
    rows = len(columns[0].codes)
    same = pd.factorize(row_hashes((column.codes for column in columns), rows))[0]
    firsts = np.unique(same, return_index=True)[1]
    words = sparse.hstack(
        [_words(column)[column.codes[firsts]] for column in columns], format="csr"
    )
    is_blank = np.all(
        [column.codes == column.terms.counts.shape[0] - 1 for column in columns], axis=0
    )
    word_sets = _word_set_codes(words)
    codes, families = np.arange(rows), (word_sets, linked(word_sets, _near_copies(words)))
    for level, family in enumerate((same, *(codes[same] for codes in families)), 1):
        is_small = np.bincount(family)[family] <= most_copies(rows)
        codes = np.where(is_small & ~is_blank, level * rows + family, codes)
    return pd.factorize(codes)[0]


def _words(column: Texts) -> sparse.csr_array:
    """A 0/1 matrix [texts, words] of the words in each text, without numbers or punctuation."""
    is_plain = numpy_mask(pc.match_substring_regex(column.terms.words, r"^[\pL\pM]+$"))
    return column.terms.counts[:, np.flatnonzero(is_plain)].sign()


def _word_set_codes(words: sparse.csr_array) -> Ints:
    """A code shared by texts with the same set of words. A text with no words gets its own."""
    keys = words.astype(np.int64) @ np.random.default_rng(0).integers(1, 2**48, words.shape[1])
    return pd.factorize(np.where(keys, keys, -np.arange(len(keys))))[0]


def _near_copies(words: sparse.csr_array) -> Ints:
    """A code for each connected component of texts with a high Jaccard similarity."""
    sizes = np.diff(words.indptr)
    long_enough, alike = np.flatnonzero(sizes >= TEMPLATES.fewest_words), []
    for pairs in _candidate_pairs(words[long_enough]):
        one, other = pairs = long_enough[pairs]
        common = (words[one] * words[other]).sum(axis=1)
        alike.append(
            pairs[:, common >= TEMPLATES.least_jaccard * (sizes[one] + sizes[other] - common)]
        )
    one, other = np.hstack(alike)
    links = sparse.coo_array((np.ones(len(one)), (one, other)), shape=(len(sizes), len(sizes)))
    return np.asarray(csgraph.connected_components(links, directed=False)[1])


def _candidate_pairs(words: sparse.csr_array) -> Iterator[Ints]:
    """Yields [2, pairs] for each MinHash band, pairing consecutive texts with equal hashes."""
    rng, size = np.random.default_rng(0), words.shape[0]
    for _ in range(TEMPLATES.bands):
        orders = (
            rng.permutation(words.shape[1]).astype(np.int32)
            for _ in range(TEMPLATES.hashes_per_band)
        )
        least = (np.minimum.reduceat(order[words.indices], words.indptr[:-1]) for order in orders)
        keys = row_hashes(least, size)
        order = np.lexsort((np.diff(words.indptr), keys))
        yield np.array([order[:-1], order[1:]])[:, np.diff(keys[order]) == 0]

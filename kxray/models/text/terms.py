"""Texts as counts of words and word pairs, and words as runs of characters.

Runs lie within words, so a text's runs are the product of the two tables. Keeping them apart takes
far less memory and arithmetic.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from kxray.core import Ints
from kxray.data.text import UNSPACED, read_length, split_words
from kxray.io.cells.words import encoded, matches

_MOST_WORDS, _MOST_PAIRS = 150_000, 400_000  # the commonest are kept, which bounds the memory
_FEWEST_FOR_A_KEYWORD = 5  # texts
_RUNS = (3, 4, 5)
_LONGEST_WORD = 30  # characters that runs are taken from


@dataclass(frozen=True)
class Terms:
    """The last text is the blank. No figure here is learned: weights come from training rows."""

    counts: sparse.csr_array  # [texts, words and then pairs], as 1 + their logarithms
    runs: sparse.csr_array  # [words, runs]
    words: pa.Array
    pairs: Ints  # [pairs, 2], as places in `words`

    @classmethod
    def of(cls, labels: pd.Index) -> "Terms":
        cut = labels.str.slice(0, read_length(labels))
        with_blank = pd.Series(cut.insert(len(cut), ""), dtype="string[pyarrow]")
        texts = pa.table({"text": with_blank})["text"].combine_chunks()
        split = split_words(texts)
        words, codes = encoded(split.flatten())
        text_of = np.asarray(pc.list_parent_indices(split)).astype(np.int32)
        del split
        is_word = np.asarray(pc.not_equal(words, ""))[codes]
        single, kept = _counted(text_of[is_word], codes[is_word], len(texts), 1, _MOST_WORDS)
        places = np.full(len(words), -1, np.int32)
        places[kept] = np.arange(len(kept))
        codes = places[codes]
        are_paired = (text_of[1:] == text_of[:-1]) & (codes[1:] >= 0) & (codes[:-1] >= 0)
        keys = codes[:-1][are_paired].astype(np.int64) * len(kept) + codes[1:][are_paired]
        pair_codes, keys = pd.factorize(keys)
        double, common = _counted(text_of[1:][are_paired], pair_codes, len(texts), 2, _MOST_PAIRS)
        counts = sparse.hstack([single, double], format="csr")
        counts.data = 1 + np.log(counts.data)
        pairs = np.column_stack(np.divmod(keys[common], max(len(kept), 1)))
        return cls(counts, _runs(words.take(kept)), words.take(kept), pairs)

    @cached_property
    def presence(self) -> sparse.csr_array:
        """[texts, candidates for keywords], of 0 and 1."""
        return self.counts[:, self._candidates].sign()

    @cached_property
    def _candidates(self) -> Ints:
        """Terms of several texts, but no pair with a punctuation mark in it."""
        is_word = matches(self.words, r"[\pL\pM\pN]+")
        is_readable = np.r_[np.ones(len(is_word), bool), is_word[self.pairs].all(axis=1)]
        spread = np.bincount(self.counts.indices, minlength=self.counts.shape[1])
        return np.flatnonzero(is_readable & (spread >= _FEWEST_FOR_A_KEYWORD))

    def spelled(self, candidate: int) -> str:
        term = self._candidates[candidate]
        if term < len(self.words):
            return str(self.words[term].as_py())
        pair = " ".join(self.words.take(self.pairs[term - len(self.words)]).to_pylist())
        return str(pc.replace_substring_regex(pair, f"([{UNSPACED}]) ", r"\1").as_py())


def _counted(
    rows: Ints, codes: Ints, size: int, fewest: int, most: int
) -> tuple[sparse.csr_array, Ints]:
    """How often each row has each code, for the `most` commonest that `fewest` rows have."""
    shape = size, int(codes.max(initial=-1)) + 1
    places = rows.astype(np.int32, copy=False), codes.astype(np.int32, copy=False)
    counts = sparse.csr_array((np.ones(len(rows), np.float32), places), shape=shape)
    spread = np.bincount(counts.indices, minlength=shape[1])
    kept = np.argsort(-spread, kind="stable")[: min(most, np.count_nonzero(spread >= fewest))]
    return counts[:, kept], kept


def _runs(words: Any) -> sparse.csr_array:
    """Spaces mark a word's ends. A run that only one word has adds nothing to that word."""
    padded = pc.replace_substring_regex(
        pc.utf8_slice_codeunits(words, 0, _LONGEST_WORD), "(.+)", r" \1 "
    )
    lengths, owners, runs = np.asarray(pc.utf8_length(padded)), [], []
    for start in range(_LONGEST_WORD):
        for size in _RUNS:
            owners.append(long_enough := np.flatnonzero(lengths >= start + size))
            runs.append(pc.utf8_slice_codeunits(padded.take(long_enough), start, start + size))
    codes = encoded(pa.concat_arrays(runs))[1]
    return _counted(np.concatenate(owners), codes, len(words), 2, len(codes))[0]

"""Texts as counts of words and word pairs, and words as counts of character n-grams.

The n-grams lie within words, so a text's n-gram counts are the product of the two tables. Keeping
the tables apart takes far less memory and arithmetic.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from kxray.core import Floats, Ints
from kxray.data.text import UNSPACED_SCRIPTS, characters_to_read, split_words
from kxray.io.cells.strings import dictionary_encoded, full_matches


@dataclass(frozen=True)
class VocabularyConstants:
    """Constants set by judgement. Only the commonest words and pairs are kept, to save memory."""

    most_words: int = 150_000
    most_pairs: int = 400_000
    fewest_texts_per_keyword: int = 5
    ngram_lengths: tuple[int, ...] = (3, 4, 5)
    longest_word: int = 30  # characters that n-grams are taken from


VOCABULARY = VocabularyConstants()


@dataclass(frozen=True)
class Terms:
    """A vocabulary, learned without the target, and the counts of some texts in it."""

    # [texts, words and then pairs], as 1 + the logarithm of each count. The last text is the blank.
    counts: sparse.csr_array
    ngrams: sparse.csr_array  # [words, n-grams]
    words: pa.Array
    pairs: Ints  # [pairs, 2], as positions in `words`
    length: int  # how many characters of each text are read

    @classmethod
    def fit(cls, labels: pd.Index) -> "Terms":
        """The vocabulary of the distinct texts `labels`, with each text's counts of its terms."""
        length, size = characters_to_read(labels), len(labels) + 1
        tokens, text_of = _tokens(labels, length)
        words, codes = dictionary_encoded(tokens)
        del tokens
        is_word = np.asarray(pc.not_equal(words, ""))[codes]
        single = _counted(text_of[is_word], codes[is_word], (size, len(words)))
        kept = _commonest(single, 1, VOCABULARY.most_words)
        positions = np.full(len(words), -1, np.int32)
        positions[kept] = np.arange(len(kept))
        paired_texts, keys = _adjacent_pairs(text_of, positions[codes], len(kept))
        pair_codes, keys = pd.factorize(keys)
        double = _counted(paired_texts, pair_codes, (size, len(keys)))
        common = _commonest(double, 2, VOCABULARY.most_pairs)
        pairs = np.column_stack(np.divmod(keys[common], max(len(kept), 1)))
        counts, words = _logged(single[:, kept], double[:, common]), words.take(kept)
        return cls(counts, _ngrams(words), words, pairs, length)

    def extended(self, labels: pd.Index) -> "Terms":
        """A copy whose `counts` also has a row for each of the new texts `labels`.

        The new rows go before the last row, which is for a blank. Words outside the vocabulary are
        ignored.
        """
        if labels.empty:
            return self
        tokens, text_of = _tokens(labels, self.length)
        size, words = len(labels) + 1, len(self.words)
        codes = np.asarray(pc.index_in(tokens, self.words.cast(tokens.type)).fill_null(-1))
        paired_texts, keys = _adjacent_pairs(text_of, codes, words)
        pair_codes = pd.Index(self.pairs @ [words, 1]).get_indexer(pd.Index(keys))
        counts = _logged(
            _counted(text_of[codes >= 0], codes[codes >= 0], (size, words)),
            _counted(
                paired_texts[pair_codes >= 0], pair_codes[pair_codes >= 0], (size, len(self.pairs))
            ),
        )
        return replace(self, counts=sparse.vstack([self.counts[:-1], counts], format="csr"))

    @cached_property
    def candidates(self) -> Ints:
        """Candidate keywords: terms found in several texts, except pairs with punctuation."""
        is_word = full_matches(self.words, r"[\pL\pM\pN]+")
        is_readable = np.r_[np.ones(len(is_word), bool), is_word[self.pairs].all(axis=1)]
        frequencies = np.bincount(self.counts.indices, minlength=self.counts.shape[1])
        return np.flatnonzero(is_readable & (frequencies >= VOCABULARY.fewest_texts_per_keyword))

    @cached_property
    def presence(self) -> sparse.csr_array:
        """[texts, candidates]: 1 where the text has the term."""
        return self.counts[:, self.candidates].sign()

    def spelled(self, candidate: int) -> str:
        term = self.candidates[candidate]
        if term < len(self.words):
            return str(self.words[term].as_py())
        pair = " ".join(self.words.take(self.pairs[term - len(self.words)]).to_pylist())
        return str(pc.replace_substring_regex(pair, f"([{UNSPACED_SCRIPTS}]) ", r"\1").as_py())


@dataclass(frozen=True)
class Texts:
    """A column of text, as the term counts of its distinct texts and a code for each row."""

    terms: Terms
    codes: Ints  # for each row, its text's position in `terms.counts`
    vectors: Floats | None = None  # [texts, dimensions], from a sentence encoder

    def take(self, rows: Ints) -> "Texts":
        return replace(self, codes=self.codes[rows])


def _tokens(labels: pd.Index, length: int) -> tuple[Any, Ints]:
    """The words and punctuation marks of all texts in one Arrow array, and each one's text number.

    Only the first `length` characters of each text are read.
    """
    texts = pd.Series(labels.str.slice(0, length).insert(len(labels), ""), dtype="string[pyarrow]")
    split = split_words(pa.table({"text": texts})["text"].combine_chunks())
    return split.flatten(), np.asarray(pc.list_parent_indices(split)).astype(np.int32)


def _adjacent_pairs(text_of: Ints, codes: Ints, words: int) -> tuple[Ints, Ints]:
    """For each pair of adjacent known words: its text, and first word × `words` + second word."""
    are_paired = (text_of[1:] == text_of[:-1]) & (codes[1:] >= 0) & (codes[:-1] >= 0)
    keys = codes[:-1][are_paired].astype(np.int64) * words + codes[1:][are_paired]
    return text_of[1:][are_paired], keys


def _counted(rows: Ints, codes: Ints, shape: tuple[int, int]) -> sparse.csr_array:
    """A sparse matrix whose entry [i, j] counts how often `rows` is i and `codes` is j."""
    cells = rows.astype(np.int32, copy=False), codes.astype(np.int32, copy=False)
    return sparse.csr_array((np.ones(len(rows), np.float32), cells), shape=shape)


def _commonest(counts: sparse.csr_array, fewest_rows: int, most: int) -> Ints:
    """Up to `most` columns that occur in at least `fewest_rows` rows, commonest first."""
    frequencies = np.bincount(counts.indices, minlength=counts.shape[1])
    enough = np.count_nonzero(frequencies >= fewest_rows)
    return np.argsort(-frequencies, kind="stable")[: min(most, enough)]


def _logged(words: sparse.csr_array, pairs: sparse.csr_array) -> sparse.csr_array:
    counts = sparse.hstack([words, pairs], format="csr")
    counts.data = 1 + np.log(counts.data)
    return counts


def _ngrams(words: Any) -> sparse.csr_array:
    """Counts of character n-grams, as [words, n-grams], with a space added at each end of a word.

    N-grams that occur in only one word are dropped.
    """
    padded = pc.replace_substring_regex(
        pc.utf8_slice_codeunits(words, 0, VOCABULARY.longest_word), "(.+)", r" \1 "
    )
    lengths, owners, ngrams = np.asarray(pc.utf8_length(padded)), [], []
    for start in range(VOCABULARY.longest_word):
        for size in VOCABULARY.ngram_lengths:
            owners.append(long_enough := np.flatnonzero(lengths >= start + size))
            ngrams.append(pc.utf8_slice_codeunits(padded.take(long_enough), start, start + size))
    distinct, codes = dictionary_encoded(pa.concat_arrays(ngrams))
    counts = _counted(np.concatenate(owners), codes, (len(words), len(distinct)))
    return counts[:, _commonest(counts, 2, len(codes))]

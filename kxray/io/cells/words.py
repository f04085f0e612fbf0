"""A column of text as its distinct words, so that each is interpreted only once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kxray.core import Bools, Ints
from kxray.io.cells.blanks import blanked, flags, has_padded_dash, is_marker


@dataclass(frozen=True)
class Words:
    text: pa.Array  # distinct, trimmed and not empty
    codes: Ints  # each row's word, or -1 for a blank
    has_padded_dash: bool = False

    @classmethod
    def of(cls, cells: Any) -> "Words":
        padded, codes = encoded(cells)
        trimmed = pc.utf8_trim(padded, " \t\n\r\0\xa0\u200b\u202f\u3000\ufeff")
        if trimmed.equals(padded) and not _has_empty(padded):
            return cls(padded, codes)
        text, merged = encoded(blanked(trimmed, pc.equal(trimmed, "")))
        return cls(text, np.append(merged, -1)[codes], has_padded_dash(padded))

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.codes + 1, minlength=len(self.text) + 1)[1:]

    @cached_property
    def markers(self) -> Bools:
        return flags(is_marker(self.text))

    def spread(self, per_word: Any, blank: Any) -> Any:
        """A value for each word, as a value for each row."""
        return np.append(per_word, np.array([blank], dtype=per_word.dtype)).take(self.codes)

    def first(self, chosen: Bools) -> tuple[int, str]:
        """The first row that holds one of the chosen words, and its word."""
        row = int(np.argmax(self.spread(chosen, False)))
        return row, self.text[self.codes[row]].as_py()

    def categories(self, meanings: Ints) -> pd.Categorical:
        """Sorted labels, one for each meaning and in its commonest spelling; -1 means blank."""
        alphabetical = np.asarray(pc.sort_indices(self.text)).astype(np.int64)
        by_use = alphabetical[meanings[alphabetical] >= 0]
        by_use = by_use[np.argsort(-self.counts[by_use], kind="stable")]
        is_spelling = np.zeros(len(self.text), dtype=bool)
        is_spelling[by_use[np.unique(meanings[by_use], return_index=True)[1]]] = True
        spellings = alphabetical[is_spelling[alphabetical]]
        label_of = np.full(len(self.text) + 1, -1, dtype=np.int32)
        label_of[meanings[spellings]] = np.arange(len(spellings))
        labels = pd.Index(self.text.take(spellings).to_pandas())
        # The last label is that of a blank, whose code is -1.
        codes = np.append(label_of[meanings], -1).astype(np.min_scalar_type(-len(labels) - 1))
        return pd.Categorical.from_codes(codes.take(self.codes), labels, validate=False)


def encoded(cells: Any) -> tuple[pa.Array, Ints]:
    """The distinct cells, and each row's position among them, which is -1 for a null."""
    coded = pc.dictionary_encode(cells)
    if isinstance(coded, pa.ChunkedArray):
        coded = coded.combine_chunks()
    return coded.dictionary, np.asarray(pc.fill_null(coded.indices, -1))


def as_written(cells: Any) -> Any:
    """Cells of any type as trimmed text: 7 and not 7.0, and a date without its midnight."""
    if pa.types.is_floating(cells.type):
        cells = blanked(cells, pc.is_nan(cells))
        values = np.asarray(cells.drop_null())
        if (np.abs(values) < 2**63).all() and (values == np.rint(values)).all():
            cells = cells.cast(pa.int64(), safe=False)
    text = cells.cast(pa.string())
    if pa.types.is_timestamp(cells.type):
        return pc.replace_substring_regex(text, r"( 00:00:00)?\.0+$|\.0+([-+])", r"\2")
    text = pc.utf8_trim_whitespace(text)
    return blanked(text, pc.equal(text, ""))


def matches(text: Any, pattern: str) -> Bools:
    return flags(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def _has_empty(text: pa.Array) -> bool:
    return bool(pc.min(pc.binary_length(text)).as_py() == 0)

"""Records the values that a run reads, so that the personal ones can be masked in its report.

The reader notes every column here, so that no command has to say what it quotes.
`kxray.reporting.masking` starts the recording and masks the result.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kxray.core import Options
from kxray.io.cells.column import ParsedColumn
from kxray.io.cells.strings import as_written
from kxray.io.names import match_columns, matching_columns
from kxray.io.personal.columns import header_test, looks_personal, stated_privacy
from kxray.io.personal.forms import form_spans
from kxray.io.personal.people import is_listed_name, personal_spans

# Values are compared by this many characters, since messages cut long ones short at 40.
KEY_LENGTH = 30
_IGNORED_IN_KEYS = r"""['"\\]"""  # messages escape quotes in several ways
_MOST_ORDINARY_LABELS = 1000
_TEXTS_PER_WORD = 30  # texts that are read to judge whether a predictive word is a name
_TEXTS_PER_BLOCK = 2000
_WHOLE_WORD = r"(?<![^\W_]){}(?![^\W_])"


def value_key(value: str) -> str:
    """The first `KEY_LENGTH` characters of a value, in lower case, without quotes or backslashes.

    Text in a report is matched to the cells that it quotes by comparing these keys.
    """
    return re.sub(_IGNORED_IN_KEYS, "", value[: 2 * KEY_LENGTH]).lower()[:KEY_LENGTH]


def keys_among(arrays: Iterable[Any], wanted: set[str]) -> set[str]:
    """The subset of `wanted` that occurs as the `value_key` of a string in the Arrow arrays."""
    found, value_set = set[str](), pa.array([*wanted], pa.string())
    for values in arrays:
        starts = pc.utf8_slice_codeunits(values, 0, 2 * KEY_LENGTH).cast(pa.string())
        plain = pc.replace_substring_regex(starts, _IGNORED_IN_KEYS, "")
        keys = pc.utf8_slice_codeunits(pc.utf8_lower(plain), 0, KEY_LENGTH)
        found.update(keys.filter(pc.is_in(keys, value_set)).to_pylist())
    return found


class ValueRecord:
    """By column, the values that a report must not show, and those that it may."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self.names: set[str] = set()  # of the columns of every table
        self.target: str | None = None
        self.stated: dict[str, bool] = {}  # True for --private, and False for --public
        self.stored_private: tuple[str, ...] = ()  # a baseline's, unless --public overrides them
        self.personal: set[str] = set()
        self._judged: set[str] = set()  # the columns whose cells have been looked at
        self.values: dict[str, list[Any]] = defaultdict(list)  # of personal and public columns
        # The same, for the last batch that was only filtered.
        self.latest_batch: dict[str, Any] = {}
        self.literals: dict[str, list[str]] = defaultdict(list)  # what --where compares with
        self.ranges: dict[str, tuple[float, float]] = {}  # the least and greatest number, by column
        self.dated: set[str] = set()  # the personal columns of dates
        self.texts: dict[str, list[Any]] = defaultdict(list)  # the columns of free text
        self.words: dict[str, list[str]] = defaultdict(list)  # predictive words that look personal
        self.labels: dict[str, list[Any]] = defaultdict(list)  # of ordinary categories
        # Each quoted line of a file, and whether a cell of it looks personal.
        self.lines: dict[str, bool] = {}

    @property
    def may_have_personal_columns(self) -> bool:
        """Whether any column is personal, or is still unread and has a name such as "email"."""
        unread = self.names.difference(self.stated, self._judged)
        return any(self.stated.values()) or bool(self.personal) or any(map(header_test, unread))

    def note_table(self, names: Sequence[str], target: str | None) -> None:
        """Record a table's column names, its target, and its --private and --public columns.

        For the first table of a run, an InputError is raised if a pattern of those options matches
        no column. If the run has related tables, a pattern may match in any of them, so that check
        is made elsewhere, once all have been opened.
        """
        if not (self.names or self._options.related):
            match_columns(self._options.private, names, "--private")
            match_columns(self._options.public, names, "--public")
        self.names.update(names)
        self.stated |= dict.fromkeys(matching_columns(self.stored_private, names), True)
        self.stated |= stated_privacy(self._options, names)
        self.target = self.target or next(iter(matching_columns([target or ""], names)), None)

    def note_cells(self, name: str, cells: Any, *, is_batch: bool = False) -> None:
        """Record an unparsed Arrow column's distinct values, if it is personal or in --public.

        With `is_batch`, they replace those of the previous batch.
        """
        self._judged.add(name)
        if name in self.stated:
            is_personal = self.stated[name]
        elif not (is_personal := name in self.personal or looks_personal(name, cells)):
            return
        if is_personal:
            self.personal.add(name)
        values = pc.unique(as_written(cells))
        if is_batch:
            self.latest_batch[name] = values
        else:
            self.values[name].append(values)

    def note_column(self, column: ParsedColumn, *, is_batch: bool = False) -> None:
        """Record what is needed of a parsed column to mask its values in the report.

        For labels, that is the labels themselves, unless they are very many or come from just one
        batch. For a personal column of numbers it is their range, and for a personal column of
        dates only the fact that it holds dates.
        """
        name = column.name
        if name in self.personal and column.is_numbers:
            self._widen_range(name, column.values)
        elif name in self.personal and not column.is_labels:
            self.dated.add(name)
        elif column.is_labels and not is_batch and column.distinct <= _MOST_ORDINARY_LABELS:
            # A label may be spelled unlike any of its cells.
            labels = pa.array(column.values.categories.tolist(), pa.string())
            (self.values if name in self.personal else self.labels)[name].append(labels)

    def note_stored(self, name: str, labels: Sequence[str], numbers: Sequence[float]) -> None:
        """Record the labels and numbers that a baseline stores for a column, so they can be masked.

        A report may quote them even if the current table no longer has them.
        """
        self.stated |= stated_privacy(self._options, [name])
        if labels:
            self.note_cells(name, pa.array(labels, pa.string()))
        self._widen_range(name, numbers)

    def note_text(self, column: ParsedColumn) -> None:
        """Note a column that has turned out to be free text."""
        if column.is_labels and column.distinct and column.name not in self.stated:
            self.texts[column.name].append(pa.array(column.values.categories))

    def _widen_range(self, name: str, numbers: Any) -> None:
        """Extend a column's recorded range to cover `numbers`.

        Messages round numbers, so these are masked by their range and not by exact value.
        """
        known = np.r_[numbers, self.ranges.get(name, ())]
        if len(finite := known[np.isfinite(known)]):
            self.ranges[name] = finite.min(), finite.max()

    def note_line(self, quoted: str, cells: Sequence[str]) -> None:
        """Note a line that a message quotes, whose cells belong to no known columns."""
        self.lines[quoted] = any(any(form_spans(c)) or is_listed_name(c) for c in cells)

    def note_word(self, name: str, word: str) -> None:
        """Record a predictive word of the text column `name` for masking, if it looks personal.

        Every word of a personal column does. In another column, the word must be part of a name, an
        email or the like in at least half of the sampled texts that contain it.
        """
        tokens = word.split()
        pattern = re.compile(_WHOLE_WORD.format(r"\W*".join(map(re.escape, tokens))), re.I)
        texts = (text for labels in self.texts.get(name, ()) for text in _having(labels, tokens))
        matches = islice(filter(None, map(pattern.search, texts)), _TEXTS_PER_WORD)
        are_personal = [
            any(a < match.end() and match.start() < b for a, b in personal_spans(match.string))
            for match in matches
        ]
        if name in self.personal or 2 * sum(are_personal) >= max(len(are_personal), 1):
            self.words[name].append(word)


def _having(labels: Any, tokens: Sequence[str]) -> Iterator[str]:
    """Yields the Arrow strings `labels` that contain every one of `tokens`, in any letter case.

    The search is lazy, so a caller that needs only a few does not pay for all of it.
    """
    for start in range(0, len(labels), _TEXTS_PER_BLOCK):
        block = labels[start : start + _TEXTS_PER_BLOCK]
        for token in tokens:
            block = block.filter(pc.match_substring(block, token, ignore_case=True))
        yield from block.to_pylist()


_CURRENT: ContextVar[ValueRecord | None] = ContextVar("value_record", default=None)


def current_record() -> ValueRecord:
    """The record of the run in this thread or, outside any run, one that is thrown away."""
    return _CURRENT.get() or ValueRecord(Options())


@contextmanager
def recording(options: Options) -> Iterator[ValueRecord]:
    record = ValueRecord(options)
    token = _CURRENT.set(record)
    try:
        yield record
    finally:
        _CURRENT.reset(token)

"""Replaces the personal values within a string by numbered masks."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import pyarrow as pa

from kxray.io.personal.forms import form_spans
from kxray.io.personal.people import listed_name_spans, personal_spans
from kxray.io.personal.record import KEY_LENGTH, ValueRecord, keys_among, value_key

MASK = re.compile(r"<masked \d+>")
Columns = frozenset[str]

_START = re.compile(r"""(?:^|(?<=[\s'"`(\[=<>,_]))[^\s'"]""")
_END = re.compile(r"""(?<=[^\s'"])(?=$|[\s'"`)\],:;=<>!]|\.(?:$|[\s.]))""")
_CLOSING_QUOTE = re.compile(r"""(?<!['"\\])['"](?![\w'"])|$""")
# One word or a short number may be part of a sentence. It is a value only if set off like this.
_PLAIN = re.compile(r"[^\W\d_]+|[-+\d.,]{1,6}|\W+")
_OPENS = re.compile(r"""(?:^|['"`(\[_]|[=<>,] ?| [&/] )$""")
_CLOSES = re.compile(r"""$|['"`)\],]| [&/(]| (?i:and|or) """)
_IS_COMPARED = re.compile(r" ?[=!<>]| (?i:in|not|is) ")
_DATE = re.compile(r"(?<![\w-])\d{4}-\d\d-\d\d(?:[ T][\d:.]*\d)?")
_NUMBER = re.compile(  # other than a count of rows, a place in a file, or a percentage
    r"(?<![\w.,])(?<!line )(?<!row )-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?:e[-+]\d+)?"
    r"(?![\w%]|[.,]\d| of | rows| more)"
)
_ROW_NUMBERS = re.compile(r"(?<= rows )\(rows? \d+(?:, \d+)*(?:, \.\.\.)?\)")  # that break a rule
_ROUNDING = 0.005  # the relative error of a number in a message, which has three digits or more


class _Part(NamedTuple):
    """A part of a string that is masked, and the columns that it is taken to come from."""

    start: int
    end: int
    columns: Iterable[str]


class Masker:
    """Replaces the personal values in one report's strings by masks such as <masked 1>.

    Equal values get the same mask. Masks are numbered in order of first use, so they reveal nothing
    else about the values. `strings` must have every text that will be passed to `masked`. `kept`
    has the names of columns and files, which are left as they are, whether alone or quoted in a
    text.
    """

    def __init__(self, record: ValueRecord, strings: Iterable[str], kept: Iterable[str]) -> None:
        self._record, self._kept = record, set(kept)
        self._kept_text = "\n".join(self._kept)
        self._masks: dict[str, str] = {}
        self.columns_by_mask: dict[str, set[str]] = {}
        self._has_values = bool(record.personal or record.stated or record.texts or record.words)
        texts = set(strings) - self._kept if self._has_values else ()
        keys = {value_key(text[start:end]) for text in texts for start, end in _spans(text)}
        personal = {name: _values_of(record, name) for name in record.personal}
        for name, words in record.words.items():
            personal.setdefault(name, []).append(pa.array(words))
        public = (name for name, is_private in record.stated.items() if not is_private)
        self._personal = _columns_by_key(personal, keys)
        self._texts = _columns_by_key(record.texts, keys)
        self._public = _columns_by_key({name: _values_of(record, name) for name in public}, keys)
        self._ordinary = _columns_by_key(record.labels, set(self._personal))

    def masked(self, text: str, about: Columns) -> str:
        """The text with each personal value replaced by a mask such as <masked 1>.

        The text is taken to refer to the columns `about`, and to any column that it names.
        """
        if text in self._kept:
            return text
        about |= self.named_in(text)
        parts = [*self._lines(text), *self._forms(text, about)]
        if self._has_values:
            parts += [*self._values(text, about), *self._quantities(text, about)]
        names = [span for span in _spans(text) if self._is_kept(text, *span)] if parts else []
        shown = [*names, *(match.span() for match in _ROW_NUMBERS.finditer(text))]
        parts = [p for p in parts if not any(a <= p.start and p.end <= b for a, b in shown)]
        pieces, done = list[str](), 0
        for start, end, columns in _merged(text, parts):
            value = text[start:end].replace("''", "'")
            mask = self._masks.setdefault(value, f"<masked {len(self._masks) + 1}>")
            self.columns_by_mask.setdefault(mask, set()).update(columns)
            pieces, done = [*pieces, text[done:start], mask], end
        return "".join([*pieces, text[done:]])

    def named_in(self, text: str) -> Columns:
        """The columns that a text is the name of, or quotes, or compares in an expression."""
        names = self._record.names
        if text in names or not self._has_values:
            return frozenset({text} & names)
        return frozenset(
            text[start:end]
            for start, end in _spans(text)
            if text[start:end] in names
            and (_is_set_off(text, start, end) or _IS_COMPARED.match(text, end))
        )

    def _is_kept(self, text: str, start: int, end: int) -> bool:
        is_quoted = start > 0 and text[start - 1] in "'`" and text[end : end + 1] == text[start - 1]
        return text[start:end] in self._kept and bool(is_quoted or _IS_COMPARED.match(text, end))

    def _lines(self, text: str) -> Iterator[_Part]:
        """The parts of the text that quote a possibly personal raw line of an input file.

        Each part covers the whole line, since it is not known which column each cell belongs to.
        """
        record = self._record
        for line, has_form in record.lines.items():
            start = text.find(f"'{line}'") + 1
            is_all_public = record.names and all(
                record.stated.get(n) is False for n in record.names
            )
            if start and not is_all_public and (has_form or record.may_have_personal_columns):
                yield _Part(start, start + len(line), ())

    def _forms(self, text: str, about: Columns) -> Iterator[_Part]:
        """The parts of the text that look personal by themselves, such as emails and names.

        They need not occur in a personal column. Values of columns that --public names are left
        out.
        """
        is_public = any(self._record.stated.get(name) is False for name in about)
        if is_public and not any(name in self._record.personal for name in about):
            return
        for start, end in (*form_spans(text), *listed_name_spans(text)):
            value = text[start:end]
            if value not in self._kept_text and not self._is_within_public(text, start, end):
                yield _Part(start, end, self._personal.get(value_key(value), about))

    def _is_within_public(self, text: str, start: int, end: int) -> bool:
        around = (span for span in _spans(text) if span[0] <= start and end <= span[1])
        return bool(self._public) and any(value_key(text[a:b]) in self._public for a, b in around)

    def _values(self, text: str, about: Columns) -> Iterator[_Part]:
        """The parts of the text that are values of personal columns, or names in free text."""
        for start, end in _spans(text):
            value = text[start:end]
            key, is_plain = value_key(value), _PLAIN.fullmatch(value)
            if is_plain and not _is_set_off(text, start, end):
                continue
            if columns := self._personal.get(key):
                # The surname White says nothing of the label White in another column.
                is_number = is_plain and not value.isalpha()
                is_shared = is_plain and (
                    key in self._ordinary or (is_number and about) or key in ("0", "1")
                )
                is_target = self._record.target in columns
                if columns & about or is_target or not (is_shared or key in self._public):
                    yield _Part(start, end, columns)
            elif (columns := self._texts.get(key)) and (columns & about or not is_plain):
                yield from (_Part(start + a, start + b, columns) for a, b in personal_spans(value))

    def _quantities(self, text: str, about: Columns) -> Iterator[_Part]:
        """The parts of the text that may be dates or numbers of a personal column in `about`."""
        for name in about & self._record.personal:
            if name in self._record.dated:
                yield from (_Part(*match.span(), [name]) for match in _DATE.finditer(text))
            if name in self._record.ranges:
                low, high = self._record.ranges[name]
                low, high = low - _ROUNDING * abs(low), high + _ROUNDING * abs(high)
                for match in _NUMBER.finditer(text):
                    if low <= float(match[0].replace(",", "")) <= high:
                        yield _Part(*match.span(), [name])


def _values_of(record: ValueRecord, name: str) -> list[Any]:
    latest = [record.latest_batch[name]] if name in record.latest_batch else []
    return [*record.values[name], *latest, pa.array(record.literals[name], pa.string())]


def _columns_by_key(values: Mapping[str, list[Any]], keys: set[str]) -> dict[str, set[str]]:
    """A map from each of the `keys` that occurs in `values` to the columns in which it occurs."""
    columns: dict[str, set[str]] = {}
    for name, arrays in values.items() if keys else ():
        for key in keys_among(arrays, keys):
            columns.setdefault(key, set()).add(name)
    return columns


def _spans(text: str) -> Iterator[tuple[int, int]]:
    """The (start, end) positions of every substring of the text that could be a cell's value.

    These start and end at spaces, quotes or punctuation, and may overlap. One that reaches
    `KEY_LENGTH` characters is extended to the next closing quote, or to the end of the text.
    """
    ends = [match.start() for match in _END.finditer(text)]
    for start in (match.start() for match in _START.finditer(text)):
        for end in ends[bisect_right(ends, start) :]:
            if end - start < KEY_LENGTH or len(value_key(text[start:end])) < KEY_LENGTH:
                yield start, end
                continue
            closing = _CLOSING_QUOTE.search(text, end) if start else None
            yield start, closing.start() if closing else len(text)
            break


def _is_set_off(text: str, start: int, end: int) -> bool:
    """Whether a span stands in quotes, brackets, a list or a comparison, or is the whole text."""
    return bool(_OPENS.search(text[:start][-4:]) and _CLOSES.match(text, end))


def _merged(text: str, parts: Iterable[_Part]) -> list[_Part]:
    """The parts sorted by position, and merged where they overlap, touch or are one space apart."""
    merged: list[_Part] = []
    for part in sorted(parts, key=lambda part: part.start):
        if merged and text[merged[-1].end : part.start] in ("", " "):
            last = merged.pop()
            merged.append(
                _Part(last.start, max(last.end, part.end), {*last.columns, *part.columns})
            )
        else:
            merged.append(part)
    return merged

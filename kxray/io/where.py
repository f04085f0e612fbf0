"""The expressions of --where, --target-where and --rule. They are parsed, and never run as code."""

import operator
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from lark import Lark, Token, Tree, UnexpectedInput

from kxray.core import Bools, InputError, listed
from kxray.core.shell import shell_word
from kxray.io.cells.categories import normalized, single_letters
from kxray.io.cells.column import ParsedColumn
from kxray.io.cells.dates import read_dates, read_times
from kxray.io.cells.labels import truth_of
from kxray.io.cells.letter_case import case_may_matter
from kxray.io.cells.parsing import RequestedType
from kxray.io.cells.periods import is_period, read_periods
from kxray.io.names import column_if_present, find_column, named_without_glob
from kxray.io.personal.record import current_record

# Gives a column of the current batch by name, parsed as the requested type.
GetColumn = Callable[[str, RequestedType], ParsedColumn]

_GRAMMAR = r"""
?either: both (_OR both)*
?both: term (_AND term)*
?term: _NOT term -> negation
     | "(" either ")"
     | operand SIGN operand -> comparison
     | operand _IN values -> among
     | operand _NOT _IN values -> not_among
     | operand _IS _NULL -> blank
     | operand _IS _NOT _NULL -> not_blank
values: "(" operand ("," operand)* ","? ")" | "[" operand ("," operand)* ","? "]"
?operand: WORD | TEXT | NAME

_OR.2: /or(?![\w.-])/i
_AND.2: /and(?![\w.-])/i
_NOT.2: /not(?![\w.-])/i
_IN.2: /in(?![\w.-])/i
_IS.2: /is(?![\w.-])/i
_NULL.2: /null(?![\w.-])/i
SIGN: /[=!<>]=|<>|[=<>]/
WORD: /[-+]?[\w.]([\w.-]|(?<=\de)\+)*/
TEXT: /'([^']|'')*'/ | /"([^"]|"")*"/
NAME: /`([^`]|``)+`/
%ignore /\s+/
"""
_OPERATORS = {
    "==": operator.eq, "=": operator.eq, "!=": operator.ne, "<>": operator.ne,
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip
_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf)", re.IGNORECASE)
_MAX_NESTING = 100


class _ComparisonError(Exception):
    """A comparison that cannot be made. It becomes an InputError that names the option."""


class _SpellingMatcher:
    """Decides whether a label is compared case-sensitively, consistently across all batches."""

    def __init__(self) -> None:
        # By column and typed label: the spellings so far that differ from it at most in case.
        self._seen: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._matched_other_case: set[tuple[str, str]] = set()

    def needs_exact_case(self, column: ParsedColumn, typed: str, keys: list[str]) -> bool:
        """Whether the literal `typed` must be compared with this column's labels case-sensitively.

        It must if letter case may distinguish labels, as in mW and MW. `keys` has the normalized
        form of `typed`, followed by that of each of the column's labels.
        """
        labels = zip(column.values.categories, keys[1:], strict=True)
        here = {label for label, key in labels if key == keys[0]}
        (seen := self._seen[column.name, typed]).update(here)
        if not seen or typed.lower() == typed.upper():
            return False
        if "verbatim" in column.conventions:
            is_exact = len(seen) > 1 or case_may_matter([typed])
        else:
            letters = single_letters(pa.array(keys))
            is_exact = len(seen) > 1 and (len(here) > 1 or case_may_matter(seen, letters))
        if is_exact and (column.name, typed) in self._matched_other_case:
            raise _ComparisonError(
                f"'{typed}' matched another spelling in the first rows of '{column.name}', but "
                f"later rows show that case may matter: {listed(sorted(seen))}. Pass "
                f"--categorical {shell_word(column.name)} to match short codes exactly, or spell "
                "them alike."
            )
        if not is_exact and here - {typed}:
            self._matched_other_case.add((column.name, typed))
        return is_exact


class RowExpression:
    """A parsed condition on rows, such as `age > 30`, for a table with the columns `names`.

    `flag` is the option that error messages cite. A column that is not among `names` is an error,
    unless `may_lack_columns` is set. Its name is then kept as it was typed.
    """

    def __init__(
        self,
        expression: str,
        names: Sequence[str],
        flag: str = "--where",
        *,
        may_lack_columns: bool = False,
    ) -> None:
        self._find = column_if_present if may_lack_columns else find_column
        self._flag, self._tree = flag, _parsed(expression, flag)
        self._columns: dict[int, str] = {}  # a token's position in the expression -> its column
        self._spellings = _SpellingMatcher()
        self.unquoted_words: list[str] = []  # those that are read as text, since they are no column
        self.literals: dict[str, list[str]] = defaultdict(list)  # by the column compared with
        for node in self._tree.iter_subtrees():
            if node.data not in ("either", "both", "negation", "values"):
                tokens = [child for child in node.children if isinstance(child, Token)]
                self._resolve_columns(tokens, names)
                self._note_literals(node)

    @property
    def names(self) -> tuple[str, ...]:
        """The columns that the expression uses."""
        return tuple(dict.fromkeys(self._columns.values()))

    def holds(self, get_column: GetColumn) -> Bools:
        """A mask of the rows that match. A comparison with a missing value is false."""
        return np.asarray(self._evaluate(self._tree, cache(get_column), 0) == 1)

    def three_valued(self, get_column: GetColumn) -> pa.Array:
        """For each row "True", "False" or, as in SQL, null if a missing value leaves it unknown."""
        truth = self._evaluate(self._tree, cache(get_column), 0.5)
        return pa.array(np.where(truth == 1, "True", "False"), pa.string(), mask=truth == 0.5)

    def _resolve_columns(self, tokens: list[Token], names: Sequence[str]) -> None:
        """Record which operands of one predicate are columns, and not literal values.

        The left one is a column unless it is a number or quoted text that names none. The right one
        is a column if it is in backticks, or is a bare word that is exactly a column's name.
        """
        left, right = tokens[0], tokens[-1]
        is_column = right is not left and (
            right.type == "NAME"
            or (right.type == "WORD" and not _NUMBER.fullmatch(right) and right in names)
        )
        is_value = left.type == "TEXT" or (left.type == "WORD" and _NUMBER.fullmatch(left))
        is_swapped = (
            is_value and right is not left and not named_without_glob([_unquoted(left)], names)
        )
        for token in [right] if is_swapped else [left, right] if is_column else [left]:
            self._columns[token.start_pos or 0] = self._find(_unquoted(token), names, self._flag)

    def _note_literals(self, node: Any) -> None:
        """Record the literal values of one predicate, so that personal ones can be masked."""
        tokens = [*node.scan_values(lambda token: token.type != "SIGN")]
        name, *_ = filter(None, (self._columns.get(token.start_pos) for token in tokens))
        literals = [_unquoted(token) for token in tokens if token.start_pos not in self._columns]
        words = (t for t in tokens if t.type == "WORD" and t.start_pos not in self._columns)
        self.unquoted_words += (str(word) for word in words if _may_be_name(word))
        self.literals[name] += literals
        current_record().literals[name] += literals

    def _evaluate(self, node: Any, get_column: GetColumn, if_missing: float) -> Any:
        """Each row's truth value in Kleene's three-valued logic: 0 false, 0.5 unknown, 1 true.

        `if_missing` is the value of a comparison with a missing value: 0 or 0.5.
        """
        if node.data in ("either", "both"):
            truths = [self._evaluate(child, get_column, if_missing) for child in node.children]
            return (np.maximum if node.data == "either" else np.minimum).reduce(truths)
        if node.data == "negation":
            return 1 - self._evaluate(node.children[0], get_column, if_missing)
        if numbers := self._numbers_in(node):
            get_column = partial(_as_stored_if_named, get_column, numbers)
        try:
            truth = np.asarray(self._predicate(node, get_column), float)
        except _ComparisonError as error:
            raise InputError(f"{self._flag}: {error}") from None
        can_be_unknown = if_missing and node.data not in ("blank", "not_blank")
        for token in node.children if can_be_unknown else ():
            if isinstance(token, Token) and (name := self._columns.get(token.start_pos or 0)):
                truth[pd.isna(get_column(name, "any").values)] = if_missing
        return truth

    def _numbers_in(self, node: Any) -> set[float]:
        """The numbers that one predicate compares a column with."""
        tokens = node.scan_values(lambda token: token.type != "SIGN")
        literals = (_unquoted(t) for t in tokens if (t.start_pos or 0) not in self._columns)
        return {float(literal) for literal in literals if _NUMBER.fullmatch(literal)}

    def _predicate(self, node: Any, get_column: GetColumn) -> Any:
        """A mask of the rows that satisfy one comparison, `in` test or `is null` test."""
        if node.data == "comparison":
            return self._comparison(get_column, *node.children)
        name = self._columns[node.children[0].start_pos]
        if node.data in ("blank", "not_blank"):
            return pd.isna(get_column(name, "any").values) == (node.data == "blank")
        values = [_unquoted(token) for token in node.children[1].children]
        sign, combine = ("==", np.logical_or) if node.data == "among" else ("!=", np.logical_and)
        compare = partial(_compare_with_literal, get_column, self._spellings, name, sign)
        return combine.reduce([compare(value) for value in values])

    def _comparison(self, get_column: GetColumn, left: Token, sign: Token, right: Token) -> Any:
        one, other = (self._columns.get(token.start_pos or 0) for token in (left, right))
        if one and other:
            first, second = (_unambiguous(get_column(name, "any")) for name in (one, other))
            return _compare_columns(first, sign, second)
        if right.type == "WORD" and right.casefold() == "null":
            raise _ComparisonError(f"a comparison with null is never true. Write {left} is null.")
        if one:
            return _compare_with_literal(get_column, self._spellings, one, sign, _unquoted(right))
        mirrored = sign if sign == "<>" else sign.translate(str.maketrans("<>", "><"))
        return _compare_with_literal(
            get_column, self._spellings, str(other), mirrored, _unquoted(left)
        )


def compared_values(expression: str, names: Sequence[str]) -> dict[str, list[str]]:
    """A map from each column of an expression to the non-empty literals that it is compared with.

    `names` may lack some of its columns, as when a table comes without its outcomes.
    """
    nodes = _parsed(expression, "--where").iter_subtrees()
    subjects = (node.children[0] for node in nodes if node.data != "values")
    words = (_unquoted(t) for t in subjects if isinstance(t, Token) and t.type != "TEXT")
    absent = [w for w in words if not (_NUMBER.fullmatch(w) or named_without_glob([w], names))]
    literals = RowExpression(expression, [*names, *absent]).literals
    return {name: filled for name in literals if (filled := [*filter(None, literals[name])])}


def quoted_name(name: str) -> str:
    """A column's name as an expression spells it: in backticks, unless it is a plain word."""
    is_reserved = name.lower() in ("or", "and", "not", "in", "is", "null", "inf")
    is_plain = re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) and not is_reserved
    return name if is_plain else "`" + name.replace("`", "``") + "`"


def quoted_text(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _parsed(expression: str, flag: str) -> Tree[Token]:
    try:
        tree = Lark(_GRAMMAR, start="either", parser="lalr").parse(expression)
    except UnexpectedInput as error:
        is_cut_short = getattr(getattr(error, "token", None), "type", "") == "$END"
        place = "the end" if is_cut_short else f"'{expression[error.pos_in_stream :][:30]}'"
        raise InputError(
            f"{flag} cannot be understood at {place}. It takes comparisons, in (...), is null, "
            "and, or, not and brackets; put text in 'quotes' and odd column names in `backticks`."
        ) from None
    depths: dict[int, int] = {}
    for node in tree.iter_subtrees():
        depths[id(node)] = 1 + max(depths.get(id(child), 0) for child in node.children)
    if depths[id(tree)] > _MAX_NESTING:
        raise InputError(f"{flag} nests more than {_MAX_NESTING} deep. Simplify it.")
    return tree


def _may_be_name(word: str) -> bool:
    """Whether an unquoted word could be a mistyped column: it is no number, date or keyword."""
    is_keyword = word.casefold() in ("true", "false", "null")
    return not (is_keyword or _NUMBER.fullmatch(word) or re.fullmatch(r"[-+\d.T]*\d", word))


def _unquoted(token: Token) -> str:
    return str(token) if token.type == "WORD" else token[1:-1].replace(token[0] * 2, token[0])


def _unambiguous(column: ParsedColumn) -> ParsedColumn:
    if column.unusable_reason:
        raise InputError(column.unusable_reason)
    return column


def _as_stored_if_named(
    get_column: GetColumn, numbers: set[float], name: str, wanted: RequestedType
) -> ParsedColumn:
    """The column `name` in the form in which to compare it with the literal `numbers`.

    That is usually the parsed column. It is the numbers as the source stores them if parsing turned
    those into dates, as in `date > 45000`, or if one of `numbers` is a code that parsing made
    missing, as in `pdays == 999`.
    """
    column = get_column(name, wanted)
    are_dates = not (column.is_numbers or column.is_labels)
    is_named = are_dates or numbers.intersection(column.blanked_codes)
    return column.as_stored if is_named and column.as_stored else column


def _compare_with_literal(
    get_column: GetColumn, spellings: _SpellingMatcher, name: str, sign: str, value: str
) -> Any:
    """A mask of the rows for which `column sign value` holds. It is False where a cell is missing.

    The literal decides whether cells are compared as numbers, dates or labels, so that every batch
    of a file is treated alike.
    """
    compare = _OPERATORS[sign]
    is_ordering = compare not in (operator.eq, operator.ne)
    dates = read_dates(pa.array([value])) if re.match(r"\d{4}-", value) else None
    timestamp = dates.readings["dmy"][0] if dates else None
    column = get_column(name, "any")
    if column.missing == len(column.values):
        return np.zeros(len(column.values), dtype=bool)
    if "periods" in column.conventions and is_period(value, short_years=True):
        timestamp = read_periods([value], column.conventions).starts[0]
    if column.is_numbers and ":" in value and (seconds := read_times(pa.array([value]))[0]) >= 0:
        value = str(seconds)
    is_number = _NUMBER.fullmatch(value) and (is_ordering or not re.fullmatch(r"0\d+", value))
    if is_number and is_ordering and column.is_labels:
        column = get_column(name, "numbers")
        column = get_column(name, "any") if column.unusable_reason or column.warnings else column
    if not column.is_labels and (is_number if column.is_numbers else pd.notna(timestamp)):
        literal: Any = float(value) if column.is_numbers else timestamp
        if column.is_numbers and column.is_single_precision:  # so that a stored 0.1 equals 0.1
            literal = pa.scalar(literal, pa.float32()).as_py()
        values = _unambiguous(column).values
        if dates and (dates.utc_offsets is not None or re.search(r"(?i)(Z|UTC|GMT)$", value)):
            values = column.in_utc
            literal = literal - (0 if dates.utc_offsets is None else dates.utc_offsets[0])
        return compare(values, literal) & ~pd.isna(column.values)
    if is_ordering and (is_number or not column.is_labels):
        raise _type_mismatch(column, sign, value)
    column = column if column.is_labels else get_column(name, "labels")
    labels = column.values
    keys = normalized(pa.array([value.strip(), *labels.categories])).to_pylist()
    if not is_ordering and spellings.needs_exact_case(column, value.strip(), keys):
        keys = [value.strip(), *labels.categories]
    if not is_ordering and truth_of(value) is not None and {"true", "false", "yes", "no"} & {*keys}:
        keys = [key if truth_of(key) is None else truth_of(key) for key in keys]
    return np.array([*(compare(key, keys[0]) for key in keys[1:]), False])[labels.codes]


def _compare_columns(one: ParsedColumn, sign: str, other: ParsedColumn) -> Any:
    """A mask of the rows for which `one sign other` holds. It is False where either is missing."""
    both_present = ~pd.isna(one.values) & ~pd.isna(other.values)
    if not both_present.any():
        return both_present
    if (one.is_labels, one.is_numbers) != (other.is_labels, other.is_numbers):
        raise _type_mismatch(one, sign, other.name)
    if one.is_labels:
        labels = one.values, other.values
        is_cased = "cased" in (*one.conventions, *other.conventions)
        keys = (
            pa.array(x.categories) if is_cased else normalized(pa.array(x.categories))
            for x in labels
        )
        sides = [np.asarray(key)[x.codes] for key, x in zip(keys, labels, strict=True)]
    elif one.utc_offsets is not None and other.utc_offsets is not None:
        sides = [one.in_utc, other.in_utc]
    else:
        sides = [one.values, other.values]
    return both_present & _OPERATORS[sign](*sides)


def _type_mismatch(column: ParsedColumn, sign: str, other: str) -> _ComparisonError:
    kind = "labels" if column.is_labels else "numbers" if column.is_numbers else "dates"
    next_step = (
        "Write a date as '2024-01-31'." if kind == "dates" else "`kxray inspect` shows its cells."
    )
    return _ComparisonError(
        f"'{column.name}' holds {kind}, so {sign} cannot compare it with '{other}'. {next_step}"
    )

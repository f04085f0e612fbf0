"""--where and --target-where: a language of comparisons, which is parsed and never run as code."""

import operator
import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from lark import Lark, Token, Tree, UnexpectedInput

from kxray.core import Bools, InputError
from kxray.io.cells.categories import comparable
from kxray.io.cells.column import Column
from kxray.io.cells.dates import read_clocks, read_dates
from kxray.io.cells.interpreting import Wanted
from kxray.io.cells.labels import truth_of
from kxray.io.names import find_column, named_outright

Fetch = Callable[[str, Wanted], Column]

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
_SIGNS = {
    "==": operator.eq, "=": operator.eq, "!=": operator.ne, "<>": operator.ne,
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip
_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf)", re.IGNORECASE)
_DEEPEST = 100


class _Mismatch(Exception):
    """A comparison that cannot be made. The condition adds its flag."""


class Condition:
    """A parsed expression."""

    def __init__(self, expression: str, names: Sequence[str], flag: str = "--where") -> None:
        self._flag, self._tree = flag, _parsed(expression, flag)
        self._columns: dict[int, str] = {}  # by where the token starts
        for node in self._tree.iter_subtrees():
            if node.data not in ("either", "both", "negation", "values"):
                self._bind([child for child in node.children if isinstance(child, Token)], names)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self._columns.values()))

    def holds(self, fetch: Fetch) -> Bools:
        """Which rows of a batch match. `fetch` gives its columns. A blank compares as false."""
        return np.asarray(self._truth(self._tree, cache(fetch), 0) == 1)

    def judged(self, fetch: Fetch) -> pa.Array:
        """True, False or, where a blank leaves it open, null, as in SQL."""
        truth = self._truth(self._tree, cache(fetch), 0.5)
        return pa.array(np.where(truth == 1, "True", "False"), pa.string(), mask=truth == 0.5)

    def _bind(self, tokens: list[Token], names: Sequence[str]) -> None:
        """Tell columns from values: the left side is a column, unless only the right can be."""
        left, right = tokens[0], tokens[-1]
        is_column = right is not left and (
            right.type == "NAME"
            or (right.type == "WORD" and not _NUMBER.fullmatch(right) and right in names)
        )
        is_value = left.type == "TEXT" or (left.type == "WORD" and _NUMBER.fullmatch(left))
        is_swapped = is_value and right is not left and not named_outright([_text(left)], names)
        for token in [right] if is_swapped else [left, right] if is_column else [left]:
            self._columns[token.start_pos or 0] = find_column(_text(token), names, self._flag)

    def _truth(self, node: Any, fetch: Fetch, of_blank: float) -> Any:
        """From 0 to 1, so that a half stands for unknown (Kleene's logic)."""
        if node.data in ("either", "both"):
            combine = np.maximum if node.data == "either" else np.minimum
            return combine.reduce([self._truth(each, fetch, of_blank) for each in node.children])
        if node.data == "negation":
            return 1 - self._truth(node.children[0], fetch, of_blank)
        try:
            truth = np.asarray(self._value(node, fetch), float)
        except _Mismatch as error:
            raise InputError(f"{self._flag}: {error}") from None
        for token in node.children if of_blank and node.data not in ("blank", "not_blank") else ():
            if isinstance(token, Token) and (name := self._columns.get(token.start_pos or 0)):
                truth[pd.isna(fetch(name, "any").values)] = of_blank
        return truth

    def _value(self, node: Any, fetch: Fetch) -> Any:
        if node.data == "comparison":
            return self._comparison(fetch, *node.children)
        name = self._columns[node.children[0].start_pos]
        if node.data in ("blank", "not_blank"):
            return pd.isna(fetch(name, "any").values) == (node.data == "blank")
        values = [_text(token) for token in node.children[1].children]
        if node.data == "among":
            return np.logical_or.reduce([_compared(fetch, name, "==", v) for v in values])
        return np.logical_and.reduce([_compared(fetch, name, "!=", v) for v in values])

    def _comparison(self, fetch: Fetch, left: Token, sign: Token, right: Token) -> Any:
        one, other = (self._columns.get(token.start_pos or 0) for token in (left, right))
        if one and other:
            return _columns_compared(_sure(fetch(one, "any")), sign, _sure(fetch(other, "any")))
        if right.type == "WORD" and right.casefold() == "null":
            raise _Mismatch(f"a comparison with null is never true. Write {left} is null.")
        if one:
            return _compared(fetch, one, sign, _text(right))
        mirrored = sign if sign == "<>" else sign.translate(str.maketrans("<>", "><"))
        return _compared(fetch, str(other), mirrored, _text(left))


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
    if depths[id(tree)] > _DEEPEST:
        raise InputError(f"{flag} nests more than {_DEEPEST} deep. Simplify it.")
    return tree


def _text(token: Token) -> str:
    return str(token) if token.type == "WORD" else token[1:-1].replace(token[0] * 2, token[0])


def _sure(column: Column) -> Column:
    if column.doubt:
        raise InputError(column.doubt)
    return column


def _compared(fetch: Fetch, name: str, sign: str, value: str) -> Any:
    """The value decides how cells are read, so that every batch of a file is read alike."""
    compare = _SIGNS[sign]
    is_order = compare not in (operator.eq, operator.ne)
    dates = read_dates(pa.array([value])) if re.match(r"\d{4}-", value) else None
    moment = dates.readings["dmy"][0] if dates else None
    column = fetch(name, "any")
    if column.missing == len(column.values):
        return np.zeros(len(column.values), dtype=bool)
    if column.is_numbers and ":" in value and (seconds := read_clocks(pa.array([value]))[0]) >= 0:
        value = str(seconds)
    is_number = _NUMBER.fullmatch(value) and (is_order or not re.fullmatch(r"0\d+", value))
    if is_number and is_order and column.is_labels:
        column = fetch(name, "numbers")
        column = fetch(name, "any") if column.doubt or column.warnings else column
    if not column.is_labels and (is_number if column.is_numbers else pd.notna(moment)):
        wanted: Any = float(value) if column.is_numbers else moment
        values = _sure(column).values
        if dates and (dates.ahead is not None or re.search(r"(?i)(Z|UTC|GMT)$", value)):
            values, wanted = column.in_utc, wanted - (0 if dates.ahead is None else dates.ahead[0])
        return compare(values, wanted) & ~pd.isna(column.values)
    if is_order and (is_number or not column.is_labels):
        raise _mismatch(column, sign, value)
    labels = (column if column.is_labels else fetch(name, "labels")).values
    keys = comparable(pa.array([value.strip(), *labels.categories])).to_pylist()
    if not is_order and truth_of(value) is not None and {"true", "false", "yes", "no"} & {*keys}:
        keys = [key if truth_of(key) is None else truth_of(key) for key in keys]
    return np.array([*(compare(key, keys[0]) for key in keys[1:]), False])[labels.codes]


def _columns_compared(one: Column, sign: str, other: Column) -> Any:
    both = ~pd.isna(one.values) & ~pd.isna(other.values)
    if not both.any():
        return both
    if (one.is_labels, one.is_numbers) != (other.is_labels, other.is_numbers):
        raise _mismatch(one, sign, other.name)
    sides = [
        np.asarray(comparable(pa.array(column.values.categories)))[column.values.codes]
        if column.is_labels
        else (column.in_utc if one.ahead is not None and other.ahead is not None else column.values)
        for column in (one, other)
    ]
    return both & _SIGNS[sign](*sides)


def _mismatch(column: Column, sign: str, other: str) -> _Mismatch:
    held = "labels" if column.is_labels else "numbers" if column.is_numbers else "dates"
    step = (
        "Write a date as '2024-01-31'." if held == "dates" else "`kxray inspect` shows its cells."
    )
    return _Mismatch(
        f"'{column.name}' holds {held}, so {sign} cannot compare it with '{other}'. {step}"
    )

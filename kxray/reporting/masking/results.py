"""Masks the personal values in a result's strings, and in the message of an error.

Views and renderers get only the masked result, so they do no masking themselves. A field that holds
rows which the user asked for is exempt, and has `UNMASKED` as its metadata.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, is_typeddict

from kxray.core import InputError, Notice, Options, listed
from kxray.io.names import matching_columns
from kxray.io.personal.record import ValueRecord, recording
from kxray.reporting.gates.report import JudgedResult
from kxray.reporting.masking.text import MASK, Columns, Masker
from kxray.reporting.result import UNMASKED, Run

Node = TypeVar("Node")
_COLUMN_FIELDS = ("column", "columns")  # they name what a dataclass's other fields are about
_FIXED_FIELDS = ((Notice, "code"), (Run, "command"))  # typed as str, but never from a table


@dataclass(frozen=True)
class Masking:
    """Masks a run's report or error message, using the record of the values that it read."""

    record: ValueRecord
    source: object
    options: Options

    def masked(self, report: JudgedResult) -> JudgedResult:
        """The report with each personal value replaced by a mask such as <masked 1>.

        If any mask appears in the output, a warning with the code `personal` is added.
        """
        masked, masker = self._masked(report)
        if not masker.columns_by_mask:
            return report
        result = masked.result
        shown = set(MASK.findall(f"{masked.to_dict()} {result._document()}"))
        if not (masks := shown & masker.columns_by_mask.keys()):
            return masked
        columns = _columns_of(masker, masks)
        notice = Notice("personal", columns, _explanation(columns))
        run = replace(result.run, warnings=(*result.warnings, notice))
        return replace(masked, result=replace(result, run=run))

    def mask_message(self, error: Exception) -> None:
        """Mask an error in place, and hide its causes, which a traceback would quote."""
        error.args, masker = self._masked(error.args)
        if masker.columns_by_mask:
            error.__cause__ = None
        if masker.columns_by_mask and isinstance(error, InputError):
            columns = _columns_of(masker, set(masker.columns_by_mask))
            error.args = (f"{error} {_explanation(columns)}",)

    def _masked(self, node: Node) -> tuple[Node, Masker]:
        masker = Masker(self.record, _strings_in(node), self._kept())
        return _Rewriter(masker.masked, masker.named_in).rewritten(node), masker

    def _kept(self) -> set[str]:
        """The strings that are not to be masked: the names of columns, files and metrics.

        The --proba columns of a personal target are not among them, since they name its classes.
        """
        record, options = self.record, self.options
        globs = [pattern.rpartition("=")[2] for pattern in options.proba]
        by_class = (
            matching_columns(globs, [*record.names]) if record.target in record.personal else ()
        )
        source = "" if hasattr(self.source, "columns") else str(self.source)
        others = *options.files_used(source), options.scheduler, options.embedding, *options.metric
        return record.names.difference(by_class).union(filter(None, others))


@contextmanager
def masking(source: object, options: Options) -> Iterator[Masking]:
    """A context that records the values that are read, and masks any error raised in it."""
    with recording(options) as record:
        run = Masking(record, source, options)
        try:
            yield run
        except Exception as error:
            run.mask_message(error)
            raise


def _strings_in(node: Any) -> Iterator[str]:
    """Lazily yield every string in `node` that masking would examine."""
    strings: list[str] = []

    def collect(text: str, about: Columns) -> str:
        strings.append(text)
        return text

    _Rewriter(collect, lambda _: frozenset()).rewritten(node)
    yield from strings


def _columns_of(masker: Masker, masks: set[str]) -> tuple[str, ...]:
    return tuple(sorted({name for mask in masks for name in masker.columns_by_mask[mask]}))


def _explanation(columns: tuple[str, ...]) -> str:
    place = f" in {listed(columns)}" if columns else ""
    return f"Masked what may be personal{place}. --public COLS shows a column's values."


@dataclass(frozen=True)
class _Rewriter:
    """Copies a tree of dataclasses, mappings and tuples, applying `rewrite` to each string.

    `rewrite` is also given the names of the columns that the string is about. They come from the
    outermost enclosing mapping key, or `column` or `columns` field, that names any. So all strings
    under one column's entry are masked alike. Fields with `Literal` types hold no data, and are
    left alone.
    """

    rewrite: Callable[[str, Columns], str]
    named_in: Callable[[str], Columns]

    def rewritten(self, node: Any, hint: Any = Any, about: Columns = frozenset()) -> Any:
        """A rewritten copy of `node`, whose type is `hint`; the node itself if nothing changes."""
        if isinstance(node, str):
            return self.rewrite(node, about) if _allows_any_text(hint) else node
        if is_dataclass(node) and not isinstance(node, type):
            return self._dataclass(node, about)
        if isinstance(node, Mapping):
            return self._mapping(node, hint, about)
        if type(node) in (tuple, list):
            member_hint, *_ = _arguments(hint) or [Any]
            members = [self.rewritten(member, member_hint, about) for member in node]
            return node if all(map(_is_same, members, node)) else type(node)(members)
        return node

    def _dataclass(self, node: Any, about: Columns) -> Any:
        for named in (getattr(node, name, ()) for name in _COLUMN_FIELDS):
            about = about or frozenset([named] if isinstance(named, str) else named)
        values = {
            name: self.rewritten(getattr(node, name), hint, about)
            for name, hint in _maskable_fields(node.__class__).items()
        }
        changes = {n: value for n, value in values.items() if not _is_same(value, getattr(node, n))}
        return replace(node, **changes) if changes else node

    def _mapping(self, node: Mapping[Any, Any], hint: Any, about: Columns) -> Any:
        key_hint, value_hint = (_arguments(hint) or [Any, Any])[:2]
        rewritten = {}
        for key, value in node.items():
            within = about or self.named_in(str(key))
            shown = key if is_typeddict(hint) else self.rewritten(key, key_hint, about)
            rewritten[shown] = self.rewritten(value, value_hint, within)
        are_same = map(_is_same, [*rewritten, *rewritten.values()], [*node, *node.values()])
        return node if all(are_same) else rewritten


def _is_same(one: Any, other: Any) -> bool:
    return one is other or (isinstance(one, str) and one == other)


@cache
def _maskable_fields(owner: type) -> dict[str, Any]:
    """A map from name to type for the fields of a dataclass that may hold a table's values."""
    return {
        member.name: member.type
        for member in fields(owner)
        if member.metadata != UNMASKED
        and member.type not in (int, float, bool)
        and _allows_any_text(member.type)
        and (owner, member.name) not in _FIXED_FIELDS
    }


@cache
def _allows_any_text(hint: Any) -> bool:
    if get_origin(hint) in (Union, UnionType):
        return any(map(_allows_any_text, get_args(hint)))
    return get_origin(hint) is not Literal and hint is not NoneType


def _arguments(hint: Any) -> tuple[Any, ...]:
    """The type arguments of a container, which may be optional."""
    arguments = get_args(hint)
    return get_args(arguments[0]) if NoneType in arguments else arguments

"""Masks every string of a result, and the message of an error that ends a run.

Views and renderers see only the masked result, so they need no care. A field that holds rows for
the user has `UNMASKED` as its metadata.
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
_OWN_WORDS = ((Notice, "code"), (Run, "command"))  # kxray's own words, though typed as any text


@dataclass(frozen=True)
class Masking:
    """Masks what comes of one run, from the values that it has read."""

    record: ValueRecord
    source: object
    options: Options

    def masked(self, report: JudgedResult) -> JudgedResult:
        """The report with masks, and with the warning `personal` if one of them is shown."""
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
        """The names of columns, files and the like, except columns named after personal classes."""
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
    """Record the values that are read within, and mask any error that is raised."""
    with recording(options) as record:
        run = Masking(record, source, options)
        try:
            yield run
        except Exception as error:
            run.mask_message(error)
            raise


def _strings_in(node: Any) -> Iterator[str]:
    """The strings that may be masked. They are looked for only once they are asked for."""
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
    """Copies a tree of dataclasses, mappings and tuples with each string rewritten.

    A string is about the columns of the outermost key or `_COLUMN_FIELDS` above it that names any,
    so a group has one mask throughout its attribute. kxray's own words have `Literal` types, and
    are left alone.
    """

    rewrite: Callable[[str, Columns], str]
    named_in: Callable[[str], Columns]

    def rewritten(self, node: Any, hint: Any = Any, about: Columns = frozenset()) -> Any:
        """The node itself, if nothing in it changes. `hint` is its declared type."""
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
    """The declared type of each field that may hold a value of the table."""
    return {
        member.name: member.type
        for member in fields(owner)
        if member.metadata != UNMASKED
        and member.type not in (int, float, bool)
        and _allows_any_text(member.type)
        and (owner, member.name) not in _OWN_WORDS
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

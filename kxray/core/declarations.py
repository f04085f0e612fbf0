"""How options are declared as the fields of a dataclass, and how given values are checked."""

import inspect
import math
import os
from collections.abc import Callable, Iterable
from dataclasses import Field, dataclass, field, replace
from functools import cache
from itertools import islice
from numbers import Integral, Real
from types import UnionType
from typing import Annotated, Any, ClassVar, Literal, Self, Union, get_args, get_origin

from kxray.core.errors import InputError
from kxray.core.option_types import REFERENCE, NamedTable, TextKind, is_frame, with_reference_file
from kxray.core.safe_text import without_secrets

OWN_PANEL = "This command"


@dataclass(frozen=True)
class Bound:
    """A test that a numeric option must pass, and its wording in an error, such as "above 0"."""

    holds: Callable[[float], bool]
    wording: str


NOT_NEGATIVE = Bound(lambda number: number >= 0, "0 or more")
POSITIVE = Bound(lambda number: number > 0, "above 0")
FRACTION = Bound(lambda number: 0 < number < 1, "between 0 and 1")
TWO_TO_100 = Bound(lambda number: 2 <= number <= 100, "from 2 to 100")


@dataclass(frozen=True, kw_only=True)
class Option:
    """The declaration of one option. The first four attributes come from its dataclass field."""

    name: str
    value_type: Any = str  # of one value: str, int, float, bool or a Literal
    repeats: bool = False
    kind: TextKind = field(default_factory=TextKind)
    help: str
    metavar: str | None = None  # the placeholder in the help, by default that of the type
    once: bool = False  # whether a second value is refused, by default as the type says
    short: str | None = None
    panel: str = OWN_PANEL  # its heading in the help
    bound: Bound | None = None
    most: int | None = None  # how many values a repeated option may have
    required: bool = False
    allowed: Callable[[], Iterable[str]] | None = None  # choices too slow to load for every --help
    split: Callable[[str], Iterable[str]] | None = None  # reads and checks a comma list
    null_unless_given: bool = False  # the report's `settings` hold null in place of the default

    @property
    def choices(self) -> tuple[str, ...]:
        """The values that the option allows, or an empty tuple if it has no fixed list."""
        if self.allowed:
            return tuple(self.allowed())
        return get_args(self.value_type) if get_origin(self.value_type) is Literal else ()

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    def checked(self, value: Any) -> Any:
        """The value, validated and in its declared type: a tuple if the option repeats."""
        if not self.repeats:
            return self._checked_one(value)
        is_one = isinstance(value, str | dict) or self.kind.accepts_object(value)
        values = [value] if is_one or not isinstance(value, Iterable) else value
        checked = self._at_most(map(self._checked_one, values))
        if self.split is None:
            return checked
        return self._at_most(dict.fromkeys(each for word in checked for each in self.split(word)))

    def _at_most(self, values: Iterable[Any]) -> tuple[Any, ...]:
        taken = tuple(islice(values, self.most and self.most + 1))
        if self.most and len(taken) > self.most:
            raise InputError(f"{self.flag} takes up to {self.most:,} values. Give fewer.")
        return taken

    def _checked_one(self, value: Any) -> Any:
        if self.kind.accepts_object(value):
            return value
        if choices := self.choices:
            if value not in choices:
                raise self._error(value, f"one of {', '.join(choices)}")
            return value
        if self.value_type is bool:
            if not isinstance(value, bool):
                raise self._error(value, "true or false")
            return value
        if self.value_type in (int, float):
            return self._checked_number(value)
        if not isinstance(value, str | Real | os.PathLike):
            raise self._error(value, "text")
        return str(value)

    def _checked_number(self, value: Any) -> Any:
        whole = self.value_type is int
        if isinstance(value, bool) or not isinstance(value, Integral if whole else Real):
            raise self._error(value, "a whole number" if whole else self.kind.number_wording)
        number = self.value_type(value)
        if not whole and not math.isfinite(number):
            raise self._error(value, "a finite number")
        if self.bound and not self.bound.holds(number):
            raise self._error(value, self.bound.wording)
        return number

    def _error(self, value: Any, expected: str) -> InputError:
        return InputError(f"{self.flag} must be {expected}, not {value!r}.")


def option(help: str, *, default: Any = None, **details: Any) -> Any:
    """A dataclass field that is an option. `details` are further attributes of `Option`.

    Annotate the field `T`, `T | None` or, if the option can be repeated, `tuple[T, ...]`. T is
    str, int, float, bool, a Literal, or a type from `kxray.core.option_types`.
    """
    return field(default=default, metadata={"help": help, **details})


def option_list(*entries: str | Option) -> tuple[str | Option, ...]:
    """The entries as a tuple for `OptionSet.takes`, typed so that a subclass may override it."""
    return entries


@dataclass(frozen=True, kw_only=True)
class OptionSet:
    """The values of a command's options. Subclasses declare each with `option`.

    A subclass accepts the options in its own body, and the inherited ones that `takes` lists.
    The rest stay at their defaults. An entry of `takes` is a name, or a declaration amended by
    `declared`. The help shows the options in that order, after any own ones that are not listed.
    """

    takes: ClassVar[tuple[str | Option, ...]] = ()

    # The names of the options that the user stated, even if with the default value.
    given: frozenset[str] = field(default=frozenset(), compare=False, repr=False)
    # Whether a requirement will be judged. If so, a run also computes its sensitivity analyses.
    is_gated: bool = field(default=False, compare=False, repr=False)

    @classmethod
    def declared(cls, name: str, **changes: Any) -> Option:
        """The declaration of a field, with any changes to its attributes."""
        return replace(_declaration(cls.__dataclass_fields__[name]), **changes)

    @classmethod
    @cache
    def accepted(cls) -> tuple[Option, ...]:
        """The options that a user may give, in the order of the help."""
        listed = [cls.declared(entry) if isinstance(entry, str) else entry for entry in cls.takes]
        listed_names = {entry.name for entry in listed}
        unlisted = (name for name in inspect.get_annotations(cls) if name not in listed_names)
        return (*map(cls.declared, unlisted), *listed)

    @classmethod
    def taken_from(cls, other: "OptionSet") -> Self:
        """An instance with the options that the user set in `other`, if this class takes them."""
        names = other.given & {entry.name for entry in cls.accepted()}
        values = {name: getattr(other, name) for name in names}
        return cls(given=names, is_gated=other.is_gated, **values)

    def settings(self) -> dict[str, Any]:
        """Every accepted option's value, as a report states it."""
        return {entry.name: self._setting(entry) for entry in self.accepted()}

    @property
    def files_read(self) -> list[str]:
        """The input files that the options name. The main table is not among them."""
        return self._files("read")

    @property
    def files_written(self) -> list[str]:
        return self._files("write")

    def files_used(self, source: str) -> list[str]:
        """The paths that a run on `source` reads or writes, which a report must not overwrite."""
        return [source, *self.files_read, *self.files_written]

    @property
    def second_tables(self) -> list[Option]:
        """The declarations of the given options that name a further table, such as --test."""
        return [each for each in self.accepted() if each.kind.names_table and self._values(each)]

    def with_second_tables(self, change: Callable[[str], str]) -> Self:
        """A copy of the options in which the path of each further table is `change(path)`."""

        def changed(entry: Option, value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(changed(entry, each) for each in value)
            if isinstance(value, NamedTable):
                return replace(value, source=changed(entry, value.source))
            if not (isinstance(value, str) and value):
                return value
            return with_reference_file(value, change) if entry.kind is REFERENCE else change(value)

        values = {each.name: changed(each, getattr(self, each.name)) for each in self.second_tables}
        return replace(self, **values)

    def _files(self, access: str) -> list[str]:
        entries = (entry for entry in self.accepted() if entry.kind.file_access == access)
        values = (value for entry in entries for value in self._values(entry))
        return [value for value in values if isinstance(value, str)]

    def _values(self, entry: Option) -> tuple[Any, ...]:
        value = getattr(self, entry.name)
        values = tuple(value) if entry.repeats else () if value is None else (value,)
        return tuple(each.source if isinstance(each, NamedTable) else each for each in values)

    def _setting(self, entry: Option) -> Any:
        if entry.null_unless_given and entry.name not in self.given:
            return None
        if entry.kind.file_access != "read":
            return getattr(self, entry.name)
        names = ["DataFrame" if is_frame(v) else without_secrets(v) for v in self._values(entry)]
        return tuple(names) if entry.repeats else next(iter(names), None)


def _declaration(declared: Field[Any]) -> Option:
    hint: Any = declared.type
    repeats = get_origin(hint) is tuple
    if repeats or get_origin(hint) in (Union, UnionType):
        hint = get_args(hint)[0]
    kind = TextKind("N" if hint is int else None, python_type=hint)
    if get_origin(hint) is Annotated:
        hint, kind = get_args(hint)
    details = {"metavar": kind.metavar, "once": kind.once, **declared.metadata}
    return Option(name=declared.name, value_type=hint, repeats=repeats, kind=kind, **details)

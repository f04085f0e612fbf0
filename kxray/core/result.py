"""What every analysis returns, and its JSON form."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

from kxray.core.version import __version__
from kxray.core.vocabulary import Kind, Role, Status, WarningCode

if TYPE_CHECKING:
    import pandas as pd

SCHEMA_VERSION = 1


@dataclass(frozen=True)
class Notice:
    """A warning: something that could make the result mislead, and what to do about it."""

    code: WarningCode
    columns: tuple[str, ...]
    message: str


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    kind: Kind
    role: Role
    missing: int
    distinct: int


@dataclass(frozen=True)
class InputSummary:
    source: str
    rows: int
    rows_used: int
    columns: tuple[ColumnSummary, ...]


@dataclass(frozen=True)
class Run:
    """How a result came about."""

    command: str
    settings: Mapping[str, Any]
    input: InputSummary
    warnings: tuple[Notice, ...]


@dataclass(frozen=True)
class Requirement:
    expression: str
    value: Any
    status: Status


@dataclass(frozen=True, kw_only=True)
class Result:
    """The base of every result. A subclass's own fields are the keys of `result` in JSON.

    A field that defaults to None does not always apply, and is then left out of the JSON.
    Any other None is a figure that could not be measured, and is written as null.
    """

    run: Run

    def __init_subclass__(cls) -> None:
        # Otherwise each dataclass would write its own, a wall of fields.
        cls.__repr__ = Result.__repr__  # type: ignore[method-assign]

    def __repr__(self) -> str:
        return str(_display().as_summary(self))

    def __str__(self) -> str:
        return str(_display().as_text(self))

    def _repr_html_(self) -> str:
        return str(_display().as_html(self))

    @cached_property
    def headline(self) -> str:
        """The finding, on one line."""
        return str(_display().headline(self))

    def to_frame(self) -> "pd.DataFrame":
        """The main figures. An estimate has three columns: NAME, NAME_low and NAME_high."""
        return cast("pd.DataFrame", import_module("kxray.api.frames").main_table(self))

    @property
    def warnings(self) -> tuple[Notice, ...]:
        return self.run.warnings

    def to_dict(self) -> dict[str, Any]:
        """The whole report, as `--json` prints it."""
        run = plain(self.run)
        return {
            "schema_version": SCHEMA_VERSION,
            "kxray_version": __version__,
            "command": run["command"],
            "headline": self.headline,
            "settings": run["settings"],
            "input": run["input"],
            "result": plain(self),
            "warnings": run["warnings"],
            "requirements": [],
        }

    def _all_warnings(self) -> tuple[Notice, ...]:
        """With those of any results that this one holds."""
        return self.warnings

    def _verdict(self) -> Status:
        """The result's own bearing on the exit status, before any requirement."""
        return "pass"

    def _can_be_judged(self, path: Sequence[object]) -> bool:
        """False if the figures there are known to mislead, which leaves a requirement undefined."""
        return True


def _display() -> Any:
    """Wording lies in the layers above, which only a result that is shown has to load."""
    return import_module("kxray.api.display")


def is_public(owner: type, name: str) -> bool:
    """Whether a field is a key in JSON. A result's `run` is spread over the report instead."""
    return not name.startswith("_") and not (name == "run" and issubclass(owner, Result))


def plain(thing: Any) -> Any:
    """Turn dataclasses, tuples and NumPy scalars into what strict JSON can hold."""
    if is_dataclass(thing):
        members = (
            (field, getattr(thing, field.name))
            for field in fields(thing)
            if is_public(type(thing), field.name)
        )
        return {
            field.name: plain(value)
            for field, value in members
            if value is not None or field.default is not None
        }
    if isinstance(thing, Mapping):
        return {str(key): plain(value) for key, value in thing.items()}
    if isinstance(thing, list | tuple):
        return [plain(member) for member in thing]
    if hasattr(thing, "item"):
        thing = thing.item()
    return None if isinstance(thing, float) and not math.isfinite(thing) else thing

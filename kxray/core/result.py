"""What every analysis returns, and its JSON form."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

from kxray.core.version import __version__
from kxray.core.vocabulary import Kind, Role, Status, WarningCode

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

    @property
    def warnings(self) -> tuple[Notice, ...]:
        return self.run.warnings

    def to_dict(self) -> dict[str, Any]:
        """The whole report, as `--json` prints it."""
        own = plain(self)
        run = own.pop("run")
        return {
            "schema_version": SCHEMA_VERSION,
            "kxray_version": __version__,
            "command": run["command"],
            "settings": run["settings"],
            "input": run["input"],
            "result": own,
            "warnings": run["warnings"],
            "requirements": [],
        }

    def _all_warnings(self) -> tuple[Notice, ...]:
        """With those of any results that this one holds."""
        return self.warnings

    def _verdict(self) -> Status:
        """The result's own bearing on the exit status, before any requirement."""
        return "pass"

    def _can_be_judged(self) -> bool:
        """False when the figures are known to mislead, which leaves requirements undefined."""
        return True


def plain(thing: Any) -> Any:
    """Turn dataclasses, tuples and NumPy scalars into what strict JSON can hold."""
    if is_dataclass(thing):
        members = ((field, getattr(thing, field.name)) for field in fields(thing))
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

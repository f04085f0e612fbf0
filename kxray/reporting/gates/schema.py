"""The JSON Schema of a report, derived from the result's type hints."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

from kxray.core import ColumnSummary, InputSummary, Notice
from kxray.core.vocabulary import FRACTION_PATTERN
from kxray.reporting.result import SCHEMA_VERSION, Requirement, Result, is_public

Schema = dict[str, Any]

_SCALARS = {str: "string", float: "number", int: "integer", bool: "boolean", NoneType: "null"}


def report_schema(command: str, summary: str, result_type: type[Result]) -> Schema:
    """Objects stay open to further keys, since a later release may add some."""
    members = {
        "schema_version": {"const": SCHEMA_VERSION},
        "kxray_version": describe(str),
        "command": {"const": command},
        "headline": describe(str),
        "settings": {"type": "object"},
        "input": describe(InputSummary),
        "result": describe(result_type),
        "warnings": describe(list[Notice]),
        "requirements": describe(list[Requirement]),
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"The report of kxray {command}",
        "description": summary,
        "type": "object",
        "properties": members,
        "required": [key for key in members if key != "headline"],  # stored reports may lack it
    }


def gated_schema(result_type: type[Result]) -> Schema:
    """Where a requirement can lead: into the result, or the input, whose columns go by name too."""
    result, read = describe(result_type), describe(InputSummary)
    read["properties"]["columns"] = describe(list[ColumnSummary] | dict[str, ColumnSummary])
    return result | {"properties": result["properties"] | {"input": read}}


def describe(hint: Any) -> Schema:
    """The schema of what `plain` makes of a value of this type."""
    origin, arguments = get_origin(hint), get_args(hint)
    if hint is Any:
        return {}
    if hint in _SCALARS:
        return {"type": _SCALARS[hint]}
    if is_dataclass(hint):
        return _record(hint)
    if is_typeddict(hint):
        return {
            "type": "object",
            "properties": {k: describe(v) for k, v in get_type_hints(hint).items()},
            "required": sorted(hint.__required_keys__),
        }
    if origin is Literal:
        return {**describe(type(arguments[0])), **_choices(arguments)}
    if origin in (Union, UnionType):
        return {"anyOf": [describe(member) for member in arguments]}
    if origin in (Mapping, dict):
        keys, values = map(describe, arguments)
        names = {"propertyNames": keys} if keys.keys() - {"type"} else {}
        return {"type": "object", **names, "additionalProperties": values}
    if origin in (Sequence, list, tuple):
        members = tuple(member for member in arguments if member is not Ellipsis)
        return {"type": "array", "items": describe(Union[members])}  # noqa: UP007
    raise TypeError(f"{hint} has no JSON form")


def _choices(words: Sequence[Any]) -> Schema:
    """A word such as pinball@Q stands for a family, with a number in place of the letter."""
    families = [word.partition("@")[0] for word in words if "@" in str(word)]
    if not families:
        return {"enum": list(words)}
    pattern = f"^({'|'.join(families)})@{FRACTION_PATTERN}$"
    return {"oneOf": [{"enum": [word for word in words if "@" not in word]}, {"pattern": pattern}]}


def words_of(shape: Schema, typed: object) -> list[str] | None:
    """The words that a shape allows, if it lists them; of its families, only the `typed` one."""
    if "oneOf" not in shape:
        return shape.get("enum")
    plain, family = shape["oneOf"]
    return [*plain["enum"], *[str(typed)] * bool(re.search(family["pattern"], str(typed)))]


def _record(kind: Any) -> Schema:
    hints = get_type_hints(kind)
    public = [f for f in fields(kind) if is_public(kind, f.name)]
    return {
        "title": kind.__name__,
        "type": "object",
        "properties": {field.name: describe(hints[field.name]) for field in public},
        "required": [field.name for field in public if field.default is not None],
    }

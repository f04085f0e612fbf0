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
    """The schema of a command's report. It allows further keys, which later releases may add."""
    members = {
        "schema_version": {"const": SCHEMA_VERSION},
        "kxray_version": schema_of(str),
        "command": {"const": command},
        "headline": schema_of(str),
        "settings": {"type": "object"},
        "input": schema_of(InputSummary),
        "result": schema_of(result_type),
        "warnings": schema_of(list[Notice]),
        "requirements": schema_of(list[Requirement]),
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
    """The schema against which the paths of --require are checked: the result plus `input`."""
    result, summary = schema_of(result_type), schema_of(InputSummary)
    summary["properties"]["columns"] = schema_of(list[ColumnSummary] | dict[str, ColumnSummary])
    return result | {"properties": result["properties"] | {"input": summary}}


def schema_of(hint: Any) -> Schema:
    """The JSON Schema of a value of this type, after `plain` has converted it for JSON."""
    origin, arguments = get_origin(hint), get_args(hint)
    if hint is Any:
        return {}
    if hint in _SCALARS:
        return {"type": _SCALARS[hint]}
    if is_dataclass(hint):
        return _dataclass_schema(hint)
    if is_typeddict(hint):
        return {
            "type": "object",
            "properties": {k: schema_of(v) for k, v in get_type_hints(hint).items()},
            "required": sorted(hint.__required_keys__),
        }
    if origin is Literal:
        return {**schema_of(type(arguments[0])), **_literal_schema(arguments)}
    if origin in (Union, UnionType):
        return {"anyOf": [schema_of(member) for member in arguments]}
    if origin in (Mapping, dict):
        keys, values = map(schema_of, arguments)
        names = {"propertyNames": keys} if keys.keys() - {"type"} else {}
        return {"type": "object", **names, "additionalProperties": values}
    if origin in (Sequence, list, tuple):
        members = tuple(member for member in arguments if member is not Ellipsis)
        return {"type": "array", "items": schema_of(Union[members])}  # noqa: UP007
    raise TypeError(f"{hint} has no JSON form")


def _literal_schema(words: Sequence[Any]) -> Schema:
    """The schema of a `Literal`: an enum, plus a pattern for words such as pinball@Q."""
    families = [word.partition("@")[0] for word in words if "@" in str(word)]
    if not families:
        return {"enum": list(words)}
    pattern = f"^({'|'.join(families)})@{FRACTION_PATTERN}$"
    return {"oneOf": [{"enum": [word for word in words if "@" not in word]}, {"pattern": pattern}]}


def allowed_words(node: Schema, typed: object) -> list[str] | None:
    """The words that a schema allows, or None if it has no enum.

    `typed` is included if it matches the schema's pattern, as pinball@0.9 does.
    """
    if "oneOf" not in node:
        return node.get("enum")
    plain, family = node["oneOf"]
    return [*plain["enum"], *[str(typed)] * bool(re.search(family["pattern"], str(typed)))]


def _dataclass_schema(record_type: Any) -> Schema:
    hints = get_type_hints(record_type)
    public = [f for f in fields(record_type) if is_public(record_type, f.name)]
    return {
        "title": record_type.__name__,
        "type": "object",
        "properties": {field.name: schema_of(hints[field.name]) for field in public},
        "required": [field.name for field in public if field.default is not None],
    }

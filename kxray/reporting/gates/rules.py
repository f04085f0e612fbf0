"""Parses a --require, and refuses one that does not fit the schema of the command's result."""

import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from kxray.core import InputError, did_you_mean
from kxray.reporting.gates.paths import Path, Step, Wildcard, format_path, read_path
from kxray.reporting.gates.schema import Schema, allowed_words

OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
}

_COMPARISON = re.compile(
    rf"""\s*({"|".join(OPERATORS)})\s*(?:"([^"]*)"|'([^']*)'|([^\s"'<>=!]+))"""
)
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")


@dataclass(frozen=True)
class GateRule:
    """A parsed --require: PATH OP VALUE, where `operand` is VALUE as it was written."""

    expression: str
    path: Path
    operator: str
    operand: str

    def holds(self, value: Any) -> bool:
        """Whether the value satisfies the rule.

        A value of another type than the operand raises `InputError`, since != would always hold.
        """
        compare = OPERATORS[self.operator]
        if isinstance(value, dict | list):
            raise self.error(f"'{format_path(self.path)}' holds several values. Name one of them.")
        if isinstance(value, str | bool) and self.operator not in ("==", "!="):
            raise self.error(f"'{format_path(self.path)}' is a word. Compare it with == or !=.")
        if isinstance(value, str):
            return compare(value, self.operand)
        if isinstance(value, bool):
            if self.operand.lower() not in ("true", "false"):
                raise self.error(
                    f"'{format_path(self.path)}' is true or false, never '{self.operand}'."
                )
            return compare(value, self.operand.lower() == "true")
        if not _NUMBER.fullmatch(self.operand):
            raise self.error(f"'{self.operand}' is not a number. Write one like 0.8 or 1e-3.")
        return compare(value, float(self.operand))

    def error(self, cause: str) -> InputError:
        return InputError(f"--require '{self.expression}': {cause}")


def read_rule(expression: str, schema: Schema) -> GateRule:
    """Parse 'PATH OP VALUE' and check it against the schema of a command's result."""
    path, rest = read_path(expression.strip())
    if not (path and (match := _COMPARISON.fullmatch(rest))):
        raise InputError(
            f"--require '{expression}' is not one PATH OP VALUE, with OP one of "
            f"{' '.join(OPERATORS)}. Write it in quotes, like 'metrics.auc.reached.low >= 0.8', "
            'and odd names like groups["a.b"].'
        )
    symbol, *words = match.groups(default="")
    rule = GateRule(expression, path, symbol, "".join(words))
    ends = _schemas_at(schema, path)
    if not (values := [node for node in ends if _is_comparable(node)]):
        cause = "holds several values" if ends else "is not in the result"
        raise rule.error(f"'{format_path(path)}' {cause}. {_suggest_path(path, schema)}")
    if len(values) == 1:
        _check_comparable(rule, values[0])
    return rule


def _check_comparable(rule: GateRule, node: Schema) -> None:
    examples = {"string": "", "boolean": True}
    if node:
        rule.holds(examples.get(node["type"], 0))
    if rule.operand not in (words := allowed_words(node, rule.operand) or [rule.operand]):
        advice = did_you_mean(rule.operand, words)
        raise rule.error(f"'{format_path(rule.path)}' is never '{rule.operand}'. {advice}")


def _is_comparable(node: Schema) -> bool:
    return node.get("title") == "Estimate" or node.get("type") not in ("object", "array")


def _non_null_alternatives(node: Schema) -> list[Schema]:
    return [
        alternative
        for alternative in node.get("anyOf", [node])
        if alternative.get("type") != "null"
    ]


def _children(node: Schema, typed: Step | None = None) -> dict[Step, Schema]:
    """A map from each step that a path can take from the schema `node` to the schema it reaches.

    An array, or an object with arbitrary keys, has the single step [*]. `typed` is the step that
    the user wrote, and is included if it matches the pattern of allowed keys, as pinball@0.9 does.
    """
    if "properties" in node:
        return dict(node["properties"])
    if "propertyNames" in node:
        member: Schema = node["additionalProperties"]
        return dict.fromkeys(allowed_words(node["propertyNames"], typed) or (), member)
    if not node:  # the empty schema allows any value
        return {Wildcard.ANY_MEMBER: {}}
    inner = {"array": "items", "object": "additionalProperties"}.get(node.get("type", ""))
    return {Wildcard.ANY_MEMBER: node[inner]} if inner else {}


def _schemas_at(node: Schema, path: Path) -> list[Schema]:
    """The schemas of the values that a path can end at."""
    if not path:
        return _non_null_alternatives(node)
    step = path[0]
    return [
        end
        for alternative in _non_null_alternatives(node)
        if not (alternative.get("type") == "array" and isinstance(step, str))
        for key, child in _children(alternative, step).items()
        if Wildcard.ANY_MEMBER in (key, step) or key == step
        for end in _schemas_at(child, path[1:])
    ]


def _valid_paths(node: Schema, typed: Path, prefix: Path = ()) -> Iterator[Path]:
    """Every path in the schema that ends at a value which --require can compare.

    `typed` is the path that the user wrote. Where the schema allows any key or index, a result has
    the user's own step at that position if it fits, and otherwise [*].
    """
    for alternative in _non_null_alternatives(node):
        if _is_comparable(alternative):
            yield prefix
        step = typed[len(prefix)] if len(prefix) < len(typed) else None
        for key, child in _children(alternative, step).items() if alternative else ():
            user_step = key if step is None else step
            fits = isinstance(user_step, int) or alternative["type"] == "object"
            keeps_user_step = (
                key is Wildcard.ANY_MEMBER and fits and user_step not in _children(child)
            )
            yield from _valid_paths(child, typed, (*prefix, user_step if keeps_user_step else key))


def _suggest_path(typed: Path, schema: Schema) -> str:
    def similarity(candidate: str) -> float:
        return SequenceMatcher(None, format_path(typed).casefold(), candidate.casefold()).ratio()

    meant = typed[1:] if typed[0] == "result" else typed
    best = max(map(format_path, _valid_paths(schema, meant)), key=similarity, default=None)
    return f"Did you mean '{best}'?" if best else "This command's result has no figures."

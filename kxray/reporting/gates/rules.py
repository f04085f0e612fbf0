"""Reads a requirement, and refuses one that no result of the command could satisfy or fail."""

import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from kxray.core import InputError, did_you_mean
from kxray.reporting.gates.paths import Every, Path, Step, read_path, spell
from kxray.reporting.gates.schema import Schema, words_of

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
class Rule:
    expression: str
    path: Path
    operator: str
    word: str

    def holds(self, value: Any) -> bool:
        """Refuses a comparison of unlike things, which != would pass by accident."""
        compare = OPERATORS[self.operator]
        if isinstance(value, dict | list):
            raise self.refusal(f"'{spell(self.path)}' holds several values. Lead on to one.")
        if isinstance(value, str | bool) and self.operator not in ("==", "!="):
            raise self.refusal(f"'{spell(self.path)}' is a word. Compare it with == or !=.")
        if isinstance(value, str):
            return compare(value, self.word)
        if isinstance(value, bool):
            if self.word.lower() not in ("true", "false"):
                raise self.refusal(f"'{spell(self.path)}' is true or false, never '{self.word}'.")
            return compare(value, self.word.lower() == "true")
        if not _NUMBER.fullmatch(self.word):
            raise self.refusal(f"'{self.word}' is not a number. Write one like 0.8 or 1e-3.")
        return compare(value, float(self.word))

    def refusal(self, cause: str) -> InputError:
        return InputError(f"--require '{self.expression}': {cause}")


def read_rule(expression: str, schema: Schema) -> Rule:
    """Parse 'PATH OP VALUE' and check it against the schema of a command's result."""
    path, rest = read_path(expression.strip())
    if not (path and (match := _COMPARISON.fullmatch(rest))):
        raise InputError(
            f"--require '{expression}' is not one PATH OP VALUE, with OP one of "
            f"{' '.join(OPERATORS)}. Write it in quotes, like 'metrics.auc.reached.low >= 0.8', "
            'and odd names like groups["a.b"].'
        )
    symbol, *words = match.groups(default="")
    rule = Rule(expression, path, symbol, "".join(words))
    ends = _follow(schema, path)
    if not (values := [shape for shape in ends if _is_value(shape)]):
        cause = "holds several values" if ends else "is not in the result"
        raise rule.refusal(f"'{spell(path)}' {cause}. {_nearest(path, schema)}")
    if len(values) == 1:
        _try_on(rule, values[0])
    return rule


def _try_on(rule: Rule, shape: Schema) -> None:
    specimens = {"string": "", "boolean": True}
    if shape:
        rule.holds(specimens.get(shape["type"], 0))
    if rule.word not in (words := words_of(shape, rule.word) or [rule.word]):
        advice = did_you_mean(rule.word, words)
        raise rule.refusal(f"'{spell(rule.path)}' is never '{rule.word}'. {advice}")


def _is_value(shape: Schema) -> bool:
    return shape.get("title") == "Estimate" or shape.get("type") not in ("object", "array")


def _forms(shape: Schema) -> list[Schema]:
    return [form for form in shape.get("anyOf", [shape]) if form.get("type") != "null"]


def _children(shape: Schema, typed: Step | None = None) -> dict[Step, Schema]:
    """The members of a shape by name, or under `Every.MEMBER` where any name or position goes."""
    if "properties" in shape:
        return dict(shape["properties"])
    if "propertyNames" in shape:
        member: Schema = shape["additionalProperties"]
        return dict.fromkeys(words_of(shape["propertyNames"], typed) or (), member)
    if not shape:  # anything goes
        return {Every.MEMBER: {}}
    inner = {"array": "items", "object": "additionalProperties"}.get(shape["type"])
    return {Every.MEMBER: shape[inner]} if inner else {}


def _follow(shape: Schema, path: Path) -> list[Schema]:
    """The shapes that a path can end at."""
    if not path:
        return _forms(shape)
    step = path[0]
    return [
        end
        for form in _forms(shape)
        if not (form.get("type") == "array" and isinstance(step, str))
        for key, child in _children(form, step).items()
        if Every.MEMBER in (key, step) or key == step
        for end in _follow(child, path[1:])
    ]


def _right_paths(shape: Schema, typed: Path, walked: Path = ()) -> Iterator[Path]:
    """Every path to a value, keeping the names and positions that the user typed."""
    for form in _forms(shape):
        if _is_value(form):
            yield walked
        step = typed[len(walked)] if len(walked) < len(typed) else None
        for key, child in _children(form, step).items() if form else ():
            own = key if step is None else step
            fits = isinstance(own, int) or form["type"] == "object"
            is_free = key is Every.MEMBER and fits and own not in _children(child)
            yield from _right_paths(child, typed, (*walked, own if is_free else key))


def _nearest(typed: Path, schema: Schema) -> str:
    def likeness(candidate: str) -> float:
        return SequenceMatcher(None, spell(typed).casefold(), candidate.casefold()).ratio()

    meant = typed[1:] if typed[0] == "result" else typed
    best = max(map(spell, _right_paths(schema, meant)), key=likeness, default=None)
    return f"Did you mean '{best}'?" if best else "This command's result has no figures."
